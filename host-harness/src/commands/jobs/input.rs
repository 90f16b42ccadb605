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
use crate::commands::terminal::{describe_time, note};

#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    pub game: GameOptions,
    /// How many threads fold [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// JSON Lines of entries {"id", "value"}, to read instead of a datastore; - is standard input
    #[arg(value_name = "DUMP")]
    dump: Option<PathBuf>,
    #[command(flatten)]
    pub datastore: DatastoreOptions,
}

impl Input {
    /// The source of `store`'s records.
    pub fn source(&self, store: &str) -> anyhow::Result<Source> {
        if let Some(dump) = &self.dump {
            ensure!(self.datastore.arguments().is_empty(), "a dump takes the place of a datastore: give one of them");
            return Ok(Source::Dump(dump.clone()));
        }
        let runtime = Runtime::real_time();
        Ok(match self.datastore.open(&runtime, Access::Read)? {
            Opened::Live { cloud, .. } => Source::Remote(Remote::new(&runtime, cloud)),
            Opened::Local { store: local, .. } => {
                if let Some(pull) = Bookmark::of(&local, store)? {
                    let (origin, time) = (&pull.origin, describe_time(pull.started_at));
                    let gaps = if pull.finished && pull.failed == 0 { "" } else { " that is NOT COMPLETE" };
                    note(format_args!("this is a copy{gaps}, pulled from {origin} from {time} on"));
                }
                Source::Local(local)
            }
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
