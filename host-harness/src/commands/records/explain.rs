//! `ledger explain`

use std::io;
use std::path::PathBuf;

use anyhow::ensure;
use host_harness::store::{Denial, Outcome};
use ledger_core::fold::{Explanation, OpStory, Verdict, Warning};
use ledger_core::limits::{LOG_BYTES_MAX, STATE_BYTES_MAX};
use ledger_core::value::Value;
use serde_json::{Value as Json, json};

use super::files;
use crate::commands::describe::{brief, changes_json, describe_change, describe_op, describe_time, op_json, text};
use crate::commands::desk::report;
use crate::commands::desk::setup::Setup;
use crate::commands::status::Status;
use crate::commands::terminal::{print_json, print_line};

/// Show what each op of a record did, what is set aside, the sizes, and whether it can compact
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ledger explain --game game.luau record.json\n  ledger explain --key alice")]
pub struct Explain {
    /// List every change, hold, reservation and field, however many there are
    #[arg(long)]
    all: bool,
    #[arg(value_name = "FILE", required_unless_present = "key", help = files::HELP)]
    files: Vec<PathBuf>,
    /// Explain the record that the datastore has under this key, instead of files
    #[arg(long, conflicts_with = "files")]
    key: Option<String>,
    #[command(flatten)]
    setup: Setup,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<Status> {
        if let Some(key) = &self.key {
            return self.explain_key(key);
        }
        ensure!(self.setup.datastore.arguments().is_empty(), "a datastore goes with --key, and not with files");
        let folder = self.setup.game.folder()?;
        let explain = |record, source: &files::Source<'_>| {
            self.print(&source.name(), &folder.explain(record)?)?;
            Ok(Status::Done)
        };
        files::for_each_record(&self.files, explain, |error, reason| {
            if self.setup.json { print_json(&json!({ "error": error, "reason": reason })) } else { Ok(()) }
        })
    }

    fn explain_key(&self, key: &str) -> anyhow::Result<Status> {
        let (desk, store) = self.setup.reader()?;
        let (name, folder) = (desk.store_name(), desk.folder(&desk.loaded.game)?);
        let explained = match desk.wait_for(store.stored(desk.key(key)?))?.result {
            Err(denial) => Err(denial),
            Ok(entry) => {
                if entry.is_none() {
                    report::note_missing(name, key, "this is an empty record");
                }
                match folder.explain(entry.map_or_else(|| "{}".into(), |entry| entry.text)) {
                    Ok(explanation) => Ok(explanation),
                    Err(error) => Err(Denial::try_from(error)?),
                }
            }
        };
        let print = |explanation, _| self.print(&format!("{name} {key:?}"), &explanation);
        report::read(Outcome::from(explained), self.setup.json, print)
    }

    fn print(&self, name: &str, explanation: &Explanation) -> anyhow::Result<()> {
        if self.setup.json {
            return Ok(print_json(&explanation_json(name, explanation)?)?);
        }
        Ok(Report { rows_max: if self.all { usize::MAX } else { 20 } }.print(name, explanation)?)
    }
}

fn explanation_json(name: &str, explanation: &Explanation) -> serde_json::Result<Json> {
    let ops = explanation.ops.iter().map(|story| {
        let mut json = op_json(&story.op, &story.verdict)?;
        json["changes"] = changes_json(&story.changes);
        Ok(json)
    });
    let holds = explanation.holds.iter().map(|hold| {
        let [until, after] = [hold.delivered_until, hold.refunded_after].map(|time| time.map(describe_time));
        let amount = serde_json::to_value(hold.amount.view().sorted())?;
        Ok(json!({ "id": hold.id, "to": hold.to, "amount": amount, "delivered_until": until, "refunded_after": after }))
    });
    let reservations = explanation.bookings.iter().map(|booking| {
        json!({
            "id": booking.id, "field": booking.field, "amount": booking.amount, "to": booking.to,
            "handing": booking.handing, "lapses_at": booking.lapses_at.map(describe_time),
        })
    });
    let obstacle = match &explanation.compaction {
        Ok(held_back) => held_back.as_ref().map(ToString::to_string),
        Err(obstacle) => Some(obstacle.to_string()),
    };
    Ok(json!({
        "record": name,
        "snapshot_version": explanation.snapshot_version,
        "erased": explanation.erased.map(describe_time),
        "ops": ops.collect::<serde_json::Result<Json>>()?,
        "holds": holds.collect::<serde_json::Result<Json>>()?,
        "reservations": reservations.collect::<Json>(),
        "state_bytes": explanation.bytes.as_ref().ok(),
        "field_bytes": explanation.field_bytes.iter().cloned().collect::<Json>(),
        "log_bytes": explanation.log_bytes,
        "compaction": { "due": explanation.compaction_due, "blocked_by": obstacle },
        "warnings": explanation.warnings.iter().map(ToString::to_string).collect::<Json>(),
    }))
}

struct Report {
    rows_max: usize,
}

impl Report {
    fn print(&self, name: &str, explanation: &Explanation) -> io::Result<()> {
        let start =
            explanation.snapshot_version.map(|version| format!("a snapshot at version {}", Value::Number(version)));
        print_line(format_args!("{name}: starts from {}", start.as_deref().unwrap_or("the game's Default")))?;
        if let Some(erased) = explanation.erased {
            print_line(format_args!("Erased at {}", describe_time(erased)))?;
        }
        for warning in
            explanation.warnings.iter().filter(|warning| matches!(warning, Warning::Odd(_) | Warning::DroppedBook(_)))
        {
            print_line(format_args!("Warning: {warning}"))?;
        }
        self.print_ops(&explanation.ops)?;
        self.print_set_aside(explanation)?;
        self.print_sizes(explanation)?;
        let due = if explanation.compaction_due { "due" } else { "not due" };
        heading(&match &explanation.compaction {
            Ok(None) => format!("Compaction: {due}, and nothing blocks it"),
            Ok(Some(op)) => {
                format!("Compaction: {due}, and partly blocked: {op}, so it and every op after it would stay")
            }
            Err(obstacle) => format!("Compaction: {due}, and blocked: {obstacle}"),
        })
    }

    fn print_rows(&self, indent: usize, rows: impl ExactSizeIterator<Item = String>) -> io::Result<()> {
        let hidden = rows.len().saturating_sub(self.rows_max);
        let more = (hidden > 0).then(|| format!("and {hidden} more (--all lists them)"));
        rows.take(self.rows_max).chain(more).try_for_each(|row| print_line(format_args!("{:indent$}{row}", "")))
    }

    fn print_section(&self, title: &str, rows: impl ExactSizeIterator<Item = String>) -> io::Result<()> {
        heading(&format!("{title}: {}", if rows.len() == 0 { "none".into() } else { rows.len().to_string() }))?;
        self.print_rows(2, rows)
    }

    fn print_ops(&self, ops: &[OpStory]) -> io::Result<()> {
        let applied = ops.iter().filter(|story| story.verdict.is_applied()).count();
        heading(&format!("Ops: {}, of which {applied} applied", ops.len()))?;
        for (position, story) in (1..).zip(ops) {
            let (line, cause) = describe_op(&story.op, &story.verdict);
            let detail = cause.or_else(|| story.changes.is_empty().then(|| "it changed nothing".into()));
            print_line(format_args!("{position:>5}  {line}"))?;
            self.print_rows(16, detail.into_iter())?;
            self.print_rows(16, story.changes.iter().map(describe_change))?;
        }
        Ok(())
    }

    fn print_set_aside(&self, explanation: &Explanation) -> io::Result<()> {
        let time = |label, seconds: Option<f64>| {
            seconds.map(|at| format!(", {label} {}", describe_time(at))).unwrap_or_default()
        };
        let holds = explanation.holds.iter().map(|hold| {
            let times = time("delivered until", hold.delivered_until) + &time("refunded after", hold.refunded_after);
            format!("{}: {} to {}{times}", hold.id, brief(hold.amount.view()), hold.to)
        });
        self.print_section("Open holds", holds)?;
        let bookings = explanation.bookings.iter().map(|booking| {
            let to = booking.to.as_ref().map(|to| format!(" for {to}")).unwrap_or_default();
            let end = if booking.handing { ", being handed over".into() } else { time("lapses", booking.lapses_at) };
            format!("{}: {} {}{to}{end}", booking.id, Value::Number(booking.amount), booking.field)
        });
        self.print_section("Reservations", bookings)?;
        let legs: Vec<_> = explanation.ops.iter().filter(|story| story.verdict == Verdict::Parked).collect();
        let legs = legs.into_iter().map(|story| {
            let [name, kind, home, at] = story.op.view().get_all(["Tx", "Kind", "TxHome", "TxAt"]);
            let marker = home.as_str().map(|home| format!(", marker in {home}")).unwrap_or_default();
            format!("transaction {}: {}{marker}{}", text(name), text(kind), time("since", at.as_number()))
        });
        self.print_section("Parked legs", legs)
    }

    fn print_sizes(&self, explanation: &Explanation) -> io::Result<()> {
        let share = |bytes: u64, cap: u64| {
            format!("{bytes} bytes, {:.1}% of the cap of {cap}", bytes as f64 * 100.0 / cap as f64)
        };
        heading(&match &explanation.bytes {
            Ok(bytes) => format!("State: {}", share(*bytes, STATE_BYTES_MAX)),
            Err(unstorable) => format!("State: cannot be stored: {unstorable}"),
        })?;
        self.print_rows(2, explanation.field_bytes.iter().map(|(field, bytes)| format!("{bytes:>9}  {field}")))?;
        print_line(format_args!("Log: {}", share(explanation.log_bytes, LOG_BYTES_MAX)))
    }
}

fn heading(title: &str) -> io::Result<()> {
    print_line("")?;
    print_line(title)
}
