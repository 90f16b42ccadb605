//! Reading the record that a session starts from, or catches up with.

use alloc::rc::Rc;
use alloc::string::String;
use core::cell::Cell;

use super::live::{Live, Shared, Stored};
use super::{Push, Session, SessionId};
use crate::protocols::{Access, Outlook, Step, Witness, Work, parse};
use crate::record::Record;

impl Work {
    /// The record and its outlook, with decided legs settled. `known` is of the last record that the caller saw.
    pub(super) async fn catch_up(&self, access: &mut Access, known: Option<&Witness>) -> Step<(Record, Outlook)> {
        let mut record = parse(access.get().await?.as_ref())?;
        // A cache may answer with a record from before the session's own last save.
        let may_be_stale = known.is_some_and(|known| !known.is_remembered_by(&record));
        if may_be_stale {
            record = parse(access.read().await?.as_ref())?;
        }
        if record.has_parked_leg() && self.may_tidy() {
            let settled = self.settle_stored(access).await;
            record = self.tolerate(access.key(), settled).unwrap_or(record);
        } else {
            let consulted = self.consult_markers(access, &mut record).await;
            self.tolerate(access.key(), consulted);
        }
        let folded = match known {
            None => self.fold_and_warn(access.key(), &record).await?,
            Some(_) => self.store.fold(&record).await?,
        };
        if known.is_none() {
            // The player's progress could never be saved.
            record.require_understood()?;
            folded.require_books_kept()?;
        }
        let (outlook, _) = self.store.outlook(&record, &folded).await?;
        Ok((record, outlook))
    }
}

impl Session {
    pub(super) async fn load(work: &Work, key: String, id: SessionId, push: Push) -> Step<Self> {
        let (record, outlook) = work.catch_up(&mut work.access(&key), None).await?;
        let (store, fence, live) = (work.store.clone(), record.erased, Live::new(outlook, Stored::of(&record)).into());
        let (closed, outranked, observed, alarm) = Default::default();
        let listed = Cell::new(true);
        Ok(Self(Rc::new(Shared { id, store, key, fence, live, closed, listed, outranked, observed, push, alarm })))
    }

    /// Starts finishing the transfers that the key has set aside.
    pub(super) fn recover_holds(&self) {
        let (work, key) = (Work::new(&self.0.store, false), self.0.key.clone());
        if !work.may_tidy() || self.0.live.borrow().outlook.books().holds().next().is_none() {
            return;
        }
        self.0.store.server().world().spawner.spawn(async move {
            let recovered = work.recover_transfers(&key).await.and_then(|recovery| recovery.answer());
            if recovered.is_err() {
                work.follow(&key);
            }
        });
    }
}
