//! Looks through a store for unfinished work and damage, and totals its money.
//!
//! A first pass only picks suspects. Each is then read again, after the markers and receivers that it refers to, and is
//! judged on that reading, so that work which was merely under way is not reported.

mod across;
mod finding;
mod log;
mod markers;
mod record;
mod unfinished;
mod wording;

use std::collections::BTreeMap;

use ledger_core::fold::Definition;
use ledger_core::limits::{LEG_TIMEOUT, LEGS_MAX};
use ledger_core::world::datastore::Place;

use self::across::Across;
pub use self::finding::{Finding, Kind, Mend, Summary, Supply};
use self::record::{Case, Survey};
use super::dump::{Excerpt, spool};
use super::remote::Reading;
use super::scratch::Scratch;
use super::source::Stored;
use super::workers::Renewed;
use super::{JobError, Progress, Source, StatePath, Workers};

/// Work younger than this may still be under way. It is the longest that a transaction lives.
const UNDER_WAY: f64 = LEG_TIMEOUT * LEGS_MAX as f64;

/// Marks a suspect whose findings and money are still to be counted. One that only shares an item has no such mark.
const UNJUDGED: &str = "unjudged";

type Read<'a> = dyn Fn(&[Place]) -> Result<Vec<Reading>, JobError> + 'a;

/// What to look for, beside what is always looked for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The time to judge ages by, in seconds since 1970.
    pub now: f64,
    /// Paths whose values no two keys may share.
    pub unique: Vec<StatePath>,
    /// Whether every transfer and transaction must have both its ends in this source.
    pub pair_names: bool,
    /// Only these keys, and no markers of their own, if there are any.
    pub keys: Vec<String>,
}

struct Audit<'a> {
    workers: &'a Workers<'a>,
    definition: &'a Definition,
    options: &'a Options,
    progress: &'a dyn Progress,
    summary: Summary,
    sink: &'a mut dyn FnMut(Finding) -> std::io::Result<()>,
}

/// Audits the store, and gives `sink` each finding: the records' in order of their keys, then those that span keys,
/// then the markers'.
///
/// ```no_run
/// use host_harness::jobs::{Source, Workers, audit};
/// use host_harness::{Engine, Error, luau::project};
///
/// let load = || project::load_game("game.luau", None).map_err(|error| Error::Misuse(error.to_string()));
/// let (source, workers) = (Source::Dump("dump.jsonl".into()), Workers::new(Engine::wasm()?, &load));
/// let options = audit::Options { now: 1_800_000_000.0, unique: vec!["Pets.*.Id".parse()?], ..Default::default() };
/// let summary = audit::run(&source, &workers, &options, &(), |finding| {
///     println!("{}: {}: {}", finding.kind, finding.key, finding.detail);
///     Ok(())
/// })?;
/// println!("the store holds {:?}", summary.supply.map(|supply| supply.total()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn run(
    source: &Source,
    workers: &Workers<'_>,
    options: &Options,
    progress: &dyn Progress,
    mut sink: impl FnMut(Finding) -> std::io::Result<()>,
) -> Result<Summary, JobError> {
    let definition = &workers.game()?.definition().clone();
    let (supply, items) = (definition.balance.as_ref().map(|_| Supply::default()), vec![0; options.unique.len()]);
    let summary = Summary { supply, items, ..Summary::default() };
    let mut audit = Audit { workers, definition, options, progress, summary, sink: &mut sink };

    let copy = if let Source::Dump(path) = source { spool(path)? } else { None };
    let source = &copy.as_ref().map_or_else(|| source.clone(), |copy| Source::Dump(copy.path().into()));
    let _still = source.hold_still()?;
    let (suspects, across) = (Scratch::new()?, Across::new(options)?);
    audit.pick_suspects(source, &suspects, &across)?;
    across.add_suspects(&suspects)?;
    if let Source::Dump(_) = source {
        let excerpt = Excerpt::gather(source, &definition.name, &wanted_keys(&suspects, &definition.name)?, progress)?;
        audit.judge(&|places| excerpt.read(places), &suspects, &across)?;
    } else {
        audit.judge(&|places| source.read(&definition.name, places), &suspects, &across)?;
    }
    across.report(|finding| audit.report(finding))?;
    if options.keys.is_empty() && !matches!(source, Source::Dump(_)) {
        audit.check_markers(source)?;
    }
    Ok(audit.summary)
}

impl Audit<'_> {
    fn report(&mut self, finding: Finding) -> Result<(), JobError> {
        *self.summary.findings.entry(finding.kind).or_default() += 1;
        Ok((self.sink)(finding)?)
    }

    /// Takes a survey as the last word on its key.
    fn accept(&mut self, survey: Survey) -> Result<(), JobError> {
        self.summary.unfolded += u64::from(!survey.folded);
        self.summary.supply.iter_mut().for_each(|supply| supply.add(survey.supply));
        survey.findings.into_iter().try_for_each(|finding| self.report(finding))
    }

    fn examine(
        &mut self,
        cases: impl Iterator<Item = Result<(Case, usize), JobError>>,
        mut sink: impl FnMut(&mut Self, Survey) -> Result<(), JobError>,
    ) -> Result<(), JobError> {
        let Self { workers, definition, options, .. } = *self;
        let work = |folder: &mut Renewed<'_>, case| record::examine(folder, definition, options, case);
        workers.map(cases, || workers.folder(), work, |survey| sink(self, survey))
    }

    /// Notes each suspect, with the places that it refers to among its members.
    fn pick_suspects(&mut self, source: &Source, suspects: &Scratch, across: &Across<'_>) -> Result<(), JobError> {
        let Self { definition: Definition { name, .. }, options, progress, .. } = *self;
        let records: Box<dyn Iterator<Item = _>> = match options.keys.as_slice() {
            [] => Box::new(source.records(name, progress)?),
            keys => Box::new(source.chosen(name, keys)?.into_iter().map(|stored| Ok(stored.weighed()))),
        };
        let cases = records.map(|record| record.map(|(stored, bytes)| (Case { stored, related: [].into() }, bytes)));
        self.examine(cases, |audit, survey| {
            audit.summary.records += 1;
            survey.items.iter().for_each(|(path, _)| audit.summary.items[*path] += 1);
            across.note_first(&survey)?;
            if survey.findings.is_empty() && survey.links.is_empty() {
                return audit.accept(survey);
            }
            for place in &survey.links {
                suspects.insert(&survey.key, &serde_json::to_string(place).map_err(std::io::Error::from)?)?;
            }
            suspects.insert(&survey.key, UNJUDGED).map(drop)
        })
    }

    /// Reads each suspect again, and reports on it.
    fn judge(&mut self, read: &Read<'_>, suspects: &Scratch, across: &Across<'_>) -> Result<(), JobError> {
        let Self { definition: Definition { name, .. }, progress, .. } = *self;
        progress.begin("looking again", Some(suspects.count_after("")?));
        let gather = |key: String| {
            progress.advance(1);
            let places = links_of(suspects, &key)?;
            let related: BTreeMap<_, _> = places.iter().cloned().zip(read(&places)?).collect();
            let reading = read(&[Place::new(name, &key)])?.remove(0);
            let related_bytes: usize = related.values().flatten().flatten().map(|entry| entry.text.len()).sum();
            let case = |(stored, bytes)| (Case { stored, related }, bytes + related_bytes);
            Ok(Stored::of(key, reading).map(Stored::weighed).map(case))
        };
        let cases = suspects.names(1).filter_map(|key| key.and_then(gather).transpose());
        self.examine(cases, |audit, survey| {
            across.note_second(&survey)?;
            if suspects.contains(&survey.key, UNJUDGED)? { audit.accept(survey) } else { Ok(()) }
        })
    }
}

fn links_of(suspects: &Scratch, key: &str) -> Result<Vec<Place>, JobError> {
    Ok(suspects.members(key)?.iter().filter_map(|link| serde_json::from_str(link).ok()).collect())
}

/// The suspects, and the keys of `store` that they refer to.
fn wanted_keys(suspects: &Scratch, store: &str) -> Result<Scratch, JobError> {
    let wanted = Scratch::new()?;
    for key in suspects.names(1) {
        let key = key?;
        let links = links_of(suspects, &key)?.into_iter().filter(|place| place.datastore == store);
        links.map(|place| place.key).chain([key]).try_for_each(|key| wanted.insert(&key, "").map(drop))?;
    }
    Ok(wanted)
}
