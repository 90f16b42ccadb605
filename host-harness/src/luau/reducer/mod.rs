//! Hosts a Luau reducer: its states are frozen tables in the VM, and never leave it between ops.

mod export;
mod freeze;
mod outline;
mod run;
mod serve;

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::Rc;

use hashbrown::HashMap;
use ledger_core::value::{Packed, View};
use ledger_core::world::reducer::{Batch, BookField, Halt, ImmediateReducer, Reply, Slot};
use mlua::{Function, Lua, Table, Value};

use super::guard;
use super::vm::{Gate, RawTable, RawValue, Shapes};
use export::Export;
use outline::Tokens;

/// The items of a reducer's shelf, the one table that anchors all it needs in the VM. The slots follow them.
mod shelf {
    use std::ffi::c_int;

    /// Where the shelf is on the stack while a batch is served.
    pub const POSITION: c_int = 1;

    pub const REDUCER: c_int = 1;
    pub const MIGRATIONS: c_int = 2;
    pub const TOSTRING: c_int = 3;
    /// A coroutine to use again.
    pub const COROUTINE: c_int = 4;
    /// The names of the three books.
    pub const BOOKS: [c_int; 3] = [5, 6, 7];
    pub const TEMPLATES: c_int = 8;
    pub const FIRST_SLOT: c_int = 9;
}

fn shelf_index(slot: Slot) -> c_int {
    shelf::FIRST_SLOT.saturating_add_unsigned(slot)
}

/// The host of one Luau game's code and states, for one engine instance.
pub struct LuauReducer {
    lua: Lua,
    gate: Gate,
    shelf: Table,
    shapes: RefCell<Shapes>,
    tokens: Rc<RefCell<Tokens>>,
    /// The tables of each slot's last outline, until their tokens come.
    outlined: RefCell<HashMap<Slot, Vec<Option<usize>>>>,
    /// Whether the last batch was stopped, perhaps with the VM full of garbage.
    halted: Cell<bool>,
}

impl LuauReducer {
    pub(super) fn new(lua: &Lua, reducer: &Function, migrations: &[Function]) -> mlua::Result<Self> {
        let shelf = lua.create_table_with_capacity(64, 0)?;
        shelf.raw_set(shelf::REDUCER, reducer)?;
        shelf.raw_set(shelf::MIGRATIONS, migrations)?;
        shelf.raw_set(shelf::TOSTRING, lua.globals().get::<Value>("tostring")?)?;
        for (index, field) in shelf::BOOKS.into_iter().zip(BookField::ALL) {
            shelf.raw_set(index, field.name())?;
        }
        let shapes = Shapes::new(lua)?;
        shelf.raw_set(shelf::TEMPLATES, shapes.templates())?;
        // Games in one VM can share tables, so they must share what is known of them.
        let shared = lua.app_data_ref::<Rc<RefCell<Tokens>>>().map(|tokens| tokens.clone());
        let tokens = shared.unwrap_or_default();
        lua.set_app_data(tokens.clone());
        Ok(Self {
            lua: lua.clone(),
            gate: Gate::of(lua)?,
            shelf,
            shapes: shapes.into(),
            tokens,
            outlined: RefCell::default(),
            halted: Cell::new(false),
        })
    }

    /// What is in `slot`, such as a state that the core has shown.
    pub fn value(&self, slot: Slot) -> mlua::Result<Value> {
        self.shelf.raw_get(shelf_index(slot))
    }
}

impl ImmediateReducer for LuauReducer {
    fn serve_now(&self, batch: Batch) -> Result<Reply, Halt> {
        let served = self.gate.run(&self.shelf, |stack| {
            let (mut obeyed, mut flat) = (Ok(()), None);
            for order in batch.orders {
                // The rest are still carried out, since they may be for other calls.
                obeyed = obeyed.and(self.obey(stack, order, &mut flat));
                stack.truncate(shelf::POSITION);
            }
            if self.halted.take() {
                // A failure would show again as the memory limit.
                let _ = self.lua.gc_collect();
            }
            let reply = obeyed.and_then(|()| guard::guarded(guard::TIME_MAX, || self.answer(stack, batch.question)));
            stack.truncate(0);
            reply
        });
        let reply = served.map_err(|error| error.to_string()).and_then(|(reply, ())| reply?);
        self.halted.set(reply.is_err());
        reply
    }
}

/// A copy of a Luau value. What cannot be stored is [`View::Unstorable`] in it.
pub fn to_packed(lua: &Lua, value: &Value) -> mlua::Result<Packed> {
    if let Value::Table(table) = value {
        return Ok(RawTable::read(table, |table| Export::default().finish(RawValue::Table(table), RawValue::Nil)));
    }
    Gate::of(lua)?.run(value, |stack| Export::default().finish(stack.peek(1), RawValue::Nil)).map(|(packed, ())| packed)
}

/// `value` as new Luau tables and buffers, deeply `frozen` or writable.
pub fn from_packed(lua: &Lua, value: View<'_>, frozen: bool) -> mlua::Result<Value> {
    let built = Gate::of(lua)?.run(Value::Nil, |stack| {
        stack.truncate(0);
        stack.push(value);
        if frozen {
            freeze::freeze(stack.peek(-1));
        }
    });
    built.map(|((), value)| value)
}
