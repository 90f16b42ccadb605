//! Time, as the core sees it.

use serde::{Deserialize, Serialize};

use super::Pending;

/// Which wait is meant. `Ledger.UseClock` replaces one kind and not the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    /// Autosave, the sweep, and the pause between tries.
    Timer,
    /// A commit waiting for a parked leg to be decided.
    ParkedLeg,
}

/// A source of time.
pub trait Clock {
    /// Seconds since 1970. They are stored in ops as given, so a real clock gives whole seconds as `os.time` does.
    fn now(&self) -> Pending<'_, f64>;

    /// Ends after `seconds`.
    fn sleep(&self, seconds: f64, wait: Wait) -> Pending<'_, ()>;
}
