//! What every desk command begins with: a game, an engine and a datastore.

use std::pin::pin;
use std::rc::Rc;

use anyhow::Result;
use futures_util::future::{Either, select};
use host_harness::datastore::Rehearsal;
use host_harness::runtime::Runtime;
use host_harness::store::{Key, Ledger, LiveOptions, Outcome, Store, StoreCall};
use host_harness::{Engine, Error, Folder, Game};
use ledger_core::world::datastore::Datastore;

use super::arguments::key_in;
use super::resettle;
use crate::commands::datastore_options::{Access, DatastoreOptions};
use crate::commands::game_options::{GameOptions, Loaded};
use crate::commands::terminal::note;

/// How often a command says that it is still waiting.
const PATIENCE_SECONDS: u32 = 5;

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
        let opened = self.datastore.open(&desk.runtime, Access::Read)?;
        opened.note_copy(desk.store_name())?;
        let store = desk.open(Rc::new(Rehearsal::new(&desk.runtime, opened.datastore())), LiveOptions::default())?;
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

    pub fn folder(&self, game: &Game) -> Result<Folder, Error> {
        Folder::new(&self.engine, game)
    }

    /// Runs `work`, which in an outage can go on trying for a minute.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        let (mut work, mut waited) = (pin!(work), 0);
        loop {
            let patience = self.runtime.sleep(PATIENCE_SECONDS.into());
            if let Either::Left((done, _)) = self.runtime.block_on(select(&mut work, patience)) {
                return done;
            }
            waited += PATIENCE_SECONDS;
            note(format_args!("still waiting for the datastore, after {waited} s"));
        }
    }

    /// Makes `call`, as a command does.
    pub fn make(&self, store: &Store, call: &StoreCall) -> Result<Outcome<()>, Error> {
        match call {
            StoreCall::Resettle { key } => resettle::run_passes(self, store, key),
            _ => self.wait_for(store.call(call.clone()))?.try_map(|_| Ok(())),
        }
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
