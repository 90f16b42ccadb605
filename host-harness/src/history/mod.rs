//! What happened to a key, pieced together from the versions that its datastore keeps.
//!
//! A version holds only the ops since the last compaction, and Roblox keeps one version an hour. So an op can be in
//! many versions, or in none. Each is told once here, and what no op accounts for is a [`Happening::Gap`].

mod run;

use hashbrown::HashSet;
use ledger_core::books::BookField;
use ledger_core::fold::{Explanation, Verdict};
use ledger_core::record::Record;
use ledger_core::value::{Change, Packed, diff};
use ledger_core::world::datastore::{Entry, Version};

use crate::jobs::StatePath;
use crate::store::{Key, Outcome, Store};
use crate::{Error, Folder};
use run::Run;

/// A key's events, oldest first.
///
/// ```no_run
/// # use host_harness::{Folder, history::History, store::Store};
/// # async fn gold(store: &Store, folder: &Folder) -> Result<(), Box<dyn std::error::Error>> {
/// let mut history = History::read(store, folder, 101.into(), 25).await?.result?;
/// history.narrow(&"Gold".parse()?);
/// for event in &history.events {
///     println!("by {}: {:?}", event.version.at, event.changes);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The events.
    pub events: Vec<Event>,
    /// How many versions they come from.
    pub versions: usize,
    last: Option<Known>,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The first version that shows it. It happened no later than that was written.
    pub version: Version,
    /// What it was.
    pub happening: Happening,
    /// What it did to the state, as [`notable`] has it.
    pub changes: Vec<Change>,
}

/// What an [`Event`] was.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Happening {
    /// The oldest version starts from a snapshot. The changes are from the game's `Default`.
    Snapshot,
    /// An `op` as stored, and its `verdict`. A leg is parked only if it still is in the newest version.
    Op { op: Packed, verdict: Verdict },
    /// At least this many `ops` were compacted before a version kept them. The changes are their sum.
    Gap { ops: usize },
    /// The record was replaced by a tombstone.
    Erased,
    /// The key was removed.
    Removed,
    /// The version cannot be folded, for this `cause`. What it changed shows in the next one that can.
    Unreadable { cause: String },
}

/// What the latest readable version held.
#[derive(Clone, Debug, PartialEq)]
struct Known {
    state: Packed,
    erased: Option<f64>,
    /// The ids of its ops, compacted or not, but for parked legs.
    ids: HashSet<String>,
}

/// `changes` without the entries of applied names, or a book of Ledger's that only comes or goes empty.
pub fn notable(mut changes: Vec<Change>) -> Vec<Change> {
    let is_empty = |side: &Packed| side.view().is_nil() || side.view().as_table().is_some_and(|table| table.is_empty());
    changes.retain(|change| match change.path.as_slice() {
        [field, ..] if field == BookField::Received.name() => false,
        [field] if BookField::ALL.iter().any(|book| book.name() == field) => {
            !(is_empty(&change.before) && is_empty(&change.after))
        }
        _ => true,
    });
    changes
}

impl History {
    /// Reads the last `limit` versions of `key`, up to 100, at one request each. `folder` is of the store's game.
    pub async fn read(store: &Store, folder: &Folder, key: Key, limit: u32) -> Result<Outcome<Self>, Error> {
        let versions = match store.history(key.clone(), Some(limit)).await?.result {
            Ok(versions) => versions,
            Err(denial) => return Ok(Err(denial).into()),
        };
        let (mut history, mut run) = (Self::default(), None::<Run>);
        for version in versions.iter().rev() {
            let text =
                if version.deleted { Ok(None) } else { store.stored_version(key.clone(), &version.id).await?.result };
            let mut next = match text {
                Ok(text) => Run::of(version, text),
                Err(denial) => return Ok(Err(denial).into()),
            };
            match run.take() {
                Some(run) if run.is_continued_by(&next, |id| history.has_told(id)) => {
                    _ = next.versions.splice(..0, run.versions)
                }
                Some(run) => history.add_run(folder, &run)?,
                None => {}
            }
            run = Some(next);
        }
        run.map_or(Ok(()), |run| history.add_run(folder, &run))?;
        Ok(Ok(history).into())
    }

    /// Adds the next `version`, which holds `text` unless it is a removal.
    pub fn add(&mut self, folder: &Folder, version: &Version, text: Option<&str>) -> Result<(), Error> {
        self.add_run(folder, &Run::of(version, text.map(Into::into)))
    }

    fn add_run(&mut self, folder: &Folder, run: &Run) -> Result<(), Error> {
        self.versions += run.versions.len();
        while self.events.last().is_some_and(Event::is_parked) {
            self.events.pop();
        }
        match self.compare(folder, run) {
            Err(error @ (Error::Halted(_) | Error::Engine(_))) => return Err(error),
            Err(error) => {
                let happening = Happening::Unreadable { cause: error.to_string() };
                let event = |(version, _): &_| Event::new(version, happening.clone(), Vec::new());
                self.events.extend(run.versions.iter().map(event));
            }
            Ok(events) => self.events.extend(events),
        }
        Ok(())
    }

    fn has_told(&self, id: &str) -> bool {
        self.last.as_ref().is_some_and(|last| last.ids.contains(id))
    }

    /// The state of the newest version that can be folded.
    pub fn state(&self) -> Option<&Packed> {
        self.last.as_ref().map(|known| &known.state)
    }

    /// Keeps only the changes at `path`, and only the ops that made them. Gaps stay, as they may hide more.
    pub fn narrow(&mut self, path: &StatePath) {
        self.events.retain_mut(|event| {
            event.changes.retain(|change| touches(change, path));
            !(event.changes.is_empty() && matches!(event.happening, Happening::Op { .. }))
        });
    }

    /// What lies between the last version and the end of `run`, which then becomes the last.
    fn compare(&mut self, folder: &Folder, run: &Run) -> Result<Vec<Event>, Error> {
        let (is_removal, record) = (run.text.is_none(), run.record.as_ref().map_err(Error::clone)?);
        let (first, explanation) = (run.first_with(0), folder.explain(run.text.as_deref().unwrap_or("{}"))?);
        let is_erased = record.erased.is_some() && record.erased != self.last.as_ref().and_then(|last| last.erased);
        let last = self.last.as_ref();
        let is_told = |id: &str| !is_erased && self.has_told(id);
        let told = record.ops.iter().rposition(|op| is_told(op.id())).map_or(0, |position| position + 1);

        let before = last.map_or_else(|| folder.fold("{}")?.state(), |last| Ok(last.state.clone()))?;
        let mut unexplained = notable(diff(before.view(), state_after(folder, record, &explanation, told)?.view()));
        let hidden = record.seen.ids().filter(|id| !is_told(id)).count();
        // Only a leg can be new among ops that were told: it was parked there, and may since have committed.
        let new = record.ops.iter().zip(explanation.ops).enumerate().filter(|(_, (op, _))| !is_told(op.id()));
        let (mut ops, mut parked) = (Vec::new(), Vec::new());
        for (position, (_, story)) in new {
            let changes = match position < told {
                true if story.verdict.is_applied() && hidden == 0 => std::mem::take(&mut unexplained),
                true => Vec::new(),
                false => story.changes,
            };
            let list = if story.verdict == Verdict::Parked { &mut parked } else { &mut ops };
            let happening = Happening::Op { op: story.op, verdict: story.verdict };
            list.push(Event::new(run.first_with(position + 1), happening, changes));
        }
        let opening = match last {
            _ if is_removal => Some(Happening::Removed),
            _ if is_erased && hidden == 0 => Some(Happening::Erased),
            None => record.snapshot.is_some().then_some(Happening::Snapshot),
            Some(_) => (hidden > 0 || !unexplained.is_empty()).then_some(Happening::Gap { ops: hidden }),
        };
        let erased_too = (is_erased && hidden > 0).then(|| Event::new(first, Happening::Erased, Vec::new()));

        let logged = record.ops.iter().filter(|op| !op.is_parked()).map(|op| op.id().to_owned());
        let ids = logged.chain(record.seen.ids().map(Into::into)).collect();
        self.last = Some(Known { state: explanation.state, erased: record.erased, ids });
        let opening = opening.map(|opening| Event::new(first, opening, unexplained));
        Ok(erased_too.into_iter().chain(opening).chain(ops).chain(parked).collect())
    }
}

impl Event {
    fn new(version: &Version, happening: Happening, changes: Vec<Change>) -> Self {
        Self { version: version.clone(), happening, changes: notable(changes) }
    }

    fn is_parked(&self) -> bool {
        matches!(self.happening, Happening::Op { verdict: Verdict::Parked, .. })
    }
}

/// The state after the first `count` ops of `record`.
fn state_after(folder: &Folder, record: &Record, explanation: &Explanation, count: usize) -> Result<Packed, Error> {
    match count {
        0 => Ok(explanation.start.clone()),
        _ if count == record.ops.len() => Ok(explanation.state.clone()),
        _ => {
            let front = Record { ops: record.ops[..count].to_vec(), ..record.clone() };
            folder.fold(front.to_json().map_err(|flaw| Error::NotARecord(flaw.to_string()))?)?.state()
        }
    }
}

/// Whether `change` is at `path`, inside it, or replaces a table around it with one that may differ there.
fn touches(change: &Change, path: &StatePath) -> bool {
    let nest = |inner: Packed, step: &String| Packed::record([(step.as_str(), inner.view())]);
    let [before, after] = [&change.before, &change.after].map(|side| change.path.iter().rfold(side.clone(), nest));
    path.covers(&change.path)
        || change.is_summary() && path.passes_through(&change.path)
        || path.find(before.view()) != path.find(after.view())
}

/// When the key that holds `entry` was erased, if it still has its tombstone.
pub fn erased_at(entry: &Entry) -> Option<f64> {
    // Few records have this field, so few are parsed a second time.
    entry.text.contains("\"Erased\"").then(|| Record::parse(&entry.text).ok()?.erased)?
}
