//! `ledger explain`

use std::io;
use std::path::PathBuf;

use ledger_core::fold::{Explanation, OpStory, Verdict, Warning};
use ledger_core::limits::{LOG_BYTES_MAX, STATE_BYTES_MAX};
use ledger_core::value::{Value, View};

use super::files;
use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;
use crate::commands::terminal::{brief, describe_change, describe_time, print_line};

/// Show what each op of a record did, what is set aside, the sizes, and whether it can compact
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger explain --game game.luau record.json")]
pub struct Explain {
    #[command(flatten)]
    game: GameOptions,
    /// List every change, hold, reservation and field, however many there are
    #[arg(long)]
    all: bool,
    #[arg(value_name = "FILE", required = true, help = files::HELP)]
    files: Vec<PathBuf>,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<Status> {
        let folder = self.game.folder()?;
        let report = Report { rows_max: if self.all { usize::MAX } else { 20 } };
        let explain = |record, source: &files::Source<'_>| {
            report.print(&source.name(), &folder.explain(record)?)?;
            Ok(Status::Done)
        };
        files::for_each_record(&self.files, explain, |_, _| Ok(()))
    }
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
            let (verdict, detail) = match &story.verdict {
                Verdict::Applied => ("applied", story.changes.is_empty().then(|| "it changed nothing".into())),
                Verdict::Parked => ("parked ", Some("its transaction is not decided, so it is left out".into())),
                Verdict::Refused(refusal) => ("refused", Some(refusal.to_string())),
            };
            let [id, kind] = story.op.view().get_all(["Id", "Kind"]).map(text);
            let payload = story.op.with(&[("Id", View::Nil), ("Kind", View::Nil)]);
            let payload =
                if payload.as_table().is_empty() { String::new() } else { format!(" {}", brief(payload.view())) };
            print_line(format_args!("{position:>5}  {verdict}  {kind}{payload}  [{id}]"))?;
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

fn text(value: View<'_>) -> &str {
    value.as_str().unwrap_or_default()
}
