//! What a transaction does on each of its keys.

use alloc::boxed::Box;
use alloc::format;

use super::terms::{Part, Transaction};
use crate::books::Tag;
use crate::limits::TOMB;
use crate::protocols::settle::committed;
use crate::protocols::write::parse;
use crate::protocols::{Draft, Marker, Reason, Room, Status, Step, Work, deny};
use crate::record::Op;

/// A leg that is not in the way of a commit.
#[derive(Clone, Copy, PartialEq)]
pub enum Parking {
    Placed,
    /// It applied in an earlier run.
    Done,
}

impl Transaction {
    fn is_parked_under(&self, marker: &Marker, op: &Op) -> bool {
        op.get("Tx") == self.id().into() && marker.decides(op.get("TxGen").as_str())
    }

    /// Whether the leg `part` has applied on the key.
    ///
    /// DIFFERS: an op id alone does not prove the terms, so it is `Spent`. Ledger 4.0.6 answers `true` and does nothing.
    fn has_applied(&self, part: &Part, draft: &Draft) -> Step<bool> {
        let stored = draft.record.find(part.op.id()).map(|(_, op)| op).filter(|op| !op.is_parked());
        let is_ours = match (draft.books().recall(Tag::Transaction, self.id(), &[&self.print])?, stored) {
            (_, Some(op)) if op.get("TxTerms").as_str().is_some_and(|terms| terms != self.print) => false,
            (Some(is_ours), _) => is_ours,
            (None, Some(op)) => matches!(draft.fate_of(op.id()), Some(Ok(()))),
            (None, None) if draft.record.seen.contains(part.op.id()) => false,
            (None, None) => return Ok(false),
        };
        if is_ours { Ok(true) } else { deny(Reason::Spent, format!("the key knows {:?} as something else", self.id())) }
    }
}

impl Work {
    /// DIFFERS: a leg on an erased key is refused. Ledger 4.0.6 pays into the tombstone.
    pub(super) async fn park(&self, transaction: &Transaction, part: &Part, marker: &Marker) -> Step<Parking> {
        let work = self.on(&part.store);
        let park = async |draft: &mut Draft| {
            if draft.record.find(part.op.id()).is_some_and(|(_, op)| transaction.is_parked_under(marker, op)) {
                return Ok(Parking::Placed);
            }
            if transaction.has_applied(part, draft)? {
                return Ok(Parking::Done);
            }
            draft.require_no_parked_leg()?;
            draft.require_no_tomb()?;
            draft.push(&transaction.parked(part, marker, draft.now), Room::Required).await.map(|()| Parking::Placed)
        };
        work.write(&mut work.access(&part.key), park).await
    }

    /// Carries out the marker's `status` on one key. Gives whether the key shows the leg as having been there.
    pub(super) async fn unpark(
        &self,
        transaction: &Transaction,
        part: &Part,
        marker: &Marker,
        status: Status,
    ) -> Step<bool> {
        let work = self.on(&part.store);
        let mut access = work.access(&part.key);
        loop {
            let mut record = parse(access.read().await?.as_ref())?;
            let Some(position) = record.ops.iter().position(|op| transaction.is_parked_under(marker, op)) else {
                let is_ours = |op: &Op| !op.is_parked() && op.get("TxTerms") == (*transaction.print).into();
                let logged = record.find(part.op.id()).map(|(_, op)| is_ours(op));
                return Ok(logged.unwrap_or_else(|| record.seen.contains(part.op.id())));
            };
            record.require_understood()?;
            record.unpark(position, status);
            if access.write(work.text_to_store(&part.key, &record, None).await?).await? {
                return Ok(true);
            }
        }
    }

    /// Makes sure that a leg of a committed transaction has applied.
    ///
    /// DIFFERS: a game server can drop the leg of a committed transaction, and Ledger 4.0.6 does not look. The name on
    /// the key lets it apply only once, so it is put back while that name is sure to have been kept.
    pub(super) async fn land(&self, transaction: &Transaction, part: &Part, marker: &Marker) -> Step {
        if self.unpark(transaction, part, marker, Status::Committed).await? {
            return Ok(());
        }
        let work = self.on(&part.store);
        let restore = async |draft: &mut Draft| {
            let is_old = marker.at().is_none_or(|at| draft.now - at > TOMB);
            if transaction.has_applied(part, draft)? || is_old {
                return Ok(());
            }
            if marker.fields.view().get("Terms").is_nil() {
                return deny(Reason::Unresolved, "the marker does not say which legs it committed");
            }
            draft.require_no_tomb()?;
            draft.push(&committed(&transaction.parked(part, marker, draft.now)), Room::Required).await
        };
        Box::pin(work.write(&mut work.access(&part.key), restore)).await
    }
}
