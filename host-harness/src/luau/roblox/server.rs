//! One VM with the Roblox environment, on one project.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;
use mlua::{FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, MultiValue, ObjectLike, Table, Value};

use super::host::{self, State, prelude};
use super::report::{self, Failure, Output, Require, message_of};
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
}

impl Default for Options {
    fn default() -> Self {
        Self { root: None, output: Rc::new(report::to_stderr), seed: None }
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
    state: Rc<State>,
    host: Table,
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
        Ok(self.run(&main)?.pop_front().unwrap_or_default())
    }

    /// Runs a file, and the runtime with it, until it returns. Failures of other threads are in [`Self::failures`].
    pub fn run(&self, file: &Path) -> Result<MultiValue, LoadError> {
        let file = files::real(file).map_err(LoadError::Failed)?;
        let (end, ended) = oneshot::channel();
        let end = RefCell::new(Some(end));
        let done = self.lua().create_function(move |_, (fine, values): (bool, MultiValue)| {
            end.take().map(|end| end.send((fine, values)));
            Ok(())
        })?;
        prelude(self.lua(), "scripts")?.call_function::<()>("start", (self.state.name(&file), &done))?;
        let runtime = self.state.runtime();
        match runtime.run_until(ended) {
            Some(Ok((true, values))) => Ok(values),
            Some(Ok((false, _))) => {
                Err(LoadError::Failed(self.failures().last().map(Failure::to_string).unwrap_or_default()))
            }
            _ => Err(LoadError::Failed(format!("{} waits for something that can never happen", files::shown(&file)))),
        }
    }

    /// A Luau function that starts a future and parks the calling thread until it ends, as Roblox's `Async` methods do.
    /// It does not yield if the future is ready at once. Errors reach Luau as strings.
    pub fn yielding<A, R, F>(&self, start: impl Fn(&Lua, A) -> mlua::Result<F> + 'static) -> mlua::Result<Function>
    where
        A: FromLuaMulti,
        R: IntoLuaMulti,
        F: Future<Output = mlua::Result<R>> + 'static,
    {
        let state = self.state.clone();
        let begin = self.lua().create_function(move |lua, (settle, arguments): (Function, A)| {
            let (work, vm) = (start(lua, arguments)?, lua.weak());
            let mut settled = Box::pin(async move {
                match work.await {
                    Ok(values) => host::call_back(&vm, &settle, (true, values)),
                    Err(error) => host::call_back(&vm, &settle, (false, message_of(&error))),
                }
            });
            if settled.as_mut().now_or_never().is_none() {
                state.runtime().spawn(settled);
            }
            Ok(())
        })?;
        prelude(self.lua(), "task")?.call_function("yielding", begin)
    }

    /// A Rust function whose errors reach Luau as strings that cite the caller's line, as Roblox's do.
    pub fn throwing(&self, function: Function) -> mlua::Result<Function> {
        prelude(self.lua(), "standIn")?.call_function("throwing", function)
    }

    /// A copy of a store's options whose reducer and migrations are stopped if they use a stand-in. On a live server
    /// stand-ins are inert everywhere else, so a binding passes what `Ledger.New` was given through this.
    pub fn watched(&self, options: &Table) -> mlua::Result<Table> {
        prelude(self.lua(), "capture")?.call_function("watched", options)
    }

    /// An `Enum` item, such as `("SortDirection", "Ascending")`.
    pub fn enum_item(&self, name: &str, item: &str) -> mlua::Result<Value> {
        prelude(self.lua(), "datatypes")?.call_function("enumItem", (name, item))
    }

    /// Runs the functions given to `game:BindToClose`, and the runtime until they end or Roblox's 30 seconds have.
    pub fn close(&self) -> mlua::Result<()> {
        let (end, ended) = oneshot::channel();
        let end = RefCell::new(Some(end));
        let done = self.lua().create_function(move |_, ()| Ok(end.take().is_some_and(|end| end.send(()).is_ok())))?;
        prelude(self.lua(), "services")?.call_function::<()>("close", &done)?;
        self.state.runtime().run_until(ended);
        Ok(())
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
    pub fn with_project<T>(&self, work: impl FnOnce(&mut Project) -> Result<T, String>) -> Result<T, LoadError> {
        self.state.with_project(work).map_err(LoadError::from)
    }

    fn lua(&self) -> &Lua {
        self.sandbox.lua()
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
            let done = if role == "entry" { self.host.raw_get("returned")? } else { Value::Nil };
            scripts.call_function::<()>("start", (self.state.name(file), done))?;
        }
        self.state.runtime().run_until(std::future::pending::<()>());
        Ok(())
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
        let has_stand_ins = self.host.raw_get::<bool>("hasStandIns")?;
        let mut stores = Vec::new();
        for captured in self.host.raw_get::<Vec<Table>>("captured")? {
            let options = captured.raw_get("options")?;
            let builders = captured.raw_get::<Vec<String>>("builders")?;
            let options = if has_stand_ins { self.watched(&options)? } else { options };
            stores.push((options, builders.iter().filter_map(|name| self.state.file(name).ok()).collect()));
        }
        Ok(stores)
    }
}
