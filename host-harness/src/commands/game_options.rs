//! Which game a command uses, and on which engine.

use std::path::{Path, PathBuf};

use anyhow::Context;
use host_harness::check::against::{Purpose, Reference};
use host_harness::luau::project::{self, LoadedGame, Options};
use host_harness::{Engine, Folder, Game};

use super::config::Config;

#[derive(Clone, clap::Args)]
pub struct GameOptions {
    /// A Luau file that returns what Ledger.New takes, a script that calls Ledger.New, or a project folder
    #[arg(long, value_name = "PATH")]
    pub game: Option<PathBuf>,
    /// The store's Name, if the game has several
    #[arg(long, value_name = "NAME")]
    pub store: Option<String>,
    /// The folder that the game's requires may not leave, if that is above the project's own
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    #[command(flatten)]
    pub engine: EngineOption,
}

#[derive(Clone, Copy, clap::Args)]
pub struct EngineOption {
    /// The build of the core to run
    #[arg(long, value_enum, default_value_t = EngineName::Wasm)]
    pub engine: EngineName,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum EngineName {
    Wasm,
    Native,
}

impl EngineOption {
    pub fn start(self) -> anyhow::Result<Engine> {
        Ok(if self.engine == EngineName::Wasm { Engine::wasm()? } else { Engine::native() })
    }
}

/// One store of a game that was loaded into a VM of its own.
pub struct Loaded {
    pub project: LoadedGame,
    pub game: Game,
}

impl GameOptions {
    /// The game's path and the store's name, from the flags or ledger.toml.
    pub fn chosen(&self) -> anyhow::Result<(PathBuf, Option<String>)> {
        let config = Config::load()?;
        let path = self.game.clone().or(config.game).filter(|path| !path.is_empty());
        let path = path.context("no game: pass --game PATH, or set `game` in ledger.toml")?;
        Ok((path, self.store.clone().or(config.store)))
    }

    pub fn load_options(&self) -> Options {
        Options { root: self.root.clone(), ..Options::default() }
    }

    pub fn load(&self) -> anyhow::Result<Loaded> {
        let (path, store) = self.chosen()?;
        let project = project::load(&path, self.load_options())?;
        Ok(Loaded { game: project.game(store.as_deref())?, project })
    }

    /// The same store on the copy of Ledger in the folder `library`, if one is given.
    pub fn reference(&self, library: Option<&Path>, purpose: Purpose) -> anyhow::Result<Option<Reference>> {
        let Some(library) = library else { return Ok(None) };
        let (path, store) = self.chosen()?;
        Ok(Some(Reference::open(library, &path, store.as_deref(), self.load_options(), purpose).context("--against")?))
    }

    pub fn folder(&self) -> anyhow::Result<Folder> {
        Ok(Folder::new(&self.engine.start()?, &self.load()?.game)?)
    }
}
