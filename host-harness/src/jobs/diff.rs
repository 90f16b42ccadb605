//! What a deploy would change: every record folded under two builds of the game.

use std::collections::{BTreeMap, BTreeSet};

use ledger_core::Error;
use ledger_core::books::BookField;
use ledger_core::fold::{Definition, Explanation, OpStory, Verdict, Warning};
use ledger_core::value::{Change, Packed, View, diff};

use super::source::Stored;
use super::workers::Renewed;
use super::{BadRecord, JobError, Progress, Source, StatePath, TALLIED_MAX, Workers};

/// How one key would differ.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    /// The key.
    pub key: String,
    /// Why the old build has no state for it, if only the new one does.
    pub old_failure: Option<String>,
    /// Why the new build has no state for it, if only the old one does.
    pub new_failure: Option<String>,
    /// From the old build's state to the new one's.
    pub changes: Vec<Change>,
    /// The ops that would act differently: the first of each kind.
    pub ops: Vec<ChangedOp>,
    /// Ledger's own fields that a migration of the new build drops.
    pub dropped: Vec<BookField>,
}

/// An op that the two builds treat differently.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangedOp {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// What the old build and the new one make of it. If both apply it, they do so with different effects.
    pub verdicts: [Verdict; 2],
}

/// The outcome of a whole comparison.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Summary {
    /// The records read.
    pub records: u64,
    /// Those that would differ.
    pub changed: u64,
    /// Values that are no record under either build, which a deploy does not change.
    pub foreign: u64,
    /// Records that could not be compared.
    pub uncompared: u64,
    /// Differences in the store's options, and migrations that would drop Ledger's fields from a key that had them.
    pub store: Vec<String>,
    /// The keys that each kind of op acts differently on.
    pub kinds: BTreeMap<String, u64>,
    /// The keys that each path changes on.
    pub paths: BTreeMap<String, u64>,
}

impl Summary {
    /// Whether the deploy is known to change nothing.
    pub fn is_same(&self) -> bool {
        self.changed + self.uncompared == 0 && self.store.is_empty()
    }

    fn count(&mut self, difference: &Difference) {
        fn tally(counts: &mut BTreeMap<String, u64>, name: String) {
            if counts.len() < TALLIED_MAX || counts.contains_key(&name) {
                *counts.entry(name).or_default() += 1;
            }
        }
        self.changed += 1;
        difference.ops.iter().for_each(|op| tally(&mut self.kinds, op.kind.clone()));
        difference.changes.iter().for_each(|change| tally(&mut self.paths, change.path.join(".")));
    }
}

enum Comparison {
    Same,
    Differs(Difference),
    Foreign(BadRecord),
    Uncompared(BadRecord),
}

/// Compares the builds `old` and `new`, apart from the paths in `ignored`. `sink` gets each key that differs or is bad.
///
/// ```no_run
/// use host_harness::jobs::{Source, Workers, diff};
/// use host_harness::{Engine, Error, luau::project};
///
/// let load = |path| move || project::load_game(path, None).map_err(|error| Error::Misuse(error.to_string()));
/// let (live, next) = (load("live.luau"), load("next.luau"));
/// let builds = [&Workers::new(Engine::wasm()?, &live), &Workers::new(Engine::wasm()?, &next)];
/// let summary = diff::run(&Source::Dump("dump.jsonl".into()), builds, &[], &(), |_| Ok(()))?;
/// assert!(summary.is_same(), "the deploy changes {} keys", summary.changed);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn run(
    source: &Source,
    [old, new]: [&Workers<'_>; 2],
    ignored: &[StatePath],
    progress: &dyn Progress,
    mut sink: impl FnMut(Result<Difference, BadRecord>) -> std::io::Result<()>,
) -> Result<Summary, JobError> {
    let (before, after) = (old.game()?.definition().clone(), new.game()?.definition().clone());
    let mut summary = Summary { store: changed_options(&before, &after), ..Summary::default() };
    summary.store.extend(probe_migrations(&before, &mut new.folder()?));
    let _still = source.hold_still()?;
    let start = || Ok([old.folder()?, new.folder()?]);
    let work = |folders: &mut _, stored| compare(folders, stored, ignored);
    new.map(source.records(&before.name, progress)?, start, work, |comparison| {
        summary.records += 1;
        let (count, bad) = match comparison {
            Comparison::Same => return Ok(()),
            Comparison::Differs(difference) => {
                summary.count(&difference);
                return Ok(sink(Ok(difference))?);
            }
            Comparison::Foreign(bad) => (&mut summary.foreign, bad),
            Comparison::Uncompared(bad) => (&mut summary.uncompared, bad),
        };
        *count += 1;
        Ok(sink(Err(bad))?)
    })?;
    Ok(summary)
}

fn changed_options(old: &Definition, new: &Definition) -> Vec<String> {
    let options = |definition: &Definition| {
        let balance = definition.balance.as_ref().map_or("nothing".into(), |field| format!("{field:?}"));
        [("Name", format!("{:?}", definition.name)), ("Keys", format!("{:?}", definition.keys)), ("Balance", balance)]
    };
    let changed = options(old).into_iter().zip(options(new)).filter(|(old, new)| old != new);
    changed.map(|((name, old), (_, new))| format!("{name} changes from {old} to {new}")).collect()
}

/// Migrates a key that has all three books, since the store may have none such today and one tomorrow.
fn probe_migrations(old: &Definition, new: &mut Renewed<'_>) -> Option<String> {
    let books = r#"{"_Received": {"o:probe": true}, "_Held": {"probe": {"To": "1", "Amount": 1, "At": 0}},
        "_Booked": {"probe": {"Field": "", "Amount": 1, "At": 0}}}"#;
    let books = Packed::from_json(books).ok()?;
    let snapshot = Packed::table([], old.default.as_table().fields().chain(books.as_table().fields()));
    let record = Packed::record([("Version", old.version().into()), ("Snapshot", snapshot.view())]).to_json().ok()?;
    let dropped = new.run(|folder| Ok(dropped_books(&folder.fold(record)?.warnings))).ok()?;
    let names: Vec<_> = dropped.iter().map(|book| book.name()).collect();
    (!names.is_empty()).then(|| format!("a new migration drops {}", names.join(", ")))
}

fn dropped_books(warnings: &[Warning]) -> Vec<BookField> {
    warnings
        .iter()
        .filter_map(|warning| if let Warning::DroppedBook(book) = warning { Some(*book) } else { None })
        .collect()
}

fn compare(folders: &mut [Renewed<'_>; 2], Stored { key, text, .. }: Stored, ignored: &[StatePath]) -> Comparison {
    let text = match text {
        Ok(text) => text,
        Err(cause) => return Comparison::Uncompared(BadRecord { key, cause }),
    };
    match difference(folders, &text, ignored) {
        Ok(difference) if difference == Difference::default() => Comparison::Same,
        Ok(difference) => Comparison::Differs(Difference { key, ..difference }),
        Err(error @ (Error::NotARecord(_) | Error::Json(_))) => {
            Comparison::Foreign(BadRecord { key, cause: error.to_string() })
        }
        Err(error) => Comparison::Uncompared(BadRecord { key, cause: error.to_string() }),
    }
}

fn difference(folders: &mut [Renewed<'_>; 2], text: &str, ignored: &[StatePath]) -> Result<Difference, Error> {
    let fold = |folder: &mut Renewed<'_>| {
        folder.run(|folder| {
            folder.fold(text).and_then(|new| Ok((new.state()?, new.applied.clone(), dropped_books(&new.warnings))))
        })
    };
    let ((old_state, old_applied, old_dropped), (new_state, new_applied, mut dropped)) = match folders
        .each_mut()
        .map(fold)
    {
        [Ok(old), Ok(new)] => (old, new),
        [Ok(_), Err(error)] => return Ok(Difference { new_failure: Some(error.to_string()), ..Difference::default() }),
        [Err(error), Ok(_)] => return Ok(Difference { old_failure: Some(error.to_string()), ..Difference::default() }),
        [Err(_), Err(error)] => return Err(error),
    };
    let counts = |path: &[String]| !ignored.iter().any(|ignored| ignored.covers(path));
    let mut changes = diff(old_state.view(), new_state.view());
    changes.retain(|change| counts(&change.path));
    dropped.retain(|book| !old_dropped.contains(book));
    if changes.is_empty() && old_applied == new_applied {
        return Ok(Difference { dropped, ..Difference::default() });
    }
    let [old, new] = folders.each_mut().map(|folder| folder.run(|folder| folder.explain(text)));
    Ok(Difference { changes, ops: changed_ops(old?, new?, counts), dropped, ..Difference::default() })
}

fn changed_ops(old: Explanation, new: Explanation, counts: impl Fn(&[String]) -> bool) -> Vec<ChangedOp> {
    let mut kinds = BTreeSet::new();
    let changed = old.ops.into_iter().zip(new.ops).filter_map(|(old, new)| {
        let text = |field| old.op.view().get(field).as_str().unwrap_or_default().to_owned();
        let differs = old.verdict.is_applied() != new.verdict.is_applied() || effects_differ([&old, &new], &counts);
        (differs && kinds.insert(text("Kind"))).then(|| ChangedOp {
            id: text("Id"),
            kind: text("Kind"),
            verdicts: [old.verdict.clone(), new.verdict],
        })
    });
    changed.collect()
}

/// Once two states have parted, every later op sees other values. So an op is blamed only for touching another path,
/// moving a number by another amount, or making two values of one.
fn effects_differ(stories: [&OpStory; 2], counts: impl Fn(&[String]) -> bool) -> bool {
    let [old, new] =
        stories.map(|story| story.changes.iter().filter(|change| counts(&change.path)).collect::<Vec<_>>());
    let same = |left: &Packed, right: &Packed| diff(left.view(), right.view()).is_empty();
    let differs =
        |(old, new): (&&Change, &&Change)| match [&old.before, &old.after, &new.before, &new.after].map(Packed::view) {
            _ if old.path != new.path => true,
            _ if same(&old.after, &new.after) => false,
            _ if same(&old.before, &new.before) => true,
            [View::Number(a), View::Number(b), View::Number(c), View::Number(d)] => {
                let rounding = 4.0 * f64::EPSILON * [a, b, c, d].into_iter().map(f64::abs).fold(0.0, f64::max);
                ((b - a) - (d - c)).abs() > rounding
            }
            _ => false,
        };
    let is_known = !old.iter().chain(&new).any(|change| change.is_summary());
    is_known && (old.len() != new.len() || old.iter().zip(&new).any(differs))
}
