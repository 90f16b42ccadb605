//! The entries of a book that differ from what was stored, in a map that states share.

use alloc::vec::Vec;

use archery::RcK;
use hashbrown::DefaultHashBuilder;
use rpds::{HashTrieMap, List};

use crate::value::{Packed, View};

/// A change to a shared trie copies a node of each level, so they are narrower than by default.
const TRIE_DEGREE: u8 = 16;

/// What a key now has.
pub struct Change {
    pub key: Packed,
    /// `None` is a removal.
    pub entry: Option<Packed>,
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
    /// The trail as it was after each key's last change, by the key's hash. So a key is hashed once for this and the
    /// stored book, and is never copied to be looked up. Of two keys with one hash, the later takes the next free number,
    /// which stays right since none is removed.
    latest: HashTrieMap<u64, Trail, RcK, DefaultHashBuilder>,
}

/// Where the change to some key is, or would go.
pub struct Place(u64);

impl Default for Changes {
    fn default() -> Self {
        let latest = HashTrieMap::new_with_hasher_and_degree_and_ptr_kind(DefaultHashBuilder::default(), TRIE_DEGREE);
        Self { trail: Trail::new(), latest }
    }
}

impl Changes {
    /// The place of `key`, which has this `hash`, and its change.
    #[inline]
    pub fn find(&self, mut hash: u64, key: View<'_>) -> (Place, Option<&Change>) {
        loop {
            match self.latest.get(&hash).and_then(Trail::first) {
                Some(other) if other.key.view() != key => hash = hash.wrapping_add(1),
                found => return (Place(hash), found),
            }
        }
    }

    /// Puts `change` in the `place` that was last found for its key.
    pub fn put(&mut self, place: Place, change: Change) {
        self.trail.push_front_mut(change);
        self.latest.insert_mut(place.0, self.trail.clone());
    }

    /// How many keys have changed.
    pub fn len(&self) -> usize {
        self.latest.size()
    }

    /// The last change to each key, oldest first.
    pub fn by_age(&self) -> impl Iterator<Item = &Change> {
        let mut trails: Vec<_> = self.latest.values().map(|trail| (trail.len(), trail)).collect();
        trails.sort_unstable_by_key(|(age, _)| *age);
        trails.into_iter().filter_map(|(_, trail)| trail.first())
    }

    /// The last change to each key, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.latest.values().filter_map(Trail::first)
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
            changes.put(changes.find(hash, key).0, Change { key: key.into(), entry });
        }
        let entry = |(key, hash): (&str, u64)| changes.find(hash, key.into()).1?.entry().as_number();
        assert_eq!(keys.map(entry), [0.0, 3.0, 2.0, 3.0].map(Some));
        assert_eq!((entry(("d", u64::MAX)), changes.len()), (None, 3));
    }
}
