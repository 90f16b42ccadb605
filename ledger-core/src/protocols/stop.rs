//! What ends a step early.

use alloc::format;
use alloc::string::{String, ToString};

use super::{Denial, Outcome, Reason};
use crate::Error;
use crate::world::datastore::DatastoreError;

/// One of Ledger's answers, or something that is no answer at all.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Stop {
    #[error("{}", .0.cause)]
    Denied(Denial),
    #[error(transparent)]
    Failed(Error),
}

pub type Step<T = ()> = Result<T, Stop>;

pub fn deny<T>(reason: Reason, cause: impl Into<String>) -> Step<T> {
    Err(Stop::new(reason, cause))
}

impl Stop {
    pub fn new(reason: Reason, cause: impl Into<String>) -> Self {
        Self::Denied(Denial { reason, cause: cause.into() })
    }

    pub fn reason(&self) -> Option<Reason> {
        if let Self::Denied(denial) = self { Some(denial.reason) } else { None }
    }

    /// The same cause, for a call that may have changed something.
    pub fn unresolved(self) -> Self {
        match self.reason() {
            Some(Reason::Unresolved) => self,
            _ => Self::new(Reason::Unresolved, format!("an earlier write may have landed, and then: {self}")),
        }
    }

    /// The same cause, for a call whose value has left the key.
    ///
    /// DIFFERS: Ledger 4.0.6 can answer `Behind`, `Full` or `Spent` here, which promise that nothing changed.
    pub fn held(self) -> Self {
        match self.reason() {
            Some(Reason::Unresolved) => self,
            _ => Self::new(Reason::Held, format!("it is set aside and not delivered: {self}")),
        }
    }

    /// What the caller is told of `step`.
    pub fn answer<T>(step: Step<T>) -> Result<Outcome<T>, Error> {
        match step {
            Ok(value) => Ok(Ok(value).into()),
            Err(Self::Denied(denial)) => Ok(Err(denial).into()),
            Err(Self::Failed(error)) => Err(error),
        }
    }
}

/// What Ledger answers for a record that cannot be folded. Any other error is no answer, and is given back.
impl TryFrom<Error> for Denial {
    type Error = Error;

    fn try_from(error: Error) -> Result<Self, Error> {
        let reason = match error {
            Error::Behind(cause) => return Ok(Self { reason: Reason::Behind, cause }),
            Error::Json(_) | Error::NotARecord(_) => Reason::Invalid,
            Error::Migration(_) => Reason::Unresolved,
            _ => return Err(error),
        };
        Ok(Self { reason, cause: error.to_string() })
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Denial::try_from(error).map_or_else(Self::Failed, Self::Denied)
    }
}

impl From<DatastoreError> for Stop {
    fn from(error: DatastoreError) -> Self {
        match error {
            DatastoreError::Rejected(cause) => Self::Failed(Error::Rejected(cause)),
            DatastoreError::Unavailable(_) => Self::new(Reason::Unresolved, error.to_string()),
        }
    }
}
