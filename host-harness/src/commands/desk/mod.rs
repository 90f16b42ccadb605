//! The support desk's commands.

mod serve;

use super::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Serve(serve::Serve),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Serve(command) => command.run(),
        }
    }
}
