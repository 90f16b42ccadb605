//! What a call answers.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::fold::{Shown, State, Warning};
use crate::value::Packed;
use crate::world::datastore::{Entry, Version};

/// Why a call did not succeed. Only [`Held`](Self::Held) and [`Unresolved`](Self::Unresolved) leave anything changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reason {
    /// The fold said no.
    Refused,
    /// A transaction is parked on the key, or work is unfinished. Try again shortly.
    Busy,
    /// The name means something else, or has run out. Use a new one.
    Spent,
    /// The value has left the key and is set aside. Recovery delivers it or gives it back.
    Held,
    /// It may or may not have happened. Try again under the same name.
    Unresolved,
    /// The session is over, or the request was dropped at shutdown.
    Closed,
    /// The session's queue is at a cap.
    Backlog,
    /// The state or the log is at its cap.
    Full,
    /// The op cannot be stored, or the key holds something that must not be written over.
    Invalid,
    /// A newer build of the game, or a newer Ledger, owns the record.
    Behind,
}

impl Reason {
    /// All ten.
    pub const ALL: [Self; 10] = {
        use Reason::*;
        [Refused, Busy, Spent, Held, Unresolved, Closed, Backlog, Full, Invalid, Behind]
    };
}

/// The name that Ledger gives it.
impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

/// A reason to branch on, and its cause for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}: {cause}")]
pub struct Denial {
    /// What Ledger answers.
    pub reason: Reason,
    /// What led to it.
    pub cause: String,
}

/// The answer to a call that was made properly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use = "the call may have been denied"]
pub struct Outcome<T> {
    /// The value, which for a write is nothing, or why there is none.
    pub result: Result<T, Denial>,
    /// Whether the call's name or id had applied before. Such a call succeeds, except under a `Once` name, where Ledger
    /// answers [`Reason::Refused`].
    pub already_applied: bool,
    /// The id of a transfer, a bump or a reset, given or generated. The same call under this id is safe to repeat.
    pub id: Option<String>,
    /// What a person should know.
    pub warnings: Vec<Notice>,
}

impl<T> Outcome<T> {
    /// Why the call did not succeed, if it did not.
    pub fn reason(&self) -> Option<Reason> {
        self.result.as_ref().err().map(|denial| denial.reason)
    }

    /// The same outcome with its value converted.
    pub fn try_map<U, E>(self, convert: impl FnOnce(T) -> Result<U, E>) -> Result<Outcome<U>, E> {
        let Self { result, already_applied, id, warnings } = self;
        let result = match result {
            Ok(value) => Ok(convert(value)?),
            Err(denial) => Err(denial),
        };
        Ok(Outcome { result, already_applied, id, warnings })
    }
}

impl<T> From<Result<T, Denial>> for Outcome<T> {
    fn from(result: Result<T, Denial>) -> Self {
        Self { result, already_applied: false, id: None, warnings: Vec::new() }
    }
}

/// Something about one key that a person should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{store}/{key}: {concern}")]
pub struct Notice {
    /// The store's name.
    pub store: String,
    /// The key as stored.
    pub key: String,
    /// What there is to know.
    pub concern: Concern,
}

/// What a [`Notice`] says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Concern {
    #[error(transparent)]
    Record(Warning),
    #[error("its log is due for compaction, which on a live datastore needs the compact option (--compact)")]
    CompactionDue,
    #[error("it was not compacted: {0}")]
    NotCompacted(String),
    #[error("work on it is unfinished: {0}")]
    Unfinished(String),
    #[error("{count} queued ops were not saved: {cause}")]
    OpsDropped { count: u32, cause: String },
    #[error("{0} applied names under 30 days old went with it, so a retry under one of them would apply again")]
    NamesRemoved(u32),
    #[error("a tombstone remains, with its applied names; erasing it again after {removable_after} removes the key")]
    Tombstone { removable_after: f64 },
    #[error("{0:?} starts with entries, and any that the reducer removes come back at the next compaction")]
    FilledDefault(String),
}

/// The value of a call. `S` is how a state is held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Returned<S = Delivered> {
    /// A write succeeded.
    Done,
    /// From `Peek`, `PeekVersion` and a session's `Get`.
    State(S),
    /// From `DidApply`.
    Flag(bool),
    /// From `Total`.
    Number(f64),
    /// From `Inspect`: the record as a game server cleans it.
    Record(Packed),
    /// From `History`, newest first.
    Versions(Vec<Version>),
    /// From `Stored`, unless the key is missing.
    Entry(Option<Entry>),
    /// From `StoredVersion`, unless that version is a removal.
    Text(Option<String>),
    /// From a session's `Log`.
    Log(LogSize),
}

impl<S> Returned<S> {
    /// The same value, with a state held another way.
    pub fn map_state<T>(self, convert: impl FnOnce(S) -> T) -> Returned<T> {
        match self {
            Self::State(state) => Returned::State(convert(state)),
            Self::Done => Returned::Done,
            Self::Flag(flag) => Returned::Flag(flag),
            Self::Number(number) => Returned::Number(number),
            Self::Record(record) => Returned::Record(record),
            Self::Versions(versions) => Returned::Versions(versions),
            Self::Entry(entry) => Returned::Entry(entry),
            Self::Text(text) => Returned::Text(text),
            Self::Log(log) => Returned::Log(log),
        }
    }
}

/// A session's `LogSize` and `LogBytes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogSize {
    /// The stored ops.
    pub ops: u32,
    /// The sizes of the stored and the queued ops, added up.
    pub bytes: u64,
}

/// How a caller wants states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    /// As a copy.
    #[default]
    Packed,
    /// As the frozen table itself, at the reducer's host.
    Shown,
}

/// A state, as the [`Delivery`] of the same name gives it.
#[derive(Clone)]
#[allow(missing_docs, reason = "the deliveries say it")]
pub enum Delivered {
    Packed(Packed),
    Shown(Shown),
}

impl Delivery {
    /// Makes `state` ready for the caller.
    pub async fn deliver(self, state: &mut State) -> Result<Delivered, Error> {
        Ok(match self {
            Self::Packed => Delivered::Packed(state.pack().await?),
            Self::Shown => Delivered::Shown(state.show().await?),
        })
    }
}
