//! `ledger audit`

use host_harness::jobs::audit::{self, Finding, Mend, Options, Summary};
use host_harness::jobs::{Source, StatePath, key_list};
use host_harness::runtime::Runtime;
use ledger_core::fold::Keys;
use ledger_core::value::{Value, View};
use serde_json::json;

use super::input::{Input, loader};
use super::meter::Meter;
use crate::commands::shell;
use crate::commands::status::Status;
use crate::commands::terminal::{note, print_line};

/// Find unfinished work and damage in a store, and total its money
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger audit --game game.luau --db backup.db --unique 'Pets.*.Id'")]
pub struct Audit {
    /// Find a value at this path that is on two keys. * is every entry, and ~ every entry's key
    #[arg(long, value_name = "PATH")]
    unique: Vec<StatePath>,
    /// Find transfers and transactions that reached only one key. Needs the whole store, and no legs in other stores
    #[arg(long, conflicts_with = "key")]
    pair_names: bool,
    /// Audit only this key. It may be repeated
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    key: Vec<String>,
    /// Judge ages as of this time, in seconds since 1970 or like 2027-01-15T08:00:00Z [default: now, or
    /// when a copy was pulled]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    at: Option<f64>,
    /// Print each finding as a line of JSON, and then {"summary"}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

fn parse_time(text: &str) -> Result<f64, String> {
    let time = text.parse().map_or_else(|_| text.parse(), jiff::Timestamp::from_second);
    time.map(|time| time.as_second() as f64).map_err(|error| error.to_string())
}

impl Audit {
    pub fn run(self) -> anyhow::Result<Status> {
        let definition = self.input.game.load()?.game.definition().clone();
        let (source, pull) = self.input.source_and_pull(&definition.name)?;
        // Work that was under way when it was copied only seems to have stood still since.
        let now = self.at.or(pull.as_ref().map(|pull| pull.started_at));
        let now = now.unwrap_or_else(|| Runtime::real_time().unix_time());
        // Mending a copy would leave the game as it is.
        let datastore = pull.map_or_else(|| self.input.datastore.arguments(), |pull| pull.flags);
        let options = Options { now, unique: self.unique.clone(), pair_names: self.pair_names, keys: self.key.clone() };
        let (load, meter) = (loader(&self.input.game), Meter::new());
        let mut can_mend = false;
        let print = |finding| {
            let mend = self.mend(&finding, definition.keys, &datastore);
            can_mend |= mend.is_some();
            meter.aside(|| self.print(&finding, mend))
        };
        let summary = audit::run(&source, &self.input.workers(&load)?, &options, &meter, print)?;
        drop(meter);
        if can_mend && matches!(source, Source::Dump(_)) {
            note("note: a dump does not say where it is from, so add --universe or --db to each mending command");
        }
        self.print_summary(&summary, definition.balance.as_deref().unwrap_or_default())?;
        Ok(if summary.findings.is_empty() { Status::Done } else { Status::Refused })
    }

    /// The command that mends `finding` on the datastore that these flags choose, if there is one.
    fn mend(&self, finding: &Finding, keys: Keys, datastore: &[String]) -> Option<String> {
        let command = match finding.mend? {
            Mend::Resettle => "resettle",
            Mend::Compact => "compact-key",
        };
        // No argument can hold a NUL.
        let key = Some(finding.key.clone()).filter(|key| key_list::check(key, keys).is_ok() && !key.contains('\0'))?;
        let game = &self.input.game;
        let [path, root] = [&game.game, &game.root].map(|path| path.as_deref().map(shell::path_word));
        let mut words = shell::flag_words([("--game", path), ("--root", root), ("--store", game.store.clone())]);
        words.extend_from_slice(datastore);
        if key.starts_with('-') {
            words.extend(["--".into(), key])
        } else {
            words.insert(0, key)
        }
        Some(format!("ledger {command} {}", shell::line(&words)))
    }

    fn print(&self, finding: &Finding, mend: Option<String>) -> std::io::Result<()> {
        let Finding { kind, key, marker, detail, .. } = finding;
        if self.json {
            return print_line(json!({ "kind": kind, "key": key, "marker": marker, "detail": detail, "mend": mend }));
        }
        print_line(format_args!("{kind}: {} {key:?}: {detail}", if *marker { "marker" } else { "key" }))?;
        mend.into_iter().try_for_each(|command| print_line(format_args!("  mend: {command}")))
    }

    fn print_summary(&self, summary: &Summary, field: &str) -> std::io::Result<()> {
        let Summary { records, unfolded, markers, findings, supply, items } = summary;
        let items = self.unique.iter().map(StatePath::to_string).zip(items);
        let supply =
            supply.map(|supply| [supply.total(), supply.balance, supply.held, supply.reserved, supply.counted_twice]);
        if self.json {
            let supply = supply.map(|amounts| amounts.map(View::Number)).map(|[total, balance, held, reserved, twice]| {
                json!({ "field": field, "total": total, "balance": balance, "held": held, "reserved": reserved, "counted_twice": twice })
            });
            let items: std::collections::BTreeMap<_, _> = items.collect();
            return print_line(json!({ "summary": {
                "records": records, "unfolded": unfolded, "markers": markers, "findings": findings, "supply": supply, "items": items,
            }}));
        }
        let count: u64 = findings.values().sum();
        print_line(format_args!("records: {records}, markers: {markers}, findings: {count}"))?;
        findings.iter().try_for_each(|(kind, count)| print_line(format_args!("  {kind}: {count}")))?;
        for (path, count) in items {
            print_line(format_args!(
                "items at {path}: {count}{}",
                if *count == 0 { " (is the path right?)" } else { "" }
            ))?;
        }
        let Some([total, balance, held, reserved, twice]) = supply.map(|amounts| amounts.map(Value::Number)) else {
            return Ok(());
        };
        let arrived = if twice == Value::Number(0.0) { String::new() } else { format!(" - {twice} already arrived") };
        let gaps = if *unfolded == 0 { String::new() } else { format!(" (keys that give no state: {unfolded})") };
        print_line(format_args!(
            "supply of {field}: {total} = {balance} balance + {held} held + {reserved} reserved{arrived}{gaps}"
        ))
    }
}
