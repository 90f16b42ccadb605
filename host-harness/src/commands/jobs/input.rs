//! What the jobs that only read have in common: a source, and a game on each core.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::ensure;
use host_harness::jobs::pull::Bookmark;
use host_harness::jobs::{Remote, Source, Workers};
use host_harness::runtime::Runtime;
use host_harness::{Error, Game};

use crate::commands::datastore_options::{Access, DatastoreOptions, Opened};
use crate::commands::game_options::GameOptions;

#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    pub game: GameOptions,
    /// How many threads fold [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// Entries {"id", "value"}, as JSON Lines or one JSON array, to read instead of a datastore; - is standard input
    #[arg(value_name = "DUMP")]
    dump: Option<PathBuf>,
    #[command(flatten)]
    pub datastore: DatastoreOptions,
}

impl Input {
    /// The source of `store`'s records.
    pub fn source(&self, store: &str) -> anyhow::Result<Source> {
        Ok(self.source_and_pull(store)?.0)
    }

    /// The same, with the pull that made it if it is a copy.
    pub fn source_and_pull(&self, store: &str) -> anyhow::Result<(Source, Option<Bookmark>)> {
        if let Some(dump) = &self.dump {
            ensure!(self.datastore.arguments().is_empty(), "a dump takes the place of a datastore: give one of them");
            return Ok((Source::Dump(dump.clone()), None));
        }
        let runtime = Runtime::real_time();
        let opened = self.datastore.open(&runtime, Access::Read)?;
        let pull = opened.note_copy(store)?;
        Ok(match opened {
            Opened::Live { cloud, .. } => (Source::Remote(Remote::new(&runtime, cloud)), pull),
            Opened::Local { store: local, .. } => (Source::Local(local), pull),
        })
    }

    pub fn workers<'a>(&self, load: &'a (dyn Fn() -> Result<Game, Error> + Sync)) -> anyhow::Result<Workers<'a>> {
        let mut workers = Workers::new(self.game.engine.start()?, load);
        workers.threads = self.threads.and_then(|threads| NonZeroUsize::new(threads.into())).unwrap_or(workers.threads);
        Ok(workers)
    }
}

/// Loads a copy of the game each time it is called.
pub fn loader(options: &GameOptions) -> impl Fn() -> Result<Game, Error> + Sync {
    || options.load().map(|loaded| loaded.game).map_err(|error| Error::Misuse(format!("{error:#}")))
}
