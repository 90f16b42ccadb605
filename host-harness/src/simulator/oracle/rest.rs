//! What must hold once faults have stopped and recovery has run.

use ledger_core::value::Value;
use ledger_core::world::datastore::Place;

use super::Oracle;
use super::payments::Payment;
use super::record::{NAME_LIFE, SEEN_IDS};
use crate::simulator::call::{is_shard, shown};
use crate::simulator::game::{GOLD, STOCK};
use crate::simulator::{Rule, SKEW_MAX, Side};

impl Oracle {
    /// The records that exist.
    pub fn places(&self) -> Vec<Place> {
        self.keys.keys().filter(|place| !is_shard(place)).cloned().collect()
    }

    /// Whether a key has a parked leg, a hold or a reservation.
    pub fn is_unsettled(&self, place: &Place) -> bool {
        let key = self.key(place);
        key.record.parked().next().is_some() || !key.state.holds.is_empty() || !key.state.bookings.is_empty()
    }

    pub fn has_markers(&self) -> bool {
        !self.markers.is_empty()
    }

    pub fn never_answered(&mut self, side: Side, keys: &[&Place], call: String) {
        self.report(Rule::Settling, side, keys, format!("{call} was never answered"));
    }

    /// Requires that `state`, as a server folds the key at rest, is what the oracle makes of it.
    pub fn check_state(&mut self, place: &Place, state: &Value) {
        let own = &self.key(place).state;
        let marks = own.marks.iter().map(|(mark, count)| (mark, *count)).collect::<ledger_core::value::Table>();
        if [&state[GOLD], &state[STOCK], &state["Marks"]] != [&own.gold.into(), &own.stock.into(), &marks.into()] {
            let what = format!("{} reads as {state}, and has {} Gold and {} Stock", shown(place), own.gold, own.stock);
            self.report(Rule::Answers, Side::Ours, &[place], what);
        }
    }

    pub fn check_rest(&mut self) {
        for (place, key) in self.keys.clone().iter().filter(|(place, _)| !is_shard(place)) {
            if let Some(op) = key.record.ops.first() {
                let (rule, left) =
                    if op.tx.is_some() { (Rule::Settling, "parked") } else { (Rule::Compaction, "in the log") };
                self.report(rule, Side::Ours, &[place], format!("op {} is still {left} on {}", op.id, shown(place)));
            }
        }
        let stranded = self.payments.iter().filter(|payment| payment.is_open() && self.is_provable(payment));
        for payment in stranded.cloned().collect::<Vec<_>>() {
            self.report(Rule::Settling, Side::Ours, &payment.keys(), payment.effect("nothing finished"));
        }
        if let Some(marker) = self.markers.keys().next().cloned().filter(|_| self.spoiled.is_empty()) {
            self.report(Rule::Settling, Side::Ours, &[&marker], format!("{} was never reaped", shown(&marker)));
        }
        for (op, step) in std::mem::take(&mut self.unsaved) {
            let may_have_been_told = self.dropped.contains(&(op.server, op.key.clone()))
                || self
                    .unanswered
                    .values()
                    .any(|(server, key)| *server == op.server && key.as_ref().is_none_or(|key| *key == op.key))
                || self.outranked.get(&op.key).is_some_and(|floor| *floor > op.build);
            if !may_have_been_told {
                self.step = step;
                self.report(
                    Rule::Answers,
                    Side::Ours,
                    &[&op.key],
                    format!("a save succeeded without {}, and no warning says so", op.mark),
                );
            }
        }
    }

    /// Whether its receiver can still tell if it arrived. Names last 30 days, and past that a sweep may have run.
    fn is_provable(&self, payment: &Payment) -> bool {
        let Some(receiver) = payment.to.as_ref().map(|to| self.key(to)) else { return true };
        let horizon = payment.at + NAME_LIFE - 5.0 * SKEW_MAX;
        let mut times = receiver.state.names.values().map(|name| name.at).chain(receiver.record.erased);
        let may_have_swept = times.any(|time| time > horizon)
            || receiver.record.seen.len() >= SEEN_IDS
            || receiver
                .record
                .ids()
                .any(|id| id.starts_with("prn:") || id.split_once(':').is_some_and(|(_, id)| id == payment.id));
        self.now <= horizon || !may_have_swept
    }
}
