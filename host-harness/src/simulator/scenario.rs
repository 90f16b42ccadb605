//! The races that are searched in full.

use ledger_core::limits::BOOKING_MARGIN;
use ledger_core::world::datastore::Place;

use super::call::{BookingStep, Call, KeyCall, Op, ServerCall};
use super::game::GUILDS;
use super::jumps;

/// A few calls, each on a server of its own.
pub struct Scenario {
    /// What it is called.
    pub name: &'static str,
    /// A call that runs first, and the requests after which its server dies.
    pub(super) before: Option<(Call, usize)>,
    pub(super) calls: Vec<Call>,
    /// The jumps of the clock, in order. Each can come between any two requests.
    pub(super) jumps: &'static [f64],
}

/// All of a transaction of two legs but the write that unparks the second.
const ALL_BUT_LAST_WRITE: usize = 11;

impl Scenario {
    /// Transactions against settlers and reapers, and a transfer and a grant against their recovery.
    pub fn all() -> Vec<Self> {
        let [oak, elm] = ["oak", "elm"].map(|key| Place::new(GUILDS, key));
        let trade = |id: &str, mark, gold: i32| {
            Call::Tx(id.into(), vec![(oak.clone(), Op::gold(mark, -gold)), (elm.clone(), Op::gold(mark + 1, gold))])
        };
        let settle = |key: &Place| Call::OnKey(KeyCall::Resettle, key.clone());
        let transfer = Call::Transfer { from: oak.clone(), to: elm.clone(), amount: 60, id: Some("pay".into()) };
        let reserve = Call::Reserve { key: oak.clone(), to: Some(elm.clone()), amount: 60, id: "r".into(), hold: None };
        let end = |step| Call::Booking(step, oak.clone(), "r".into());
        let reap = Call::OnServer(ServerCall::Sweep);
        vec![
            Self {
                name: "one transaction twice, and a settler",
                before: None,
                calls: vec![trade("a", 1, 60), trade("a", 1, 60), settle(&oak)],
                jumps: &[jumps::SHORTEST_TX_DEAD],
            },
            Self {
                name: "two transactions, and a settler",
                before: None,
                calls: vec![trade("a", 1, 60), trade("b", 3, 60), settle(&oak)],
                jumps: &[jumps::SHORTEST_TX_DEAD],
            },
            Self {
                name: "a transfer twice, and its recovery",
                before: None,
                calls: vec![transfer.clone(), transfer, settle(&oak)],
                jumps: &[jumps::HOLD_UNDELIVERABLE, jumps::THEN_REFUNDED],
            },
            Self {
                name: "a grant, a release, and their recovery",
                before: Some((reserve, usize::MAX)),
                calls: vec![end(BookingStep::Grant), end(BookingStep::Release), settle(&oak)],
                jumps: &[jumps::BOOKING_LATE, BOOKING_MARGIN],
            },
            Self {
                name: "a committed leg, its reader, a settler and a reaper",
                before: Some((trade("a", 1, 60), ALL_BUT_LAST_WRITE)),
                calls: vec![Call::OnKey(KeyCall::Peek, elm.clone()), settle(&elm), reap.clone()],
                jumps: &[jumps::MARKER_OLD],
            },
            Self {
                name: "an aborted transaction's id used again, and a reaper",
                before: Some((trade("a", 1, 101), usize::MAX)),
                calls: vec![trade("a", 3, 60), reap],
                jumps: &[jumps::MARKER_OLD],
            },
        ]
    }
}
