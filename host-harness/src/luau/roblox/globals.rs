//! Roblox's globals, each built when a script first names it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::LazyLock;

use mlua::{Function, Lua, MultiValue, ObjectLike, Table, Value};

use super::host::{State, prelude};
use crate::luau::guard;

/// What Roblox adds to Luau. Any other name is nil, as it is in the game. The npm package reads the same file.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Additions<'a> {
    /// Each part of the prelude, and the globals that its `globals` table holds.
    #[serde(borrow)]
    provided: BTreeMap<&'a str, Vec<&'a str>>,
    /// The globals that only a project's loader gives.
    of_projects: Vec<&'a str>,
    /// The globals that are stand-ins.
    lacking: Vec<&'a str>,
    /// By library. Calling nil in their place would look like the reducer's own error.
    lacking_functions: BTreeMap<&'a str, Vec<&'a str>>,
    /// The functions of `debug` that serve only the profiler, and so can do nothing.
    profiling: Vec<&'a str>,
}

static ADDITIONS: LazyLock<Additions<'_>> =
    LazyLock::new(|| serde_json::from_str(include_str!("globals.json")).expect("it is valid"));

/// The metamethods by which a plain game can use a global that it lacks.
const USES: [&str; 5] = ["__index", "__newindex", "__call", "__iter", "__len"];

/// The globals that all of a project's files get from the prelude, with the part that gives each, or "" for a stand-in.
pub(in crate::luau) fn roblox_globals() -> impl Iterator<Item = (&'static str, &'static str)> {
    let provided = ADDITIONS.provided.iter().flat_map(|(part, names)| names.iter().map(|name| (*name, *part)));
    provided.chain(ADDITIONS.lacking.iter().map(|name| (*name, "")))
}

/// For a VM with none of Roblox's environment: makes any use of it stop the game's code.
pub(in crate::luau) fn forbid_roblox_globals(lua: &Lua) -> mlua::Result<()> {
    let stop = |name: String| {
        let cause =
            format!("the game uses {name}, which needs Roblox's environment: load it with `project::load_game`");
        lua.create_function(move |_, ()| Err::<(), _>(guard::halt(&cause)))
    };
    let globals = lua.globals();
    globals.raw_set("warn", globals.raw_get::<Function>("print")?)?;
    for name in roblox_globals().map(|(name, _)| name).chain(ADDITIONS.of_projects.iter().copied()) {
        if globals.raw_get::<Value>(name)?.is_nil() {
            let (stand_in, stop) = (lua.create_table()?, stop(name.into())?);
            stand_in.set_metatable(Some(lua.create_table_from(USES.map(|metamethod| (metamethod, &stop)))?))?;
            globals.raw_set(name, stand_in)?;
        }
    }
    extend_libraries(lua, stop)?;
    add_writable_tables(lua, &["_G"]).map(drop)
}

/// Adds Roblox's functions to Luau's libraries. `lacking` makes one that we lack, from its full name.
fn extend_libraries(lua: &Lua, lacking: impl Fn(String) -> mlua::Result<Function>) -> mlua::Result<()> {
    let add = |library: &str, name: &str, function| lua.globals().raw_get::<Table>(library)?.raw_set(name, function);
    for (library, names) in &ADDITIONS.lacking_functions {
        names.iter().try_for_each(|name| add(library, name, lacking(format!("{library}.{name}"))?))?;
    }
    ADDITIONS.profiling.iter().try_for_each(|name| add("debug", name, lua.create_function(|_, ()| Ok(()))?))
}

/// Sandboxing freezes the tables that the globals hold, so these go in a table behind the globals, which is given.
fn add_writable_tables(lua: &Lua, names: &[&str]) -> mlua::Result<Table> {
    let (globals, behind) = (lua.globals(), lua.create_table()?);
    for name in names {
        globals.raw_set(*name, Value::Nil)?;
        behind.raw_set(*name, lua.create_table()?)?;
    }
    globals.set_metatable(Some(lua.create_table_from([("__index", &behind)])?))?;
    Ok(behind)
}

pub(super) fn install(lua: &Lua, host: &Table, state: &Rc<State>) -> mlua::Result<()> {
    let globals = lua.globals();
    for replaced in ["os", "pcall", "xpcall", "print"] {
        host.raw_set(replaced, globals.raw_get::<Value>(replaced)?)?;
        globals.raw_set(replaced, Value::Nil)?;
    }
    watch_math_random(lua, state)?;
    extend_libraries(lua, |name| {
        let call = format!("{name}()");
        lua.create_function(move |lua, ()| prelude(lua, "standIn")?.call_function::<Value>("lack", &*call))
    })?;
    let built = add_writable_tables(lua, &["_G", "shared"])?;
    let builder = lua.create_function(|lua, (built, name): (Table, Value)| {
        let value = build(lua, &name.to_string()?)?;
        built.raw_set(name, &value)?;
        Ok(value)
    })?;
    built.set_metatable(Some(lua.create_table_from([("__index", builder)])?))
}

fn build(lua: &Lua, name: &str) -> mlua::Result<Value> {
    match roblox_globals().find(|(global, _)| *global == name) {
        Some((_, "")) => prelude(lua, "standIn")?.call_function("new", name),
        Some((_, part)) => prelude(lua, part)?.raw_get::<Table>("globals")?.get(name),
        None => Ok(Value::Nil),
    }
}

/// `math` stays Luau's own table, so its other functions keep their fast paths.
fn watch_math_random(lua: &Lua, state: &Rc<State>) -> mlua::Result<()> {
    let math: Table = lua.globals().raw_get("math")?;
    math.call_function::<()>("randomseed", state.random.borrow_mut().i32(..))?;
    let (random, state): (Function, _) = (math.raw_get("random")?, state.clone());
    let watched = lua.create_function(move |_, arguments: MultiValue| {
        state.note("math.random");
        random.call::<Value>(arguments)
    })?;
    math.raw_set("random", watched)
}
