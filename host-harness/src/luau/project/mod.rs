//! Loads a game's stores from its own files, unmodified.
//!
//! A `Project` resolves requires and needs no VM. [`load`] runs the game's scripts on it, with a Ledger that only
//! notes the options of each store.

mod bundle;
pub(super) mod doubt;
mod error;
pub(super) mod files;
mod layout;
mod loading;
mod package;
mod plug_ins;
mod resolve;
mod rojo;
mod tree;

use mlua::Table;

pub(super) use bundle::host_globals;
pub use bundle::is_bundle;
pub use error::LoadError;
pub(super) use layout::Project;
use loading::Start;
pub use loading::{load, load_game};
pub use resolve::Target;
pub(super) use tree::NodeId;

pub use super::roblox::Options;
use super::roblox::Server;
use super::{Sandbox, guard};
use crate::Game;

/// One call of `Ledger.New`.
#[derive(Clone, Debug)]
pub struct Store {
    /// Its `Name`.
    pub name: String,
    /// The table that `Ledger.New` was given.
    pub options: Table,
}

/// A game whose scripts have run.
pub struct LoadedGame {
    server: Server,
    stores: Vec<(Store, Option<LoadError>)>,
    /// The failure of a script that would have built another store.
    missing: Option<LoadError>,
    started: Vec<Start>,
}

impl LoadedGame {
    /// The VM that holds the stores' options.
    pub fn sandbox(&self) -> &Sandbox {
        self.server.sandbox()
    }

    /// The environment the game ran in, which knows its requires, its failures and its use of clocks.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The names of the stores, in order.
    pub fn store_names(&self) -> Vec<String> {
        self.stores.iter().map(|(store, _)| store.name.clone()).collect()
    }

    /// The store of that name, or the only one.
    pub fn store(&self, name: Option<&str>) -> Result<&Store, LoadError> {
        let (store, doubt) = match (name, self.stores.as_slice()) {
            (Some(name), stores) => stores.iter().find(|(store, _)| store.name == name).ok_or_else(|| {
                let unknown = || LoadError::UnknownStore { name: name.to_owned(), stores: self.store_names() };
                self.missing.clone().unwrap_or_else(unknown)
            })?,
            (None, [only]) => self.missing.clone().map_or(Ok(only), Err)?,
            (None, _) => return Err(LoadError::SeveralStores(self.store_names())),
        };
        doubt.clone().map_or(Ok(store), Err)
    }

    /// As [`Self::store`], checked and ready for an engine. It outlives this value.
    pub fn game(&self, name: Option<&str>) -> Result<Game, LoadError> {
        let options = &self.store(name)?.options;
        // Reading the options can run the game's metamethods.
        Ok(guard::guarded(guard::TIME_MAX, || self.server.game(options)).map_err(LoadError::Failed)??)
    }

    /// The version of Ledger that a bundle states, or else that of [`Server::ledger_version`].
    pub fn ledger_version(&self) -> Option<String> {
        let stated = self.stores.iter().find_map(|(store, _)| store.options.raw_get("LedgerVersion").ok());
        stated.or_else(|| self.server.ledger_version())
    }
}

impl Server {
    /// The version of Ledger that the project's package files give, if they give exactly one.
    pub fn ledger_version(&self) -> Option<String> {
        let mains = self.requires().into_iter().filter_map(|require| match require.target {
            Target::Ledger { main } => main,
            _ => None,
        });
        let version = |project: &mut Project| {
            let root = &project.tree.node(project.game).rules.root;
            let versions: Vec<_> = mains.map(|main| package::version_of(&main, root)).collect();
            Ok(if versions.is_empty() {
                package::version_installed(&project.folder)
            } else {
                package::only(versions).flatten()
            })
        };
        self.with_project(version).ok().flatten()
    }
}
