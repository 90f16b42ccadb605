//! The one way in which the desk writes: preview, ask, write, report.
//!
//! A call leaves nothing for later that only this process could do. A compaction is part of its write, a marker is
//! safe to leave, and whatever is held or parked is finished by the retry, by `resettle` or by any game server.

use anyhow::{Result, anyhow};
use host_harness::Error;
use host_harness::store::{Denial, Outcome, Reason, StoreCall};
use serde_json::json;

use super::preview::Preview;
use super::report;
use super::setup::{Desk, Setup};
use crate::commands::confirm::{Confirm, Consent};
use crate::commands::datastore_options::{Access, LiveFlags, Opened};
use crate::commands::destination::Destination;
use crate::commands::shell::Retry;
use crate::commands::status::Status;
use crate::commands::terminal::{note, plain, print_json, print_line};

/// Labels what the preview has to say.
const FORESEEN: &str = "if written";

#[derive(clap::Args)]
pub struct Writing {
    #[command(flatten)]
    pub setup: Setup,
    #[command(flatten)]
    confirm: Confirm,
    #[command(flatten)]
    live: LiveFlags,
}

/// What makes a write safe to repeat.
#[derive(Default)]
pub struct Name {
    pub text: Option<String>,
    /// The flag that gives it, if it was made up.
    flag: Option<String>,
}

impl Name {
    pub fn given(text: &str) -> Self {
        Self { text: Some(text.into()), flag: None }
    }

    /// The name that `flag` gave, or else a random one.
    pub fn or_random(given: Option<&str>, flag: &str) -> Result<Self> {
        if let Some(given) = given {
            return Ok(Self::given(given));
        }
        let bits = getrandom::u64().map_err(|error| anyhow!("the system has no randomness: {error}"))?;
        let text = format!("desk-{bits:016x}");
        Ok(Self { flag: Some(format!("{flag}={text}")), text: Some(text) })
    }
}

/// How far a command went.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Previewed,
    Declined,
    Made,
}

impl Writing {
    pub fn run(&self, desk: &Desk, call: StoreCall, name: &Name) -> Result<Status> {
        let destination = Destination::new(&self.setup.datastore, &desk.runtime, desk.store_name())?;
        let live = self.live.options(desk.loaded.project.ledger_version());
        let preview = Preview::of(desk, destination.as_it_is(), live.clone(), &call)?;
        let mut ending = Ending { call: &call, name, preview: preview.json(), json: self.setup.json };
        if !preview.writes {
            if preview.outcome.result.is_ok() {
                // There is never anything to do in a store whose name was mistyped.
                destination.open(Access::Read)?;
            }
            return Ok(ending.tell(&preview.outcome, Stage::Made));
        }
        self.show(&preview)?;
        // Such as a transaction on a full key, which writes its marker and changes nothing.
        let is_futile = preview.outcome.result.is_err()
            && preview.effects.iter().all(|effect| effect.changes.is_empty())
            && !matches!(call, StoreCall::Resettle { .. });
        if self.confirm.dry_run || (is_futile && !self.confirm.yes) {
            return Ok(ending.tell(&preview.outcome, Stage::Previewed));
        }
        if self.ask(&preview.outcome, &destination)? != Consent::Given {
            return Ok(ending.tell(&Ok(()).into(), Stage::Declined));
        }

        let opened = destination.begin_writing()?;
        let store = desk.open(opened.datastore(), live)?;
        if let Some(flag) = &name.flag {
            note(format_args!("if this is interrupted, run it again with {flag}"));
        }
        let outcome = match desk.make(&store, &call) {
            Err(error @ Error::Engine(_)) => {
                Err(Denial { reason: Reason::Unresolved, cause: error.to_string() }).into()
            }
            answered => answered?,
        };
        let status = ending.tell(&outcome, Stage::Made);
        if matches!(call, StoreCall::Erase { .. }) && outcome.result.is_ok() {
            note_what_erase_leaves(&opened);
        }
        Ok(status)
    }

    fn ask(&self, foreseen: &Outcome<()>, destination: &Destination<'_>) -> Result<Consent> {
        if !self.confirm.yes {
            report::warn(FORESEEN, &foreseen.warnings);
            if let Err(denial) = &foreseen.result {
                note(plain(&format!("{FORESEEN}: {denial}")));
            }
        }
        self.confirm.ask(&format!("Write this to {destination}?"))
    }

    /// The changes go where the question does, unless they are the whole answer.
    fn show(&self, preview: &Preview) -> Result<()> {
        let asks = !self.confirm.yes && !self.confirm.dry_run;
        match preview.lines().iter() {
            lines if asks => lines.for_each(|line| note(plain(line))),
            _ if self.setup.json => {}
            mut lines => lines.try_for_each(print_line)?,
        }
        Ok(())
    }
}

fn note_what_erase_leaves(opened: &Opened) {
    let versions = match opened {
        Opened::Live { .. } => "Roblox keeps the key's earlier versions for 30 days",
        Opened::Local { .. } => "the local store keeps the key's last 100 versions",
    };
    note(format_args!("note: {versions}, and a transaction's marker keeps its legs' fields until it is reaped"));
}

/// What is said at the end of a write.
struct Ending<'a> {
    call: &'a StoreCall,
    name: &'a Name,
    preview: serde_json::Value,
    json: bool,
}

impl Ending<'_> {
    fn tell(&mut self, outcome: &Outcome<()>, stage: Stage) -> Status {
        let plainly = |result: &str, line: &str, status| (json!({ "result": result }), line.to_owned(), status);
        let (mut answer, line, status) = match (&outcome.result, stage) {
            (_, Stage::Declined) => plainly("declined", "declined: nothing was written", Status::Refused),
            _ if outcome.already_applied => plainly("already-applied", "already applied", Status::Done),
            (Ok(()), Stage::Previewed) => plainly("would-apply", "dry run: nothing was written", Status::Done),
            (Ok(()), Stage::Made) if self.preview == json!([]) => plainly("applied", "nothing to do", Status::Done),
            (Ok(()), Stage::Made) => plainly("applied", "applied", Status::Done),
            (Err(denial), Stage::Previewed) => {
                // A rehearsal that could not read its keys has not found the answer to be no.
                let status = if denial.reason == Reason::Unresolved { Status::Unresolved } else { Status::Refused };
                (report::denial_json(denial), format!("{denial} (nothing was written)"), status)
            }
            (Err(denial), Stage::Made) => (report::denial_json(denial), denial.to_string(), self.status_of(denial)),
        };
        // The write has happened or not, and the exit code must say which even if nobody reads this.
        if !self.json {
            let _ = print_line(line);
        }
        if outcome.already_applied && matches!(self.call, StoreCall::Edit { .. }) {
            note("note: only the name is compared, so a different op needs a name of its own");
        }
        let label = if stage == Stage::Made { "note" } else { FORESEEN };
        answer["warnings"] = report::warn(label, &outcome.warnings).into();
        answer["name"] = json!(self.name.text);
        answer["preview"] = self.preview.take();
        if status == Status::Unresolved {
            Retry::with(self.name.flag.clone()).tell(&mut answer);
        }
        if self.json {
            let _ = print_json(&answer);
        }
        status
    }

    /// Value that has left its key was not refused: running the call under a new name would send it twice.
    fn status_of(&self, denial: &Denial) -> Status {
        match (denial.reason, self.call) {
            (Reason::Unresolved, _) | (Reason::Held, StoreCall::Transfer { .. } | StoreCall::Grant { .. }) => {
                Status::Unresolved
            }
            _ => Status::Refused,
        }
    }
}
