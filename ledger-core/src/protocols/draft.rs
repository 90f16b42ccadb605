//! A record that one attempt of a write has read and folded, and is adding to.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::settle::committed;
use super::{Outlook, Reason, Step, Stop, Store, deny};
use crate::books::Books;
use crate::fold::{Folded, Guards, Obstacle, Refusal, Verdict};
use crate::limits::{LOG_BYTES_BUILT_IN_MAX, LOG_BYTES_MAX, TOMB};
use crate::record::{BuiltIn, Op, Record};
use crate::value::{Packed, View};

pub struct Draft {
    store: Store,
    pub record: Record,
    /// The time, taken after the record was read.
    pub now: f64,
    pub outlook: Outlook,
    /// Of the ops that were read: the verdict with parked legs left out, and whether it is the same with them.
    verdicts: Vec<(Verdict, bool)>,
    /// Whether an earlier attempt may have landed.
    pub is_retry: bool,
    /// Whether an op from such an attempt would be carried.
    pub may_resend: bool,
    /// Whether the record is to be written even with no op added.
    pub changed: bool,
    added: usize,
}

/// Whether an op is held to the state cap.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    Required,
    /// It finishes something that was let in earlier, so it must be able to land on a full key.
    Granted,
}

/// One of Ledger's own ops. `name` follows the prefix of its id.
pub fn built_in(kind: BuiltIn, name: &str, fields: &[(&str, View<'_>)]) -> Op {
    let id = kind.id(name);
    let own = [("Id", id.as_str().into()), ("Kind", kind.kind().into())];
    Op::new(Packed::record(own.into_iter().chain(fields.iter().copied()))).expect("it has an Id and a Kind, and no Tx")
}

impl BuiltIn {
    /// The id of this step of the transfer or reservation `name`.
    pub(super) fn id(self, name: &str) -> String {
        [self.id_prefix(), name].concat()
    }
}

impl Record {
    /// Requires that writing it back would lose nothing.
    pub(crate) fn require_understood(&self) -> Step {
        self.oddities.first().map_or(Ok(()), |oddity| deny(Reason::Invalid, Obstacle::Odd(oddity.clone()).to_string()))
    }

    pub(crate) fn has_parked_leg(&self) -> bool {
        self.ops.iter().any(Op::is_parked)
    }

    pub(super) fn has_standing_tomb(&self, now: f64) -> bool {
        self.erased.is_some_and(|erased| now - erased <= TOMB)
    }
}

impl Folded {
    /// DIFFERS: Ledger 4.0.6 goes on after a migration drops held value or applied names, and makes the loss permanent.
    pub(crate) fn require_books_kept(&self) -> Step {
        let dropped = self.dropped_books.first().map(|book| Obstacle::DroppedBook(*book).to_string());
        dropped.map_or(Ok(()), |cause| deny(Reason::Invalid, cause))
    }
}

impl Store {
    /// Requires that this build's fold of a record can be trusted to decide a write.
    pub(super) fn require_trusted(&self, record: &Record, folded: &Folded) -> Step {
        folded.require_books_kept()?;
        if !self.server().is_live() || self.server().0.options.live.allow_refused_ops {
            return Ok(());
        }
        for (op, verdict) in record.ops.iter().zip(&folded.verdicts) {
            if let Verdict::Refused(refusal @ (Refusal::Reducer(_) | Refusal::BadReset(_))) = verdict {
                let (id, kind) = (op.id(), op.kind());
                let found = format!("op {id:?} of kind {kind:?} is refused ({refusal})");
                let remedy = "write anyway with the allow refused ops option (--allow-refused-ops)";
                return deny(Reason::Invalid, format!("{found}, so our copy of the game may be stale; {remedy}"));
            }
        }
        Ok(())
    }

    /// The outlook of a record, from its fold. It takes a second fold only beside a parked leg.
    pub(crate) async fn outlook(&self, record: &Record, folded: &Folded) -> Step<(Outlook, Option<Vec<Verdict>>)> {
        let parked = record.ops.iter().filter(|op| op.is_parked()).count();
        let mut other = None;
        if parked > 0 {
            let decided = Record { ops: record.ops.iter().map(committed).collect(), ..record.clone() };
            other = Some(self.fold(&decided).await?);
        }
        let (if_committed, verdicts) = other.map(|other| (other.state.into(), other.verdicts)).unzip();
        Ok((Outlook { state: folded.state.clone().into(), if_committed, tangled: parked > 1 }, verdicts))
    }
}

impl Draft {
    /// Folds `record`, if this build may write to it.
    pub async fn new(store: &Store, record: Record, now: f64) -> Step<Self> {
        store.game().require_migrations(record.floor.unwrap_or(0.0))?;
        record.require_understood()?;
        let folded = store.fold(&record).await?;
        store.require_trusted(&record, &folded)?;
        let (outlook, others) = store.outlook(&record, &folded).await?;
        let agrees = |position: usize, verdict: &Verdict| {
            others.as_ref().is_none_or(|others| others[position].is_applied() == verdict.is_applied())
        };
        let verdicts = folded.verdicts.into_iter().enumerate().map(|(position, verdict)| {
            let agrees = agrees(position, &verdict);
            (verdict, agrees)
        });
        let (store, verdicts) = (store.clone(), verdicts.collect());
        Ok(Self { store, record, now, outlook, verdicts, is_retry: false, may_resend: true, changed: false, added: 0 })
    }

    pub fn books(&self) -> &Books {
        self.outlook.books()
    }

    /// How many ops have been added.
    pub fn added(&self) -> usize {
        self.added
    }

    pub fn carries(&self, kind: BuiltIn, name: &str) -> bool {
        self.record.carries(&kind.id(name))
    }

    /// What became of the op `id`, if the key carries it.
    ///
    /// DIFFERS: an id in `Seen` has applied. Ledger 4.0.6 answers `Refused` or `Unresolved` once it has left the log.
    pub fn fate_of(&self, id: &str) -> Option<Step> {
        let Some((position, _)) = self.record.find(id) else { return self.record.seen.contains(id).then_some(Ok(())) };
        Some(match self.verdicts.get(position) {
            None | Some((Verdict::Applied, true)) => Ok(()),
            Some((Verdict::Refused(refusal), true)) => Err(refusal.clone().into()),
            _ => deny(Reason::Unresolved, "the op is stored, and depends on a transaction that is not decided"),
        })
    }

    pub fn require_no_parked_leg(&self) -> Step {
        if self.outlook.has_parked_leg() { deny(Reason::Busy, "a transaction is parked on the key") } else { Ok(()) }
    }

    pub fn require_no_tomb(&self) -> Step {
        if self.record.has_standing_tomb(self.now) { deny(Reason::Refused, "the key was erased") } else { Ok(()) }
    }

    /// The outlook after `op`, if it may be added.
    pub async fn admit(&self, op: &Op, room: Room) -> Step<Outlook> {
        if !self.may_resend {
            return deny(Reason::Unresolved, "the key was erased, or has forgotten its op ids, since the first try");
        }
        let after = self.outlook.try_op(self.store.game(), op).await?.require_applies()?;
        if room == Room::Required {
            after.require_room(&self.outlook).await?;
        }
        Ok(after)
    }

    /// Adds `op`, if it applies whichever way a parked leg goes and there is room for it.
    pub async fn push(&mut self, op: &Op, room: Room) -> Step {
        Box::pin(async {
            if self.record.carries(op.id()) {
                return deny(Reason::Spent, format!("the key remembers an earlier op {:?}", op.id()));
            }
            let mut after = self.admit(op, room).await?;
            let ops = core::slice::from_ref(op);
            let due = || self.store.server().compacts() && self.record.is_due_for_compaction();
            if self.require_log_room(ops).is_err() && due() && self.compact().await?.is_ok() {
                after = self.admit(op, room).await?;
            }
            self.require_log_room(ops)?;
            self.append(ops, after);
            Ok(())
        })
        .await
    }

    pub fn require_log_room(&self, ops: &[Op]) -> Step {
        let cap = if ops.iter().all(Op::is_reserved) { LOG_BYTES_BUILT_IN_MAX } else { LOG_BYTES_MAX };
        let added: u64 = ops.iter().map(|op| op.size() + 1).sum();
        let bytes = self.record.log_bytes() + added - u64::from(self.record.ops.is_empty());
        if bytes <= cap {
            return Ok(());
        }
        let remedy = self.store.server().full_log_remedy();
        deny(Reason::Full, format!("the log would be {bytes} bytes, over {cap}{remedy}"))
    }

    /// Adds `ops`, which were admitted and lead to `after`.
    pub fn append(&mut self, ops: &[Op], after: Outlook) {
        self.record.ops.extend_from_slice(ops);
        (self.added, self.outlook) = (self.added + ops.len(), after);
    }

    /// Compacts the record as it now is, so that more can be added to the result.
    pub async fn compact(&mut self) -> Step<Result<(), Obstacle>> {
        Box::pin(async {
            let compaction = match self.store.game().compact(&self.record, Guards::On).await? {
                Ok(compaction) => compaction,
                Err(obstacle) => return Ok(Err(obstacle)),
            };
            let compacted = Self::new(&self.store, Record::parse_to_rewrite(compaction.text)?, self.now).await?;
            (self.record, self.outlook, self.verdicts) = (compacted.record, compacted.outlook, compacted.verdicts);
            self.changed = true;
            Ok::<_, Stop>(Ok(()))
        })
        .await
    }

    /// Makes the changes that come with adding an op. Parking a leg leaves an old tombstone, as a game server does.
    pub fn stamp(&mut self) {
        let floor = self.store.game().definition().floor();
        if floor > self.record.floor.unwrap_or(0.0) {
            self.record.floor = Some(floor);
        }
        let parks = self.record.ops.last().is_some_and(Op::is_parked);
        if !parks && !self.record.has_standing_tomb(self.now) {
            self.record.erased = None;
        }
    }
}
