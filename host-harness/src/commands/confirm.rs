//! Nothing is written until a person, or `--yes`, agrees.

use std::io::{IsTerminal, stderr, stdin};

use anyhow::{Result, ensure};

/// The flags of a command that writes.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Writing")]
pub struct Confirm {
    /// Write without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Show what would change, and write nothing, even with --yes
    #[arg(long)]
    pub dry_run: bool,
}

/// Whether to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Consent {
    /// Go ahead.
    Given,
    /// Only the preview was wanted.
    DryRun,
    /// The person said no.
    Declined,
}

impl Confirm {
    /// Asks `question`, which must be safe to print, once the caller has shown what would change.
    ///
    /// With no terminal and no `--yes` it is an error, so that a script cannot take it for a write.
    pub fn ask(self, question: &str) -> Result<Consent> {
        if self.dry_run {
            return Ok(Consent::DryRun);
        }
        if self.yes {
            return Ok(Consent::Given);
        }
        let at_terminal = stdin().is_terminal() && stderr().is_terminal();
        ensure!(at_terminal, "nothing was written: there is no terminal to ask on, so pass --yes to write");
        eprint!("{question} [y/N] ");
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        Ok(if agreed { Consent::Given } else { Consent::Declined })
    }
}
