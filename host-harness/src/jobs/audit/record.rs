//! Examines one record, on a worker.

use std::collections::BTreeMap;

use ledger_core::Error;
use ledger_core::books::{NameEntry, Tag};
use ledger_core::fold::{Definition, Explanation, Obstacle};
use ledger_core::limits::{CLOCK_SKEW_MAX, LOG_BYTES_MAX, STATE_BYTES_MAX};
use ledger_core::record::{BuiltIn, Record};
use ledger_core::value::{Packed, TableView, Value, View};
use ledger_core::world::datastore::Place;

use super::across::{self, End};
use super::wording::{listed, span};
use super::{Finding, Kind, Mend, Options, Supply};
use crate::jobs::remote::Reading;
use crate::jobs::source::Stored;
use crate::jobs::workers::Renewed;

/// The share of a cap at which a key is near it.
const NEAR: f64 = 0.8;
/// From here on a double cannot count by ones.
const EXACT_MAX: f64 = (1u64 << 53) as f64;

/// A record, with what is known of the places that it refers to.
pub(super) struct Case {
    pub stored: Stored,
    pub related: BTreeMap<Place, Reading>,
}

/// What one record comes to.
#[derive(Default)]
pub(super) struct Survey {
    pub key: String,
    pub folded: bool,
    pub findings: Vec<Finding>,
    /// The markers and receivers that a last word on it needs.
    pub links: Vec<Place>,
    pub supply: Supply,
    /// The values at each unique path, by the path's position.
    pub items: Vec<(usize, String)>,
    pub has_parked_leg: bool,
    pub ends: Vec<End>,
}

/// One record under examination.
pub(super) struct Examination<'a, 'w> {
    pub folder: &'a mut Renewed<'w>,
    pub definition: &'a Definition,
    pub now: f64,
    pub related: &'a BTreeMap<Place, Reading>,
    pub survey: Survey,
}

pub(super) fn examine(folder: &mut Renewed<'_>, definition: &Definition, options: &Options, case: Case) -> Survey {
    let Stored { key, text, written_at } = case.stored;
    let survey = Survey { key, ..Survey::default() };
    let mut examination = Examination { folder, definition, now: options.now, related: &case.related, survey };
    match text.map(|text| examination.run(&text, written_at, options)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => examination.find(kind_of(&error), error.to_string()),
        Err(cause) => examination.find(Kind::Unreadable, cause),
    }
    examination.survey
}

pub(super) fn kind_of(error: &Error) -> Kind {
    match error {
        Error::Json(_) | Error::NotARecord(_) => Kind::ForeignValue,
        Error::Behind(_) => Kind::Behind,
        _ => Kind::Unreadable,
    }
}

impl Examination<'_, '_> {
    pub fn find(&mut self, kind: Kind, detail: String) {
        self.survey.findings.push(Finding::new(kind, &self.survey.key, detail));
    }

    fn run(&mut self, text: &str, written_at: Option<f64>, options: &Options) -> Result<(), Error> {
        let record = Record::parse(text)?;
        let (state, has_warnings) = self.folder.run(|folder| {
            let folded = folder.fold(text)?;
            Ok((folded.state()?, !folded.warnings.is_empty()))
        })?;
        let is_large = |bytes: u64, cap: u64| bytes as f64 >= cap as f64 * NEAR;
        // Explaining costs several folds, and most records have nothing to explain.
        let is_plain = !has_warnings
            && state.view().get_all(["_Held", "_Booked"]).iter().all(|book| book.is_nil())
            && state.view().measure().is_ok_and(|bytes| !is_large(bytes, STATE_BYTES_MAX))
            && !record.ops.iter().any(|op| op.built_in() == Some(BuiltIn::Reset));
        let explanation = if is_plain { None } else { Some(self.folder.run(|folder| folder.explain(text))?) };
        self.survey.folded = true;
        self.survey.has_parked_leg = record.ops.iter().any(|op| op.is_parked());
        if let Some(explanation) = &explanation {
            self.check_unfinished(&record, explanation);
            self.check_verdicts(&record, explanation);
            self.check_compaction(explanation);
            if let (Ok(bytes), Some((field, _))) = (&explanation.bytes, explanation.field_bytes.first())
                && is_large(*bytes, STATE_BYTES_MAX)
            {
                let detail =
                    format!("the state is {bytes} bytes of {STATE_BYTES_MAX}, and {field:?} is its largest field");
                self.find(Kind::NearCap, detail);
            }
        }
        // The length of the text rules most records out, without measuring their logs.
        if is_large(text.len() as u64 * 2, LOG_BYTES_MAX) && is_large(record.log_bytes(), LOG_BYTES_MAX) {
            let detail = format!("the log is {} bytes of {LOG_BYTES_MAX}", record.log_bytes());
            let compacts = explanation.is_none_or(|explanation| matches!(explanation.compaction, Ok(None)));
            let finding = Finding::new(Kind::NearCap, &self.survey.key, detail);
            self.survey.findings.push(Finding { mend: compacts.then_some(Mend::Compact), ..finding });
        }
        self.check_log(&record);
        self.check_defaults(&state);
        self.check_times(state.view(), written_at.unwrap_or(0.0).max(self.now));
        self.count_balance(state.view());
        self.survey.items = across::items(&options.unique, state.view());
        if options.pair_names {
            self.survey.ends = across::ends(&record, state.view());
        }
        Ok(())
    }

    fn check_compaction(&mut self, explanation: &Explanation) {
        let blocker = match &explanation.compaction {
            Ok(Some(op)) | Err(Obstacle::Blocked(op)) => op.to_string(),
            Err(obstacle @ (Obstacle::Unstorable(_) | Obstacle::EmptyName | Obstacle::BrokenOp)) => {
                obstacle.to_string()
            }
            // Each of the others passes, or is a finding of its own.
            _ => return,
        };
        let (ops, bytes) = (explanation.ops.len(), explanation.log_bytes);
        self.find(Kind::CannotCompact, format!("{blocker}; the log has {ops} ops, {bytes} bytes of {LOG_BYTES_MAX}"));
    }

    fn check_defaults(&mut self, state: &Packed) {
        let mut missing = Vec::new();
        missing_defaults(self.definition.default.as_table(), state.as_table(), "", &mut missing);
        if !missing.is_empty() {
            missing.sort_unstable();
            let detail = format!("the game removed {}, which the next compaction brings back", listed(&missing));
            self.find(Kind::DefaultReturns, detail);
        }
    }

    fn check_times(&mut self, state: View<'_>, latest: f64) {
        let [names, held, booked] = state.get_all(["_Received", "_Held", "_Booked"]).map(entries);
        let set_aside = held.chain(booked).filter_map(|(id, entry)| Some((id, entry.get("At").as_number()?)));
        let times = names.filter_map(|(name, entry)| Some((name, NameEntry(entry).time()?))).chain(set_aside);
        if let Some((name, time)) = times.max_by(|left, right| left.1.total_cmp(&right.1))
            && time > latest + CLOCK_SKEW_MAX
        {
            let (name, lead) = (Value::from(name), span(time - latest));
            self.find(Kind::FutureTime, format!("{name} is dated {lead} ahead, which expires others too early"));
        }
    }

    fn count_balance(&mut self, state: View<'_>) {
        let Some(field) = &self.definition.balance else { return };
        // A key of a dump that is named by its place starts with the `#`.
        let is_tally_shard = self.survey.key.rfind('#').is_some_and(|mark| mark > 0);
        if is_tally_shard {
            self.survey.supply = Supply::default();
            return;
        }
        let balance = state.get(field);
        self.survey.supply.balance = balance.as_number().filter(|number| number.is_finite()).unwrap_or(0.0);
        let flaw = match balance {
            View::Nil => return,
            View::Number(number) if number.abs() < EXACT_MAX => return,
            View::Number(number) => format!("{}, too large to change by 1", Value::Number(number)),
            other => format!("{}, so deliveries to it can be lost", other.describe()),
        };
        self.find(Kind::BadBalance, format!("{field} is {flaw}"));
    }
}

fn missing_defaults(defaults: TableView<'_>, state: TableView<'_>, prefix: &str, missing: &mut Vec<String>) {
    let present: hashbrown::HashMap<_, _> = state.fields().map(|(key, value)| (key.as_bytes(), value)).collect();
    for (key, default) in defaults.fields() {
        let path = || format!("{prefix}{}", key.as_str().unwrap_or_default());
        match (default, present.get(&key.as_bytes())) {
            (_, None) => missing.push(path()),
            (View::Table(inner), Some(View::Table(stored))) if inner.field_count() > 0 => {
                missing_defaults(inner, *stored, &(path() + "."), missing);
            }
            _ => {}
        }
    }
}

/// The entries of a book, which has none unless it is a table.
pub(super) fn entries(book: View<'_>) -> impl Iterator<Item = (View<'_>, View<'_>)> {
    book.as_table().unwrap_or(TableView::EMPTY).entries()
}

/// The entry that makes `name` known under `tag` in a state or a snapshot.
pub(super) fn known<'a>(state: View<'a>, tag: Tag, name: &str) -> Option<NameEntry<'a>> {
    let found = state.get("_Received").get_all([&format!("{}{name}", tag.prefix()), name]);
    found.into_iter().find(|entry| !entry.is_nil()).map(NameEntry)
}
