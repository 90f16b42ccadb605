//! The table through which the prelude reaches Rust, and the state behind it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, LuaString, Table, Value, WeakLua};

use super::report::{Failure, Level, Require, message_of};
use super::server::Options;
use super::{encoding, values};
use crate::luau::project::{Project, files};
use crate::luau::{guard, sandbox};
use crate::runtime::Runtime;

const REGISTRY_KEY: &str = "ledger.host";

/// Luau refuses some uses of a stand-in by itself, such as `<` with a number. Its message then holds this type name.
pub(super) const STAND_IN_TYPE: &str = "RobloxStandIn";

/// The source of a part of the prelude.
pub(in crate::luau) fn prelude_source(part: &str) -> Option<&'static str> {
    macro_rules! find {
        ($folder:literal: $($name:ident)*) => {
            match part {
                $(stringify!($name) => Some(include_str!(concat!($folder, stringify!($name), ".luau"))),)*
                _ => None,
            }
        };
    }
    find!("prelude/": capture clocks dataStores datatypes frames instance output require scripts services signal standIn task vector3)
        .or(find!("../script/prelude/": future ledger observer original session store))
}

/// What the host's functions share. It holds no Luau value, so the VM is freed with its last handle.
pub(super) struct State {
    pub options: Options,
    pub runtime: RefCell<Runtime>,
    pub random: RefCell<fastrand::Rng>,
    pub failures: RefCell<Vec<Failure>>,
    pub requires: RefCell<BTreeSet<Require>>,
    pub nondeterminism: RefCell<BTreeSet<String>>,
    /// The folders of the packages that were loaded from outside the project.
    pub libraries: RefCell<Vec<PathBuf>>,
    /// Whether a reducer or migration is running.
    pub reducing: Rc<Cell<bool>>,
    path: PathBuf,
    project: RefCell<Option<Project>>,
    /// Files by the name that Luau knows them by. Luau can name no others.
    files: RefCell<HashMap<String, PathBuf>>,
}

impl State {
    pub fn new(path: &Path, options: Options) -> Self {
        let seed = options.seed.unwrap_or_else(|| getrandom::u64().unwrap_or_default());
        Self {
            options,
            runtime: RefCell::new(Runtime::virtual_time(Runtime::real_time().unix_time())),
            random: RefCell::new(fastrand::Rng::with_seed(seed)),
            failures: RefCell::default(),
            requires: RefCell::default(),
            nondeterminism: RefCell::default(),
            libraries: RefCell::default(),
            reducing: Rc::default(),
            path: path.to_owned(),
            project: RefCell::default(),
            files: RefCell::default(),
        }
    }

    pub fn runtime(&self) -> Runtime {
        self.runtime.borrow().clone()
    }

    pub fn name(&self, file: &Path) -> String {
        let name = files::shown(file);
        self.files.borrow_mut().insert(name.clone(), file.to_owned());
        name
    }

    pub fn file(&self, name: &str) -> mlua::Result<PathBuf> {
        self.files
            .borrow()
            .get(name)
            .cloned()
            .ok_or_else(|| mlua::Error::runtime(format!("{name} is not in the project")))
    }

    pub fn note(&self, source: &str) {
        let mut seen = self.nondeterminism.borrow_mut();
        if !seen.contains(source) {
            seen.insert(source.to_owned());
        }
    }

    pub fn with_project<T>(&self, work: impl FnOnce(&mut Project) -> Result<T, String>) -> mlua::Result<T> {
        let mut slot = self.project.borrow_mut();
        let project = match &mut *slot {
            Some(project) => project,
            None => {
                slot.insert(Project::around(&self.path, self.options.root.as_deref()).map_err(mlua::Error::runtime)?)
            }
        };
        work(project).map_err(mlua::Error::runtime)
    }
}

/// Adds functions to the host.
pub(super) struct Exports<'a> {
    pub lua: &'a Lua,
    pub host: &'a Table,
    pub state: &'a Rc<State>,
}

impl Exports<'_> {
    pub fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, &Rc<State>, A) -> mlua::Result<R> + 'static,
    ) -> mlua::Result<()> {
        let state = self.state.clone();
        self.host.raw_set(name, self.lua.create_function(move |lua, arguments| function(lua, &state, arguments))?)
    }
}

/// Calls into the prelude from a task, which may have outlived the VM.
pub(in crate::luau) fn call_back(vm: &WeakLua, function: &Function, arguments: impl IntoLuaMulti) {
    if let Some(_alive) = vm.try_upgrade() {
        // The call fails only if the guard has stopped the VM, which the guard reports.
        let _ = function.call::<()>(arguments);
    }
}

pub(super) fn table(lua: &Lua) -> mlua::Result<Table> {
    lua.named_registry_value(REGISTRY_KEY)
}

/// A part of the prelude.
pub(super) fn prelude(lua: &Lua, name: &str) -> mlua::Result<Table> {
    let host = table(lua)?;
    let parts: Table = host.raw_get("parts")?;
    if let Some(part) = parts.raw_get(name)? {
        return Ok(part);
    }
    let source = prelude_source(name).ok_or_else(|| mlua::Error::runtime(format!("the prelude has no {name}")))?;
    // Generating machine code would take longer than most of the prelude ever runs.
    let part: Table = sandbox::compile(lua, "=[Roblox]", source.as_bytes(), lua.create_table()?, false)?.call(host)?;
    parts.raw_set(name, &part)?;
    Ok(part)
}

pub(super) fn install(lua: &Lua, state: &Rc<State>) -> mlua::Result<Table> {
    let host = lua.create_table_from([("phase", "loading"), ("standInType", STAND_IN_TYPE)])?;
    host.raw_set("jobId", state.options.job_id.as_deref())?;
    lua.set_named_registry_value(REGISTRY_KEY, &host)?;
    for name in ["parts", "services", "captured"] {
        host.raw_set(name, lua.create_table()?)?;
    }
    let exports = Exports { lua, host: &host, state };
    exports.add("use", |lua, _, name: String| prelude(lua, &name))?;
    exports.add("halt", |_, _, cause: String| Err::<(), _>(guard::halt(cause)))?;
    exports.add("message", |_, _, error: Value| Ok(error.as_error().map(message_of)))?;
    exports.add("note", |_, state, source: LuaString| source.to_str().map(|source| state.note(&source)))?;
    exports.add("write", |_, state, (warning, text): (bool, LuaString)| {
        (state.options.output)(if warning { Level::Warn } else { Level::Print }, &text.to_string_lossy());
        Ok(())
    })?;
    exports.add("failed", failed)?;
    exports.add("isReducing", |_, state, ()| Ok(state.reducing.get()))?;
    exports.add("now", |_, state, ()| Ok(state.runtime.borrow().unix_time() + state.options.clock_offset))?;
    exports.add("elapsed", |_, state, ()| Ok(state.runtime.borrow().elapsed().as_secs_f64()))?;
    exports.add("schedule", |lua, state, (work, seconds): (Function, Option<f64>)| {
        let (runtime, vm) = (state.runtime(), lua.weak());
        let timer = seconds.map(|seconds| runtime.sleep(seconds));
        runtime.spawn(async move {
            if let Some(timer) = timer {
                timer.await;
            }
            call_back(&vm, &work, ());
        });
        Ok(())
    })?;
    exports.add("random", |_, state, ()| Ok(state.random.borrow_mut().f64()))?;
    exports.add("guid", |_, state, ()| {
        Ok(uuid::Builder::from_random_bytes(state.random.borrow_mut().u128(..).to_le_bytes()).into_uuid().to_string())
    })?;
    values::install(&exports)?;
    encoding::install(&exports)?;
    Ok(host)
}

fn failed(_: &Lua, state: &Rc<State>, report: Table) -> mlua::Result<()> {
    let text = |field| report.raw_get::<LuaString>(field).map(|text| text.to_string_lossy());
    let failure = Failure {
        message: text("message")?,
        traceback: text("traceback")?,
        file: text("file").and_then(|name| state.file(&name)).ok(),
        line: report.raw_get::<Option<usize>>("line")?.unwrap_or_default(),
        replaced: report.raw_get("replaced")?,
    };
    if report.raw_get("announce")? {
        (state.options.output)(Level::Error, &failure.to_string());
    }
    state.failures.borrow_mut().push(failure);
    Ok(())
}
