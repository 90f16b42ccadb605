//! Gives the core's answers to Luau.

use std::rc::Rc;

use ledger_core::Error;
use ledger_core::value::{Packed, View};
use ledger_core::world::reducer::ImmediateReducer;
use mlua::{Function, Lua, Value};

use super::binding::{Shared, thrown};
use crate::luau::from_packed;
use crate::luau::roblox::{call_back, shown_table};
use crate::store::{Denial, Job, Outcome, Reason, Returned, State};

/// A call's value or flag, and the name of its reason.
pub type Answer = (Value, Option<String>);

/// The frozen table itself, where the core showed it.
pub fn state_value(lua: &Lua, host: &dyn ImmediateReducer, state: &State) -> mlua::Result<Value> {
    match state {
        State::Shown(shown) => shown_table(host, shown.slot()),
        State::Packed(packed) => from_packed(lua, packed.view(), true),
    }
}

pub fn returned_value(lua: &Lua, host: &dyn ImmediateReducer, returned: Returned<State>) -> mlua::Result<Value> {
    let frozen = |packed: Packed| from_packed(lua, packed.view(), true);
    match returned {
        Returned::State(state) => state_value(lua, host, &state),
        Returned::Flag(flag) => Ok(Value::Boolean(flag)),
        Returned::Number(number) => Ok(Value::Number(number)),
        Returned::Record(record) => frozen(record),
        Returned::Versions(versions) => {
            let rows = Vec::from_iter(versions.iter().map(|row| {
                Packed::record([
                    ("Version", View::from(&*row.id)),
                    ("At", row.at.into()),
                    ("Deleted", row.deleted.into()),
                ])
            }));
            from_packed(lua, Packed::table(rows.iter().map(Packed::view), []).view(), false)
        }
        Returned::Log(log) => {
            frozen(Packed::record([("LogSize", f64::from(log.ops).into()), ("LogBytes", (log.bytes as f64).into())]))
        }
        _ => Ok(Value::Boolean(true)),
    }
}

impl Shared {
    /// `outcome` as Ledger gives it, with `denied` in place of a value that is missing. Its warnings are written out.
    #[inline]
    pub fn answer<T>(
        &self,
        outcome: Outcome<T>,
        denied: Value,
        convert: impl FnOnce(&Lua, T) -> mlua::Result<Value>,
    ) -> Result<Answer, Error> {
        outcome.warnings.iter().for_each(|notice| self.server.warn(&format!("Ledger: {notice}")));
        match outcome.result {
            Ok(value) => Ok((convert(self.server.lua(), value).map_err(thrown)?, None)),
            Err(denial) => {
                use Reason::*;
                // The others are everyday answers, whose name says it all.
                if matches!(denial.reason, Invalid | Behind | Unresolved | Held | Full) {
                    self.server.warn(&format!("Ledger: {denial}"));
                }
                Ok((denied, Some(denial.reason.to_string())))
            }
        }
    }

    /// A request that the mock or a local store turns down, as for an unknown version, is `Unresolved` to a script. A
    /// live datastore's refusal stays an error, since it means a wrong key or universe.
    fn as_on_a_game_server<T>(&self, ended: Result<Outcome<T>, Error>) -> Result<Outcome<T>, Error> {
        match ended {
            Err(Error::Rejected(cause)) if self.is_mocked.get() || !self.real.is_live() => {
                Ok(Err(Denial { reason: Reason::Unresolved, cause }).into())
            }
            other => other,
        }
    }

    /// As [`settle`](Self::settle), for a call that answers `true` or `false`.
    pub fn settle_flag<T: 'static>(self: &Rc<Self>, tell: Function, job: Job<T>) -> Result<(), Error> {
        self.settle(tell, job, Value::Boolean(false), |_, _| Ok(Value::Boolean(true)))
    }

    /// As [`settle_flag`](Self::settle_flag), for a call that may write, which is started only if that is allowed.
    pub fn settle_write<T: 'static>(
        self: &Rc<Self>,
        tell: Function,
        start: impl FnOnce() -> Job<T>,
    ) -> Result<(), Error> {
        self.allow_write()?;
        let writing = self.writing.clone();
        self.settle(tell, start(), Value::Boolean(false), move |_, _| {
            drop(writing);
            Ok(Value::Boolean(true))
        })
    }

    /// Calls `tell` when `job` ends, with whether it has an answer and then that. A misuse is given back instead.
    pub fn settle<T: 'static>(
        self: &Rc<Self>,
        tell: Function,
        job: Job<T>,
        denied: Value,
        convert: impl FnOnce(&Lua, T) -> mlua::Result<Value> + 'static,
    ) -> Result<(), Error> {
        let binding = Rc::downgrade(self);
        let finish = move |ended: Result<Outcome<T>, Error>| {
            let Some(binding) = binding.upgrade() else { return };
            let vm = binding.server.lua().weak();
            match binding.as_on_a_game_server(ended).and_then(|outcome| binding.answer(outcome, denied, convert)) {
                Ok(answer) => call_back(&vm, &tell, (true, answer)),
                Err(error) => {
                    binding.server.fail(error.to_string());
                    call_back(&vm, &tell, false);
                }
            }
        };
        match job.now() {
            Ok(Err(misuse @ Error::Misuse(_))) => return Err(misuse),
            Ok(ended) => finish(ended),
            Err(job) => self.server.runtime().spawn(async move { finish(job.await) }),
        }
        Ok(())
    }
}
