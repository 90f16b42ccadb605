//! `ledger history`

use anyhow::Result;
use host_harness::history::{Event, Happening, History};
use host_harness::jobs::StatePath;
use ledger_core::limits::{HISTORY_ROWS, HISTORY_ROWS_MAX};
use serde_json::{Value as Json, json};

use super::arguments::KeyArgument;
use super::report;
use super::setup::Setup;
use crate::commands::describe::{changes_json, describe_change, describe_op, describe_time, op_json};
use crate::commands::status::Status;
use crate::commands::terminal::{note, print_json, print_line};

const HELP: &str = "\
An op is dated by the first version that holds it, so it happened at or before that time. Roblox keeps one version an
hour: ops that were compacted in between show as a gap, with the sum of their changes.

Example:
  ledger history alice --path Gold";

/// Show each op on a key and what it changed, oldest first, across the key's versions
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct ShowHistory {
    #[command(flatten)]
    key: KeyArgument,
    /// Show only what changed here, as in Gold, Stats.Kills or Pets.*.Level
    #[arg(long)]
    path: Option<StatePath>,
    /// How many versions to read, at one request each, up to 100
    #[arg(long, value_name = "N", default_value_t = HISTORY_ROWS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(HISTORY_ROWS_MAX)))]
    limit: u32,
    #[command(flatten)]
    setup: Setup,
}

impl ShowHistory {
    pub fn run(self) -> Result<Status> {
        let (desk, store) = self.setup.reader()?;
        let (key, folder) = (desk.key(&self.key.text)?, desk.folder(&desk.loaded.game)?);
        let outcome = desk.wait_for(History::read(&store, &folder, key, self.limit))?;
        report::read(outcome, self.setup.json, |mut history, _| {
            if let Some(path) = &self.path {
                history.narrow(path);
            }
            self.note_limits(&history, desk.store_name());
            if !self.setup.json {
                return history.events.iter().try_for_each(print_event);
            }
            let events: Vec<_> = history.events.iter().map(event_json).collect::<Result<_>>()?;
            let (store, key, versions) = (desk.store_name(), &self.key.text, history.versions);
            Ok(print_json(&json!({ "store": store, "key": key, "versions": versions, "events": events }))?)
        })
    }

    /// Says why there may be less to see than was expected.
    fn note_limits(&self, history: &History, store: &str) {
        if history.versions == 0 {
            return report::note_missing(store, &self.key.text, "it has no history");
        }
        if history.versions == self.limit as usize {
            let more = (self.limit < HISTORY_ROWS_MAX).then(|| format!("; --limit reads up to {HISTORY_ROWS_MAX}"));
            note(format_args!("note: this is from the last {} versions{}", self.limit, more.unwrap_or_default()));
        }
        if let Some(path) = self.path.as_ref().filter(|_| history.events.iter().all(|event| event.changes.is_empty())) {
            let is_there = history.state().is_some_and(|state| !path.find(state.view()).is_empty());
            let absent = if is_there { "" } else { ", and the state has nothing there" };
            note(format_args!("note: nothing changed at {path}{absent}"));
        }
    }
}

fn print_event(event: &Event) -> Result<()> {
    let (title, detail) = match &event.happening {
        Happening::Op { op, verdict } => describe_op(op, verdict),
        Happening::Snapshot => ("GAP      earlier ops are compacted; from the Default they come to".into(), None),
        Happening::Gap { ops: 0 } => ("GAP      no op that is kept accounts for this".into(), None),
        Happening::Gap { ops } => (format!("GAP      ops compacted before a version kept them: {ops} or more"), None),
        Happening::Erased => ("erased".into(), None),
        Happening::Removed => ("removed".into(), None),
        Happening::Unreadable { cause } => ("GAP      this version cannot be read".into(), Some(cause.clone())),
    };
    print_line(format_args!("{}  {title}", describe_time(event.version.at)))?;
    let mut rows = detail.into_iter().chain(event.changes.iter().map(describe_change));
    Ok(rows.try_for_each(|row| print_line(format_args!("{:31}{row}", "")))?)
}

fn event_json(event: &Event) -> Result<Json> {
    let (name, mut json) = match &event.happening {
        Happening::Op { op, verdict } => ("op", op_json(op, verdict)?),
        Happening::Snapshot => ("snapshot", json!({})),
        Happening::Gap { ops } => ("gap", json!({ "ops": ops })),
        Happening::Erased => ("erased", json!({})),
        Happening::Removed => ("removed", json!({})),
        Happening::Unreadable { cause } => ("unreadable", json!({ "cause": cause })),
    };
    json["event"] = name.into();
    json["version"] = event.version.id.as_str().into();
    json["at"] = describe_time(event.version.at).into();
    json["changes"] = changes_json(&event.changes);
    Ok(json)
}
