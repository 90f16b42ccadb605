//! `ledger diff`

use std::io;
use std::path::PathBuf;

use anyhow::Context;
use host_harness::jobs::StatePath;
use host_harness::jobs::diff::{self, ChangedOp, Difference, Summary};
use ledger_core::fold::Verdict;
use serde_json::json;

use super::input::{Input, loader};
use super::meter::Meter;
use crate::commands::describe::{changes_json, describe_change};
use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;
use crate::commands::terminal::{note, plain, print_line};

const CHANGES_SHOWN_MAX: usize = 10;
const TALLIES_SHOWN_MAX: usize = 20;

/// Fold every record under two builds of the game, and report what a deploy would change
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger diff --old ../released --game . --db backup.db --ignore Stats.NewCounter")]
pub struct Diff {
    /// The build that is live now, given as --game is
    #[arg(long, value_name = "PATH")]
    old: PathBuf,
    /// What --root is to the new build [default: --root, if the old build is inside it]
    #[arg(long, value_name = "DIR")]
    old_root: Option<PathBuf>,
    /// Paths that are meant to change. * is every entry
    #[arg(long, value_name = "PATHS", value_delimiter = ',')]
    ignore: Vec<StatePath>,
    /// Print each key that differs as a line of JSON, and then {"summary"}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl Diff {
    pub fn run(self) -> anyhow::Result<Status> {
        let new = &self.input.game;
        let holds_old = |root: &PathBuf| {
            root.canonicalize().is_ok_and(|root| self.old.canonicalize().is_ok_and(|old| old.starts_with(root)))
        };
        let root = self.old_root.clone().or(new.root.clone().filter(holds_old));
        let old = GameOptions { game: Some(self.old.clone()), root, ..new.clone() };
        let store = old.load().context("the old build")?.game.definition().name.clone();
        new.load().context("the new build")?;
        let source = self.input.source(&store)?;
        let (load_old, load_new, meter) = (loader(&old), loader(new), Meter::new());
        let builds = [&self.input.workers(&load_old)?, &self.input.workers(&load_new)?];
        let summary = diff::run(&source, builds, &self.ignore, &meter, |row| {
            meter.aside(|| match row {
                Ok(difference) if self.json => print_line(as_json(&difference)),
                Ok(difference) => print_difference(&difference),
                Err(record) => {
                    note(plain(&format!("error: {record}")));
                    Ok(())
                }
            })
        })?;
        drop(meter);
        if self.json { print_line(json!({ "summary": summary })) } else { print_summary(&summary) }?;
        Ok(if summary.is_same() { Status::Done } else { Status::Refused })
    }
}

fn describe_op(op: &ChangedOp) -> String {
    match &op.verdicts {
        [_, Verdict::Refused(refusal)] => format!("would be refused: {refusal}"),
        [Verdict::Refused(_), _] => "is refused today, and would apply".into(),
        _ => "would have another effect".into(),
    }
}

fn as_json(difference: &Difference) -> serde_json::Value {
    let Difference { key, old_failure, new_failure, changes, ops, dropped } = difference;
    json!({
        "key": key,
        "old_failure": old_failure,
        "new_failure": new_failure,
        "changes": changes_json(changes),
        "ops": ops.iter().map(|op| json!({ "id": op.id, "kind": op.kind, "detail": describe_op(op) })).collect::<Vec<_>>(),
        "dropped": dropped.iter().map(|book| book.name()).collect::<Vec<_>>(),
    })
}

fn print_difference(difference: &Difference) -> io::Result<()> {
    let Difference { key, old_failure, new_failure, changes, ops, dropped } = difference;
    let more = changes.len().checked_sub(CHANGES_SHOWN_MAX).filter(|more| *more > 0);
    let mut lines = (old_failure.iter().map(|cause| format!("only the new build folds it; the old: {cause}")))
        .chain(new_failure.iter().map(|cause| format!("the new build cannot fold it: {cause}")))
        .chain(dropped.iter().map(|book| format!("a migration drops entries of {}", book.name())))
        .chain(ops.iter().map(|op| format!("op {:?} of kind {:?} {}", op.id, op.kind, describe_op(op))))
        .chain(changes.iter().take(CHANGES_SHOWN_MAX).map(describe_change))
        .chain(more.map(|more| format!("and {more} more")));
    print_line(format_args!("key {key:?}"))?;
    lines.try_for_each(|line| print_line(format_args!("  {line}")))
}

fn print_summary(summary: &Summary) -> io::Result<()> {
    let Summary { records, changed, foreign, uncompared, store, kinds, paths } = summary;
    store.iter().try_for_each(|change| print_line(format_args!("store: {change}")))?;
    print_line(format_args!(
        "records: {records}, would change: {changed}, not records: {foreign}, not compared: {uncompared}"
    ))?;
    for (what, tallies) in [("op kind", kinds), ("path", paths)] {
        let mut tallies: Vec<_> = tallies.iter().collect();
        tallies.sort_by_key(|(_, keys)| std::cmp::Reverse(**keys));
        for (name, keys) in tallies.iter().take(TALLIES_SHOWN_MAX) {
            print_line(format_args!("  keys where {what} {name} differs: {keys}"))?;
        }
        if tallies.len() > TALLIES_SHOWN_MAX {
            print_line(format_args!("  and more {what}s, which --json lists"))?;
        }
    }
    Ok(())
}
