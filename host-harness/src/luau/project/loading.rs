//! Runs a game's scripts, and finds out whether each store that they built is whole.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mlua::Function;

use super::{LoadError, LoadedGame, Project, Store, Target, doubt, files, layout, plug_ins};
use crate::Game;
use crate::escape::escaped;
use crate::luau::guard;
use crate::luau::roblox::{Failure, Options, Require, Server};

/// Files that were started together, after the name of their role in the prelude.
pub(super) type Start = (&'static str, Vec<PathBuf>);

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
        return Err(no_store(&server, &path)?);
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

fn no_store(server: &Server, path: &Path) -> Result<LoadError, LoadError> {
    if !layout::is_whole(path) {
        return Ok(LoadError::NoStore(files::shown(path)));
    }
    let (_, modules) = server.with_project(Project::server_files)?;
    let likely = modules.iter().find(|file| !is_test(file) && files::skim(file).contains("Reducer"));
    Ok(LoadError::NoStoreInProject { project: files::shown(path), likely_file: likely.map(|file| files::shown(file)) })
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
