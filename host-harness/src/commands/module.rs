//! Writes the WebAssembly module out.

use super::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {}
    }
}
