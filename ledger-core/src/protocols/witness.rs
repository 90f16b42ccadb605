//! Whether a record would still show an op that was added to an earlier version of it.

use alloc::string::String;

use crate::limits::{CLOCKS_APART_MAX, SEEN_IDS, TOMB};
use crate::record::Record;

/// A little of a record as it once was.
///
/// DIFFERS: Ledger 4.0.6 sends an unacknowledged op again whenever the key does not carry its id. That applies it twice
/// if the id has been forgotten since, and brings it back if the key has been erased.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The newest id that nothing but age or an erase can remove.
    last_id: Option<String>,
    erased: Option<f64>,
    /// The time past which a key may have been erased, and show no sign of that.
    good_until: f64,
}

impl Witness {
    pub fn of(record: &Record) -> Self {
        let last_op = record.ops.iter().rfind(|op| !op.is_parked());
        let last_id = last_op.map(|op| op.id().into()).or_else(|| record.seen.newest().map(Into::into));
        Self { last_id, erased: record.erased, good_until: f64::INFINITY }
    }

    /// Of a record that is about to be written at `now`. With no id to miss, only a tombstone tells of an erase.
    pub fn before_write(record: &Record, now: f64) -> Self {
        let witness = Self::of(record);
        if witness.last_id.is_some() { witness } else { Self { good_until: now + TOMB - CLOCKS_APART_MAX, ..witness } }
    }

    /// Whether the write that followed would show in `record`, had it landed.
    pub fn would_show_write(&self, record: &Record, now: f64) -> bool {
        now < self.good_until && self.is_remembered_by(record)
    }

    /// Whether `record` carries every op that was added since. Ids are forgotten oldest first.
    pub fn is_remembered_by(&self, record: &Record) -> bool {
        let remembers = self.last_id.as_ref().map_or_else(|| has_forgotten_no_id(record), |id| record.carries(id));
        remembers && !record.was_erased_since(self.erased)
    }
}

pub fn has_forgotten_no_id(record: &Record) -> bool {
    record.seen.count() < SEEN_IDS
}

impl Record {
    /// Whether it has been erased since its `Erased` was `then`. A write that clears an old tombstone is no erase.
    pub(crate) fn was_erased_since(&self, then: Option<f64>) -> bool {
        self.erased.is_some() && self.erased != then
    }
}
