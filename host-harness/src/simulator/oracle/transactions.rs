//! Holds each leg to its marker. Together these checks make a transaction all or nothing, and they name the one write
//! that breaks that.

use ledger_core::world::datastore::Place;
use serde::Deserialize;

use super::Oracle;
use super::changes::Change;
use super::record::Op;
use crate::simulator::{Rule, Side};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Marker {
    status: Status,
    #[serde(rename = "Gen")]
    generation: String,
    terms: String,
    keys: String,
    #[serde(skip)]
    written_by: usize,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
enum Status {
    Pending,
    Committed,
    Aborted,
}

impl Marker {
    fn marks(&self) -> impl Iterator<Item = &str> {
        self.terms.split("Mark=string:").skip(1).filter_map(|rest| rest.split([',', ')']).next())
    }
}

impl Oracle {
    pub(super) fn marker_changed(&mut self, place: &Place, after: Option<Marker>, server: usize, side: Side) {
        let before = self.markers.remove(place);
        let same = after.as_ref().filter(|after| before.as_ref().is_some_and(|old| old.generation == after.generation));
        let was = before.as_ref().map(|before| before.status);
        let mut flaws = Vec::new();
        match (&before, same) {
            (Some(old), Some(new)) if old.status != Status::Pending && old.status != new.status => {
                flaws.push((old, format!("went from {:?} to {:?}", old.status, new.status)));
            }
            // Ours writes a marker just before removing it. One that another has written since may be in use.
            (Some(old), _) if after.is_none() && side == Side::Ours && old.written_by != server => {
                flaws.push((old, "was removed after another server had written it".into()));
            }
            (Some(old), None) if old.status == Status::Committed => {
                let parked = old.marks().filter(|mark| self.is_parked_under(mark, old));
                flaws.extend(parked.map(|mark| (old, format!("was committed, and went while {mark} was parked"))));
            }
            _ => {}
        }
        if let Some(new) = after.as_ref().filter(|new| new.status == Status::Committed && was != Some(new.status)) {
            let missing = new.marks().filter(|mark| !self.is_parked_under(mark, new));
            flaws.extend(missing.map(|mark| (new, format!("was committed without {mark} being parked"))));
            self.legs.extend(new.marks().map(|mark| (mark.into(), true)));
        }
        for (marker, flaw) in flaws {
            let is_named = |key: &&Place| marker.keys.contains(&format!("\0{}{}", key.datastore, key.key));
            let keys: Vec<_> = self.keys.keys().filter(is_named).cloned().collect();
            let keys: Vec<_> = keys.iter().chain([place]).collect();
            self.spoil(Rule::Atomicity, side, &keys, format!("the marker of {} {flaw}", place.key));
        }
        self.markers.extend(after.map(|after| (place.clone(), Marker { written_by: server, ..after })));
    }

    fn is_parked_under(&self, mark: &str, marker: &Marker) -> bool {
        self.keys
            .values()
            .flat_map(|key| key.record.parked())
            .any(|leg| leg.mark == mark && leg.tx_gen == marker.generation)
    }

    /// A leg whose marker is missing, or is another run's, is aborted.
    fn status_of(&self, leg: &Op) -> Status {
        let marker = self.markers.get(&home(leg)).filter(|marker| marker.generation == leg.tx_gen);
        marker.map_or(Status::Aborted, |marker| marker.status)
    }

    pub(super) fn is_committed(&self, leg: &Op) -> bool {
        self.status_of(leg) == Status::Committed
    }

    pub(super) fn follow_legs(&mut self, change: &Change<'_>, is_wiped: bool) {
        let Change { place, before, record, state, side, .. } = *change;
        let is_same = |left: &Op, right: &Op| (&left.id, &left.tx_gen) == (&right.id, &right.tx_gen);
        for leg in before.record.parked().filter(|leg| !record.parked().any(|kept| is_same(kept, leg))) {
            self.hand_over("legs settled", self.parked_by.get(place).copied(), side);
            let applies = state.marks.get(&leg.mark) > before.state.marks.get(&leg.mark);
            let flaw = match (self.status_of(leg), applies) {
                // It was committed in the write that wiped the key.
                (Status::Committed, false) if is_wiped => {
                    self.happen(&leg.mark, place, before, side);
                    continue;
                }
                (Status::Committed, true) | (Status::Aborted, false) => continue,
                (status, true) => format!("applied under a marker that is {status:?}"),
                (status, false) => format!("was dropped under a marker that is {status:?}"),
            };
            self.spoil(Rule::Atomicity, side, &[place, &home(leg)], format!("the leg {} {flaw}", leg.mark));
        }
        if record.parked().any(|leg| !before.record.parked().any(|old| is_same(old, leg))) {
            self.parked_by.insert(place.clone(), side);
            if record.parked().count() > 1 {
                self.spoil(Rule::Atomicity, side, &[place], "two transactions are parked on one key".into());
            }
        }
    }

    /// A leg that was not parked may only be put back: once, and for a transaction that committed.
    pub(super) fn check_leg_applies(&mut self, mark: &str, change: &Change<'_>) {
        let Some(committed) = self.legs.get(mark).copied() else { return };
        let was_parked = change.before.record.parked().any(|leg| leg.mark == mark);
        if !was_parked && (!committed || self.times(mark) > 0) {
            let what = format!("the leg {mark} applied without the rest of its transaction");
            self.spoil(
                Rule::Atomicity,
                change.side.max(change.before.removed_by.unwrap_or(Side::Ours)),
                &[change.place],
                what,
            );
        }
    }
}

fn home(leg: &Op) -> Place {
    Place::new(&leg.tx_home, leg.tx.as_deref().unwrap_or_default())
}
