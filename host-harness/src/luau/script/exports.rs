//! The functions through which the prelude's Ledger reaches the core.
//!
//! Each gives first what is wrong with the call, or nil, so that the prelude can throw it from the script's own line.
//! One that has to wait takes first the function to tell its outcome.

use std::rc::Rc;

use ledger_core::Error;
use mlua::{FromLuaMulti, Function, IntoLuaMulti, LuaString, Table, Value, Variadic};

use super::answers::{Answer, returned_value, state_value};
use super::arguments::{self, key};
use super::binding::{Lease, Leased, Opened, Shared, thrown};
use crate::datastore::{Mock, MockOptions};
use crate::luau::roblox::call_back;
use crate::store::{Delivery, Key, Presence, SessionCall};

struct Exports<'a> {
    binding: &'a Rc<Shared>,
    table: Table,
}

impl Exports<'_> {
    fn add<A: FromLuaMulti, R: IntoLuaMulti + Default>(
        &self,
        name: &str,
        function: impl Fn(&Rc<Shared>, A) -> Result<R, Error> + 'static,
    ) -> mlua::Result<()> {
        let binding = Rc::downgrade(self.binding);
        let function = self.binding.server.lua().create_function(move |_, arguments: A| {
            let Some(binding) = binding.upgrade() else {
                return Ok((Some("this Ledger is gone".into()), R::default()));
            };
            Ok(match function(&binding, arguments) {
                Ok(results) => (None, results),
                Err(Error::Misuse(problem)) => (Some(problem), R::default()),
                Err(error) => {
                    binding.server.fail(error.to_string());
                    (Some(error.to_string()), R::default())
                }
            })
        })?;
        self.table.raw_set(name, function)
    }
}

pub fn install(binding: &Rc<Shared>) -> mlua::Result<()> {
    let server = &binding.server;
    let exports = Exports { binding, table: server.lua().create_table()? };
    exports.add("open", open)?;
    exports.add("callStore", call_store)?;
    exports.add("callPlayer", call_player)?;
    exports.add("find", find)?;
    exports.add("apply", apply)?;
    exports.add("ask", ask)?;
    exports.add("callSession", call_session)?;
    exports.add("observe", observe)?;
    exports
        .add("destroy", |binding, (tell, store)| binding.settle_flag(tell, binding.store(store)?.store.destroy()))?;
    exports.add("sweep", |binding, tell| binding.settle_write(tell, || binding.ledger.sweep()))?;
    exports.add("closeAll", |binding, tell| binding.settle_flag(tell, binding.ledger.close_all()))?;
    exports.add("useMock", use_mock)?;
    exports.add("useReal", |binding, ()| {
        binding.is_mocked.set(false);
        binding.ledger.set_datastore(binding.real.clone());
        Ok(())
    })?;
    exports.add("useClock", |binding, (read, sleep)| {
        binding.clock.read.replace(read);
        binding.clock.sleep.replace(sleep);
        Ok(())
    })?;
    server.host.raw_set("core", exports.table)?;
    server.set_ledger(server.part("ledger")?)
}

fn open(binding: &Rc<Shared>, options: Value) -> Result<usize, Error> {
    let store = binding.ledger.open(&binding.server.game(arguments::table("the options", &options)?)?)?;
    let host = store.reducer().ok_or_else(|| Error::Engine("the store has no reducer".into()))?;
    let mut stores = binding.stores.borrow_mut();
    stores.push(Opened { store, host });
    Ok(stores.len() - 1)
}

fn use_mock(
    binding: &Rc<Shared>,
    (players, concurrent_users, throttled): (f64, f64, bool),
) -> Result<Option<Table>, Error> {
    // DIFFERS: the mock counts whole players, so a fraction of one adds nothing to a budget.
    let (players, concurrent_users) = (players as u32, concurrent_users as u32);
    let mock =
        Mock::new(&binding.server.runtime(), MockOptions { concurrent_users, throttled, ..MockOptions::default() });
    let (clock, own) = (binding.clock.clone(), mock.server(players));
    mock.set_clock(move || clock.time());
    binding.is_mocked.set(true);
    binding.ledger.set_datastore(Rc::new(own.clone()));
    binding.server.data_store_service(&own).map(Some).map_err(thrown)
}

fn call_store(
    binding: &Rc<Shared>,
    (tell, store, method, given): (Function, usize, String, Variadic<Value>),
) -> Result<(), Error> {
    let (Opened { store, host }, call) = (binding.store(store)?, arguments::store_call(binding, &method, &given)?);
    if call.writes() {
        return binding.settle_write(tell, || store.call(call));
    }
    binding.settle(tell, store.call(call), Value::Nil, move |lua, returned| returned_value(lua, &*host, returned))
}

fn call_player(
    binding: &Rc<Shared>,
    (tell, store, method, player): (Function, usize, String, Value),
) -> Result<(), Error> {
    let (store, player) = (binding.store(store)?.store, key(&player)?);
    match &*method {
        // A session settles legs and recovers holds as it loads.
        "Load" => binding.settle_write(tell, || store.load(player)),
        "WaitForLoaded" => binding.settle_flag(tell, store.wait_for_loaded(player)),
        _ => binding.settle_flag(tell, store.unload(player)),
    }
}

/// Whether a session is loading, and of one that is loaded its number, a handle, and the lease on that.
type Found = (bool, Option<u32>, Option<u32>, Option<Lease>);

fn find(binding: &Rc<Shared>, (store, player): (usize, Value)) -> Result<Found, Error> {
    let Opened { store, host } = binding.store(store)?;
    let presence = match key(&player).and_then(|player| store.find(player)) {
        // What is no user id has no session, provided that the store could have answered for one.
        Err(Error::Misuse(_)) => store.find(Key::Player(1.0)).map(|_| Presence::Absent)?,
        presence => presence?,
    };
    Ok(match presence {
        Presence::Loaded(session) => {
            let (id, lease) = (session.id(), binding.lease(Leased { session, host }));
            (false, Some(id), Some(lease.handle), Some(lease))
        }
        other => (matches!(other, Presence::Loading), None, None, None),
    })
}

fn apply(binding: &Rc<Shared>, (session, kind, fields): (u32, Value, Value)) -> Result<Answer, Error> {
    binding.allow_write()?;
    let (kind, fields) = arguments::op(binding, &kind, &fields)?;
    let outcome = binding.session(session)?.session.call_now(SessionCall::Apply { kind, fields })?;
    binding.answer(outcome, Value::Boolean(false), |_, _| Ok(Value::Boolean(true)))
}

fn ask(binding: &Rc<Shared>, (session, method, given): (u32, LuaString, Value)) -> Result<Answer, Error> {
    let (leased, method) = (binding.session(session)?, method.to_str().map_err(thrown)?);
    let call = arguments::session_call(binding, &method, &given, &Value::Nil)?;
    binding.answer(leased.session.call_now(call)?, Value::Nil, |lua, value| returned_value(lua, &*leased.host, value))
}

fn call_session(
    binding: &Rc<Shared>,
    (tell, session, method, first, second): (Function, u32, String, Value, Value),
) -> Result<(), Error> {
    let call = arguments::session_call(binding, &method, &first, &second)?;
    let leased = binding.session(session)?;
    binding.settle_write(tell, || leased.session.call(call))
}

fn observe(binding: &Rc<Shared>, (session, emit): (u32, Option<Function>)) -> Result<(), Error> {
    let leased = binding.session(session)?;
    let Some(emit) = emit else { return leased.session.stop_observing() };
    let (host, lua) = (leased.host.clone(), binding.server.lua().clone());
    leased.session.observe_as(Delivery::Shown, move |state| {
        if let Ok(state) = state_value(&lua, &*host, &state) {
            call_back(&lua.weak(), &emit, state);
        }
    })
}
