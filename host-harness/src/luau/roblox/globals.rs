//! Roblox's globals, each built when a script first names it.

use std::rc::Rc;

use mlua::{Function, Lua, MultiValue, ObjectLike, Table, Value};

use super::host::{State, prelude};
use crate::luau::guard;

/// Each part of the prelude, and the globals that its `globals` table holds.
const PROVIDED: [(&str, &[&str]); 7] = [
    ("clocks", &["os", "tick", "time", "elapsedTime", "DateTime", "Random"]),
    ("datatypes", &["BrickColor", "CFrame", "Color3", "Enum", "NumberRange", "UDim", "UDim2", "Vector2"]),
    ("instance", &["game", "Game", "workspace", "Workspace", "Instance"]),
    ("output", &["print", "warn"]),
    ("standIn", &["pcall", "xpcall"]),
    ("task", &["task", "wait", "spawn", "delay"]),
    ("vector3", &["Vector3"]),
];

/// The rest of Roblox's globals. Any other name is nil, as it is in the game.
const STOOD_IN_FOR: &str = "Axes CatalogSearchParams CellId ColorSequence ColorSequenceKeypoint Content \
    DockWidgetPluginGuiInfo Faces File FloatCurveKey Font NumberSequence NumberSequenceKeypoint OverlapParams \
    Path2DControlPoint PathWaypoint PhysicalProperties Ray RaycastParams Rect Region3 Region3int16 RotationCurveKey \
    Secret SecurityCapabilities SharedTable Stats TweenInfo UniqueId UserSettings ValueCurveKey Vector2int16 \
    Vector3int16 Version loadstring printidentity settings stats version ypcall Delay Spawn Wait ElapsedTime";

/// What Roblox adds to Luau's libraries. Calling nil in their place would look like the reducer's own error.
const LACKING_FUNCTIONS: [(&str, &str); 5] = [
    ("utf8", "graphemes"),
    ("utf8", "nfcnormalize"),
    ("utf8", "nfdnormalize"),
    ("debug", "getmemorycategory"),
    ("debug", "dumpcodesize"),
];

const PROFILING_FUNCTIONS: [&str; 4] = ["profilebegin", "profileend", "setmemorycategory", "resetmemorycategory"];

/// Each global that Roblox adds to Luau's, with the part of the prelude that gives it, or "" for a stand-in.
pub(in crate::luau) fn roblox_globals() -> impl Iterator<Item = (&'static str, &'static str)> {
    let provided = PROVIDED.into_iter().flat_map(|(part, names)| names.iter().map(move |name| (*name, part)));
    provided.chain(STOOD_IN_FOR.split(' ').map(|name| (name, "")))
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
    for (name, _) in roblox_globals() {
        if globals.raw_get::<Value>(name)?.is_nil() {
            let (stand_in, stop) = (lua.create_table()?, stop(name.into())?);
            stand_in.set_metatable(Some(lua.create_table_from(["__index", "__call"].map(|use_| (use_, &stop)))?))?;
            globals.raw_set(name, stand_in)?;
        }
    }
    let mut functions = LACKING_FUNCTIONS.into_iter().chain(PROFILING_FUNCTIONS.map(|name| ("debug", name)));
    functions.try_for_each(|(library, name)| {
        globals.raw_get::<Table>(library)?.raw_set(name, stop(format!("{library}.{name}"))?)
    })
}

pub(super) fn install(lua: &Lua, host: &Table, state: &Rc<State>) -> mlua::Result<()> {
    let globals = lua.globals();
    for replaced in ["os", "pcall", "xpcall", "print", "_G"] {
        host.raw_set(replaced, globals.raw_get::<Value>(replaced)?)?;
        globals.raw_set(replaced, Value::Nil)?;
    }
    watch_math_random(lua, state)?;
    let debug: Table = globals.raw_get("debug")?;
    for profiling in PROFILING_FUNCTIONS {
        debug.raw_set(profiling, lua.create_function(|_, ()| Ok(()))?)?;
    }
    for (library, name) in LACKING_FUNCTIONS {
        let lack =
            move |lua: &Lua, ()| prelude(lua, "standIn")?.call_function::<Value>("lack", format!("{library}.{name}()"));
        globals.raw_get::<Table>(library)?.raw_set(name, lua.create_function(lack)?)?;
    }
    // Sandboxing freezes the tables that the globals hold, and these two must stay writable.
    let built = lua.create_table_from([("_G", lua.create_table()?), ("shared", lua.create_table()?)])?;
    let builder = lua.create_function(|lua, (built, name): (Table, Value)| {
        let value = build(lua, &name.to_string()?)?;
        built.raw_set(name, &value)?;
        Ok(value)
    })?;
    built.set_metatable(Some(lua.create_table_from([("__index", builder)])?))?;
    globals.set_metatable(Some(lua.create_table_from([("__index", built)])?))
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
