//! `ledger completions`

use std::io::Write;

use clap::CommandFactory;

use super::Arguments;
use super::status::Status;

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(ledger completions bash)")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<Status> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "ledger", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(Status::Done)
    }
}
