//! The calls that take a session to the datastore.

use alloc::string::ToString;

use super::Session;
use super::sync::{Extra, Synced};
use crate::limits::{COMMIT_WAIT, PARKED_POLL, RELEASE_WAIT};
use crate::protocols::{Reason, Step, Stop, Work, deny};
use crate::value::{Packed, View};
use crate::world::clock::Wait;

fn is_busy(step: &Step) -> bool {
    step.as_ref().is_err_and(|stop| stop.reason() == Some(Reason::Busy))
}

impl Session {
    pub(super) async fn flush(&self, work: &Work) -> Step {
        self.sync(work, Extra::Nothing).await?.queue
    }

    pub(super) async fn compact(&self, work: &Work) -> Step {
        self.sync(work, Extra::Compaction).await?.queue.or_else(|stop| match stop.reason() {
            Some(Reason::Refused) if !self.0.closed.get() => Ok(()),
            _ => Err(stop),
        })
    }

    /// Ops that depend on a parked leg can be neither stored nor dropped yet, so the last save waits the leg out.
    pub(super) async fn release(&self, work: &Work) -> Step {
        self.0.closed.set(true);
        // A commit that is under way ends first.
        work.server().access(work.place(&self.0.key), true).turn().await?;
        let (mut waited, mut dropped) = (0.0, Ok(()));
        while !self.0.live.borrow().queue.is_empty() {
            let Synced { queue, dropped: now_dropped, .. } = self.sync(work, Extra::Nothing).await?;
            dropped = dropped.and(now_dropped);
            if !is_busy(&queue) || !self.wait_for_leg(&mut waited, RELEASE_WAIT).await {
                return queue.and(dropped);
            }
        }
        dropped
    }

    pub(super) async fn commit_op(&self, work: &Work, op: &Packed) -> Step {
        let [id, kind, once_at] = op.view().get_all(["Id", "Kind", "OnceAt"]);
        match [id, kind].map(View::as_str) {
            [Some(id), Some(kind)] if !id.is_empty() && !kind.is_empty() => {
                self.commit(work, id, kind, op, once_at.as_number()).await
            }
            _ => deny(Reason::Invalid, "the op needs an Id and a Kind, as strings that are not empty"),
        }
    }

    /// DIFFERS: beside a parked leg the op is stored only if it applies either way, and is otherwise `Busy` after the
    /// wait. Ledger 4.0.6 answers `true` for an op that the leg's commit then undoes.
    pub(super) async fn commit(&self, work: &Work, id: &str, kind: &str, fields: &Packed, dated: Option<f64>) -> Step {
        let (op, bytes) = work.server().new_op(id, kind, fields, dated).await?;
        // A refusal here does not count, since the record may differ from the live state.
        self.try_live(&self.admit(bytes)?.0, &op).await?;
        let (mut waited, mut in_doubt) = (0.0, false);
        loop {
            let synced = self.sync(work, Extra::Op(&op, &mut in_doubt)).await;
            let committed = synced.and_then(|synced| synced.extra);
            if in_doubt {
                return committed.map_err(Stop::unresolved);
            }
            if !is_busy(&committed) || !self.wait_for_leg(&mut waited, COMMIT_WAIT).await {
                return committed;
            }
        }
    }

    /// Waits a little, unless `limit` seconds have been `waited`.
    async fn wait_for_leg(&self, waited: &mut f64, limit: f64) -> bool {
        *waited += PARKED_POLL;
        if *waited <= limit {
            self.0.store.server().world().clock.sleep(PARKED_POLL, Wait::ParkedLeg).await;
        }
        *waited <= limit
    }

    /// Saves with no caller to answer.
    pub(super) async fn save_unasked(&self, extra: Extra<'_>) {
        let work = self.saving_work();
        if let Err(stop) = self.sync(&work, extra).await {
            work.warn(&self.0.key, crate::protocols::Concern::Unfinished(stop.to_string()));
        }
        work.announce();
    }
}
