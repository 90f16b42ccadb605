//! `ledger bulk`

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use host_harness::jobs::KeyList;
use host_harness::jobs::bulk::{self, Fate, Plan, Row};
use host_harness::runtime::Runtime;
use host_harness::store::Reason;
use ledger_core::fold::{Definition, Keys};
use ledger_core::value::Value;
use ledger_core::world::datastore::{Datastore, Intent, Place};
use serde_json::json;

use super::meter::Meter;
use super::sheet;
use crate::commands::confirm::{Confirm, Consent};
use crate::commands::datastore_options::{DatastoreOptions, LiveFlags};
use crate::commands::describe::describe_change;
use crate::commands::destination::Destination;
use crate::commands::fields::{self, Fields};
use crate::commands::game_options::GameOptions;
use crate::commands::shell::Retry;
use crate::commands::status::Status;
use crate::commands::terminal::{note, plain, print_line};

const WOULD_APPLY: &str = "would-apply";

/// Apply one op to many keys, once on each. Interrupt it and run it again at will
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger bulk Earn Amount=500 --keys players.csv --once outage-0114 --dry-run")]
pub struct Bulk {
    /// The op's kind
    #[arg(value_parser = fields::kind)]
    kind: String,
    #[command(flatten)]
    fields: Fields,
    /// The keys, one to a line or as a CSV file; - is standard input
    #[arg(long, value_name = "FILE")]
    keys: PathBuf,
    /// The keys' column: its heading, or its number from 1 in a file without headings
    #[arg(long, value_name = "HEADING")]
    column: Option<String>,
    /// The name under which the op applies once to a key. A key remembers it for 30 days
    #[arg(long, value_name = "NAME")]
    once: String,
    /// Print each key's row as a line of JSON, instead of CSV
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    game: GameOptions,
    #[command(flatten)]
    confirm: Confirm,
    #[command(flatten)]
    datastore: DatastoreOptions,
    #[command(flatten)]
    live: LiveFlags,
}

/// The rows of one pass, counted.
#[derive(Default)]
struct Counts {
    results: BTreeMap<String, u64>,
    new_keys: u64,
    erased_keys: u64,
    compactions_due: u64,
    worst: Option<Status>,
}

impl Bulk {
    pub fn run(self) -> anyhow::Result<Status> {
        let (loaded, engine, runtime) = (self.game.load()?, self.game.engine.start()?, Runtime::real_time());
        let (fields, definition) = (self.fields.pack(Some(&self.once))?, loaded.game.definition());
        let keys = &self.read_keys(definition.keys).with_context(|| self.keys.display().to_string())?;
        let live = self.live.options(loaded.project.ledger_version());
        let job =
            bulk::Bulk { runtime: &runtime, engine: &engine, game: &loaded.game, live, kind: &self.kind, fields, keys };

        let destination = Destination::new(&self.datastore, &runtime, &definition.name)?;
        let datastore = destination.as_it_is();
        self.check_first_row(&runtime, &*datastore, definition, keys)?;
        if datastore.is_live() {
            job.live.require_supported_version()?;
            let (count, rate) = (keys.count, self.datastore.rate());
            note(format_args!("the dry run costs {count} requests and writing {} more, at {rate} a minute", count * 2));
        }

        let (meter, mut counts) = (Meter::new(), Counts::default());
        let plan = job.rehearse(datastore, &meter, |row| {
            let result = counts.add(&row, WOULD_APPLY);
            if self.confirm.dry_run { meter.aside(|| self.print(&row, &result, &counts)) } else { Ok(()) }
        })?;
        drop(meter);
        counts.report("dry run");
        report_effects(&plan);
        let count = counts.results.get(WOULD_APPLY).unwrap_or(&0);
        let question = format!("Apply {:?} to {count} keys of {:?} in {destination}?", self.kind, definition.name);
        match self.confirm.ask(&question)? {
            Consent::Given => {}
            Consent::DryRun => return Ok(counts.worst.unwrap_or(Status::Done)),
            Consent::Declined => {
                note("declined: nothing was written");
                return Ok(Status::Refused);
            }
        }

        let opened = destination.begin_writing()?;
        let (meter, mut counts) = (Meter::new(), Counts::default());
        let applied = job.apply(opened.datastore(), &plan, &meter, |row| {
            let result = counts.add(&row, "applied");
            meter.aside(|| self.print(&row, &result, &counts))
        });
        drop(meter);
        counts.report("written");
        let is_unresolved = counts.worst == Some(Status::Unresolved);
        if applied.is_err() || is_unresolved {
            Retry::with(None).say();
            if self.keys == *"-" {
                note("  with the same keys on standard input");
            }
        }
        match applied {
            // A write that is in doubt matters more than why the rest were not made.
            Err(error) if is_unresolved => note(format_args!("error: {error}")),
            other => other?,
        }
        Ok(counts.worst.unwrap_or(Status::Done))
    }

    fn read_keys(&self, keys: Keys) -> anyhow::Result<KeyList> {
        let file: Box<dyn Read> =
            if self.keys == *"-" { Box::new(io::stdin()) } else { Box::new(File::open(&self.keys)?) };
        let list = KeyList::read(file, keys, self.column.as_deref())?;
        let heading = list.heading.as_ref().map(|(line, text)| format!(", under the heading {text:?} on line {line}"));
        note(format_args!("keys: {}{}; repeats dropped: {}", list.count, heading.unwrap_or_default(), list.repeats));
        Ok(list)
    }

    /// In a string store any heading is also a valid key, and only the store can tell which the first row is.
    fn check_first_row(
        &self,
        runtime: &Runtime,
        datastore: &dyn Datastore,
        store: &Definition,
        list: &KeyList,
    ) -> anyhow::Result<()> {
        let is_sheet = self
            .keys
            .extension()
            .is_some_and(|extension| ["csv", "tsv"].iter().any(|known| extension.eq_ignore_ascii_case(known)));
        let is_unsure = is_sheet && store.keys == Keys::String && list.heading.is_none() && self.column.is_none();
        if let Some(first) = list.keys().next().transpose()?.filter(|_| is_unsure) {
            let exists = runtime.block_on(datastore.read(Place::new(&store.name, &first), Intent::Read))?.is_some();
            ensure!(
                exists,
                "the first row, {first:?}, could be a heading or a new key: pass it to --column, or --column 1"
            );
        }
        Ok(())
    }

    fn print(&self, row: &Row, result: &str, counts: &Counts) -> io::Result<()> {
        let detail = match &row.fate {
            Fate::Denied(denial) => denial.cause.clone(),
            Fate::Failed(error) => error.to_string(),
            _ => row
                .changes
                .iter()
                .map(describe_change)
                .chain(row.is_new.then(|| "new key".into()))
                .chain(row.is_erased.then(|| "erased key".into()))
                .collect::<Vec<_>>()
                .join(", "),
        };
        if self.json {
            return print_line(json!({ "id": row.key, "result": result, "detail": detail }));
        }
        if counts.results.values().sum::<u64>() == 1 {
            print_line("id,result,detail")?;
        }
        print_line(sheet::row(&[&row.key, result, &detail].map(sheet::text_cell)))
    }
}

impl Counts {
    /// Counts `row`, and gives the name of its result.
    fn add(&mut self, row: &Row, applied: &str) -> String {
        let (result, status) = match &row.fate {
            Fate::Applied => (applied.into(), Status::Done),
            Fate::AlreadyApplied => ("already-applied".into(), Status::Done),
            Fate::Denied(denial) if denial.reason == Reason::Unresolved => ("unresolved".into(), Status::Unresolved),
            Fate::Denied(denial) => (denial.reason.to_string().to_lowercase(), Status::Refused),
            Fate::Failed(_) => ("failed".into(), Status::Refused),
        };
        *self.results.entry(String::clone(&result)).or_default() += 1;
        self.new_keys += u64::from(row.is_new && row.fate == Fate::Applied);
        self.erased_keys += u64::from(row.is_erased && row.fate == Fate::Applied);
        self.compactions_due += u64::from(row.compaction_due);
        self.worst = self.worst.max(Some(status));
        result
    }

    fn report(&self, pass: &str) {
        let results: Vec<_> = self.results.iter().map(|(result, count)| format!("{result} {count}")).collect();
        note(format_args!("{pass}: {}", results.join(", ")));
        if self.new_keys > 0 {
            note(format_args!("  keys that hold nothing yet, and would be made: {}", self.new_keys));
        }
        if self.erased_keys > 0 {
            note(format_args!("  keys that were erased, and would hold data again: {}", self.erased_keys));
        }
        if self.compactions_due > 0 {
            note(format_args!("  keys due for a compaction, which needs --compact: {}", self.compactions_due));
        }
    }
}

fn report_effects(plan: &Plan) {
    const SHOWN_MAX: usize = 20;
    let mut effects: Vec<_> = plan.effects.iter().collect();
    effects.sort_by_key(|(_, effect)| std::cmp::Reverse(effect.keys));
    for (path, effect) in effects.iter().take(SHOWN_MAX) {
        let sign = if effect.gain > 0.0 { "+" } else { "" };
        let gain =
            if effect.gain == 0.0 { "changes".into() } else { format!("{sign}{} in all", Value::Number(effect.gain)) };
        note(plain(&format!("  {path}: {gain}, on {} keys", effect.keys)));
    }
    if effects.len() > SHOWN_MAX {
        note("  and more paths, which the rows of --dry-run show");
    }
}
