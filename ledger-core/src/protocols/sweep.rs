//! One timer that comes back to the keys with unfinished work, and reaps old markers.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use super::store::Opened;
use super::{Concern, Server, Store, Work};
use crate::limits::{REAP_EVERY, SWEEP_BUDGET_MIN, SWEEP_INTERVAL, SWEEP_KEYS_MAX, SWEEP_PATIENCE};
use crate::world::datastore::{Budget, Place};

#[derive(Default)]
pub struct Sweep {
    followed: RefCell<BTreeMap<Place, Followed>>,
    passes: Cell<u32>,
    running: Cell<bool>,
}

struct Followed {
    store: Weak<Opened>,
    /// Passes in a row without progress.
    stalls: u32,
}

impl Server {
    pub(super) fn follow(&self, store: &Store, key: &str) {
        let (mut followed, place) = (self.0.sweep.followed.borrow_mut(), Place::new(store.name(), key));
        if followed.len() < SWEEP_KEYS_MAX || followed.contains_key(&place) {
            followed.insert(place, Followed { store: Rc::downgrade(&store.0), stalls: 0 });
        }
        self.start_sweep();
    }

    /// Starts the timer. It ends when there is nothing left to come back to.
    pub(super) fn start_sweep(&self) {
        if self.0.closing.get() || self.0.sweep.running.replace(true) {
            return;
        }
        let server = self.clone();
        self.world().spawner.spawn(async move {
            let has_markers = || server.stores().iter().any(|store| store.0.reaping.has_markers.get());
            while !server.0.closing.get() && (!server.0.sweep.followed.borrow().is_empty() || has_markers()) {
                server.sleep(SWEEP_INTERVAL).await;
                server.sweep().await;
            }
            server.0.sweep.running.set(false);
        });
    }

    /// The budget, if it leaves enough for the game's own requests and the server is not closing.
    pub(super) async fn spare_budget(&self) -> Option<Budget> {
        let budget = self.world().datastore.budget().await;
        (budget.read.min(budget.update) >= SWEEP_BUDGET_MIN && !self.0.closing.get()).then_some(budget)
    }

    /// Runs one pass of the sweep.
    pub async fn sweep(&self) {
        let sweep = &self.0.sweep;
        sweep.passes.set(sweep.passes.get().wrapping_add(1));
        // Removing is left to the game's own servers on a live datastore.
        if sweep.passes.get().is_multiple_of(REAP_EVERY) && !self.is_live() {
            for store in self.stores() {
                let work = Work::new(&store, true);
                work.reap().await;
                work.announce();
            }
        }
        let places: Vec<_> = sweep.followed.borrow().keys().cloned().collect();
        for place in places {
            if self.require_writing_allowed().is_ok() && self.spare_budget().await.is_some() {
                Box::pin(self.revisit(place)).await;
            }
        }
    }

    async fn revisit(&self, place: Place) {
        // It is taken out first, so that a call that follows the key meanwhile is not forgotten.
        let Some(Followed { store, stalls }) = self.0.sweep.followed.borrow_mut().remove(&place) else { return };
        let Some(opened) = store.upgrade().map(Store).filter(Store::is_open) else { return };
        let work = Work::new(&opened, true);
        let recovery = work.resettle(&place.key).await;
        let (left, progressed): (Option<String>, _) = match recovery {
            Ok(recovery) => (recovery.left, recovery.progressed),
            Err(stop) => (Some(alloc::format!("{stop}")), false),
        };
        let Some(left) = left else { return };
        let stalls = if progressed { 0 } else { stalls + 1 };
        if stalls < SWEEP_PATIENCE {
            self.0.sweep.followed.borrow_mut().insert(place, Followed { store, stalls });
            self.start_sweep();
        } else {
            self.0.sweep.followed.borrow_mut().remove(&place);
            work.warn(&place.key, Concern::Unfinished(left));
            work.announce();
        }
    }
}
