//! One VM with the Roblox environment, on one project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mlua::{Function, IntoLua, Lua, ObjectLike, Table, Value};

use super::host::{self, State, prelude};
use super::report::{self, Failure, Level, Output, Require};
use super::{globals, modules};
use crate::luau::Sandbox;
use crate::luau::project::{LoadError, Project, files};
use crate::runtime::Runtime;

/// How a game is loaded or run.
#[derive(Clone)]
pub struct Options {
    /// The folder that requires may not leave. By default it is the project's own.
    pub root: Option<PathBuf>,
    /// Where `print`, `warn` and uncaught errors go. By default that is stderr, with control characters escaped.
    pub output: Output,
    /// Makes GUIDs, `Random` and `math.random` the same on every run.
    pub seed: Option<u64>,
    /// `game.JobId`, which is otherwise a new GUID.
    pub job_id: Option<String>,
    /// Seconds that this server's clock is ahead of its runtime's.
    pub clock_offset: f64,
    /// Gives machine code only to scripts that ask with `--!native`, as Roblox does, instead of to all.
    pub native_only_where_marked: bool,
    /// Stores every table with its keys sorted. Luau's own order can differ from run to run.
    pub sorts_stored_keys: bool,
}

impl Default for Options {
    fn default() -> Self {
        let output = Rc::new(report::to_stderr);
        Self {
            root: None,
            output,
            seed: None,
            job_id: None,
            clock_offset: 0.0,
            native_only_where_marked: false,
            sorts_stored_keys: false,
        }
    }
}

/// A game server: a sandbox with Roblox's globals, whose `require` reads one project. Clones are the same server.
///
/// ```no_run
/// use host_harness::luau::roblox::{Options, Server};
/// use host_harness::runtime::Runtime;
///
/// let runtime = Runtime::virtual_time(1_800_000_000.0);
/// let server = Server::live("tests/shop.luau".as_ref(), &runtime, Options::default())?;
/// server.set_ledger(server.require_library("../Ledger".as_ref())?)?;
/// server.run("tests/shop.luau".as_ref())?;
/// assert!(server.failures().is_empty());
/// # Ok::<(), host_harness::luau::project::LoadError>(())
/// ```
#[derive(Clone)]
pub struct Server {
    sandbox: Sandbox,
    pub(super) state: Rc<State>,
    pub(in crate::luau) host: Table,
}

impl Server {
    /// A server on the project around `path`, whose threads and clocks follow `runtime`.
    pub fn live(path: &Path, runtime: &Runtime, options: Options) -> Result<Self, LoadError> {
        let server = Self::loading(&files::real(path).map_err(LoadError::Failed)?, options)?;
        server.go_live(runtime)?;
        Ok(server)
    }

    /// Lets a loaded game's server run scripts from now on. The hooks and loops of the loading stay inert.
    pub fn go_live(&self, runtime: &Runtime) -> mlua::Result<()> {
        self.state.runtime.replace(runtime.clone());
        self.host.raw_set("phase", "live")
    }

    /// The VM.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// What its threads and clocks follow.
    pub fn runtime(&self) -> Runtime {
        self.state.runtime()
    }

    /// Sets what `require("@ledger")` and the game's Ledger package give.
    pub fn set_ledger(&self, ledger: impl IntoLua) -> mlua::Result<()> {
        self.host.raw_set("ledger", ledger)
    }

    /// Sets what `game:GetService(name)` gives.
    pub fn set_service(&self, name: &str, service: impl IntoLua) -> mlua::Result<()> {
        self.host.raw_get::<Table>("services")?.raw_set(name, service)
    }

    /// Loads the package in `folder`, which may lie outside the project, as an ordinary library.
    pub fn require_library(&self, folder: &Path) -> Result<Value, LoadError> {
        let main = self.with_project(|project| project.mount(folder))?;
        self.state.libraries.borrow_mut().push(files::real(folder).map_err(LoadError::Failed)?);
        Ok(self.run(&main)?.pop_front().unwrap_or_default())
    }

    /// A Rust function whose errors reach Luau as strings that cite the caller's line, as Roblox's do.
    pub fn throwing(&self, function: Function) -> mlua::Result<Function> {
        prelude(self.lua(), "standIn")?.call_function("throwing", function)
    }

    /// The clocks and sources of randomness that Luau has called since this was last asked.
    pub fn take_nondeterminism(&self) -> BTreeSet<String> {
        self.state.nondeterminism.take()
    }

    /// Every script, module and thread that has not finished, in the order they stopped.
    pub fn failures(&self) -> Vec<Failure> {
        self.state.failures.borrow().clone()
    }

    /// Every require so far, and where it led.
    pub fn requires(&self) -> Vec<Require> {
        self.state.requires.borrow().iter().cloned().collect()
    }

    /// Works with the project, which is read when it is first needed.
    pub(in crate::luau) fn with_project<T>(
        &self,
        work: impl FnOnce(&mut Project) -> Result<T, String>,
    ) -> Result<T, LoadError> {
        self.state.with_project(work).map_err(LoadError::from)
    }

    pub(in crate::luau) fn lua(&self) -> &Lua {
        self.sandbox.lua()
    }

    /// A part of the prelude.
    pub(in crate::luau) fn part(&self, name: &str) -> mlua::Result<Table> {
        prelude(self.lua(), name)
    }

    /// Writes a line as `warn` does.
    pub(in crate::luau) fn warn(&self, text: &str) {
        (self.state.options.output)(Level::Warn, text);
    }

    /// Reports a failure that no script can catch.
    pub(in crate::luau) fn fail(&self, message: String) {
        let failure = Failure { message, traceback: String::new(), file: None, line: 0, replaced: false };
        (self.state.options.output)(Level::Error, &failure.to_string());
        self.state.failures.borrow_mut().push(failure);
    }
}

/// The steps of [`load`](crate::luau::project::load).
impl Server {
    pub(in crate::luau) fn loading(path: &Path, options: Options) -> mlua::Result<Self> {
        let state = Rc::new(State::new(path, options));
        let sandbox = Sandbox::new(|lua| {
            let host = host::install(lua, &state)?;
            modules::install(lua, &host, &state)?;
            globals::install(lua, &host, &state)
        })?;
        Ok(Self { host: host::table(sandbox.lua())?, sandbox, state })
    }

    /// Starts each file, then lets virtual time pass until nothing is left to resume.
    pub(in crate::luau) fn load_files(&self, files: &[PathBuf], role: &str) -> mlua::Result<()> {
        self.host.raw_set("role", role)?;
        let scripts = prelude(self.lua(), "scripts")?;
        for file in files {
            let done = if role == "entry" { self.part("capture")?.raw_get("noteReturned")? } else { Value::Nil };
            scripts.call_function::<()>("start", (self.state.name(file), done))?;
        }
        self.state.runtime().run_until(std::future::pending::<()>());
        Ok(())
    }

    /// Each file that has run, as the function that it was compiled to.
    pub(in crate::luau) fn chunks(&self) -> mlua::Result<BTreeMap<PathBuf, Function>> {
        let runs: Vec<Table> = prelude(self.lua(), "scripts")?.raw_get("started")?;
        let chunk = |run: &Table| {
            Some((self.state.file(&run.raw_get::<String>("file").ok()?).ok()?, run.raw_get("chunk").ok()?))
        };
        Ok(runs.iter().filter_map(chunk).collect())
    }

    /// The file that was started last.
    pub(in crate::luau) fn latest_file(&self) -> String {
        self.host.raw_get("latest").unwrap_or_default()
    }

    /// Each store's options, with the files that built it. From here on, any use of a stand-in is stopped.
    pub(in crate::luau) fn finish_loading(&self) -> mlua::Result<Vec<(Table, Vec<PathBuf>)>> {
        prelude(self.lua(), "scripts")?.call_function::<()>("reportWaiting", ())?;
        self.state.runtime.replace(Runtime::real_time()).shut_down();
        self.host.raw_set("phase", "loaded")?;
        let mut stores = Vec::new();
        for captured in self.host.raw_get::<Vec<Table>>("captured")? {
            let options = captured.raw_get("options")?;
            let builders = captured.raw_get::<Vec<String>>("builders")?;
            stores.push((options, builders.iter().filter_map(|name| self.state.file(name).ok()).collect()));
        }
        Ok(stores)
    }
}
