//! Folds the front of the log into a new snapshot.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Folded, Game, Refusal, State, Verdict};
use crate::Error;
use crate::books::{BadName, BookField, Tag};
use crate::record::{BuiltIn, Oddity, Op, Record};
use crate::value::{JsonWriter, Packed, Unstorable, View};

/// Whether a compaction may lose what Ledger 4.0.6 would lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guards {
    /// DIFFERS: it stops at a built-in op on a field that this build lacks, whose units would be destroyed, and leaves
    /// a record that has oddities or whose migration drops a book.
    On,
    /// Exactly what Ledger 4.0.6 does. For comparing with it, never for storing.
    Off,
}

/// A record after one compaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    /// The text to store.
    #[serde(deserialize_with = "crate::world::text::deserialize")]
    pub text: String,
    /// The size of its snapshot.
    pub snapshot_bytes: u64,
    /// How many ops went into the snapshot.
    pub absorbed: u32,
    /// The op that kept the rest in the log.
    pub held_back: Option<HeldBack>,
}

/// A refused op, which stays in the log with all that follow it, since another build may apply it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("op {id:?} of kind {kind:?} is refused ({refusal})")]
#[allow(missing_docs, reason = "the message says it")]
pub struct HeldBack {
    pub id: String,
    pub kind: String,
    pub refusal: Refusal,
}

/// Why a record is left as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Obstacle {
    #[error("a newer build of the game owns it")]
    NewerBuild,
    #[error("a leg of transaction {0:?} is parked on it")]
    Parked(String),
    #[error("its oldest {0}")]
    Blocked(HeldBack),
    #[error("its state cannot be stored: {0}")]
    Unstorable(Unstorable),
    #[error("a refused op has an empty name")]
    EmptyName,
    #[error("the reducer left an op that cannot be stored")]
    BrokenOp,
    #[error("{0}, which a write would drop")]
    Odd(Oddity),
    #[error("a migration drops entries of {}", .0.name())]
    DroppedBook(BookField),
}

impl Game {
    /// What one compaction makes of `record`, whether or not one is due.
    pub async fn compact(&self, record: &Record, guards: Guards) -> Result<Result<Compaction, Obstacle>, Error> {
        self.compact_with(record, None, guards).await
    }

    /// As [`compact`](Self::compact), given the `state` that came of folding `record`, perhaps with its last ops added
    /// one by one. It spares a second fold if every op simply applied.
    pub async fn compact_with(
        &self,
        record: &Record,
        state: Option<&State>,
        guards: Guards,
    ) -> Result<Result<Compaction, Obstacle>, Error> {
        let versions = match self.compacted_versions(record, guards) {
            Ok(versions) => versions,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let known = state.filter(|state| state.descent.is_plainly(record.ops.len()));
        let mut folded = match known {
            Some(state) => Folded::new(state.clone()),
            None => self.start(record).await?,
        };
        folded.verdicts.resize(known.map_or(0, |_| record.ops.len()), Verdict::Applied);
        if let (Guards::On, Some(book)) = (guards, folded.dropped_books.first()) {
            return Ok(Err(Obstacle::DroppedBook(*book)));
        }
        let mut held_back = None;
        while held_back.is_none() && folded.verdicts.len() < record.ops.len() {
            let rest = &record.ops[folded.verdicts.len()..];
            let last = &rest[self.advance(&mut folded, rest).await? - 1];
            let Some(Verdict::Refused(refusal)) = folded.verdicts.last() else { continue };
            match self.absorbs_refused(&folded, last, refusal, guards) {
                Ok(true) => {}
                Ok(false) => {
                    held_back =
                        Some(HeldBack { id: last.id().into(), kind: last.kind().into(), refusal: refusal.clone() })
                }
                Err(BadName) => return Ok(Err(Obstacle::EmptyName)),
            }
        }
        if let (1, Some(oldest)) = (folded.verdicts.len(), &held_back) {
            return Ok(Err(Obstacle::Blocked(oldest.clone())));
        }
        let own = folded.state.pack_own().await?;
        // A writer has measured its state already, and need not look at all of it again.
        let bytes = if known.is_some() { folded.state.measure().await? } else { folded.state.measure_whole(&own) };
        let bytes = bytes.map_err(Obstacle::Unstorable);
        Ok(bytes.and_then(|bytes| finish(record, versions, &own, bytes, &folded, held_back)))
    }

    /// The new `Version` and `Floor`, unless the record must be left whatever its ops do.
    fn compacted_versions(&self, record: &Record, guards: Guards) -> Result<(f64, f64), Obstacle> {
        let (known, stored_floor) = (self.definition.version(), record.floor.unwrap_or(0.0));
        let (version, floor) = match record.version {
            Some(newer) if newer > known => (newer, record.floor.unwrap_or(newer)),
            _ => (known, self.definition.floor()),
        };
        if stored_floor > known || floor < stored_floor {
            return Err(Obstacle::NewerBuild);
        }
        if let Some(leg) = record.ops.iter().find(|op| op.is_parked()) {
            return Err(Obstacle::Parked(leg.get("Tx").path_step()));
        }
        match (guards, record.oddities.first()) {
            (Guards::On, Some(oddity)) => Err(Obstacle::Odd(oddity.clone())),
            _ => Ok((version, floor)),
        }
    }

    /// Whether the op just refused is one that every build would refuse.
    fn absorbs_refused(&self, folded: &Folded, op: &Op, refusal: &Refusal, guards: Guards) -> Result<bool, BadName> {
        if let (Guards::On, Refusal::FieldMissing(field)) = (guards, refusal)
            && self.definition.default.view().get(field).is_nil()
        {
            return Ok(false);
        }
        let as_left = folded.op_as_left(folded.verdicts.len() - 1, op).view();
        let [kind, once, sticky] = as_left.get_all(["Kind", "Once", "TxSticky"]);
        let rule = kind.as_bytes().and_then(BuiltIn::named).filter(|rule| self.has_rule(*rule));
        let is_known =
            |tag, name: View<'_>| Ok(name.as_bytes().is_some() && folded.state.books.look_up(tag, name)?.is_some());
        Ok(rule.is_some_and(|rule| rule != BuiltIn::Reset)
            || is_known(Tag::Once, once)?
            || is_known(Tag::Transaction, sticky)?)
    }
}

/// Writes the record of the rest of the log, the ids of the ops absorbed, and the state whose `own` fields are given.
fn finish(
    old: &Record,
    (version, floor): (f64, f64),
    own: &Packed,
    snapshot_bytes: u64,
    folded: &Folded,
    held_back: Option<HeldBack>,
) -> Result<Compaction, Obstacle> {
    let absorbed = folded.verdicts.len() - usize::from(held_back.is_some());
    let mut ids: Vec<_> = old.ops[..absorbed].iter().map(Op::id_value).collect();
    for (position, as_left) in folded.edited_ops.iter().filter(|(position, _)| *position < absorbed) {
        ids[*position] = as_left.view().get("Id");
    }
    if ids.iter().any(|id| id.is_nil()) {
        return Err(Obstacle::BrokenOp);
    }
    let rest = old.ops.iter().enumerate().skip(absorbed).map(|(position, op)| folded.op_as_left(position, op));
    let compacted = Record {
        seen: old.seen.after(&ids).ok_or(Obstacle::BrokenOp)?,
        ops: rest.map(|op| Op::new(op.clone())).collect::<Option<_>>().ok_or(Obstacle::BrokenOp)?,
        version: Some(version),
        floor: Some(floor),
        bytes: Some(snapshot_bytes as f64),
        erased: old.erased,
        wide_tables: old.wide_tables.clone(),
        ..Record::default()
    };
    let snapshot = |json: &mut JsonWriter<'_>| folded.state.write(own, json);
    let text = compacted.write(snapshot_bytes as usize, Some(snapshot)).map_err(|_| Obstacle::BrokenOp)?;
    Ok(Compaction { text, snapshot_bytes, absorbed: absorbed as u32, held_back })
}
