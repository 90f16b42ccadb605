//! The calls that append one op to one key, and a compaction on request.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::ToString;

use super::draft::built_in;
use super::{Concern, Draft, Outlook, Reason, Room, Step, Work, deny};
use crate::books::BookField;
use crate::fold::{Guards, Obstacle, Refusal};
use crate::record::{BuiltIn, Op};
use crate::value::Packed;

impl Work {
    /// What became of `op`, if the key carries it from an earlier call or attempt.
    pub fn repeat_of(&self, draft: &Draft, id: &str) -> Option<Step> {
        let fate = draft.fate_of(id);
        self.set_already_applied(matches!(fate, Some(Ok(()))) && !draft.is_retry);
        fate
    }

    /// Adds one of the game's ops, unless it is there already.
    pub async fn add_game_op(&self, draft: &mut Draft, op: &Op) -> Step {
        if let Some(fate) = self.repeat_of(draft, op.id()) {
            return fate;
        }
        if draft.outlook.has_applied(op)? {
            self.set_already_applied(true);
            return Err(Refusal::NameKnown.into());
        }
        draft.push(op, Room::Required).await
    }

    pub(super) async fn edit(&self, key: &str, kind: &str, fields: &Packed) -> Step {
        let mut access = self.access(key);
        let (op, _) = self.server().new_op(&self.server().new_op_id(), kind, fields, None).await?;
        self.write(&mut access, async |draft| self.add_game_op(draft, &op).await).await
    }

    /// As [`repeat_of`](Self::repeat_of), for an op whose id the caller may have used for something else.
    pub(super) fn repeat_of_same(&self, draft: &Draft, op: &Op) -> Option<Step> {
        let terms = ["Kind", "Field", "Amount"];
        match draft.record.find(op.id()) {
            Some((_, stored)) if stored.view().get_all(terms) != op.view().get_all(terms) => {
                Some(deny(Reason::Spent, format!("the op id {:?} was used for something else", op.id())))
            }
            _ => self.repeat_of(draft, op.id()),
        }
    }

    /// DIFFERS: any open reservation makes a reset `Busy`. Ledger 4.0.6 drops those that name no receiver.
    pub(super) async fn reset(&self, key: &str, id: &str) -> Step {
        let game = self.game().definition();
        let fields =
            [("State", game.default.view()), ("Version", game.version().into()), ("Floor", game.floor().into())];
        let op = built_in(BuiltIn::Reset, id, &fields);
        let reset = async |draft: &mut Draft| {
            if let Some(fate) = self.repeat_of_same(draft, &op) {
                return fate;
            }
            draft.require_no_parked_leg()?;
            if !draft.books()[BookField::Booked].is_empty() {
                return deny(Reason::Busy, "a reservation is open on the key");
            }
            self.game().require_migrations(draft.record.version.unwrap_or(0.0))?;
            draft.push(&op, Room::Required).await
        };
        self.write(&mut self.access(key), reset).await
    }

    /// DIFFERS: a store with no `Balance` is left alone. Ledger 4.0.6 writes an op there that blocks compaction.
    pub(super) async fn prune(&self, key: &str) -> Step {
        if self.game().definition().balance.is_none() {
            return Ok(());
        }
        let name = self.server().new_op_id();
        let prune = async |draft: &mut Draft| {
            let op = built_in(BuiltIn::TransferPrune, &name, &[("At", draft.now.into())]);
            if draft.record.carries(op.id()) {
                return Ok(());
            }
            match draft.push(&op, Room::Granted).await {
                Err(stop) if stop.reason() == Some(Reason::Refused) => Ok(()),
                pushed => pushed,
            }
        };
        self.write(&mut self.access(key), prune).await
    }

    pub(super) async fn compact(&self, key: &str) -> Step {
        let mut access = self.access(key);
        loop {
            let (draft, _) = self.open(&mut access).await?;
            let record = &draft.record;
            if record.ops.is_empty() && record.snapshot.is_none() && !draft.changed {
                return Ok(());
            }
            let compaction = match Box::pin(self.game().compact(record, Guards::On)).await? {
                Ok(compaction) => compaction,
                Err(obstacle) => return deny(reason_for(&obstacle), format!("it cannot be compacted: {obstacle}")),
            };
            if access.write(compaction.text).await? {
                let held_back = compaction.held_back.map(|op| Concern::NotCompacted(op.to_string()));
                self.warn_all(key, held_back.into_iter().collect());
                return Ok(());
            }
        }
    }
}

fn reason_for(obstacle: &Obstacle) -> Reason {
    match obstacle {
        Obstacle::NewerBuild => Reason::Behind,
        Obstacle::Parked(_) => Reason::Busy,
        Obstacle::Blocked(_) => Reason::Refused,
        _ => Reason::Invalid,
    }
}

impl Outlook {
    /// Whether `op` has a `Once` name that has applied, whichever way a parked leg goes.
    pub fn has_applied(&self, op: &Op) -> Step<bool> {
        let Some(name) = op.is_named().then(|| op.get("Once").as_str()).flatten() else { return Ok(false) };
        let if_committed = self.if_committed.as_ref().map_or(Ok(true), |state| state.books().knows_once(name));
        Ok(self.books().knows_once(name)? && if_committed?)
    }
}
