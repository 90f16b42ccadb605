//! What shows only across keys: an item on two of them, and a name that should be on two and is on one.

use ledger_core::books::{NameEntry, Tag};
use ledger_core::limits::{HOLD_REFUND, MARKER_LIFE, NAME_LIFE};
use ledger_core::record::Record;
use ledger_core::value::{Value, View};

use super::record::{Survey, entries};
use super::wording::listed;
use super::{Finding, Kind, Options};
use crate::jobs::scratch::Scratch;
use crate::jobs::{JobError, StatePath};

/// One key's part in a transfer or a transaction.
pub(super) struct End {
    /// As in `transfer "pay:7"`.
    name: String,
    /// When it applied here, unless it is still under way.
    at: Option<f64>,
}

/// The values at each of `paths`, as text that equal values share.
pub(super) fn items(paths: &[StatePath], state: View<'_>) -> Vec<(usize, String)> {
    let at = |(position, path): (usize, &StatePath)| {
        path.find(state).into_iter().map(move |item| (position, Value::from(item).to_string()))
    };
    paths.iter().enumerate().flat_map(at).collect()
}

/// The transfers and transactions that a key has a part in.
pub(super) fn ends(record: &Record, state: View<'_>) -> Vec<End> {
    let end = |what: &str, name: &str, at| End { name: format!("{what} {name:?}"), at };
    let applied = entries(state.get("_Received")).filter_map(|(name, entry)| {
        let tags = [(Tag::Sent, "transfer"), (Tag::Delivered, "transfer"), (Tag::Transaction, "transaction")];
        let named = |(tag, what): (Tag, _)| {
            Some(end(what, name.as_str()?.strip_prefix(tag.prefix())?, NameEntry(entry).time()))
        };
        tags.into_iter().find_map(named)
    });
    let held = entries(state.get("_Held")).filter_map(|(id, _)| Some(end("transfer", id.as_str()?, None)));
    let parked = record.ops.iter().filter_map(|op| Some(end("transaction", op.get("Tx").as_str()?, None)));
    applied.chain(held).chain(parked).collect()
}

/// Each of these has keys for its members.
pub(super) struct Across<'a> {
    options: &'a Options,
    /// Items, as first read.
    items: Scratch,
    /// Those that were still there on a second reading.
    confirmed: Scratch,
    ends: Scratch,
    /// Ends whose other end has had time to land, and cannot have been swept.
    settled_ends: Scratch,
}

impl<'a> Across<'a> {
    pub fn new(options: &'a Options) -> Result<Self, JobError> {
        let new = Scratch::new;
        Ok(Self { options, items: new()?, confirmed: new()?, ends: new()?, settled_ends: new()? })
    }

    fn names_of_items(&self, survey: &Survey) -> impl Iterator<Item = String> {
        survey.items.iter().map(|(path, value)| format!("{} {value}", self.options.unique[*path]))
    }

    pub fn note_first(&self, survey: &Survey) -> Result<(), JobError> {
        self.names_of_items(survey).try_for_each(|item| self.items.insert(&item, &survey.key).map(drop))?;
        for End { name, at } in &survey.ends {
            self.ends.insert(name, &survey.key)?;
            if at.is_some_and(|at| (MARKER_LIFE..NAME_LIFE - HOLD_REFUND).contains(&(self.options.now - at))) {
                self.settled_ends.insert(name, &survey.key)?;
            }
        }
        Ok(())
    }

    /// An item that was traded during the scan is seen on both keys, so each holder is read again.
    pub fn add_suspects(&self, suspects: &Scratch) -> Result<(), JobError> {
        for item in self.items.names(2) {
            self.items.members(&item?)?.iter().try_for_each(|key| suspects.insert(key, "").map(drop))?;
        }
        Ok(())
    }

    pub fn note_second(&self, survey: &Survey) -> Result<(), JobError> {
        // Its parked leg may be the very one that gives the item up.
        for item in self.names_of_items(survey).filter(|_| !survey.has_parked_leg) {
            if self.items.contains(&item, &survey.key)? {
                self.confirmed.insert(&item, &survey.key)?;
            }
        }
        Ok(())
    }

    pub fn report(&self, mut report: impl FnMut(Finding) -> Result<(), JobError>) -> Result<(), JobError> {
        for item in self.confirmed.names(2) {
            let item = item?;
            let keys = self.confirmed.members(&item)?;
            let detail = format!("{item} is on the keys {}", listed(&keys));
            report(Finding::new(Kind::DuplicateItem, &keys[0], detail))?;
        }
        for name in self.settled_ends.names(1) {
            let name = name?;
            if let [key] = self.ends.members(&name)?.as_slice() {
                let detail = format!("{name} has applied here, and on no other key");
                report(Finding::new(Kind::HalfApplied, key, detail))?;
            }
        }
        Ok(())
    }
}
