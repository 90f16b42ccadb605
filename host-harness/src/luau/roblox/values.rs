//! The host's functions for Roblox's own kinds of value.

use std::cell::Cell;

use lune_roblox::datatypes::types::Vector3;
use mlua::{AnyUserData, Function, Lua, Table, UserDataFields, Value, Vector};

use super::host::Exports;

/// A value whose behaviour is a Luau metatable. Only the host can give `typeof` a name to report, and mlua keeps one
/// metatable for each Rust type, hence the number.
struct Object<const KIND: usize>;

type Define = fn(&Lua, Table) -> mlua::Result<Function>;

macro_rules! kinds {
    ($($kind:literal)*) => { [$(define::<$kind>),*] };
}

const KINDS: [Define; 18] = kinds![0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17];

pub(super) fn install(exports: &Exports) -> mlua::Result<()> {
    let defined = Cell::new(0);
    exports.add("kind", move |lua, _, metatable: Table| {
        let define = KINDS.get(defined.replace(defined.get() + 1));
        define.ok_or_else(|| mlua::Error::runtime("too many kinds of value"))?(lua, metatable)
    })?;
    exports.add("setVectorMetatable", |lua, _, metatable: Table| {
        lua.set_type_metatable::<Vector>(Some(metatable));
        Ok(())
    })?;
    exports.add("datatypes", |lua, _, ()| lune_roblox::module(lua.clone()))?;
    exports.add("asVector", |_, _, value: AnyUserData| {
        Ok(value.borrow::<Vector3>().ok().map(|vector| Vector::new(vector.0.x, vector.0.y, vector.0.z)))
    })
}

/// Gives the function that makes a value with this metatable.
fn define<const KIND: usize>(lua: &Lua, metatable: Table) -> mlua::Result<Function> {
    let fields: Vec<(String, Value)> = metatable.pairs().collect::<mlua::Result<_>>()?;
    lua.register_userdata_type::<Object<KIND>>(|kind| {
        fields.into_iter().for_each(|(name, value)| kind.add_meta_field(name, value));
    })?;
    lua.create_function(|lua, ()| lua.create_any_userdata(Object::<KIND>))
}
