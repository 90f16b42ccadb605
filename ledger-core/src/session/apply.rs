//! Letting an op into a session.

use alloc::format;

use super::Session;
use crate::Error;
use crate::fold::Refusal;
use crate::limits::{LOG_BYTES_MAX, QUEUED_OPS_MAX};
use crate::protocols::{Outcome, Outlook, Reason, Returned, Step, Stop, Trial, deny};
use crate::record::Op;
use crate::value::Packed;
use crate::world::reducer::Failure;

/// The times that an op is run because the live state changed while the reducer had it.
const RUNS_MAX: u32 = 8;

impl Session {
    pub(super) async fn apply(&self, kind: &str, fields: &Packed) -> Result<Outcome<Returned>, Error> {
        let mut already_applied = false;
        let applied = self.enqueue(kind, fields, &mut already_applied).await;
        if applied.is_ok() {
            self.push().await;
        }
        Ok(Outcome { already_applied, ..Stop::answer(applied.map(|()| Returned::Done))? })
    }

    async fn enqueue(&self, kind: &str, fields: &Packed, already_applied: &mut bool) -> Step {
        if self.0.live.borrow().queue.len() >= QUEUED_OPS_MAX {
            return deny(Reason::Backlog, format!("{QUEUED_OPS_MAX} ops are waiting to be saved"));
        }
        let server = self.0.store.server();
        let (op, bytes) = server.new_op(&server.new_op_id(), kind, fields, None).await?;
        for _ in 0..RUNS_MAX {
            let (before, revision) = self.admit(bytes)?;
            let after = match self.try_live(&before, &op).await? {
                Trial::Applies(after) => after,
                Trial::Depends => return deny(Reason::Unresolved, "it depends on a transaction that is not decided"),
                Trial::Refused(refusal) => {
                    *already_applied = before.has_applied(&op)?;
                    return Err(refusal.into());
                }
            };
            let mut live = self.0.live.borrow_mut();
            if live.revision == revision && !self.0.closed.get() {
                live.set_outlook(after);
                live.queue.push(op);
                live.queue_bytes += bytes;
                return Ok(());
            }
        }
        deny(Reason::Busy, "other calls kept changing the live state while the reducer ran")
    }

    /// The live state and its revision, if the session can take an op of `bytes`.
    pub(super) fn admit(&self, bytes: u64) -> Step<(Outlook, u64)> {
        if self.0.closed.get() {
            return deny(Reason::Closed, "the session is over");
        }
        let live = self.0.live.borrow();
        if live.log().bytes + bytes > LOG_BYTES_MAX {
            let reason = if live.outlook.has_parked_leg() { Reason::Busy } else { Reason::Backlog };
            let remedy = self.0.store.server().full_log_remedy();
            return deny(reason, format!("the log and the queue would be over {LOG_BYTES_MAX} bytes{remedy}"));
        }
        Ok((live.outlook.clone(), live.revision))
    }

    /// Runs `op` on the live state. A reducer that breaks its contract is told so, and is not taken to have refused.
    pub(super) async fn try_live(&self, before: &Outlook, op: &Op) -> Step<Trial> {
        let trial = before.try_op(self.0.store.game(), op).await?;
        match &trial {
            Trial::Applies(after) => after.require_room(before).await?,
            Trial::Refused(Refusal::Reducer(Failure::Yielded)) => {
                return Err(Error::Misuse(format!("the reducer yielded on an op of kind {:?}", op.kind())).into());
            }
            Trial::Refused(refusal @ Refusal::Reducer(Failure::ReturnedOther(_))) => {
                return deny(Reason::Invalid, format!("{refusal}"));
            }
            _ => {}
        }
        Ok(trial)
    }
}
