//! Reads the table that `Ledger.New` takes.

use std::rc::Rc;

use ledger_core::Error;
use ledger_core::fold::{Definition, Keys, Migration};
use mlua::{Function, Table, Value};

use super::project::{host_globals, is_bundle};
use super::roblox::forbid_roblox_globals;
use super::{LuauReducer, Sandbox, guard, to_packed};
use crate::Game;

fn misuse(error: mlua::Error) -> Error {
    Error::Misuse(error.to_string())
}

pub(super) fn wrong_type(name: &str, wanted: &str, found: &Value) -> Error {
    Error::Misuse(format!("{name} must be {wanted}, and is of type {}", found.type_name()))
}

/// The game that `options`, a table in `sandbox`, describes. It is checked as `Ledger.New` checks it.
pub fn game_from_options(sandbox: &Sandbox, options: &Table) -> Result<Game, Error> {
    let option = |name: &str| options.get::<Value>(name).map_err(misuse);
    let text = |name: &str| match option(name)? {
        Value::Nil => Ok(None),
        Value::String(text) => Ok(Some(text.to_str().map_err(misuse)?.to_owned())),
        other => Err(wrong_type(name, "a string", &other)),
    };
    let name = text("Name")?.ok_or_else(|| wrong_type("Name", "a string", &Value::Nil))?;
    let reducer = match option("Reducer")? {
        Value::Function(reducer) => reducer,
        other => return Err(wrong_type("Reducer", "a function", &other)),
    };
    let keys = match text("Keys")?.as_deref() {
        None | Some("Player") => Keys::Player,
        Some("String") => Keys::String,
        Some(other) => return Err(Error::Misuse(format!("Keys must be \"Player\" or \"String\", and is {other:?}"))),
    };
    match (option("OnLoadFailed")?, keys) {
        (Value::Nil, _) | (Value::Function(_), Keys::Player) => {}
        (other, _) => return Err(wrong_type("OnLoadFailed", "a function, on a player store", &other)),
    }
    let (migrations, steps): (_, Vec<_>) = read_migrations(option("Migrations")?)?.into_iter().unzip();
    let lua = sandbox.lua().clone();
    let default = to_packed(&lua, &option("Default")?).map_err(misuse)?;
    let definition = Definition { name, keys, default, balance: text("Balance")?, migrations };
    Game::new(definition, move || Ok(Rc::new(LuauReducer::new(&lua, &reducer, &steps).map_err(misuse)?)))
}

fn read_migrations(list: Value) -> Result<Vec<(Migration, Function)>, Error> {
    let list = match list {
        Value::Nil => return Ok(Vec::new()),
        Value::Table(list) if list.pairs::<Value, Value>().count() == list.raw_len() => list,
        other => return Err(wrong_type("Migrations", "a list with no gaps", &other)),
    };
    let read_step = |position| {
        let step: Value = list.raw_get(position).map_err(misuse)?;
        let (apply, compatible) = match &step {
            Value::Table(step) => (step.get("Apply").map_err(misuse)?, step.get("Compatible").map_err(misuse)?),
            bare => (bare.clone(), Value::Nil),
        };
        match (apply, compatible) {
            (Value::Function(apply), Value::Boolean(true)) => Ok((Migration::Compatible, apply)),
            (Value::Function(apply), Value::Nil | Value::Boolean(false)) => Ok((Migration::Breaking, apply)),
            _ => Err(wrong_type(
                &format!("migration {position}"),
                "a function or { Apply = function, Compatible = boolean }",
                &step,
            )),
        }
    };
    (1..=list.raw_len()).map(read_step).collect()
}

/// The game of one Luau text that returns its options and needs only the standard libraries. Errors cite `path`.
pub fn game_from_source(path: &str, source: &str) -> Result<Game, Error> {
    let source = source.trim_start_matches('\u{feff}').as_bytes();
    // A bundle brings its own stand-ins for Roblox's globals.
    let sandbox = Sandbox::new(|lua| if is_bundle(source) { Ok(()) } else { forbid_roblox_globals(lua) });
    let sandbox = sandbox.map_err(misuse)?;
    let run = || sandbox.compile(path, source, host_globals(sandbox.lua(), source)?)?.call::<Value>(());
    match guard::guarded(guard::TIME_MAX, run).map_err(Error::Halted)?.map_err(misuse)? {
        Value::Table(options) => game_from_options(&sandbox, &options),
        other => Err(wrong_type(&format!("what {path} returns"), "the table that Ledger.New takes", &other)),
    }
}
