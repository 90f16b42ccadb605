//! The two kinds of server in a fleet, behind one trait.

#[cfg(feature = "luau")]
mod original;
mod ours;

use std::cell::Cell;
use std::rc::Rc;

use ledger_core::world::Pending;
use ledger_core::world::clock::{Clock, Wait};
use ledger_core::world::datastore::Place;

#[cfg(feature = "luau")]
pub use original::OriginalServer;
pub use ours::OurServer;

use super::Side;
use super::call::{Call, Reply};
use crate::runtime::Runtime;

/// A running server with both stores open. Dropping it is a crash.
pub trait Server {
    /// Starts `call` at once. A session's call needs its session.
    fn call(&self, call: &Call) -> Pending<'static, Reply>;

    fn has_session(&self, player: &Place) -> bool;
}

/// What sets a server apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Profile {
    pub side: Side,
    pub build: u32,
    /// Seconds that its clock is ahead.
    pub skew: f64,
    pub manner: Manner,
}

/// What one of our servers takes the datastore for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manner {
    Local,
    Live,
    LiveAndCompacting,
}

/// The time of day. It can jump while timers stand still, which to every server and request is a stall.
#[derive(Clone)]
pub struct Calendar {
    runtime: Runtime,
    jumped: Rc<Cell<f64>>,
    skew: f64,
}

impl Calendar {
    pub fn new(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), jumped: Rc::default(), skew: 0.0 }
    }

    pub fn skewed(&self, skew: f64) -> Self {
        Self { skew, ..self.clone() }
    }

    pub fn time(&self) -> f64 {
        (self.runtime.unix_time() + self.jumped.get() + self.skew).floor()
    }

    pub fn jump(&self, seconds: f64) {
        self.jumped.set(self.jumped.get() + seconds);
    }
}

impl Clock for Calendar {
    fn now(&self) -> Pending<'_, f64> {
        Box::pin(std::future::ready(self.time()))
    }

    fn sleep(&self, seconds: f64, _: Wait) -> Pending<'_, ()> {
        Box::pin(self.runtime.sleep(seconds))
    }
}
