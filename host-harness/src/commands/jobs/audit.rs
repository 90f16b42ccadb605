//! `ledger audit`

use host_harness::jobs::audit::{self, Finding, Options, Summary};
use host_harness::jobs::{StatePath, key_list};
use host_harness::runtime::Runtime;
use ledger_core::fold::Keys;
use ledger_core::value::{Value, View};
use serde_json::json;

use super::input::{Input, loader};
use super::meter::Meter;
use crate::commands::status::Status;
use crate::commands::terminal::{plain, print_line};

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
    /// Judge ages as of this time, in seconds since 1970 or like 2027-01-15T08:00:00Z [default: now]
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
        let source = self.input.source(&definition.name)?;
        let now = self.at.unwrap_or_else(|| Runtime::real_time().unix_time());
        let options = Options { now, unique: self.unique.clone(), pair_names: self.pair_names, keys: self.key.clone() };
        let (load, meter) = (loader(&self.input.game), Meter::new());
        let print = |finding| meter.aside(|| self.print(&finding, definition.keys));
        let summary = audit::run(&source, &self.input.workers(&load)?, &options, &meter, print)?;
        drop(meter);
        self.print_summary(&summary, definition.balance.as_deref().unwrap_or_default())?;
        Ok(if summary.findings.is_empty() { Status::Done } else { Status::Refused })
    }

    /// The command that mends `finding`, if there is one and it can be printed as it must be typed.
    fn mend(&self, finding: &Finding, keys: Keys) -> Option<String> {
        let key = finding.key.clone();
        if !finding.kind.is_resettled() || key_list::check(&key, keys).is_err() {
            return None;
        }
        let game = &self.input.game;
        let paths = [("--game", &game.game), ("--root", &game.root)];
        let given = paths.map(|(flag, path)| (flag, path.as_ref().map(|path| path.display().to_string())));
        let given = given.into_iter().chain([("--store", game.store.clone())]);
        let mut words: Vec<_> = given.filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect();
        words.extend(self.input.datastore.arguments());
        if key.starts_with('-') {
            words.extend(["--".into(), key])
        } else {
            words.insert(0, key)
        }
        let command = format!("ledger resettle {}", shlex::try_join(words.iter().map(String::as_str)).ok()?);
        (plain(&command) == command).then_some(command)
    }

    fn print(&self, finding: &Finding, keys: Keys) -> std::io::Result<()> {
        let (Finding { kind, key, marker, detail }, mend) = (finding, self.mend(finding, keys));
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
