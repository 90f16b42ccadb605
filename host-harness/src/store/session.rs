//! One player's live state.

use std::rc::Rc;

use ledger_core::Error;
use ledger_core::machine::ServerCall;
use ledger_core::protocols::{Delivery, LogSize, Outcome, Returned};
use ledger_core::session::{SessionCall, SessionId};
use ledger_core::value::Value;

use super::job::{pick_flag, pick_state, unexpected};
use super::ledger::Listener;
use super::{Job, Ledger, State};

/// A player's state on this server, and a queue of ops that is saved every 30 seconds. It takes no lock on the key.
///
/// Clones are the same session. It stays loaded until [`Store::unload`](super::Store::unload).
///
/// ```
/// # use host_harness::store::Store;
/// # use ledger_core::value::Table;
/// async fn visit(heroes: &Store) -> Result<(), Box<dyn std::error::Error>> {
///     let session = heroes.load(101).await?.result?;
///     session.apply("Earn", Table::from_iter([("Amount", 5)]))?.result?;
///     println!("{}", session.get()?["Gold"]);
///     heroes.unload(101).await?.result?;
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Session(Rc<Handle>);

struct Handle {
    ledger: Ledger,
    id: SessionId,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.ledger.tell(ServerCall::LetGo { session: self.id });
    }
}

impl Session {
    pub(super) fn new(ledger: Ledger, id: SessionId) -> Self {
        Self(Rc::new(Handle { ledger, id }))
    }

    /// Its number, which no other session of its server has.
    pub fn id(&self) -> SessionId {
        self.0.id
    }

    /// Makes any call, given as data.
    pub fn call(&self, call: SessionCall) -> Job<Returned<State>> {
        self.0.ledger.start(ServerCall::Session { session: self.0.id, call })
    }

    /// Makes a call that waits for no request.
    pub fn call_now(&self, call: SessionCall) -> Result<Outcome<Returned<State>>, Error> {
        self.0.ledger.outcome(self.0.ledger.ask_now(ServerCall::Session { session: self.0.id, call })?)
    }

    fn read<T>(&self, call: SessionCall, pick: fn(Returned<State>) -> Option<T>) -> Result<T, Error> {
        match self.call_now(call)?.result {
            Ok(returned) => pick(returned).ok_or_else(unexpected),
            Err(denial) => Err(Error::Misuse(denial.cause)),
        }
    }

    /// Runs an op on the live state and queues it. It can still be dropped if another server's write gets in its way,
    /// so use [`commit`](Self::commit) for what must last.
    pub fn apply(&self, kind: &str, fields: impl Into<Value>) -> Result<Outcome<()>, Error> {
        self.call_now(SessionCall::Apply { kind: kind.into(), fields: fields.into().pack() })?.try_map(|_| Ok(()))
    }

    /// A copy of the live state.
    pub fn get(&self) -> Result<Value, Error> {
        self.read(SessionCall::Get { delivery: Delivery::Packed }, pick_state)
    }

    /// Whether the live state knows the `Once` `name`.
    pub fn did_apply(&self, name: &str) -> Result<bool, Error> {
        self.read(SessionCall::DidApply { name: name.into() }, pick_flag)
    }

    /// The size of the log, with the queue.
    pub fn log(&self) -> Result<LogSize, Error> {
        self.read(SessionCall::Log, |returned| if let Returned::Log(log) = returned { Some(log) } else { None })
    }

    /// Calls `listener`, in place of any other, with the live state after each `apply` and each save.
    pub fn observe(&self, listener: impl Fn(Value) + 'static) -> Result<(), Error> {
        self.observe_as(Delivery::Packed, move |state| {
            pick_state(Returned::State(state)).into_iter().for_each(&listener)
        })
    }

    /// As [`observe`](Self::observe), with states delivered as asked.
    pub fn observe_as(&self, delivery: Delivery, listener: impl Fn(State) + 'static) -> Result<(), Error> {
        self.listen(Some(delivery), Some(Rc::new(listener)))
    }

    /// Drops the listener.
    pub fn stop_observing(&self) -> Result<(), Error> {
        self.listen(None, None)
    }

    fn listen(&self, delivery: Option<Delivery>, listener: Option<Listener>) -> Result<(), Error> {
        self.0.ledger.set_listener(self.0.id, listener);
        self.read(SessionCall::Observe { delivery }, |_| Some(()))
    }

    /// Saves the queue and then this op, and answers from the stored record.
    pub fn commit(&self, kind: &str, fields: impl Into<Value>) -> Job<()> {
        self.call(SessionCall::Commit { kind: kind.into(), fields: fields.into().pack() }).done()
    }

    /// As [`commit`](Self::commit), for a whole op. Its own `Id` makes it safe to repeat.
    pub fn commit_op(&self, op: impl Into<Value>) -> Job<()> {
        self.call(SessionCall::CommitOp { op: op.into().pack() }).done()
    }

    /// Saves the queue, and catches up with what other servers wrote.
    pub fn flush(&self) -> Job<()> {
        self.call(SessionCall::Flush).done()
    }

    /// Saves the queue and compacts the key.
    pub fn compact(&self) -> Job<()> {
        self.call(SessionCall::Compact).done()
    }

    /// Closes the session and saves the queue. The store still lists it.
    pub fn release(&self) -> Job<()> {
        self.call(SessionCall::Release).done()
    }
}
