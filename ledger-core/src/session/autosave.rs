//! A session's own timer.

use alloc::format;

use futures_util::future::abortable;

use super::Session;
use super::sync::Extra;
use crate::limits::{AUTOSAVE_BUDGET_MIN, AUTOSAVE_IDLE_TURNS, AUTOSAVE_INTERVAL, AUTOSAVE_URGENT_OPS};
use crate::protocols::Concern;

impl Session {
    /// Runs until the session is unloaded and has nothing left that can be saved.
    ///
    /// DIFFERS: Ledger 4.0.6 stops at the unload, so a last save that fails loses its ops.
    pub(super) async fn autosave(&self) {
        self.pause(AUTOSAVE_INTERVAL * (1.0 + self.0.store.server().jitter())).await;
        let mut idle_turns = 0;
        while !self.is_over() {
            if !self.0.closed.get() || self.has_unsaved_ops() {
                self.take_turn(&mut idle_turns).await;
            }
            self.pause(AUTOSAVE_INTERVAL).await;
        }
        if self.0.observed.take().is_some() {
            (self.0.push)(self.0.id, None);
        }
    }

    async fn pause(&self, seconds: f64) {
        let (sleep, alarm) = abortable(self.0.store.server().sleep(seconds));
        self.0.alarm.set(Some(alarm));
        self.wake_if_over();
        _ = sleep.await;
    }

    /// Ends the timer now if nothing needs it, since it keeps the whole state in memory.
    pub(super) fn wake_if_over(&self) {
        if self.is_over() && self.0.observed.get().is_none() {
            self.0.alarm.take().into_iter().for_each(|alarm| alarm.abort());
        }
    }

    /// Whether it is unloaded, and has nothing left that can be saved.
    pub(super) fn is_over(&self) -> bool {
        !self.0.listed.get() && !self.has_unsaved_ops()
    }

    fn has_unsaved_ops(&self) -> bool {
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
