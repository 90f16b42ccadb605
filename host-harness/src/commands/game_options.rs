//! Which game a command uses, and on which engine.

use std::path::PathBuf;

use anyhow::Context;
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
    pub fn load(&self) -> anyhow::Result<Loaded> {
        let config = Config::load()?;
        let path =
            self.game.clone().or(config.game).context("no game: pass --game PATH, or set `game` in ledger.toml")?;
        let project = project::load(&path, Options { root: self.root.clone(), ..Options::default() })?;
        let game = project.game(self.store.as_deref().or(config.store.as_deref()))?;
        Ok(Loaded { project, game })
    }

    pub fn folder(&self) -> anyhow::Result<Folder> {
        Ok(Folder::new(&self.engine.start()?, &self.load()?.game)?)
    }
}
