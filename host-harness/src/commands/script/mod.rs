//! Commands that run or bundle Luau.

mod bundle;
mod run;

use super::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(Box<run::Run>),
    Bundle(bundle::Bundle),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Run(command) => command.run(),
            Self::Bundle(command) => command.run(),
        }
    }
}
