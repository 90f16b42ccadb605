//! A session's own timer.

use alloc::format;

use super::Session;
use super::sync::Extra;
use crate::limits::{AUTOSAVE_BUDGET_MIN, AUTOSAVE_IDLE_TURNS, AUTOSAVE_INTERVAL, AUTOSAVE_URGENT_OPS};
use crate::protocols::Concern;

impl Session {
    /// Runs until the session is unloaded and has nothing left that can be saved.
    ///
    /// DIFFERS: Ledger 4.0.6 stops at the unload, so a last save that fails loses its ops.
    pub(super) async fn autosave(&self) {
        let server = self.0.store.server();
        server.sleep(AUTOSAVE_INTERVAL * (1.0 + server.jitter())).await;
        let mut idle_turns = 0;
        while self.0.listed.get() || self.has_unsaved_ops() {
            if !self.0.closed.get() || self.has_unsaved_ops() {
                self.take_turn(&mut idle_turns).await;
            }
            server.sleep(AUTOSAVE_INTERVAL).await;
        }
        if self.0.observed.take().is_some() {
            (self.0.push)(self.0.id, None);
        }
    }

    pub(super) fn has_unsaved_ops(&self) -> bool {
        !self.0.outranked.get() && !self.0.live.borrow().queue.is_empty()
    }

    async fn take_turn(&self, idle_turns: &mut u32) {
        let server = self.0.store.server();
        let (queued, is_parked, is_due) = {
            let live = self.0.live.borrow();
            (live.queue.len(), live.outlook.has_parked_leg(), server.compacts() && live.is_due_for_compaction())
        };
        let writes = queued > 0 || is_due;
        *idle_turns += 1;
        if !writes && !is_parked && *idle_turns < AUTOSAVE_IDLE_TURNS {
            return;
        }
        let budget = server.world().datastore.budget().await;
        let left = if writes { budget.update } else { budget.read };
        if left < if queued >= AUTOSAVE_URGENT_OPS { 1 } else { AUTOSAVE_BUDGET_MIN } {
            let work = self.saving_work();
            work.warn(&self.0.key, Concern::Unfinished(format!("an autosave was skipped, with {left} requests left")));
            return work.announce();
        }
        *idle_turns = 0;
        self.save_unasked(if writes { Extra::CompactionIfDue } else { Extra::Nothing }).await;
    }
}
