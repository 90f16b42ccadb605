//! What a simulated game asks of Ledger, in a form that either implementation can be given.

use std::fmt;

use ledger_core::protocols::Outcome;
use ledger_core::protocols::marker_store;
use ledger_core::value::{Table, Value};
use ledger_core::world::datastore::Place;

use super::game::GOLD;

/// An answer, or the error that came in its place.
pub type Reply = Result<Outcome<Value>, String>;

/// One of the game's ops.
#[derive(Clone, Debug, PartialEq)]
pub struct Op {
    /// No other op has this number.
    pub mark: u32,
    pub field: &'static str,
    pub amount: i32,
    /// Whether its mark is also its `Once` name.
    pub once: bool,
    /// The bytes that it makes the state's padding.
    pub fill: Option<u32>,
    /// The bytes of padding in the op itself.
    pub ballast: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Write(Write, Place, Op),
    Transfer {
        from: Place,
        to: Place,
        amount: i32,
        id: Option<String>,
    },
    Reserve {
        key: Place,
        to: Option<Place>,
        amount: i32,
        id: String,
        hold: Option<u32>,
    },
    Booking(BookingStep, Place, String),
    /// The marker is in the store of the first leg.
    Tx(String, Vec<(Place, Op)>),
    /// Its amount is its mark, and with `named` so is its op id.
    Bump {
        mark: u32,
        named: bool,
    },
    Reset(Place, u32),
    DidApply(Place, u32),
    /// That many `Apply`s of an op that changes nothing, to bring on compactions.
    Ticks(Place, u32),
    OnKey(KeyCall, Place),
    OnServer(ServerCall),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write {
    Edit,
    Apply,
    Commit,
    /// The op's mark is its `Id`.
    CommitOp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BookingStep {
    Confirm,
    Release,
    Grant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyCall {
    Peek,
    Inspect,
    History,
    PeekVersion,
    Erase,
    Resettle,
    RecoverTransfers,
    ClearDelivered,
    Compact,
    Load,
    Unload,
    Flush,
    SessionCompact,
    SessionRelease,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServerCall {
    Total,
    /// Enough passes to include one that reaps.
    Sweep,
    CloseAll,
    /// Of the player store.
    Destroy,
}

pub fn mark_name(mark: u32) -> String {
    format!("m{mark}")
}

pub fn shown(place: &Place) -> String {
    [&place.datastore, "/", &place.key].concat()
}

/// Whether `place` is a transaction's marker, and not a record.
pub fn is_marker(place: &Place) -> bool {
    marker_store(&place.datastore).is_some()
}

/// Whether `place` is one of a tally's keys.
pub fn is_shard(place: &Place) -> bool {
    place.key.contains('#')
}

impl Op {
    pub fn gold(mark: u32, amount: i32) -> Self {
        Self { mark, field: GOLD, amount, once: false, fill: None, ballast: 0 }
    }

    pub fn fields(&self) -> Table {
        let mark = Value::from(mark_name(self.mark));
        Table::from_iter([
            ("Field", self.field.into()),
            ("Amount", self.amount.into()),
            ("Once", if self.once { mark.clone() } else { Value::Nil }),
            ("Mark", mark),
            ("Fill", self.fill.map_or(Value::Nil, Value::from)),
            ("Ballast", if self.ballast > 0 { "b".repeat(self.ballast).into() } else { Value::Nil }),
        ])
    }

    /// What `CommitOp` takes.
    pub fn whole(&self) -> Table {
        let mut op = self.fields();
        op.set("Id", mark_name(self.mark));
        op.set("Kind", "Move");
        op
    }
}

impl Call {
    /// The name of the method.
    pub fn name(&self) -> String {
        match self {
            Self::Write(write, ..) => format!("{write:?}"),
            Self::Booking(step, ..) => format!("{step:?}"),
            Self::OnKey(call, _) => format!("{call:?}"),
            Self::OnServer(call) => format!("{call:?}"),
            Self::Transfer { .. } => "Transfer".into(),
            Self::Reserve { .. } => "Reserve".into(),
            Self::Tx(..) => "Tx".into(),
            Self::Bump { .. } => "Bump".into(),
            Self::Reset(..) => "Reset".into(),
            Self::DidApply(..) => "DidApply".into(),
            Self::Ticks(..) => "Apply".into(),
        }
    }

    /// The records that it names.
    pub fn keys(&self) -> Vec<&Place> {
        match self {
            Self::Transfer { from, to, .. } => vec![from, to],
            Self::Reserve { key, to, .. } => [key].into_iter().chain(to).collect(),
            Self::Tx(_, legs) => legs.iter().map(|(key, _)| key).collect(),
            Self::Write(_, key, _) | Self::Booking(_, key, _) | Self::OnKey(_, key) => vec![key],
            Self::Reset(key, _) | Self::DidApply(key, _) | Self::Ticks(key, _) => vec![key],
            Self::Bump { .. } | Self::OnServer(_) => Vec::new(),
        }
    }

    /// The player whose session it needs, if it is a session's call.
    pub fn session(&self) -> Option<&Place> {
        match self {
            Self::Write(Write::Edit, ..) => None,
            Self::Write(_, key, _) | Self::Ticks(key, _) => Some(key),
            Self::OnKey(KeyCall::Flush | KeyCall::SessionCompact | KeyCall::SessionRelease, key) => Some(key),
            _ => None,
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "m{} {:+} {}{}", self.mark, self.amount, self.field, if self.once { " once" } else { "" })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = match self {
            Self::Write(_, _, op) => vec![op.to_string()],
            Self::Transfer { amount, id, .. } => [amount.to_string()].into_iter().chain(id.clone()).collect(),
            Self::Reserve { amount, id, .. } => vec![amount.to_string(), id.clone()],
            Self::Booking(_, _, id) => vec![id.clone()],
            Self::Tx(id, legs) => legs.iter().map(|(_, op)| op.to_string()).chain([id.clone()]).collect(),
            Self::Bump { mark, .. } | Self::Reset(_, mark) | Self::DidApply(_, mark) => vec![mark_name(*mark)],
            Self::Ticks(_, count) => vec![format!("{count} ticks")],
            Self::OnKey(..) | Self::OnServer(_) => Vec::new(),
        };
        let arguments: Vec<_> = self.keys().into_iter().map(shown).chain(details).collect();
        write!(formatter, "{}({})", self.name(), arguments.join(", "))
    }
}

/// `true`, a reason, or `error`.
pub fn answer_name(reply: &Reply) -> String {
    match reply {
        Ok(outcome) => outcome.reason().map_or_else(|| "true".into(), |reason| reason.to_string()),
        Err(_) => "error".into(),
    }
}
