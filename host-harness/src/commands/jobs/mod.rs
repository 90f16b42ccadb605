//! Commands on a whole store.

mod audit;
mod bulk;
mod diff;
mod export;
mod input;
mod meter;
mod pull;
mod sheet;

use super::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Pull(pull::Pull),
    Audit(audit::Audit),
    Diff(diff::Diff),
    Export(export::Export),
    Bulk(bulk::Bulk),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Pull(command) => command.run(),
            Self::Audit(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Bulk(command) => command.run(),
        }
    }
}
