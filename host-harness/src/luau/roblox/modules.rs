//! The host's functions for files and instances.

use std::rc::Rc;

use mlua::{Function, Lua, ObjectLike, Table, Value};

use super::host::{Exports, State, prelude};
use super::report::Require;
use crate::luau::project::{NodeId, Project, Target, doubt, files, host_globals};
use crate::luau::{guard, sandbox};

/// Luau compiles a call of either global into its own `pcall`, which would pass by the one that watches for stand-ins.
/// This goes on the first line, so line numbers hold.
const LOCAL_PCALLS: &[u8] = b"local pcall, xpcall = pcall, xpcall; ";

pub(super) fn install(lua: &Lua, host: &Table, state: &Rc<State>) -> mlua::Result<()> {
    let exports = Exports { lua, host, state };
    exports.add("compile", |lua, state, name: String| compile(lua, state, &name))?;
    exports.add("resolve", resolve)?;
    exports.add("text", |lua, state, name: String| {
        lua.create_string(files::read(&state.file(&name)?).map_err(guard::halt)?)
    })?;
    exports.add("declaresStore", |_, state, name: String| Ok(doubt::declares_store(&state.file(&name)?)))?;
    exports.add("hasStatementAfter", |_, state, (name, line): (String, usize)| {
        Ok(doubt::last_statement_line(&state.file(&name)?) > line)
    })?;
    exports.add("serverScripts", |_, state, ()| {
        let (scripts, _) = state.with_project(Project::server_files)?;
        Ok(scripts.iter().map(|file| state.name(file)).collect::<Vec<_>>())
    })?;
    exports.add("game", |_, state, ()| state.with_project(|project| Ok(project.game)))?;
    exports.add("service", |_, state, name: String| state.with_project(|project| project.service(&name)))?;
    exports.add("instanceOf", |_, state, name: String| {
        let file = state.file(&name)?;
        state.with_project(|project| project.instance_of(&file))
    })?;
    exports.add("children", |_, state, id: NodeId| state.with_project(|project| project.tree.children(id)))?;
    exports.add("child", |_, state, (id, name): (NodeId, String)| {
        state.with_project(|project| project.tree.child(id, &name))
    })?;
    exports.add("describe", |_, state, id: NodeId| {
        state.with_project(|project| {
            let (node, full_name) = (project.tree.node(id), project.tree.full_name(id));
            let file = node.file.as_ref().map(|file| state.name(file));
            Ok((node.name.clone(), node.class.clone(), full_name, node.parent, node.open, file, node.fault.clone()))
        })
    })
}

/// Takes a path, an instance's id, or a stand-in's description and name. Gives the kind of target and its name.
fn resolve(
    _: &Lua,
    state: &Rc<State>,
    (from, line, wanted, name): (String, usize, Value, Option<String>),
) -> mlua::Result<(&'static str, String)> {
    let from = state.file(&from)?;
    let (text, id) = (wanted.to_string()?, wanted.as_usize());
    let (request, target) = state.with_project(|project| match (id, name) {
        (Some(id), _) => Ok((project.tree.full_name(id), project.resolve_instance(id)?)),
        (None, Some(name)) => Ok((text.clone(), Target::absent(&name, text))),
        (None, None) => project.resolve_path(&from, &text).map(|target| (text, target)),
    })?;
    let answer = match &target {
        Target::File(file) => ("file", state.name(file)),
        Target::Ledger { .. } => ("ledger", String::new()),
        Target::Absent(description) => ("absent", description.clone()),
    };
    state.requires.borrow_mut().insert(Require { from, line, request, target });
    Ok(answer)
}

fn compile(lua: &Lua, state: &State, name: &str) -> mlua::Result<Function> {
    let file = &state.file(name)?;
    if files::is_data(file) {
        let data: serde_json::Value = files::parse(file).map_err(mlua::Error::runtime)?;
        return lua.create_function(move |lua, ()| from_data(lua, &data));
    }
    let source = files::read(file).map_err(mlua::Error::runtime)?;
    let mentions =
        |global: &str| source.split(|byte| !byte.is_ascii_alphanumeric()).any(|word| word == global.as_bytes());
    // Either one makes us read the project, which a file that stands alone never needs.
    let own = host_globals(lua, &source)?;
    if mentions("script") {
        own.raw_set("script", prelude(lua, "instance")?.call_function::<Value>("ofFile", name)?)?;
    }
    if mentions("require") {
        own.raw_set("require", prelude(lua, "require")?.call_function::<Value>("from", name)?)?;
    }
    // Every vector has Vector3's members, whichever library made it.
    if mentions("vector") {
        prelude(lua, "vector3")?;
    }
    let is_library = state.libraries.borrow().iter().any(|folder| file.starts_with(folder));
    let native = !(is_library || state.options.native_only_where_marked) || is_marked_native(&source);
    let watches_pcall = !is_library && (mentions("pcall") || mentions("xpcall"));
    if is_library {
        for call in ["pcall", "xpcall"] {
            own.raw_set(call, super::host::table(lua)?.raw_get::<Function>(call)?)?;
        }
    }
    let source = if watches_pcall { [LOCAL_PCALLS, &source].concat() } else { source };
    sandbox::compile(lua, &format!("@{name}"), &source, own, native)
}

fn is_marked_native(source: &[u8]) -> bool {
    source.split(|byte| *byte == b'\n').any(|line| line.trim_ascii() == b"--!native")
}

/// A data file as the table constructor that Rojo writes for it would build it.
fn from_data(lua: &Lua, data: &serde_json::Value) -> mlua::Result<Value> {
    use serde_json::Value as Data;
    Ok(match data {
        Data::Null => Value::Nil,
        Data::Bool(flag) => Value::Boolean(*flag),
        Data::Number(number) => number.as_f64().map_or(Value::Nil, Value::Number),
        Data::String(text) => Value::String(lua.create_string(text)?),
        Data::Array(items) => {
            let items: mlua::Result<Vec<_>> = items.iter().map(|item| from_data(lua, item)).collect();
            Value::Table(lua.create_sequence_from(items?)?)
        }
        Data::Object(fields) => {
            let fields: mlua::Result<Vec<_>> =
                fields.iter().map(|(key, item)| Ok((&**key, from_data(lua, item)?))).collect();
            Value::Table(lua.create_table_from(fields?)?)
        }
    })
}
