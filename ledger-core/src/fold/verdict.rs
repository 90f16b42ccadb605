//! What became of an op.

use alloc::string::String;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::books::BadName;
use crate::world::reducer::Failure;

/// What became of an op in a fold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// Its result became the state.
    Applied,
    /// It is a transaction leg that is not decided yet, and was skipped.
    Parked,
    /// The state stayed as it was.
    Refused(Refusal),
}

impl Verdict {
    /// Whether the op applied.
    pub fn is_applied(&self) -> bool {
        *self == Self::Applied
    }
}

/// Why an op was refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("the reducer {0}")]
    Reducer(Failure),
    #[error("its name has already applied")]
    NameKnown,
    #[error("its name or id is missing, empty or not a string")]
    BadName,
    #[error("its {0} is missing or not valid")]
    BadField(String),
    #[error("the state has no field {0:?}")]
    FieldMissing(String),
    #[error("the state's {0:?} is of the wrong type")]
    FieldWrongType(String),
    #[error("there is not enough of {0:?}")]
    NotEnough(String),
    #[error("giving it back would lower {0:?}")]
    WouldLower(String),
    #[error("something is already set aside under its id")]
    AlreadyHeld,
    #[error("nothing is set aside under its id")]
    NotHeld,
    #[error("the reservation is being handed over")]
    Handing,
    #[error("no name is old enough to sweep")]
    NothingToSweep,
    #[error("its state cannot be used: {0}")]
    BadReset(String),
}

/// What ends a built-in rule early.
pub(super) enum Interruption {
    Refused(Refusal),
    Failed(Error),
}

/// A rule changes nothing unless it gives `Ok`.
pub(super) type Ruling<T = ()> = Result<T, Interruption>;

/// Refuses the op unless `condition` holds.
pub(super) fn require(condition: bool, refusal: impl FnOnce() -> Refusal) -> Ruling {
    condition.ok_or_else(|| refusal().into())
}

impl From<Refusal> for Interruption {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<BadName> for Interruption {
    fn from(_: BadName) -> Self {
        Self::Refused(Refusal::BadName)
    }
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
