//! What every desk command begins with: a game, an engine and a datastore.

use std::rc::Rc;

use anyhow::Result;
use host_harness::jobs::Rehearsal;
use host_harness::runtime::Runtime;
use host_harness::store::{Key, Ledger, LiveOptions, Store};
use host_harness::{Engine, Folder, Game};
use ledger_core::world::datastore::Datastore;

use super::arguments::key_in;
use crate::commands::datastore_options::{Access, DatastoreOptions};
use crate::commands::game_options::{GameOptions, Loaded};

#[derive(clap::Args)]
pub struct Setup {
    /// Print the answer as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub game: GameOptions,
    #[command(flatten)]
    pub datastore: DatastoreOptions,
}

/// A loaded game, ready to be run on a datastore.
pub struct Desk {
    pub runtime: Runtime,
    pub loaded: Loaded,
    /// The game's further stores that the call uses.
    pub others: Vec<Game>,
    engine: Engine,
}

impl Setup {
    pub fn load(&self) -> Result<Desk> {
        let (loaded, engine) = (self.game.load()?, self.game.engine.start()?);
        Ok(Desk { runtime: Runtime::real_time(), loaded, others: Vec::new(), engine })
    }

    /// A store that cannot write, and that reads each key once however often it is asked.
    pub fn reader(&self) -> Result<(Desk, Store)> {
        let desk = self.load()?;
        let real = self.datastore.open(&desk.runtime, Access::Read)?.datastore();
        let store = desk.open(Rc::new(Rehearsal::new(&desk.runtime, real)), LiveOptions::default())?;
        Ok((desk, store))
    }
}

impl Desk {
    pub fn store_name(&self) -> &str {
        &self.loaded.game.definition().name
    }

    pub fn key(&self, text: &str) -> Result<Key> {
        key_in(self.loaded.game.definition(), text)
    }

    /// The store of that `name`, if the call uses it.
    pub fn game(&self, name: &str) -> Option<&Game> {
        self.others.iter().chain([&self.loaded.game]).find(|game| game.definition().name == name)
    }

    pub fn folder(&self, game: &Game) -> Result<Folder> {
        Ok(Folder::new(&self.engine, game)?)
    }

    /// The chosen store on a new server, which has a random node name of its own.
    pub fn open(&self, datastore: Rc<dyn Datastore>, live: LiveOptions) -> Result<Store> {
        let ledger = Ledger::builder_sharing(&self.runtime, datastore).live(live).start(&self.engine)?;
        for game in &self.others {
            ledger.open(game)?;
        }
        Ok(ledger.open(&self.loaded.game)?)
    }
}
