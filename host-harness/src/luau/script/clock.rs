//! The clock that `Ledger.UseClock` replaces.

use std::cell::RefCell;
use std::rc::Weak;

use ledger_core::world::Pending;
use ledger_core::world::clock::{Clock, Wait};
use mlua::Function;

use super::binding::Shared;
use crate::luau::roblox::message_of;
use crate::runtime::Runtime;

pub struct ScriptClock {
    pub runtime: Runtime,
    pub binding: RefCell<Weak<Shared>>,
    /// Gives the time, or nil if the script's clock failed.
    pub read: RefCell<Option<Function>>,
    pub sleep: RefCell<Option<Function>>,
}

impl ScriptClock {
    pub fn new(runtime: Runtime) -> Self {
        Self { runtime, binding: RefCell::default(), read: RefCell::default(), sleep: RefCell::default() }
    }

    pub fn time(&self) -> f64 {
        let (binding, read) = (self.binding.borrow().upgrade(), self.read.borrow().clone());
        if let (Some(binding), Some(read)) = (binding, read) {
            match read.call(()) {
                Ok(Some(time)) => return time,
                _ => binding.server.fail("the clock given to Ledger.UseClock threw, yielded or gave no time".into()),
            }
        }
        self.runtime.unix_time().floor()
    }
}

impl Clock for ScriptClock {
    fn now(&self) -> Pending<'_, f64> {
        Box::pin(std::future::ready(self.time()))
    }

    fn sleep(&self, seconds: f64, wait: Wait) -> Pending<'_, ()> {
        let (binding, sleep) = (self.binding.borrow().clone(), self.sleep.borrow().clone());
        let own = binding.upgrade().zip(sleep).filter(|_| wait == Wait::ParkedLeg);
        let Some(slept) = own.map(|(binding, sleep)| binding.server.spawn(&sleep, seconds)) else {
            return Box::pin(self.runtime.sleep(seconds));
        };
        Box::pin(async move {
            if let (Err(error), Some(binding)) = (async { slept?.await }.await, binding.upgrade()) {
                binding.server.fail(format!("the sleep given to Ledger.UseClock failed: {}", message_of(&error)));
            }
        })
    }
}
