//! What can go wrong with a request, and a seeded way to choose.

use futures_util::future::Shared;
use ledger_core::world::Pending;

use super::{Kind, Request};

/// What becomes of one request. A fate that makes no sense for it, such as a conflict on a read, delivers it.
#[derive(Clone, Debug)]
pub enum Fate {
    /// It acts and is answered.
    Deliver,
    /// It fails without acting.
    LoseRequest,
    /// It acts, then fails.
    LoseReply,
    /// It fails at once. A write or removal acts this many seconds later, if its condition still holds.
    LandLate(f64),
    /// As `LandLate`, acting when the future ends.
    LandWhen(Shared<Pending<'static, ()>>),
    /// A conditional write is told that the key has changed.
    Conflict,
    /// It fails as throttled, without acting.
    Throttle,
    /// A read sees the key as it was this many writes ago.
    Stale(usize),
    /// It waits this many seconds, then acts.
    Stall(f64),
    /// It acts, and the reply takes this many seconds.
    StallReply(f64),
    /// It is never answered, as when its server dies.
    NeverAnswer {
        /// Whether it acts first.
        acts: bool,
    },
}

/// The chance of each fault, from 0 to 1, for every request that it can befall.
///
/// ```
/// use host_harness::datastore::mock::{FaultRates, Mock, MockOptions};
/// use host_harness::runtime::Runtime;
///
/// let mock = Mock::new(&Runtime::virtual_time(0.0), MockOptions::default());
/// mock.set_faults(FaultRates { lose_reply: 0.1, ..FaultRates::default() }.seeded(7));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FaultRates {
    /// See [`Fate::LoseRequest`].
    pub lose_request: f64,
    /// See [`Fate::LoseReply`].
    pub lose_reply: f64,
    /// See [`Fate::LandLate`].
    pub land_late: f64,
    /// See [`Fate::Conflict`].
    pub conflict: f64,
    /// See [`Fate::Throttle`].
    pub throttle: f64,
    /// A plain read is one write behind. An update's read never is, as in a game.
    pub stale_read: f64,
    /// The request or its reply stalls.
    pub stall: f64,
    /// The longest stall, and the latest a late write lands.
    pub delay_seconds_max: f64,
}

impl FaultRates {
    /// A hook for [`Mock::set_faults`](super::Mock::set_faults) that makes the same choices for the same seed.
    pub fn seeded(self, seed: u64) -> impl FnMut(&Request) -> Fate {
        let mut random = fastrand::Rng::with_seed(seed);
        move |request| {
            let delay = random.f64() * self.delay_seconds_max;
            let faults = [
                (true, self.lose_request, Fate::LoseRequest),
                (true, self.lose_reply, Fate::LoseReply),
                (request.kind.changes(), self.land_late, Fate::LandLate(delay)),
                (matches!(request.kind, Kind::Write | Kind::LoneWrite), self.conflict, Fate::Conflict),
                (request.kind.is_request(), self.throttle, Fate::Throttle),
                (request.kind == Kind::Read, self.stale_read, Fate::Stale(1)),
                (true, self.stall / 2.0, Fate::Stall(delay)),
                (true, self.stall / 2.0, Fate::StallReply(delay)),
            ];
            let mut roll = random.f64();
            let chosen = faults.into_iter().filter(|(possible, ..)| *possible).find(|(_, rate, _)| {
                roll -= rate;
                roll < 0.0
            });
            chosen.map_or(Fate::Deliver, |(.., fate)| fate)
        }
    }
}
