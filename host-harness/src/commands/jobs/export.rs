//! `ledger export`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use host_harness::jobs::{Progress, StatePath, export};
use ledger_core::value::{Packed, View};
use serde::Serializer;
use serde::ser::SerializeMap;

use super::input::{Input, loader};
use super::meter::Meter;
use super::sheet;
use crate::commands::status::Status;
use crate::commands::terminal::{note, plain};

/// Write every key's folded state as JSON Lines or CSV
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ledger export --game game.luau --db backup.db > states.jsonl
  ledger export --game game.luau --format csv --select Gold,Stats.Kills dump.jsonl > players.csv")]
pub struct Export {
    /// The form of each line
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    format: Format,
    /// Only these paths, a column each [default: the whole state, or in CSV the fields of Default]
    #[arg(long, value_name = "PATHS", value_delimiter = ',')]
    select: Vec<StatePath>,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "json")]
    Jsonl,
    Csv,
}

struct Column {
    name: String,
    path: StatePath,
    was_found: AtomicBool,
}

impl Export {
    pub fn run(self) -> anyhow::Result<Status> {
        let definition = self.input.game.load()?.game.definition().clone();
        let source = self.input.source(&definition.name)?;
        let columns = self.columns(&definition.default)?;
        let (load, meter) = (loader(&self.input.game), Meter::new());
        // Rows on a terminal show the progress themselves.
        let progress: &dyn Progress = if io::stdout().is_terminal() { &() } else { &meter };
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let names = std::iter::once("id").chain(columns.iter().map(|column| column.name.as_str()));
        let mut header =
            (self.format == Format::Csv).then(|| sheet::row(&names.map(sheet::text_cell).collect::<Vec<_>>()));
        let format = self.format;
        let render = |key: &str, state: View<'_>| {
            line(format, &columns, key, state).map_err(|error| format!("its state cannot be written as JSON: {error}"))
        };
        let summary = export::run(&source, &self.input.workers(&load)?, progress, render, |row| match row {
            Ok(line) => header.take().into_iter().chain([line]).try_for_each(|line| writeln!(out, "{line}")),
            Err(record) => {
                meter.aside(|| note(plain(&format!("error: {record}"))));
                Ok(())
            }
        })?;
        out.flush()?;
        drop(meter);
        for column in columns.iter().filter(|column| !column.was_found.load(Ordering::Relaxed)) {
            note(format_args!("warning: no state has {:?}", column.name));
        }
        let export::Summary { exported, bad, doubtful, first_doubt } = summary;
        if let Some((key, warning)) = first_doubt {
            note(plain(&format!(
                "warning: rows to check with `ledger audit`: {doubtful}, such as key {key:?}: {warning}"
            )));
        }
        note(format_args!("exported: {exported}, passed over: {bad}"));
        Ok(if bad == 0 { Status::Done } else { Status::Refused })
    }

    fn columns(&self, default: &Packed) -> anyhow::Result<Vec<Column>> {
        let mut paths = self.select.clone();
        if paths.is_empty() && self.format == Format::Csv {
            paths.extend(default.as_table().fields().filter_map(|(name, _)| name.as_str()).map(StatePath::field));
            paths.sort_by_key(StatePath::to_string);
        }
        let mut columns: Vec<Column> = Vec::new();
        for path in paths {
            let name = if path.to_string() == "id" { "state.id".into() } else { path.to_string() };
            anyhow::ensure!(columns.iter().all(|column| column.name != name), "--select has {name:?} twice");
            columns.push(Column { name, path, was_found: false.into() });
        }
        Ok(columns)
    }
}

impl Column {
    /// What `state` has here. For a pattern that is the list of its matches.
    fn value(&self, state: View<'_>) -> Packed {
        let found = self.path.find(state);
        if !found.is_empty() {
            self.was_found.store(true, Ordering::Relaxed);
        }
        if self.path.is_pattern() { Packed::table(found, []) } else { View::from(found.first().copied()).into() }
    }
}

fn line(format: Format, columns: &[Column], key: &str, state: View<'_>) -> serde_json::Result<String> {
    if format == Format::Csv {
        let cells = columns.iter().map(|column| sheet::cell(column.value(state).view()));
        return Ok(sheet::row(
            &std::iter::once(Ok(sheet::text_cell(key))).chain(cells).collect::<Result<Vec<_>, _>>()?,
        ));
    }
    let mut json = serde_json::Serializer::new(Vec::with_capacity(2048));
    let mut object = json.serialize_map(None)?;
    object.serialize_entry("id", key)?;
    if columns.is_empty() {
        object.serialize_entry("state", &state.sorted())?;
    }
    columns.iter().try_for_each(|column| object.serialize_entry(&column.name, &column.value(state).view().sorted()))?;
    object.end()?;
    Ok(plain(&String::from_utf8_lossy(&json.into_inner())).into())
}
