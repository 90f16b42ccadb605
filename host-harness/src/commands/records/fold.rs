//! `ledger fold`

use std::path::PathBuf;

use host_harness::Folder;
use serde::Serialize;
use serde_json::json;

use super::files::{self, Source};
use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;
use crate::commands::terminal::print_json;

/// Print the state of each record as JSON
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger fold --game game.luau record.json")]
pub struct Fold {
    #[command(flatten)]
    game: GameOptions,
    /// Print {"state", "bytes", "applied"}, {"unstorable", "applied"} or {"error", "reason"} for each record
    #[arg(long)]
    details: bool,
    #[arg(value_name = "FILE", required = true, help = files::HELP)]
    files: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Details<'a, S> {
    state: S,
    bytes: u64,
    applied: &'a [bool],
}

impl Fold {
    pub fn run(self) -> anyhow::Result<Status> {
        let folder = self.game.folder()?;
        files::for_each_record(
            &self.files,
            |record, source| self.fold(&folder, record, source),
            |error, reason| {
                if self.details { print_json(&json!({ "error": error, "reason": reason })) } else { Ok(()) }
            },
        )
    }

    fn fold(&self, folder: &Folder, record: String, source: &Source<'_>) -> anyhow::Result<Status> {
        let folded = folder.fold(record)?;
        folded.warnings.iter().for_each(|warning| source.note(warning));
        let (applied, state) = (&folded.applied, folded.state()?);
        match state.view().measure() {
            Ok(bytes) if self.details => print_json(&Details { state: state.view().sorted(), bytes, applied })?,
            Ok(_) => print_json(&state.view().sorted())?,
            Err(unstorable) => {
                source.note(format_args!("the state cannot be stored, or printed as JSON: {unstorable}"));
                if !self.details {
                    return Ok(Status::Refused);
                }
                print_json(&json!({ "unstorable": true, "applied": applied }))?;
            }
        }
        Ok(Status::Done)
    }
}
