//! Loads a game's stores from its own files, unmodified.
//!
//! [`Project`] resolves requires and needs no VM. [`load`] runs the game's scripts on it, with a Ledger that only
//! notes the options of each store.

mod bundle;
pub(super) mod doubt;
pub(super) mod files;
mod layout;
mod package;
mod plug_ins;
mod resolve;
mod rojo;
mod tree;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mlua::{Function, Table};

pub(super) use bundle::host_globals;
pub use bundle::is_bundle;
pub use layout::Project;
pub use resolve::Target;
pub use tree::{Node, NodeId, OPAQUE, Tree};

pub use super::roblox::Options;
use super::roblox::{Failure, Require, Server, escaped, message_of};
use super::{Sandbox, guard};
use crate::Game;

/// Why a game, or one of its stores, cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LoadError {
    /// A file cannot be read, or the game's Luau failed or passed a limit.
    #[error("{0}")]
    Failed(String),
    /// The game ran, and built no store.
    #[error("{0} builds no store: it neither calls Ledger.New nor returns a table with a Reducer")]
    NoStore(String),
    /// There are several stores, and none was chosen.
    #[error("the game has several stores; choose one with --store: {}", escaped(&.0.join(", ")))]
    SeveralStores(Vec<String>),
    /// No store has the chosen name.
    #[error("the game has no store named {name:?}; it has: {}", escaped(&.stores.join(", ")))]
    UnknownStore {
        /// The name that was chosen.
        name: String,
        /// The names of the game's stores.
        stores: Vec<String>,
    },
    /// The store's options are not ones that `Ledger.New` accepts.
    #[error("{}", escaped(&.0.to_string()))]
    Options(crate::Error),
    /// A script that takes part in setting the store up did not finish.
    #[error("the store {name:?} may be only half set up, because a script that it depends on failed: {failure}")]
    HalfConfigured {
        /// The store.
        name: String,
        /// What failed.
        failure: String,
    },
    /// A statement that adds to the store's set-up, such as by registering a handler, did not run.
    #[error("the store {name:?} may be only half set up: {} adds to it, and did not run{cause}", escaped(.place))]
    PlugInMissed {
        /// The store.
        name: String,
        /// The statement's file and line.
        place: String,
        /// The rest of the message, with what may have kept it from running.
        cause: String,
    },
}

// With `#[from]` it would also be the source, and a chain of causes would say it twice.
impl From<crate::Error> for LoadError {
    fn from(error: crate::Error) -> Self {
        Self::Options(error)
    }
}

impl From<mlua::Error> for LoadError {
    fn from(error: mlua::Error) -> Self {
        Self::Failed(escaped(&message_of(&error)).into())
    }
}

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

/// Files that were started together, after the name of their role in the prelude.
type Start = (&'static str, Vec<PathBuf>);

/// Loads a file that returns a store's options, a script that calls `Ledger.New`, or a project's folder or file.
///
/// ```no_run
/// use host_harness::luau::project::{self, Options};
///
/// let game = project::load("examples/rojo-game", Options::default())?;
/// assert_eq!(game.store_names(), ["Guilds", "Profiles"]);
/// # Ok::<(), project::LoadError>(())
/// ```
pub fn load(path: impl AsRef<Path>, options: Options) -> Result<LoadedGame, LoadError> {
    let path = files::real(path.as_ref()).map_err(LoadError::Failed)?;
    let server = Server::loading(&path, options.clone())?;
    let stopped = |cause| LoadError::Failed(format!("{cause}; the last file started was {}", server.latest_file()));
    let started = guard::guarded(guard::TIME_MAX, || run_scripts(&server, &path)).map_err(stopped)??;
    let captured = server.finish_loading()?;
    let (requires, failures) = (server.requires(), server.failures());
    let failed = |failure: &Failure| LoadError::Failed(failure.to_string());
    let of_entry = failures.iter().find(|failure| failure.file.as_ref() == Some(&path));
    let declaring = || failures.iter().find(|failure| failure.file.as_deref().is_some_and(doubt::declares_store));
    if let Some(failure) = of_entry.or(captured.is_empty().then(|| declaring().or(failures.first())).flatten()) {
        return Err(failed(failure));
    }
    if captured.is_empty() {
        return Err(LoadError::NoStore(files::shown(&path)));
    }
    let searched = files_to_search(&server, &path, &started, &requires, &failures)?;
    let counted = LazyCell::new(|| load_counting(&path, options));
    let mut stores = Vec::new();
    for (options, builders) in captured {
        let builders = if builders.is_empty() { vec![path.clone()] } else { builders };
        let name = options.raw_get::<String>("Name").unwrap_or_default();
        let sources = doubt::Sources::of(&builders, &requires);
        let mut doubt = sources
            .first_doubt(&requires, &failures)
            .map(|failure| LoadError::HalfConfigured { name: name.clone(), failure: failure.to_string() });
        for plug_in in plug_ins::find(&searched, &sources, &requires) {
            if doubt.is_none() && plug_in.was_missed(&counted.as_ref().map_err(Clone::clone)?.1) {
                let place = format!("{}:{}", files::shown(&plug_in.file), plug_in.line);
                doubt = Some(LoadError::PlugInMissed {
                    name: name.clone(),
                    place,
                    cause: likely_cause(&requires, &failures),
                });
            }
        }
        stores.push((Store { name, options }, doubt));
    }
    stores.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    Ok(LoadedGame { missing: declaring().map(failed), server, stores, started })
}

/// The store named `store`, or the only one, of the game at `path`.
///
/// ```no_run
/// use host_harness::{Engine, Folder, luau::project};
///
/// let game = project::load_game("examples/rojo-game", Some("Profiles"))?;
/// let record = std::fs::read_to_string("examples/rojo-game/records/profile.json")?;
/// let state = Folder::new(&Engine::native(), &game)?.fold(record)?.state()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_game(path: impl AsRef<Path>, store: Option<&str>) -> Result<Game, LoadError> {
    load(path, Options::default())?.game(store)
}

fn run_scripts(server: &Server, path: &Path) -> Result<Vec<Start>, LoadError> {
    let starts = if layout::is_whole(path) {
        let (scripts, mut modules) = server.with_project(Project::server_files)?;
        // A store's module may be required only once a player joins.
        modules.retain(|file| !is_test(file) && doubt::declares_store(file));
        vec![("script", scripts), ("spare", modules)]
    } else {
        vec![("entry", vec![path.to_owned()])]
    };
    starts.iter().try_for_each(|(role, files)| server.load_files(files, role))?;
    Ok(starts)
}

fn is_test(file: &Path) -> bool {
    [".spec.", ".test."].iter().any(|mark| files::name_of(file).contains(mark))
}

fn first_absent(requires: &[Require]) -> Option<&str> {
    requires
        .iter()
        .find_map(|require| if let Target::Absent(module) = &require.target { Some(&**module) } else { None })
}

fn likely_cause(requires: &[Require], failures: &[Failure]) -> String {
    match (failures.first(), first_absent(requires)) {
        (Some(failure), _) => format!(". The first script to fail: {failure}"),
        (None, Some(module)) => format!(". This module is missing: {}", escaped(module)),
        (None, None) => ", since it comes after a wait or an event".into(),
    }
}

/// The files that ran. If anything failed or was missing, also the modules that it may have gone on to require.
fn files_to_search(
    server: &Server,
    path: &Path,
    started: &[Start],
    requires: &[Require],
    failures: &[Failure],
) -> Result<BTreeSet<PathBuf>, LoadError> {
    let mut found: BTreeSet<_> = started.iter().flat_map(|(_, files)| files).cloned().collect();
    for require in requires {
        if let Target::File(file) = &require.target {
            found.insert(file.clone());
        }
    }
    if layout::is_whole(path) && (!failures.is_empty() || first_absent(requires).is_some()) {
        found.extend(server.with_project(Project::server_files)?.1.into_iter().filter(|file| !is_test(file)));
    }
    Ok(found)
}

/// Loads the game again, in silence, and gives the files that ran with their statements counted. Counting slows code
/// down, so it is kept out of the VM whose reducers are used.
fn load_counting(path: &Path, options: Options) -> Result<(Server, BTreeMap<PathBuf, Function>), LoadError> {
    let server = Server::loading(path, Options { output: Rc::new(|_, _| {}), ..options })?;
    server.sandbox().count_statements();
    guard::guarded(guard::TIME_MAX, || run_scripts(&server, path)).map_err(LoadError::Failed)??;
    server.finish_loading()?;
    let chunks = server.chunks()?;
    Ok((server, chunks))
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
