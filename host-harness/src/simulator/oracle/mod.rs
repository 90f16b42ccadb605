//! Judges a run from outside: it sees each stored text, each call and each answer, and nothing of any server's memory.
//!
//! Every change of a state must be made up of *effects*, such as one op applying or one amount being set aside. A call
//! lets its effects happen once, a success says that they have, and a definite refusal takes the leave back.

mod answers;
mod changes;
mod effects;
mod payments;
mod record;
mod rest;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ledger_core::world::datastore::Place;

use answers::{Queued, Unsaved};
use effects::Effect;
use payments::Payment;
use record::{Record, State};
use transactions::Marker;

use super::call::{Op, is_marker};
use super::servers::Profile;
use super::{Rule, Side, Violation};

#[derive(Default)]
pub struct Oracle {
    pub violations: Vec<Violation>,
    /// What one side did with the work of the other.
    pub handovers: Vec<String>,
    /// The true time, and how many events the trace has. The world keeps them current.
    pub now: f64,
    pub step: usize,
    /// Whether plain reads may be behind.
    pub stale_reads: bool,
    keys: BTreeMap<Place, Rc<Key>>,
    markers: BTreeMap<Place, Marker>,
    effects: hashbrown::HashMap<String, Effect>,
    /// The game's ops, by mark.
    ops: hashbrown::HashMap<String, Op>,
    /// The marks of legs, and whether their transaction has committed.
    legs: hashbrown::HashMap<String, bool>,
    parked_by: BTreeMap<Place, Side>,
    payments: Vec<Payment>,
    /// The first effect that each id was used for, until it is used for another.
    ids: hashbrown::HashMap<String, Option<String>>,
    queued: Vec<Queued>,
    unsaved: Vec<Unsaved>,
    /// The servers and keys for which dropped ops were reported.
    dropped: BTreeSet<(usize, Place)>,
    /// The servers and keys of the calls that have no answer.
    unanswered: BTreeMap<usize, (usize, Option<Place>)>,
    /// The highest `Floor` that each key has had.
    outranked: BTreeMap<Place, u32>,
    /// Keys on which the original has broken a rule, so that what goes wrong there later is no news.
    spoiled: BTreeSet<Place>,
}

/// What a key holds now, and a little of its past.
#[derive(Default)]
struct Key {
    record: Record,
    /// With parked legs left out.
    state: State,
    /// Whether it has ever been reset or erased.
    was_wiped: bool,
    removed_by: Option<Side>,
    written_by: Option<Side>,
}

impl Oracle {
    /// Judges a write or a removal that has just landed.
    pub fn stored(&mut self, place: &Place, text: Option<&str>, server: usize, writer: Profile) {
        let judged = if is_marker(place) {
            text.map(serde_json::from_str)
                .transpose()
                .map(|marker| self.marker_changed(place, marker, server, writer.side))
        } else {
            text.map(serde_json::from_str).transpose().map(|record| self.record_changed(place, record, writer))
        };
        if let Err(error) = judged {
            self.spoil(Rule::Format, writer.side, &[place], format!("what was stored cannot be read: {error}"));
        }
    }

    /// Whether removing the record at `place` now stays inside the assumption on a second erase.
    pub fn may_remove(&self, place: &Place) -> bool {
        let is_proof = |payment: &Payment| payment.is_open() && payment.arrived && payment.to.as_ref() == Some(place);
        self.key(place).record.ids().next().is_none() && !self.payments.iter().any(is_proof)
    }

    fn key(&self, place: &Place) -> Rc<Key> {
        self.keys.get(place).cloned().unwrap_or_default()
    }

    fn report(&mut self, rule: Rule, side: Side, keys: &[&Place], what: String) {
        if !keys.iter().any(|key| self.spoiled.contains(*key)) {
            let keys = keys.iter().copied().cloned().collect();
            self.violations.push(Violation { rule, side, what, keys, step: self.step });
        }
    }

    /// Reports damage to what is stored.
    fn spoil(&mut self, rule: Rule, side: Side, keys: &[&Place], what: String) {
        self.report(rule, side, keys, what);
        if side == Side::Original || keys.iter().any(|key| self.spoiled.contains(*key)) {
            self.spoiled.extend(keys.iter().copied().cloned());
        }
    }

    fn hand_over(&mut self, what: &str, from: Option<Side>, to: Side) {
        if let Some(from) = from.filter(|from| *from != to) {
            self.handovers.push(format!("{what}: {from} to {to}"));
        }
    }
}
