//! A server that runs a user's copy of the Luau Ledger package.

use std::path::Path;
use std::rc::Rc;

use ledger_core::protocols::{Denial, Outcome, Reason};
use ledger_core::value::{Table, Value};
use ledger_core::world::Pending;
use ledger_core::world::datastore::Place;
use mlua::{Function, MultiValue, ObjectLike};

use super::{Calendar, Server};
use crate::datastore::MockServer;
use crate::luau::project::LoadError;
use crate::luau::roblox::{self, Options, message_of};
use crate::luau::script::Original;
use crate::luau::{from_packed, to_packed};
use crate::simulator::call::{Call, KeyCall, Reply, ServerCall, Write, mark_name};
use crate::simulator::game::{GUILDS, HEROES, STOCK, TALLY, luau_options};

pub struct OriginalServer {
    server: roblox::Server,
    /// The functions of `original.luau`.
    calls: mlua::Table,
}

fn bare_key(place: &Place) -> Value {
    place.key.parse::<f64>().map_or_else(|_| place.key.as_str().into(), Value::from)
}

fn key(place: &Place) -> Value {
    vec![place.datastore.as_str().into(), bare_key(place)].into()
}

/// The function of `original.luau` that makes `call`, and its arguments.
fn translate(call: &Call) -> (String, Vec<Value>) {
    let method = |object: &str, name: &str, place: &Place, rest: &[Value]| {
        (object.into(), [&[name.into(), key(place)], rest].concat())
    };
    let (name, tally) = (call.name(), Place::new(GUILDS, TALLY));
    let store = |place: &Place, rest: &[Value]| method("store", &name, place, rest);
    match call {
        Call::Write(Write::Edit, place, op) => store(place, &["Move".into(), op.fields().into()]),
        Call::Write(Write::CommitOp, place, op) => method("session", &name, place, &[op.whole().into()]),
        Call::Write(_, place, op) => method("session", &name, place, &["Move".into(), op.fields().into()]),
        Call::Transfer { from, to, amount, id } => {
            store(from, &[bare_key(to), (*amount).into(), id.clone().map_or(Value::Nil, Value::from)])
        }
        Call::Reserve { key, to, amount, id, hold } => {
            let options = [("To", to.as_ref().map(bare_key)), ("Hold", hold.map(Value::from))];
            let options = Table::from_iter(options.map(|(name, value)| (name, value.unwrap_or_default())));
            store(key, &[STOCK.into(), (*amount).into(), id.as_str().into(), options.into()])
        }
        Call::Booking(_, place, id) => store(place, &[id.as_str().into()]),
        Call::Tx(id, legs) => {
            let legs = legs.iter().map(|(place, op)| vec![key(place), op.fields().into()].into());
            (name, vec![id.as_str().into(), legs.collect::<Vec<Value>>().into()])
        }
        Call::Bump { mark, .. } => store(&tally, &[STOCK.into(), (*mark).into()]),
        Call::DidApply(place, mark) => store(place, &[mark_name(*mark).into()]),
        Call::Ticks(place, count) => ("Ticks".into(), vec![key(place), (*count).into()]),
        Call::OnKey(KeyCall::PeekVersion | KeyCall::Load | KeyCall::Unload, place) => (name, vec![key(place)]),
        Call::OnKey(KeyCall::Flush | KeyCall::SessionCompact | KeyCall::SessionRelease, place) => {
            method("session", name.trim_start_matches("Session"), place, &[])
        }
        Call::Reset(place, _) | Call::OnKey(_, place) => store(place, &[]),
        Call::OnServer(ServerCall::Total) => store(&tally, &[STOCK.into()]),
        Call::OnServer(_) => (name, Vec::new()),
    }
}

impl OriginalServer {
    pub fn start(library: &Path, mock: &MockServer, clock: Calendar, build: u32) -> Result<Self, LoadError> {
        let (seed, job_id) = (Some(mock.number() as u64), Some(format!("s{}", mock.number())));
        let quiet = Options { output: Rc::new(|_, _| ()), native_only_where_marked: true, ..Options::default() };
        let server =
            roblox::Server::live(library, &clock.runtime, Options { seed, job_id, sorts_stored_keys: true, ..quiet })?;
        server.set_data_stores(mock)?;
        let (ledger, sandbox) = (Original::install(&server, library)?, server.sandbox());
        let now = sandbox.lua().create_function(move |_, ()| Ok(clock.time()))?;
        let module =
            sandbox.compile("original.luau", include_bytes!("original.luau"), sandbox.lua().create_table()?)?;
        let (heroes, guilds) = (luau_options(sandbox, HEROES, build)?, luau_options(sandbox, GUILDS, build)?);
        Ok(Self { calls: module.call::<Function>(())?.call((ledger, now, heroes, guilds))?, server })
    }

    fn to_luau(&self, value: &Value) -> mlua::Result<mlua::Value> {
        from_packed(self.server.sandbox().lua(), value.pack().view(), false)
    }

    fn start_call(&self, call: &Call) -> mlua::Result<impl Future<Output = mlua::Result<MultiValue>> + use<>> {
        let (function, arguments) = translate(call);
        let arguments: mlua::Result<MultiValue> = arguments.iter().map(|value| self.to_luau(value)).collect();
        self.server.spawn(&self.calls.get(function)?, arguments?)
    }
}

impl Server for OriginalServer {
    fn call(&self, call: &Call) -> Pending<'static, Reply> {
        // A strong handle would keep the VM running after its crash.
        let (started, vm) = (self.start_call(call), self.server.sandbox().lua().weak());
        let outcome = async move {
            let values = started?.await?;
            let lua = vm.try_upgrade().ok_or_else(|| mlua::Error::runtime("the server crashed"))?;
            let value = |at| to_packed(&lua, values.get(at).unwrap_or(&mlua::Nil)).map(|packed| Value::from(&packed));
            let reason = value(1)?;
            let reason = Reason::ALL.into_iter().find(|known| reason.as_str() == Some(&known.to_string()));
            let denial = reason.map(|reason| Denial { reason, cause: String::new() });
            Ok(Outcome::from(denial.map_or(Ok(value(0)?), Err)))
        };
        Box::pin(async { outcome.await.map_err(|error: mlua::Error| message_of(&error)) })
    }

    fn has_session(&self, player: &Place) -> bool {
        self.to_luau(&key(player)).and_then(|key| self.calls.call_function("hasSession", key)).unwrap_or(false)
    }
}
