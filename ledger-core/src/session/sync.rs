//! One update that saves a session's queue, and brings its live state up to date with the record.

use alloc::boxed::Box;
use alloc::string::ToString;

use super::Session;
use super::live::Stored;
use super::save_attempt::SaveAttempt;
use crate::protocols::{Access, Concern, Draft, Outlook, Reason, Step, Stop, Trial, Work, deny};
use crate::record::{Op, Record};
use crate::world::Pending;

/// What goes into the same write, after the queue.
pub enum Extra<'a> {
    Nothing,
    /// A commit's op, and a flag to set if a write of it may have landed unseen.
    Op(&'a Op, &'a mut bool),
    Compaction,
    CompactionIfDue,
}

/// How an update that reached the record went.
pub struct Synced {
    /// Whether all that was queued is saved.
    pub queue: Step,
    /// Whether none of it was dropped.
    pub dropped: Step,
    /// What became of the extra op.
    pub extra: Step,
}

impl Session {
    pub(super) fn sync<'a>(&'a self, work: &'a Work, extra: Extra<'a>) -> Pending<'a, Step<Synced>> {
        Box::pin(async move {
            // The turn is held to the end, so that no other save sees the queue in between.
            let mut access = work.server().access(work.place(&self.0.key), true);
            access.turn().await?;
            let only_reads = matches!(extra, Extra::Nothing) && self.0.live.borrow().queue.is_empty();
            let synced =
                if only_reads { self.read(work, &mut access).await } else { self.save(work, &mut access, extra).await };
            drop(access);
            match &synced {
                Ok(_) => self.push().await,
                Err(stop) if stop.reason() == Some(Reason::Behind) => {
                    self.0.closed.set(true);
                    self.0.outranked.set(true);
                }
                Err(_) => {}
            }
            synced
        })
    }

    async fn read(&self, work: &Work, access: &mut Access) -> Step<Synced> {
        let known = self.0.live.borrow().stored.witness.clone();
        let (record, outlook) = work.catch_up(access, Some(&known)).await?;
        self.refold(&record, outlook, 0).await?;
        Ok(Synced { queue: Ok(()), dropped: Ok(()), extra: Ok(()) })
    }

    async fn save(&self, work: &Work, access: &mut Access, mut extra: Extra<'_>) -> Step<Synced> {
        work.server().require_writing_allowed()?;
        access.witness = self.0.live.borrow().doubt.clone().map(|(witness, _)| witness);
        loop {
            let opened = work.open(access).await;
            let (mut draft, witness) = opened.map_err(|stop| self.honest(stop))?;
            let (attempt, added) = self.fill(work, &mut draft, &extra).await.map_err(|stop| self.honest(stop))?;
            let writes_in_doubt = access.writes_in_doubt;
            let stored = work.store_draft(access, &mut draft, witness, false).await;
            if let Some(witness) = access.witness.clone().filter(|_| access.writes_in_doubt > writes_in_doubt) {
                let doubt = &mut self.0.live.borrow_mut().doubt;
                let sent = doubt.as_ref().map_or(0, |(_, sent)| *sent).max(attempt.handled);
                *doubt = (sent > 0).then_some((witness, sent));
                if let (Extra::Op(_, in_doubt), Ok(())) = (&mut extra, &added) {
                    **in_doubt = true;
                }
            }
            if stored.map_err(|stop| self.honest(stop))? {
                return Ok(self.conclude(work, draft, attempt, added).await);
            }
        }
    }

    /// `stop`, unless an earlier save may have landed. `Behind` stays, since it must close the session.
    fn honest(&self, stop: Stop) -> Stop {
        let in_doubt = self.0.live.borrow().doubt.is_some();
        if in_doubt && stop.reason() != Some(Reason::Behind) { stop.unresolved() } else { stop }
    }

    /// Adds the queue and then `extra` to the record.
    async fn fill(&self, work: &Work, draft: &mut Draft, extra: &Extra<'_>) -> Step<(SaveAttempt, Step)> {
        let (ops, sent) = {
            let live = self.0.live.borrow();
            (live.queue.clone(), live.doubt.as_ref().map_or(0, |(_, sent)| *sent))
        };
        // DIFFERS: Ledger 4.0.6 also takes the clearing of an old tombstone for an erase, and loses what follows.
        if draft.record.was_erased_since(self.0.fence) {
            let erased = Stop::new(Reason::Refused, "the key was erased after the session was loaded");
            self.0.closed.set(true);
            let lost = (0..ops.len())
                .map(|position| if position < sent { erased.clone().unresolved() } else { erased.clone() });
            return Ok((SaveAttempt { handled: ops.len(), dropped: lost.collect(), blocked: None }, Err(erased)));
        }
        let mut attempt = SaveAttempt::default();
        let resent = attempt.skip_landed(draft, &ops[..sent]);
        let may_resend = core::mem::replace(&mut draft.may_resend, true);
        attempt.add(work, draft, &ops[resent..]).await?;
        let added = match (extra, &attempt.blocked) {
            (Extra::Op(op, _), Some(blocked)) => draft.fate_of(op.id()).unwrap_or_else(|| Err(blocked.clone())),
            (Extra::Op(op, in_doubt), None) => {
                (draft.is_retry, draft.may_resend) = (**in_doubt, may_resend || !**in_doubt);
                work.add_game_op(draft, op).await
            }
            (Extra::Nothing, _) => Ok(()),
            (Extra::CompactionIfDue, _) if !draft.record.is_due_for_compaction() => Ok(()),
            (Extra::CompactionIfDue, _) if !work.server().compacts() => {
                work.warn(&self.0.key, Concern::CompactionDue);
                Ok(())
            }
            (Extra::Compaction | Extra::CompactionIfDue, _) => {
                let cause = match draft.compact().await {
                    Ok(compacted) => compacted.err().map(|obstacle| obstacle.to_string()),
                    Err(stop) => Some(stop.to_string()),
                };
                work.warn_all(&self.0.key, cause.map(Concern::NotCompacted).into_iter().collect());
                Ok(())
            }
        };
        Ok((attempt, added))
    }

    async fn conclude(&self, work: &Work, draft: Draft, attempt: SaveAttempt, extra: Step) -> Synced {
        let SaveAttempt { handled, dropped, blocked } = attempt;
        // Only a write of our own rules out that an earlier one lands later.
        let (wrote, doubt) = (draft.added() > 0 || draft.changed, self.0.live.borrow_mut().doubt.take());
        self.0.live.borrow_mut().doubt =
            doubt.filter(|(_, sent)| !wrote && *sent > handled).map(|(witness, sent)| (witness, sent - handled));
        let refolded = self.refold(&draft.record, draft.outlook, handled).await;
        work.tolerate(&self.0.key, refolded);
        let count = dropped.len() as u32;
        let unknown = dropped.iter().position(|stop| stop.reason() == Some(Reason::Unresolved));
        let dropped = dropped.into_iter().nth(unknown.unwrap_or(0)).map_or(Ok(()), |stop| {
            work.warn(&self.0.key, Concern::OpsDropped { count, cause: stop.to_string() });
            if unknown.is_some() { Err(stop) } else { deny(Reason::Refused, stop.to_string()) }
        });
        Synced { queue: blocked.map_or_else(|| dropped.clone(), Err), dropped, extra }
    }

    /// Takes `saved` ops off the queue, and makes the live state `outlook` and then the rest, which may still be growing.
    async fn refold(&self, record: &Record, mut outlook: Outlook, saved: usize) -> Step {
        let game = self.0.store.game();
        {
            let mut live = self.0.live.borrow_mut();
            live.dequeue(saved);
            live.stored = Stored::of(record);
        }
        for position in 0.. {
            let Some(op) = self.0.live.borrow().queue.get(position).cloned() else { break };
            match outlook.try_op(game, &op).await? {
                Trial::Applies(after) => outlook = after,
                Trial::Refused(_) => {}
                // It stays in the live state for as long as the leg is left out of it.
                Trial::Depends => {
                    outlook.state = game.try_op(&outlook.state, &op).await?.map_or(outlook.state, Into::into)
                }
            }
        }
        self.0.live.borrow_mut().set_outlook(outlook);
        Ok(())
    }
}
