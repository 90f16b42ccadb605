//! Commands on records in files.

mod bench;
mod check;
mod compact;
mod explain;
mod files;
mod fold;

use super::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Fold(fold::Fold),
    Explain(explain::Explain),
    Compact(compact::Compact),
    Check(check::Check),
    Bench(bench::Bench),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Fold(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Compact(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Bench(command) => command.run(),
        }
    }
}
