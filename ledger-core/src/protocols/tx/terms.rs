//! A transaction's arguments, checked, and the texts that tell a retry from another use of its id.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::Error;
use crate::limits::{KEY_BYTES_MAX, LEGS_MAX, LEGS_MIN};
use crate::protocols::arguments::{game_op, require, require_length, require_op};
use crate::protocols::marker::{frame, leg_op_id};
use crate::protocols::{Leg, Marker, Step, Stop, Store, marker_datastore};
use crate::record::Op;
use crate::value::{View, fingerprint};
use crate::world::datastore::Place;

pub struct Transaction {
    /// Where its marker is. The key is its id.
    pub home: Place,
    pub parts: Vec<Part>,
    pub keys: Vec<u8>,
    pub terms: Vec<u8>,
    pub print: String,
}

/// One leg, before it belongs to a marker.
pub struct Part {
    pub store: Store,
    pub key: String,
    pub op: Op,
}

impl Part {
    /// `stop`, with a cause that names this as leg `number`.
    pub fn blame(&self, number: u32, stop: Stop) -> Stop {
        let Some(reason) = stop.reason() else { return stop };
        Stop::new(reason, format!("leg {number} ({} on {} {:?}): {stop}", self.op.kind(), self.store.name(), self.key))
    }
}

impl Transaction {
    /// The inner result is `Invalid` if a leg's op cannot be stored.
    pub fn new(caller: &Store, id: String, legs: Vec<Leg>) -> Result<Step<Self>, Error> {
        require_length("a transaction's id", &id, KEY_BYTES_MAX)?;
        let count = legs.len();
        let message = || format!("a transaction has {LEGS_MIN} to {LEGS_MAX} legs, not {count}");
        require((LEGS_MIN..=LEGS_MAX).contains(&count), message)?;
        let (mut parts, mut places, mut terms) = (Vec::new(), Vec::new(), Vec::new());
        for (number, Leg { store, key, kind, fields }) in (1..).zip(legs) {
            require_op(&kind, &fields)?;
            require(fields.view().get("Once").is_nil(), || {
                "a leg cannot have a Once: its transaction's id is one".into()
            })?;
            let store = store.map_or_else(|| Ok(caller.clone()), |name| find_store(caller, &name))?;
            let key = store.stored_key(key)?;
            let place = format!("{}\0{}{key}", store.name().len(), store.name());
            require(!places.contains(&place), || format!("the key {key:?} of {:?} has two legs", store.name()))?;
            let op_id = leg_op_id(&id, number);
            match game_op(&kind, &fields, &[("Id", (*op_id).into()), ("Kind", (*kind).into())]) {
                Ok((op, _)) => parts.push(Part { store, key, op }),
                Err(invalid) => return Ok(Err(invalid)),
            }
            places.push(place);
            terms.push([kind.into_bytes(), fingerprint::canonical_text(fields.view())].concat());
        }
        let (keys, terms) = (frame(&places), frame(&terms));
        let print = fingerprint::of_text(&frame(&[&keys, &terms]));
        Ok(Ok(Self { home: Place::new(marker_datastore(caller.name()), id), parts, keys, terms, print }))
    }

    pub fn id(&self) -> &str {
        &self.home.key
    }

    /// Whether `marker` may be for these legs. Older builds did not always say.
    pub fn matches(&self, marker: &Marker) -> bool {
        let [keys, terms] = marker.fields.view().get_all(["Keys", "Terms"]).map(View::as_bytes);
        keys.is_none_or(|keys| keys == self.keys) && terms.is_none_or(|terms| terms == self.terms)
    }

    /// The op of `part`, parked under `marker`.
    pub fn parked(&self, part: &Part, marker: &Marker, now: f64) -> Op {
        let fields = part.op.fields().with(&[
            ("Tx", self.id().into()),
            ("TxSticky", self.id().into()),
            ("TxHome", (*self.home.datastore).into()),
            ("TxGen", marker.generation().into()),
            ("TxAt", marker.at().unwrap_or(now).into()),
            ("TxTerms", (*self.print).into()),
        ]);
        Op::new(fields).expect("it has its Id and Kind, and its Tx is a string")
    }
}

fn find_store(caller: &Store, name: &str) -> Result<Store, Error> {
    let found = caller.server().stores().into_iter().find(|store| store.name() == name);
    found.ok_or_else(|| Error::Misuse(format!("a leg names the store {name:?}, which is not open")))
}
