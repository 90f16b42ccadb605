//! Each transaction's marker, against the keys that it names.

use ledger_core::books::Tag;
use ledger_core::limits::{MARKER_LIFE, NAME_LIFE, TOMB};
use ledger_core::protocols::{Marker, Status, leg_op_id, marker_datastore};
use ledger_core::record::Record;
use ledger_core::value::Packed;
use ledger_core::world::datastore::{Entry, Place, Stamp};

use super::record::{kind_of, known};
use super::wording::{listed, span};
use super::{Audit, Finding, Kind, UNDER_WAY};
use crate::jobs::pull::Bookmark;
use crate::jobs::remote::Reading;
use crate::jobs::source::Stored;
use crate::jobs::{JobError, Source};

/// What a key shows of its leg.
#[derive(Clone, Copy, PartialEq)]
enum Leg {
    Parked,
    Landed,
    Absent,
    Unknown,
}

impl Audit<'_> {
    pub(super) fn check_markers(&mut self, source: &Source) -> Result<(), JobError> {
        let (store, progress) = (&self.definition.name, self.progress);
        let datastore = marker_datastore(store);
        // Only a running server removes finished markers, so a store of one's own is expected to have them.
        let is_swept = if let Source::Local(local) = source { Bookmark::of(local, store)?.is_some() } else { true };
        for stored in source.scan(&datastore, "markers", progress)? {
            let Stored { key, text, written_at } = stored?;
            self.summary.markers += 1;
            let stamp = Stamp { tag: String::new(), written_at: written_at.unwrap_or_default() };
            let found = match text.map(|text| Marker::parse(&Entry { text, stamp })) {
                _ if Marker::is_later_key(&key) => vec![(Kind::Behind, "Ledger 4.1 or later wrote it".into())],
                Err(cause) => vec![(Kind::Unreadable, cause)],
                Ok(Err(error)) => vec![(kind_of(&error), error.to_string())],
                Ok(Ok(marker)) => {
                    let found = self.check_marker(source, is_swept, &key, &marker)?;
                    let place = [Place::new(&datastore, &key)];
                    let is_unchanged = |entry: &Entry| Marker::parse(entry).is_ok_and(|now| now == marker);
                    // A retry of the transaction, or a reaping, may have come between the marker and its keys.
                    let stands =
                        found.is_empty() || source.read(store, &place)?.iter().flatten().flatten().any(is_unchanged);
                    if stands { found } else { Vec::new() }
                }
            };
            for (kind, detail) in found {
                self.report(Finding { marker: true, ..Finding::new(kind, &key, detail) })?;
            }
        }
        Ok(())
    }

    fn check_marker(
        &self,
        source: &Source,
        is_swept: bool,
        name: &str,
        marker: &Marker,
    ) -> Result<Vec<(Kind, String)>, JobError> {
        let age = self.options.now - marker.written_at;
        if age <= UNDER_WAY {
            return Ok(Vec::new());
        }
        let places = marker.places().unwrap_or_default();
        let readings = source.read(&self.definition.name, &places)?;
        let legs: Vec<_> = (1..).zip(&readings).map(|(number, reading)| leg_on(reading, name, number, age)).collect();
        let keys_where = |holds: &dyn Fn(&(Leg, bool)) -> bool| -> Vec<_> {
            let chosen = places.iter().zip(&legs).filter(|(_, leg)| holds(leg));
            chosen.map(|(place, _)| format!("{}/{}", place.datastore, place.key)).collect()
        };
        let with = |wanted: Leg| keys_where(&|(leg, _)| *leg == wanted);
        let (parked, landed, absent) = (with(Leg::Parked), with(Leg::Landed), with(Leg::Absent));

        let is_finished = marker.status == Status::Aborted || marker.status == Status::Committed && absent.is_empty();
        let mut found = Vec::new();
        if marker.status == Status::Committed && !absent.is_empty() && landed.len() + parked.len() > 0 {
            found.push((Kind::HalfApplied, format!("it committed, and its leg is missing from {}", listed(&absent))));
        } else if parked.is_empty() && (!is_finished || is_swept && age >= MARKER_LIFE) {
            let status = marker.status.name().to_lowercase();
            let unseen = if with(Leg::Unknown).is_empty() { "" } else { " on a key that could be read" };
            let detail = format!("it has been {status} for {}, with no leg parked{unseen}", span(age));
            found.push((Kind::OrphanMarker, detail));
        }
        let erased = keys_where(&|(_, erased)| *erased);
        if !erased.is_empty() {
            found.push((Kind::ErasedKeyInMarker, format!("it holds the leg of {}, since erased", listed(&erased))));
        }
        Ok(found)
    }
}

/// What a key shows of leg `number` of the transaction `name`, and whether it was erased.
fn leg_on(reading: &Reading, name: &str, number: u32, age: f64) -> (Leg, bool) {
    let record = match reading.as_ref().map(|entry| entry.as_ref().map(|entry| Record::parse(&entry.text))) {
        Ok(Some(Ok(record))) => record,
        // Two erasures take a key's names with it.
        Ok(None) if age < TOMB => return (Leg::Absent, false),
        _ => return (Leg::Unknown, false),
    };
    let snapshot = record.snapshot.as_ref().map(Packed::view).unwrap_or_default();
    let leg = match record.ops.iter().find(|op| op.view().get_all(["TxSticky", "Tx"]).contains(&name.into())) {
        Some(op) if op.is_parked() => Leg::Parked,
        Some(_) => Leg::Landed,
        None if known(snapshot, Tag::Transaction, name).is_some() => Leg::Landed,
        None if record.carries(&leg_op_id(name, number)) => Leg::Landed,
        None if age < NAME_LIFE - TOMB => Leg::Absent,
        None => Leg::Unknown,
    };
    (leg, record.erased.is_some())
}
