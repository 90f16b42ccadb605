//! The entries of a book that differ from what was stored, in a map that states share.

use alloc::rc::Rc;
use alloc::vec::Vec;

use archery::RcK;
use hashbrown::{DefaultHashBuilder, HashMap};
use rpds::{HashTrieMap, List};

use crate::value::{Packed, View};

/// A change to a shared trie copies a node of each level, so they are narrower than by default.
const TRIE_DEGREE: u8 = 16;

/// The most entries of a shared plain map that are copied for a change.
const COPIED_MAX: usize = 8;

/// What a key now has.
pub struct Change {
    pub key: Packed,
    /// `None` is a removal.
    pub entry: Option<Packed>,
    /// The offset of the stored entry that it overrides.
    pub stored: Option<u32>,
}

impl Change {
    /// The entry, which is absent after a removal.
    pub fn entry(&self) -> View<'_> {
        self.entry.as_ref().map(Packed::view).into()
    }
}

/// Every change that led to a state, newest first. Two states of one book differ only in those before their trails meet.
pub type Trail = List<Change>;

#[derive(Clone)]
pub struct Changes {
    pub trail: Trail,
    /// The trail as it was after a change to each key, by the key's hash. So a key is hashed once for this and the
    /// stored book, and is never copied to be looked up. Of two keys with one hash, the later takes the next free number,
    /// which stays right since none is removed.
    earlier: Rc<HashMap<u64, Trail>>,
    /// Overrides `earlier`, and so takes every change from the first that would have had to copy much of it. A fold seldom
    /// gets that far, which spares it the trie's three allocations for each change.
    later: HashTrieMap<u64, Trail, RcK, DefaultHashBuilder>,
}

/// Where the change to some key is, or would go.
pub struct Place(u64);

impl Default for Changes {
    fn default() -> Self {
        let later = HashTrieMap::new_with_hasher_and_degree_and_ptr_kind(DefaultHashBuilder::default(), TRIE_DEGREE);
        Self { trail: Trail::new(), earlier: Rc::default(), later }
    }
}

impl Changes {
    /// The place of `key`, which has this `hash`, and its change.
    #[inline]
    pub fn find(&self, mut hash: u64, key: View<'_>) -> (Place, Option<&Change>) {
        loop {
            let later = if self.later.is_empty() { None } else { self.later.get(&hash) };
            match later.or_else(|| self.earlier.get(&hash)).and_then(Trail::first) {
                Some(other) if other.key.view() != key => hash = hash.wrapping_add(1),
                found => return (Place(hash), found),
            }
        }
    }

    /// Puts `change` in the `place` that was last found for its key.
    pub fn put(&mut self, place: Place, change: Change) {
        self.trail.push_front_mut(change);
        if self.later.is_empty() && (Rc::strong_count(&self.earlier) == 1 || self.earlier.len() <= COPIED_MAX) {
            Rc::make_mut(&mut self.earlier).insert(place.0, self.trail.clone());
        } else {
            self.later.insert_mut(place.0, self.trail.clone());
        }
    }

    fn last_trails(&self) -> impl Iterator<Item = &Trail> {
        let standing =
            self.earlier.iter().filter(|(place, _)| self.later.is_empty() || !self.later.contains_key(place));
        standing.map(|(_, trail)| trail).chain(self.later.values())
    }

    /// The last change to each key, oldest first.
    pub fn by_age(&self) -> Vec<&Change> {
        let mut trails: Vec<_> = self.last_trails().map(|trail| (trail.len(), trail)).collect();
        trails.sort_unstable_by_key(|(age, _)| *age);
        trails.into_iter().filter_map(|(_, trail)| trail.first()).collect()
    }

    /// The last change to each key, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.last_trails().filter_map(Trail::first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_whose_hashes_meet_are_kept_apart() {
        let keys = [("a", u64::MAX), ("b", u64::MAX), ("c", 0), ("b", u64::MAX)];
        let mut changes = Changes::default();
        for (number, (key, hash)) in (0..).zip(keys) {
            let (key, entry) = (View::from(key), Some(View::Number(f64::from(number)).into()));
            changes.put(changes.find(hash, key).0, Change { key: key.into(), entry, stored: None });
        }
        let entry = |(key, hash): (&str, u64)| changes.find(hash, key.into()).1?.entry().as_number();
        assert_eq!(keys.map(entry), [0.0, 3.0, 2.0, 3.0].map(Some));
        assert_eq!((entry(("d", u64::MAX)), changes.iter().count()), (None, 3));
    }

    #[test]
    fn a_copy_and_its_original_go_their_own_ways_however_many_changes_they_share() {
        let set = |changes: &mut Changes, key: u32, entry: f64| {
            let (hash, key) = (u64::from(key / 2), View::Number(key.into()));
            let change = Change { key: key.into(), entry: Some(View::Number(entry).into()), stored: None };
            changes.put(changes.find(hash, key).0, change);
        };
        let entries = |changes: &Changes| Vec::from_iter(changes.by_age().iter().flat_map(|it| it.entry().as_number()));
        for shared in 1..3 * COPIED_MAX as u32 {
            let mut original = Changes::default();
            (0..shared).for_each(|key| set(&mut original, key, key.into()));
            let mut copy = original.clone();
            set(&mut copy, 0, -1.0);
            set(&mut copy, shared, -2.0);
            assert_eq!(entries(&original), Vec::from_iter((0..shared).map(f64::from)));
            // The copy now has the plain map to itself, and an entry there that its trie may override.
            drop(original);
            set(&mut copy, 0, -3.0);
            assert_eq!(entries(&copy), Vec::from_iter((1..shared).map(f64::from).chain([-2.0, -3.0])));
            assert_eq!(copy.find(0, View::Number(0.0)).1.map(Change::entry), Some(View::Number(-3.0)));
        }
    }
}
