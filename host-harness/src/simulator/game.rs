//! The simulated game. Each op leaves a mark of its own in the state, so that what applied can be counted exactly.

use ledger_core::Error;
use ledger_core::fold::{Definition, Keys, Migration};
use ledger_core::value::{Table, Value};
use ledger_core::world::rust_reducer::Reduce;

use crate::Game;

/// The player store.
pub const HEROES: &str = "Heroes";
/// The string store, which also has the tally.
pub const GUILDS: &str = "Guilds";
pub const TALLY: &str = "pot";

/// The field that transfers move.
pub const GOLD: &str = "Gold";
/// The field that is reserved and tallied.
pub const STOCK: &str = "Stock";
/// What a new key has of each.
pub const ENDOWMENT: i32 = 100;

/// A build's number is how many of these it has. Each raises `Level` in place, so one that runs twice shows.
const MIGRATIONS: [Migration; 2] = [Migration::Compatible, Migration::Breaking];
pub const LAST_BUILD: u32 = MIGRATIONS.len() as u32;

struct Rules;

impl Reduce for Rules {
    fn reduce(&self, state: &Table, op: &Table) -> Option<Table> {
        let mut after = state.clone();
        if op["Kind"].as_str()? == "Tick" {
            return Some(after);
        }
        let (field, mark) = (op["Field"].as_str()?, op["Mark"].as_str()?);
        let left = Some(state[field].as_number()? + op["Amount"].as_number()?).filter(|left| *left >= 0.0)?;
        after.set(field, left);
        after.get_mut("Marks")?.as_table_mut()?.set(mark, state["Marks"][mark].as_number().unwrap_or(0.0) + 1.0);
        if let Some(bytes) = op["Fill"].as_number() {
            after.set("Pad", "a".repeat(bytes as usize));
        }
        Some(after)
    }

    fn migrate(&self, _: u32, mut state: Table) -> Result<Table, String> {
        state.set("Level", state["Level"].as_number().ok_or("the state has no Level")? + 1.0);
        Ok(state)
    }
}

fn default(build: u32) -> Value {
    let numbers = [(GOLD, ENDOWMENT.into()), (STOCK, ENDOWMENT.into()), ("Level", Value::from(build))];
    Table::from_iter(numbers.into_iter().chain([("Marks", Table::default().into())])).into()
}

/// The store `name` of one `build`, with its rules in Rust.
pub fn in_rust(name: &str, build: u32) -> Result<Game, Error> {
    let keys = if name == HEROES { Keys::Player } else { Keys::String };
    let (balance, migrations) = (Some(GOLD.into()), MIGRATIONS[..build as usize].into());
    Game::rust(Definition { keys, balance, migrations, ..Definition::new(name, default(build)) }, Rules)
}

/// What `Ledger.New` takes for the same store, with its rules in Luau.
#[cfg(feature = "luau")]
pub fn luau_options(sandbox: &crate::luau::Sandbox, name: &str, build: u32) -> mlua::Result<mlua::Table> {
    let lua = sandbox.lua();
    let module = sandbox.compile("game.luau", include_bytes!("game.luau"), lua.create_table()?)?;
    module.call::<mlua::Function>(())?.call((name, crate::luau::from_packed(lua, default(build).pack().view(), false)?))
}

/// The same store with its rules in Luau, in a VM of its own.
#[cfg(feature = "luau")]
pub fn in_luau(name: &str, build: u32) -> Result<Game, Error> {
    let failed = |error: mlua::Error| Error::Engine(error.to_string());
    let sandbox = crate::luau::Sandbox::new(|_| Ok(())).map_err(failed)?;
    crate::luau::game_from_options(&sandbox, &luau_options(&sandbox, name, build).map_err(failed)?)
}

/// Without Luau, the Rust rules stand in. They give the same run.
#[cfg(not(feature = "luau"))]
pub use in_rust as in_luau;
