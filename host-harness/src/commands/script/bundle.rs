//! `ledger bundle`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use host_harness::escape::escaped;
use host_harness::luau::project;

use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;

/// Write a store's options, and the scripts and modules behind them, as one Luau source for the npm package
///
/// It holds the source of every script that runs while the game loads, so keep it as private as those.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger bundle --game . --store Profiles --out profiles.luau")]
#[command(mut_arg("engine", |engine| engine.hide(true)))]
pub struct Bundle {
    #[command(flatten)]
    game: GameOptions,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Bundle {
    pub fn run(self) -> Result<Status> {
        let (path, store) = self.game.chosen()?;
        let source = project::load(&path, self.game.load_options())?.bundle(store.as_deref())?;
        match &self.out {
            Some(out) => {
                // A slip of the hand must not replace one of the game's own files.
                let held = std::fs::read(out).unwrap_or_default();
                anyhow::ensure!(
                    held.is_empty() || project::is_bundle(&held),
                    "{} exists, and is not a bundle",
                    out.display()
                );
                std::fs::write(out, source).with_context(|| format!("cannot write {}", out.display()))?;
            }
            None if io::stdout().is_terminal() => io::stdout().write_all(escaped(&source).as_bytes())?,
            None => io::stdout().write_all(source.as_bytes())?,
        }
        Ok(Status::Done)
    }
}
