//! `ledger compact`

use std::path::PathBuf;

use host_harness::{Error, Folder};
use ledger_core::fold::Guards;
use ledger_core::value::Packed;

use super::files::{self, Source};
use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;
use crate::commands::terminal::print_json;

/// Print a record after one compaction, without changing its file
///
/// A record that cannot be compacted is printed as it is, with the reason on standard error and exit code 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger compact --game game.luau record.json > compacted.json")]
pub struct Compact {
    #[command(flatten)]
    game: GameOptions,
    #[arg(value_name = "FILE", required = true, help = files::HELP)]
    files: Vec<PathBuf>,
}

impl Compact {
    pub fn run(self) -> anyhow::Result<Status> {
        let folder = self.game.folder()?;
        files::for_each_record(&self.files, |record, source| compact(&folder, record, source), |_, _| Ok(()))
    }
}

fn compact(folder: &Folder, record: String, source: &Source<'_>) -> anyhow::Result<Status> {
    let (text, status) = match folder.compact(record.as_str(), Guards::On)? {
        Ok(compaction) => {
            if let Some(op) = compaction.held_back {
                source.note(format_args!("{op}, so it stays in the log with every op after it"));
            }
            (compaction.text, Status::Done)
        }
        Err(obstacle) => {
            source.note(format_args!("the record is left as it is, because {obstacle}"));
            (record, Status::Refused)
        }
    };
    print_json(&Packed::from_json(&text).map_err(Error::from)?.view().sorted())?;
    Ok(status)
}
