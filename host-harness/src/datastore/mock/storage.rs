//! The mock's keys and their versions.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::rc::Rc;

use ledger_core::world::datastore::{Entry, Place, Stamp, Version};

const VERSIONS_KEPT: usize = 30;

/// A scope's position in [`Storage`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Scope(usize);

impl Scope {
    pub(super) const GLOBAL: Self = Self(0);
}

/// One write or removal.
#[derive(Clone)]
pub(super) struct Revision {
    /// Never used twice, so a stamp cannot match a later write.
    pub(super) number: u64,
    pub(super) text: Option<Rc<String>>,
    pub(super) at: f64,
}

impl Revision {
    pub(super) fn stamp(&self) -> Stamp {
        Stamp { tag: self.number.to_string(), written_at: self.at }
    }

    pub(super) fn entry(&self) -> Option<Entry> {
        Some(Entry { text: String::clone(self.text.as_ref()?), stamp: self.stamp() })
    }

    pub(super) fn version(&self) -> Version {
        Version { id: self.number.to_string(), at: self.at, deleted: self.text.is_none() }
    }

    /// What a conditional write must expect: nothing after a removal.
    pub(super) fn live_number(&self) -> Option<u64> {
        self.text.is_some().then_some(self.number)
    }
}

/// Each key's revisions, newest first and never empty.
type Keys = BTreeMap<Place, VecDeque<Revision>>;

pub(super) struct Storage {
    scopes: Vec<(String, Keys)>,
    writes: u64,
}

impl Default for Storage {
    fn default() -> Self {
        Self { scopes: vec![("global".into(), Keys::new())], writes: 0 }
    }
}

impl Storage {
    pub(super) fn scope(&mut self, name: &str) -> Scope {
        Scope(self.scopes.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            self.scopes.push((name.into(), Keys::new()));
            self.scopes.len() - 1
        }))
    }

    pub(super) fn clear(&mut self) {
        for (_, keys) in &mut self.scopes {
            keys.clear();
        }
    }

    /// Newest first.
    pub(super) fn revisions(&self, scope: Scope, place: &Place) -> impl Iterator<Item = &Revision> + use<'_> {
        self.scopes[scope.0].1.get(place).into_iter().flatten()
    }

    /// The key as it was `back` writes ago. Further back than is kept gives the oldest, or nothing if none was dropped.
    pub(super) fn revision(&self, scope: Scope, place: &Place, back: usize) -> Option<&Revision> {
        self.scopes[scope.0].1.get(place)?.get(back.min(VERSIONS_KEPT - 1))
    }

    pub(super) fn push(&mut self, scope: Scope, place: &Place, text: Option<Rc<String>>, at: f64) -> Stamp {
        self.writes += 1;
        let revision = Revision { number: self.writes, text, at };
        let stamp = revision.stamp();
        let keys = &mut self.scopes[scope.0].1;
        if let Some(revisions) = keys.get_mut(place) {
            revisions.truncate(VERSIONS_KEPT - 1);
            revisions.push_front(revision);
        } else {
            keys.insert(place.clone(), VecDeque::from([revision]));
        }
        stamp
    }

    /// The keys of `prefix`'s datastore that start with its key and sort after `after`, and whether each has a value.
    pub(super) fn keys<'a>(
        &'a self,
        scope: Scope,
        prefix: &'a Place,
        after: Option<String>,
    ) -> impl Iterator<Item = (&'a String, bool)> {
        let start = match after {
            Some(after) if after >= prefix.key => Bound::Excluded(Place::new(&prefix.datastore, after)),
            _ => Bound::Included(prefix.clone()),
        };
        let rest = self.scopes[scope.0].1.range((start, Bound::Unbounded));
        rest.take_while(|(place, _)| place.datastore == prefix.datastore && place.key.starts_with(&prefix.key))
            .map(|(place, revisions)| (&place.key, revisions[0].text.is_some()))
    }

    pub(super) fn dump(&self, scope: Scope) -> Vec<(Place, Entry)> {
        let keys = self.scopes[scope.0].1.iter();
        keys.filter_map(|(place, revisions)| Some((place.clone(), revisions[0].entry()?))).collect()
    }
}
