//! The calls of a session, as data.

use alloc::string::String;

use serde::{Deserialize, Serialize};

use crate::protocols::Delivery;
use crate::value::Packed;

/// A session's number, which no other session of its server has.
pub type SessionId = u32;

/// A call on a session. Each names the [`Returned`](crate::protocols::Returned) that it gives, unless that is `Done`.
///
/// The first five wait for nothing but the reducer. `fields` is a table, or absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum SessionCall {
    /// Runs an op on the live state, and queues it for the next save.
    Apply { kind: String, fields: Packed },
    /// The live `State`. A shown one is the same table until the state changes.
    Get { delivery: Delivery },
    /// A `Flag`: whether the live state knows the `Once` `name`.
    DidApply { name: String },
    /// The size of the `Log`.
    Log,
    /// Starts pushes of the live state, or with no `delivery` stops them.
    Observe { delivery: Option<Delivery> },
    /// Saves the queue and then this op, and answers from the stored record.
    Commit { kind: String, fields: Packed },
    /// As `Commit`, for a whole `op` with its own `Id` and `Kind`.
    CommitOp { op: Packed },
    /// Saves the queue, and catches up with what other servers wrote.
    Flush,
    /// Saves the queue and compacts the key.
    Compact,
    /// Closes the session and saves the queue. Its store still lists it.
    Release,
}

/// Whether a player has a session. `S` is how a session is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence<S> {
    /// There is none.
    Absent,
    /// One is being loaded.
    Loading,
    /// There is this one.
    Loaded(S),
}

impl<S> Presence<S> {
    /// The same, with a session held another way.
    pub fn map<T>(self, convert: impl FnOnce(S) -> T) -> Presence<T> {
        match self {
            Self::Absent => Presence::Absent,
            Self::Loading => Presence::Loading,
            Self::Loaded(session) => Presence::Loaded(convert(session)),
        }
    }
}
