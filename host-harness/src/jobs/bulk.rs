//! One op on many keys, once on each.
//!
//! The op's `Once` name is the only record of how far a run has come, so any run can follow any other.

use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::join_all;
use ledger_core::Error;
use ledger_core::books::BookField;
use ledger_core::value::{Change, Packed, Value, View, diff};
use ledger_core::world::datastore::Datastore;

use super::scratch::Scratch;
use super::{JobError, KeyList, Progress, TALLIED_MAX};
use crate::datastore::Rehearsal;
use crate::history::erased_at;
use crate::runtime::Runtime;
use crate::store::{Concern, Denial, Key, Ledger, LiveOptions, Outcome, Store};
use crate::{Engine, Game};

const KEYS_AT_ONCE: usize = 8;

/// An op, and the keys to apply it to.
///
/// ```no_run
/// # use std::rc::Rc;
/// # use host_harness::jobs::{JobError, bulk::Bulk};
/// # use ledger_core::world::datastore::Datastore;
/// # fn compensate(bulk: Bulk<'_>, datastore: Rc<dyn Datastore>) -> Result<(), JobError> {
/// let plan = bulk.rehearse(datastore.clone(), &(), |_| Ok(()))?;
/// if plan.effects.get("Gold").is_some_and(|gold| gold.gain <= 1e6) {
///     bulk.apply(datastore, &plan, &(), |row| Ok(println!("{}: {:?}", row.key, row.fate)))?;
/// }
/// # Ok(())
/// # }
/// ```
pub struct Bulk<'a> {
    /// The runtime that the datastore waits on.
    pub runtime: &'a Runtime,
    /// The engine.
    pub engine: &'a Engine,
    /// The game.
    pub game: &'a Game,
    /// What may be done on a live datastore.
    pub live: LiveOptions,
    /// The op's kind.
    pub kind: &'a str,
    /// Its fields, which must have a `Once`.
    pub fields: Packed,
    /// The keys.
    pub keys: &'a KeyList,
}

/// What became of one key, or in a rehearsal what would.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The key.
    pub key: String,
    /// What became of it.
    pub fate: Fate,
    /// In a rehearsal, what changes in the game's fields.
    pub changes: Vec<Change>,
    /// In a rehearsal, whether the key holds nothing yet.
    pub is_new: bool,
    /// In a rehearsal, whether the key was erased, so that the op would put data back on it.
    pub is_erased: bool,
    /// Whether its log is due for a compaction that was not allowed.
    pub compaction_due: bool,
}

/// What became of the op on one key.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// It applied.
    Applied,
    /// An op under its name had applied before.
    AlreadyApplied,
    /// Ledger said no, or cannot tell.
    Denied(Denial),
    /// The game's code was stopped, or the datastore turned the key down.
    Failed(Error),
}

/// The sum of what an op does at one path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effect {
    /// The keys that it changes on.
    pub keys: u64,
    /// What the numbers there gain in all.
    pub gain: f64,
}

/// What a rehearsal found.
pub struct Plan {
    /// The effect at each path, for the first 1,000.
    pub effects: BTreeMap<String, Effect>,
    /// The keys that need no write.
    done: Scratch,
}

impl Bulk<'_> {
    /// Tries the op on each key and writes nothing. It costs one read a key.
    pub fn rehearse(
        &self,
        datastore: Rc<dyn Datastore>,
        progress: &dyn Progress,
        mut sink: impl FnMut(Row) -> std::io::Result<()>,
    ) -> Result<Plan, JobError> {
        let mut plan = Plan { effects: BTreeMap::new(), done: Scratch::new()? };
        let rehearsal = Rc::new(Rehearsal::new(self.runtime, datastore));
        progress.begin("dry run", Some(self.keys.count));
        self.for_each_key(
            rehearsal.clone(),
            async |store, key| self.try_on(store, key).await,
            |row| {
                rehearsal.clear();
                progress.advance(1);
                plan.note(&row)?;
                Ok(sink(row)?)
            },
        )?;
        Ok(plan)
    }

    /// Writes the op to each key on which `plan` did not find it applied.
    pub fn apply(
        &self,
        datastore: Rc<dyn Datastore>,
        plan: &Plan,
        progress: &dyn Progress,
        mut sink: impl FnMut(Row) -> std::io::Result<()>,
    ) -> Result<(), JobError> {
        let write = async |store: &Store, key: &str| match plan.done.contains(key, "") {
            Ok(true) => Ok(Row::new(key, Fate::AlreadyApplied)),
            _ => Ok(Row::of(key, self.edit(store, key).await?)),
        };
        progress.begin("writing", Some(self.keys.count));
        self.for_each_key(datastore, write, |row| {
            progress.advance(1);
            Ok(sink(row)?)
        })
    }

    fn for_each_key(
        &self,
        datastore: Rc<dyn Datastore>,
        work: impl AsyncFn(&Store, &str) -> Result<Row, Error>,
        mut sink: impl FnMut(Row) -> Result<(), JobError>,
    ) -> Result<(), JobError> {
        if self.fields.view().get("Once").as_bytes().is_none_or(<[u8]>::is_empty) {
            return Err(JobError::Misuse("an op on many keys needs a Once name".into()));
        }
        let ledger = Ledger::builder_sharing(self.runtime, datastore).live(self.live.clone()).start(self.engine)?;
        let (store, mut keys) = (ledger.open(self.game)?, self.keys.keys());
        let mut is_first = true;
        loop {
            let batch: Vec<_> = keys.by_ref().take(KEYS_AT_ONCE).collect::<Result<_, _>>()?;
            if batch.is_empty() {
                ledger.halt();
                return Ok(());
            }
            let rows = self.runtime.block_on(join_all(batch.iter().map(|key| work(&store, key))));
            // When every key is turned down, the fault is the credential's or the store name's. The few keys
            // at the end of a list do not show that.
            let is_telling = std::mem::take(&mut is_first) || batch.len() == KEYS_AT_ONCE;
            let all_rejected = is_telling && rows.iter().all(|row| matches!(row, Err(Error::Rejected(_))));
            let is_fatal = |error: &&Error| all_rejected || matches!(error, Error::Misuse(_) | Error::Engine(_));
            let fatal = rows.iter().filter_map(|row| row.as_ref().err()).find(is_fatal).cloned();
            for (key, row) in batch.iter().zip(rows).filter(|(_, row)| fatal.is_none() || row.is_ok()) {
                sink(row.unwrap_or_else(|error| Row::new(key, Fate::Failed(error))))?;
            }
            fatal.map_or(Ok(()), Err)?;
        }
    }

    async fn edit(&self, store: &Store, key: &str) -> Result<Outcome<()>, Error> {
        store.edit(Key::typed(key, self.game.definition().keys), self.kind, &self.fields).await
    }

    async fn try_on(&self, store: &Store, key: &str) -> Result<Row, Error> {
        let typed = || Key::typed(key, self.game.definition().keys);
        let entry = match store.stored(typed()).await?.result {
            Ok(entry) => entry,
            Err(denial) => return Ok(Row::new(key, Fate::Denied(denial))),
        };
        let (is_new, is_erased) = (entry.is_none(), entry.as_ref().and_then(erased_at).is_some());
        let before = store.peek(typed()).await?.result;
        let mut row = Row { is_new, is_erased, ..Row::of(key, self.edit(store, key).await?) };
        if let (Fate::Applied, Ok(before)) = (&row.fate, before)
            && let Ok(after) = store.peek(typed()).await?.result
        {
            let [before, after] =
                [before, after].map(|state| Value::pack(&state).with(&[(BookField::Received.name(), View::Nil)]));
            row.changes = diff(before.view(), after.view());
        }
        Ok(row)
    }
}

impl Row {
    fn new(key: &str, fate: Fate) -> Self {
        Self { key: key.into(), fate, changes: Vec::new(), is_new: false, is_erased: false, compaction_due: false }
    }

    fn of(key: &str, outcome: Outcome<()>) -> Self {
        let fate = match outcome.result {
            _ if outcome.already_applied => Fate::AlreadyApplied,
            Ok(()) => Fate::Applied,
            Err(denial) => Fate::Denied(denial),
        };
        let compaction_due = outcome.warnings.iter().any(|notice| notice.concern == Concern::CompactionDue);
        Self { compaction_due, ..Self::new(key, fate) }
    }
}

impl Plan {
    fn note(&mut self, row: &Row) -> Result<(), JobError> {
        if row.fate == Fate::AlreadyApplied {
            self.done.insert(&row.key, "")?;
        }
        for change in &row.changes {
            let path = change.path.join(".");
            if self.effects.len() < TALLIED_MAX || self.effects.contains_key(&path) {
                let effect = self.effects.entry(path).or_default();
                let [before, after] =
                    [&change.before, &change.after].map(|side| side.view().as_number().unwrap_or(0.0));
                effect.keys += 1;
                effect.gain += after - before;
            }
        }
        Ok(())
    }
}
