//! One game's records, and the way from a call to its protocol.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use core::cell::Cell;

use super::arguments::{require, require_length, require_op, require_positive, require_text};
use super::reap::Reaping;
use super::reserve::Reservation;
use super::tx::Transaction;
use super::{Key, Outcome, Returned, Server, Step, StoreCall, Work};
use crate::Error;
use crate::fold::{Folded, Game, Keys};
use crate::limits::{ID_BYTES_MAX, TALLY_NAME_BYTES_MAX};
use crate::record::{BuiltIn, Record};
use crate::world::Pending;

/// A call whose arguments were good. It does nothing until it is polled.
pub type Answering<T = Returned> = Pending<'static, Result<Outcome<T>, Error>>;

/// One game's records on one server. Clones are the same store.
#[derive(Clone)]
pub struct Store(pub(super) Rc<Opened>);

pub(super) struct Opened {
    server: Server,
    game: Rc<Game>,
    destroyed: Cell<bool>,
    pub reaping: Reaping,
}

impl Work {
    /// Runs `protocol` as the rest of the call.
    pub fn run<T: 'static>(self, protocol: impl AsyncFnOnce(&Self) -> Step<T> + 'static) -> Answering<T> {
        Box::pin(async move { self.answer(protocol(&self).await) })
    }

    /// Runs a protocol that has no value to give.
    pub fn run_write(self, protocol: impl AsyncFnOnce(&Self) -> Step + 'static) -> Answering {
        self.run(async move |work| protocol(work).await.map(|()| Returned::Done))
    }
}

fn with_id(id: String, answering: Answering) -> Answering {
    Box::pin(async move { Ok(Outcome { id: Some(id), ..answering.await? }) })
}

impl Store {
    pub(super) fn new(server: Server, game: Rc<Game>) -> Self {
        Self(Rc::new(Opened { server, game, destroyed: Cell::new(false), reaping: Reaping::default() }))
    }

    /// Its name, which is its datastore's.
    pub fn name(&self) -> &str {
        &self.0.game.definition().name
    }

    /// Its game.
    pub fn game(&self) -> &Game {
        &self.0.game
    }

    /// The server that opened it.
    pub fn server(&self) -> &Server {
        &self.0.server
    }

    /// Whether it has not been destroyed.
    pub fn is_open(&self) -> bool {
        !self.0.destroyed.get()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn require_open(&self) -> Result<(), Error> {
        require(self.is_open(), || format!("the store {:?} was destroyed", self.name()))
    }

    pub(crate) fn mark_destroyed(&self) {
        self.0.destroyed.set(true);
    }

    pub(crate) fn fold<'a>(&'a self, record: &'a Record) -> Pending<'a, Result<Folded, Error>> {
        Box::pin(self.game().fold(record))
    }

    /// Checks the arguments of `call`. Calls on one key reach it in the order they are first polled.
    pub fn call(&self, call: StoreCall) -> Result<Answering, Error> {
        self.require_open()?;
        let work = Work::new(self, call.writes());
        if !call.writes() {
            return self.read_call(work, call);
        }
        let answering = self.write_call(work, call)?;
        self.server().require_writing_allowed().map(|()| answering)
    }

    fn read_call(&self, work: Work, call: StoreCall) -> Result<Answering, Error> {
        Ok(match call {
            StoreCall::Peek { key, delivery } => {
                let key = self.stored_key(key)?;
                work.run(async move |work| Ok(Returned::State(delivery.deliver(&mut work.peek(&key).await?).await?)))
            }
            StoreCall::DidApply { key, name } => {
                let key = require_text("a name", &name).and(self.stored_key(key))?;
                work.run(async move |work| work.peek(&key).await?.books().knows_once(&name).map(Returned::Flag))
            }
            StoreCall::PeekVersion { key, version, delivery } => {
                let key = require_text("a version", &version).and(self.stored_key(key))?;
                work.run(async move |work| {
                    Ok(Returned::State(delivery.deliver(&mut work.peek_version(&key, version).await?).await?))
                })
            }
            StoreCall::StoredVersion { key, version } => {
                let key = require_text("a version", &version).and(self.stored_key(key))?;
                work.run(async move |work| work.stored_version(&key, version).await.map(Returned::Text))
            }
            StoreCall::Stored { key } => {
                let key = self.stored_key(key)?;
                work.run(async move |work| work.access(&key).get().await.map(Returned::Entry))
            }
            StoreCall::Inspect { key } => {
                let key = self.stored_key(key)?;
                work.run(async move |work| work.inspect(&key).await.map(Returned::Record))
            }
            StoreCall::History { key, limit } => {
                let key = self.stored_key(key)?;
                work.run(async move |work| work.history(&key, limit).await.map(Returned::Versions))
            }
            StoreCall::Total { name, field } => {
                let default = self.require_tally(&name, &field)?;
                work.run(async move |work| work.total(&name, &field, default).await.map(Returned::Number))
            }
            write => return self.write_call(work, write),
        })
    }

    fn write_call(&self, work: Work, call: StoreCall) -> Result<Answering, Error> {
        Ok(match call {
            StoreCall::Edit { key, kind, fields } => {
                require_op(&kind, &fields)?;
                self.on_key(work, key, async move |work, key| work.edit(key, &kind, &fields).await)?
            }
            StoreCall::Transfer { from, to, amount, id } => {
                self.require_balance().and(require_positive("an amount", amount))?;
                let (from, to) = (self.stored_key(from)?, self.stored_key(to)?);
                require(from != to, || format!("a transfer needs two keys, and both are {from:?}"))?;
                let id = id.unwrap_or_else(|| self.server().new_op_id().as_str().into());
                require_length("a transfer's id", &id, ID_BYTES_MAX)?;
                with_id(id.clone(), work.run_write(async move |work| work.transfer(id, from, to, amount).await))
            }
            StoreCall::Reserve { key, field, amount, id, options } => {
                let reservation = Reservation::new(self, key, field, amount, id, options)?;
                work.run_write(async move |work| work.reserve(&reservation).await)
            }
            StoreCall::Confirm { key, id } => self.end_booking(work, key, id, BuiltIn::Take)?,
            StoreCall::Release { key, id } => self.end_booking(work, key, id, BuiltIn::Free)?,
            StoreCall::Grant { key, id } => {
                require_length("a reservation's id", &id, ID_BYTES_MAX)?;
                self.on_key(work, key, async move |work, key| work.grant(key, &id).await)?
            }
            StoreCall::Bump { name, field, amount, op_id } => {
                self.require_tally(&name, &field).and(require_positive("an amount", amount))?;
                let key = self.server().shard_to_bump(&name, op_id.as_deref());
                let id = self.server().op_id(op_id)?;
                with_id(id.clone(), work.run_write(async move |work| work.bump(&key, &id, &field, amount).await))
            }
            StoreCall::Tx { id, legs } => {
                let transaction = Transaction::new(self, id, legs)?;
                work.run_write(async move |work| work.transact(&transaction?).await)
            }
            StoreCall::Reset { key, op_id } => {
                let id = self.server().op_id(op_id)?;
                with_id(id.clone(), self.on_key(work, key, async move |work, key| work.reset(key, &id).await)?)
            }
            StoreCall::Erase { key } => self.on_key(work, key, async |work, key| work.erase(key).await)?,
            StoreCall::Resettle { key } => {
                self.on_key(work, key, async |work, key| work.resettle(key).await?.answer())?
            }
            StoreCall::RecoverTransfers { key } => {
                self.require_balance()?;
                self.on_key(work, key, async |work, key| work.recover_transfers(key).await?.answer())?
            }
            StoreCall::ClearDelivered { key } => self.on_key(work, key, async |work, key| work.prune(key).await)?,
            StoreCall::Compact { key } => self.on_key(work, key, async |work, key| work.compact(key).await)?,
            read => return self.read_call(work, read),
        })
    }

    fn on_key(
        &self,
        work: Work,
        key: Key,
        protocol: impl AsyncFnOnce(&Work, &str) -> Step + 'static,
    ) -> Result<Answering, Error> {
        let key = self.stored_key(key)?;
        Ok(work.run_write(async move |work| protocol(work, &key).await))
    }

    fn end_booking(&self, work: Work, key: Key, id: String, ending: BuiltIn) -> Result<Answering, Error> {
        require_length("a reservation's id", &id, ID_BYTES_MAX)?;
        self.on_key(work, key, async move |work, key| work.end_booking(key, &id, ending).await)
    }

    fn require_tally(&self, name: &str, field: &str) -> Result<f64, Error> {
        self.require_keys(Keys::String, "tallies")?;
        require_length("a tally's name", name, TALLY_NAME_BYTES_MAX)?;
        self.require_number_field(field)
    }
}
