//! A Luau VM with the standard libraries and no way out: no files, no network, no loading of code.

use mlua::{Function, Lua, Table, Value, chunk::ChunkMode, chunk::Compiler};

use super::{guard, vm};

/// Luau's largest single allocation, the nodes of a full table.
const ALLOCATION_MAX: usize = 2 << 30;

/// A sandboxed Luau VM. Clones are the same VM.
#[derive(Clone)]
pub struct Sandbox {
    lua: Lua,
}

/// Luau reads `a.b.c` once, when a script loads, unless `a` is one of these.
const MUTABLE_GLOBALS: [&str; 7] = ["game", "Game", "workspace", "Workspace", "script", "shared", "Enum"];

impl Sandbox {
    /// A VM whose globals are the standard ones as `furnish` leaves them. They are read-only from then on.
    pub fn new(furnish: impl FnOnce(&Lua) -> mlua::Result<()>) -> mlua::Result<Self> {
        let lua = Lua::new();
        lua.set_compiler(Compiler::new().set_optimization_level(2).set_mutable_globals(MUTABLE_GLOBALS));
        // A failed allocation is an error that `pcall` can hide, so none may fail before the guard has seen the
        // memory limit passed.
        lua.set_memory_limit(guard::MEMORY_MAX.saturating_add(ALLOCATION_MAX))?;
        vm::install_guard(&lua)?;
        if let (false, ()) = vm::Gate::of(&lua)?.run(Value::Nil, vm::Stack::agrees_with_layout)? {
            return Err(mlua::Error::runtime("this build of Luau does not lay tables out as expected"));
        }
        for escape in ["require", "loadstring"] {
            lua.globals().raw_set(escape, Value::Nil)?;
        }
        furnish(&lua)?;
        lua.sandbox(true)?;
        Ok(Self { lua })
    }

    /// The VM.
    pub fn lua(&self) -> &Lua {
        &self.lua
    }

    /// Makes the scripts that are compiled from now on count each run of a statement, for [`Function::coverage`].
    pub(super) fn count_statements(&self) {
        self.lua.set_compiler(Compiler::new().set_coverage_level(1).set_mutable_globals(MUTABLE_GLOBALS));
    }

    /// Compiles a script. `own_globals` become its environment, over the shared ones; errors in it cite `path`.
    pub fn compile(&self, path: &str, source: &[u8], own_globals: Table) -> mlua::Result<Function> {
        compile(&self.lua, &format!("@{path}"), source, own_globals, true)
    }
}

/// As [`Sandbox::compile`], for code that may not keep its VM alive. The script gets machine code if it is `native`.
pub(super) fn compile(
    lua: &Lua,
    name: &str,
    source: &[u8],
    own_globals: Table,
    native: bool,
) -> mlua::Result<Function> {
    // Luau would take it for the end of the file, and run the part before it without a word.
    if source.contains(&0) {
        return Err(mlua::Error::runtime(format!("{} holds a zero byte: save it as UTF-8", &name[1..])));
    }
    let shared = lua.create_table_from([("__index", lua.globals())])?;
    shared.set_readonly(true);
    own_globals.set_metatable(Some(shared))?;
    // Luau takes its fast paths for built-in functions only in an environment marked as safe.
    own_globals.set_safeenv(true);
    // Bytecode is trusted by the VM, so only source is accepted.
    let chunk = lua.load(source).set_mode(ChunkMode::Text).set_name(name).set_environment(own_globals);
    lua.enable_jit(native);
    let function = chunk.into_function();
    lua.enable_jit(true);
    function
}
