//! Adds a session's queue to a record.

use alloc::vec::Vec;

use hashbrown::HashSet;

use crate::fold::{Folded, State, Verdict};
use crate::limits::LOG_BYTES_MAX;
use crate::protocols::{Draft, Outlook, Reason, Room, Step, Stop, Work};
use crate::record::Op;

/// What one attempt makes of the queue.
#[derive(Default)]
pub struct SaveAttempt {
    /// The ops from its front that are stored or dropped.
    pub handled: usize,
    pub dropped: Vec<Stop>,
    /// Why the rest stays queued.
    pub blocked: Option<Stop>,
}

impl SaveAttempt {
    /// Goes past those of `sent`, the ops of a save in doubt, that must not be sent again. Gives how many they are.
    pub fn skip_landed(&mut self, draft: &Draft, sent: &[Op]) -> usize {
        if sent.is_empty() {
            return 0;
        }
        let seen: HashSet<_> = draft.record.seen.ids().collect();
        let logged: HashSet<_> = draft.record.ops.iter().map(Op::id).collect();
        let is_carried = |op: &Op| logged.contains(op.id()) || seen.contains(op.id());
        // A save is stored whole, so any op before one that landed either landed too or was dropped from it.
        let landed = sent.iter().rposition(is_carried).map_or(0, |last| last + 1);
        self.handled = if draft.may_resend { landed } else { sent.len() };
        let lost = match draft.may_resend {
            true => Stop::new(Reason::Refused, "another server's write got in the way of the op"),
            false => Stop::new(Reason::Unresolved, "a save may have landed, and the key no longer remembers"),
        };
        self.dropped.extend(sent[..self.handled].iter().filter(|op| !is_carried(op)).map(|_| lost.clone()));
        self.handled
    }

    /// Adds as many of `ops` as can be decided and fit.
    ///
    /// DIFFERS: when the log fills, it is compacted and the rest follows. Ledger 4.0.6 admits a little more than it can
    /// save, and then never saves any of it.
    pub async fn add(&mut self, work: &Work, draft: &mut Draft, ops: &[Op]) -> Step {
        if ops.is_empty() || self.add_all(work, draft, ops).await? {
            return Ok(());
        }
        let mut log_bytes = draft.record.log_bytes();
        for op in ops {
            let mut admitted = draft.admit(op, Room::Required).await;
            let one = core::slice::from_ref(op);
            if admitted.is_ok() && log_bytes + op.size() >= LOG_BYTES_MAX {
                if work.server().compacts() && draft.compact().await?.is_ok() {
                    (admitted, log_bytes) = (draft.admit(op, Room::Required).await, draft.record.log_bytes());
                }
                if let Err(full) = draft.require_log_room(one) {
                    self.blocked = Some(draft.require_no_parked_leg().err().unwrap_or(full));
                    return Ok(());
                }
            }
            match admitted {
                Ok(after) => {
                    draft.append(one, after);
                    log_bytes += op.size() + 1;
                }
                Err(stop @ Stop::Failed(_)) => return Err(stop),
                Err(stop) if stop.reason() == Some(Reason::Busy) => {
                    self.blocked = Some(stop);
                    return Ok(());
                }
                Err(stop) => self.dropped.push(stop),
            }
            self.handled += 1;
        }
        Ok(())
    }

    /// Adds `ops` in one run of the reducer, if nothing is parked and they all apply and fit.
    async fn add_all(&mut self, work: &Work, draft: &mut Draft, ops: &[Op]) -> Step<bool> {
        if draft.outlook.has_parked_leg() || draft.require_log_room(ops).is_err() {
            return Ok(false);
        }
        let mut folded = Folded::new(State::clone(&draft.outlook.state));
        work.game().run(&mut folded, ops).await?;
        let after = Outlook { state: folded.state.into(), if_committed: None, tangled: false };
        if !folded.verdicts.iter().all(Verdict::is_applied) || after.require_room(&draft.outlook).await.is_err() {
            // That run may have written into the state's buffers.
            draft.outlook.state = work.store.fold(&draft.record).await?.state.into();
            return Ok(false);
        }
        draft.append(ops, after);
        self.handled += ops.len();
        Ok(true)
    }
}
