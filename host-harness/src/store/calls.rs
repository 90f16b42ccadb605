//! A store's calls on its keys.

use std::rc::Rc;

use ledger_core::fold::Definition;
use ledger_core::machine::{GameId, ServerCall};
use ledger_core::protocols::{Delivery, Key, Leg, ReserveOptions, Returned, StoreCall};
use ledger_core::value::Value;
use ledger_core::world::datastore::{Entry, Version};
use ledger_core::world::reducer::ImmediateReducer;

use super::job::{pick_flag, pick_state};
use super::{Job, Ledger, State};
use crate::{Error, Game};

/// One game's records. Clones are the same store.
///
/// A key is a `u64` on a player store and a `&str` on a string store. Fields are a table, or [`Value::Nil`]. Calls on
/// one key reach it in the order they were made.
#[derive(Clone)]
pub struct Store {
    pub(super) ledger: Ledger,
    pub(super) id: GameId,
    pub(super) game: Game,
}

/// A [`Leg`] that knows which server its store is on.
#[derive(Clone)]
pub struct StoreLeg {
    ledger: Ledger,
    leg: Leg,
}

/// A leg on `key` of `store`, for [`Store::tx`] on any store of the same server.
pub fn leg(store: &Store, key: impl Into<Key>, kind: &str, fields: impl Into<Value>) -> StoreLeg {
    let name = Some(store.definition().name.clone());
    let leg = Leg { store: name, key: key.into(), kind: kind.into(), fields: fields.into().pack() };
    StoreLeg { ledger: store.ledger.clone(), leg }
}

impl Store {
    /// Its options.
    pub fn definition(&self) -> &Definition {
        self.game.definition()
    }

    /// The host of its code, where [`Shown`](super::Shown) states are.
    pub fn reducer(&self) -> Option<Rc<dyn ImmediateReducer>> {
        self.ledger.0.instance.reducer(self.id)
    }

    /// Makes any call, given as data.
    pub fn call(&self, call: StoreCall) -> Job<Returned<State>> {
        self.ledger.start(ServerCall::Store { game: self.id, call })
    }

    /// The key's state. A key that was never written has the default one.
    pub fn peek(&self, key: impl Into<Key>) -> Job<Value> {
        self.call(StoreCall::Peek { key: key.into(), delivery: Delivery::Packed }).giving(pick_state)
    }

    /// The key's state at one `version` of its [`history`](Self::history).
    pub fn peek_version(&self, key: impl Into<Key>, version: &str) -> Job<Value> {
        let (key, version) = (key.into(), version.into());
        self.call(StoreCall::PeekVersion { key, version, delivery: Delivery::Packed }).giving(pick_state)
    }

    /// Whether an op with the `Once` `name` has applied on the key.
    pub fn did_apply(&self, key: impl Into<Key>, name: &str) -> Job<bool> {
        self.call(StoreCall::DidApply { key: key.into(), name: name.into() }).giving(pick_flag)
    }

    /// The key's record, unfolded.
    pub fn inspect(&self, key: impl Into<Key>) -> Job<Value> {
        let pick = |returned| if let Returned::Record(record) = returned { Some(Value::from(&record)) } else { None };
        self.call(StoreCall::Inspect { key: key.into() }).giving(pick)
    }

    /// The key's last versions, newest first: 25, or `limit` up to 100.
    pub fn history(&self, key: impl Into<Key>, limit: Option<u32>) -> Job<Vec<Version>> {
        let pick = |returned| if let Returned::Versions(versions) = returned { Some(versions) } else { None };
        self.call(StoreCall::History { key: key.into(), limit: limit.map(f64::from) }).giving(pick)
    }

    /// What the key holds, exactly as stored and whether or not it is a record.
    pub fn stored(&self, key: impl Into<Key>) -> Job<Option<Entry>> {
        let pick = |returned| if let Returned::Entry(entry) = returned { Some(entry) } else { None };
        self.call(StoreCall::Stored { key: key.into() }).giving(pick)
    }

    /// The text of one `version` of the key, unless that version is a removal.
    pub fn stored_version(&self, key: impl Into<Key>, version: &str) -> Job<Option<String>> {
        let pick = |returned| if let Returned::Text(text) = returned { Some(text) } else { None };
        self.call(StoreCall::StoredVersion { key: key.into(), version: version.into() }).giving(pick)
    }

    /// Appends one of the game's ops, if the reducer accepts it. A field `Once` names it, so that it applies one time.
    pub fn edit(&self, key: impl Into<Key>, kind: &str, fields: impl Into<Value>) -> Job<()> {
        self.call(StoreCall::Edit { key: key.into(), kind: kind.into(), fields: fields.into().pack() }).done()
    }

    /// Moves `amount` of the balance, once for each `id`. Without an id, the outcome has the one that was generated.
    pub fn transfer(&self, from: impl Into<Key>, to: impl Into<Key>, amount: f64, id: Option<&str>) -> Job<()> {
        self.call(StoreCall::Transfer { from: from.into(), to: to.into(), amount, id: id.map(Into::into) }).done()
    }

    /// Sets `amount` of the numeric `field` aside under `id`, to confirm, release or grant.
    pub fn reserve(&self, key: impl Into<Key>, field: &str, amount: f64, id: &str, options: ReserveOptions) -> Job<()> {
        self.call(StoreCall::Reserve { key: key.into(), field: field.into(), amount, id: id.into(), options }).done()
    }

    /// Spends the reservation `id`.
    pub fn confirm(&self, key: impl Into<Key>, id: &str) -> Job<()> {
        self.call(StoreCall::Confirm { key: key.into(), id: id.into() }).done()
    }

    /// Gives the reservation `id` back.
    pub fn release(&self, key: impl Into<Key>, id: &str) -> Job<()> {
        self.call(StoreCall::Release { key: key.into(), id: id.into() }).done()
    }

    /// Hands the reservation `id` to the key that it names.
    pub fn grant(&self, key: impl Into<Key>, id: &str) -> Job<()> {
        self.call(StoreCall::Grant { key: key.into(), id: id.into() }).done()
    }

    /// Adds `amount` to `field` of the tally `name`. With an `op_id` it is safe to repeat, from any server.
    pub fn bump(&self, name: &str, field: &str, amount: f64, op_id: Option<&str>) -> Job<()> {
        let op_id = op_id.map(Into::into);
        self.call(StoreCall::Bump { name: name.into(), field: field.into(), amount, op_id }).done()
    }

    /// What the tally `name` has gained in `field`.
    pub fn total(&self, name: &str, field: &str) -> Job<f64> {
        let pick = |returned| if let Returned::Number(total) = returned { Some(total) } else { None };
        self.call(StoreCall::Total { name: name.into(), field: field.into() }).giving(pick)
    }

    /// Applies all of 2 to 4 [`leg`]s or none, once for each `id`. It does not retry a `Busy`.
    ///
    /// A leg on a store of another [`Ledger`] is a misuse, even if this one has a store of that name.
    pub fn tx(&self, id: &str, legs: impl Into<Vec<StoreLeg>>) -> Job<()> {
        let legs = legs.into();
        if let Some(position) = legs.iter().position(|leg| !Rc::ptr_eq(&leg.ledger.0, &self.ledger.0)) {
            let misuse = Error::Misuse(format!("leg {} is on a store of another Ledger", position + 1));
            return Job::new(std::future::ready(Err(misuse)));
        }
        self.call(StoreCall::Tx { id: id.into(), legs: legs.into_iter().map(|leg| leg.leg).collect() }).done()
    }

    /// Goes back to the default state, keeping applied names and holds. With an `op_id` it is safe to repeat.
    pub fn reset(&self, key: impl Into<Key>, op_id: Option<&str>) -> Job<()> {
        self.call(StoreCall::Reset { key: key.into(), op_id: op_id.map(Into::into) }).done()
    }

    /// Replaces the record by a tombstone. Erasing again after 8 days removes the key.
    pub fn erase(&self, key: impl Into<Key>) -> Job<()> {
        self.call(StoreCall::Erase { key: key.into() }).done()
    }

    /// Finishes the key's parked legs, lapsed reservations and stranded transfers. It is `Busy` while any remain.
    pub fn resettle(&self, key: impl Into<Key>) -> Job<()> {
        self.call(StoreCall::Resettle { key: key.into() }).done()
    }

    /// Finishes the key's stranded transfers. It is `Busy` while any remain.
    pub fn recover_transfers(&self, key: impl Into<Key>) -> Job<()> {
        self.call(StoreCall::RecoverTransfers { key: key.into() }).done()
    }

    /// Sweeps the key's applied names that are over 30 days old.
    pub fn clear_delivered(&self, key: impl Into<Key>) -> Job<()> {
        self.call(StoreCall::ClearDelivered { key: key.into() }).done()
    }

    /// Compacts the key now, whether or not that is due, and on a live datastore too.
    pub fn compact(&self, key: impl Into<Key>) -> Job<()> {
        self.call(StoreCall::Compact { key: key.into() }).done()
    }
}
