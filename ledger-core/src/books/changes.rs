//! The entries of a book that differ from what was stored, in a map that states share.

use archery::RcK;
use hashbrown::DefaultHashBuilder;
use rpds::HashTrieMap;

use crate::value::{Packed, View};

/// A change to a shared trie copies a node of each level, so they are narrower than by default.
const TRIE_DEGREE: u8 = 16;

/// What a key now has.
pub struct Change {
    pub key: Packed,
    /// `None` is a removal.
    pub entry: Option<Packed>,
}

/// Changes, by the hash of their key. So a key is hashed once for this and the stored book, and is never copied to be
/// looked up. Of two keys with one hash, the later takes the next free number, which stays right since none is removed.
#[derive(Clone)]
pub struct Changes(HashTrieMap<u64, Change, RcK, DefaultHashBuilder>);

/// Where the change to some key is, or would go.
pub struct Place(u64);

impl Default for Changes {
    fn default() -> Self {
        Self(HashTrieMap::new_with_hasher_and_degree_and_ptr_kind(DefaultHashBuilder::default(), TRIE_DEGREE))
    }
}

impl Changes {
    /// The place of `key`, which has this `hash`, and its change.
    #[inline]
    pub fn find(&self, mut hash: u64, key: View<'_>) -> (Place, Option<&Change>) {
        loop {
            match self.0.get(&hash) {
                Some(other) if other.key.view() != key => hash = hash.wrapping_add(1),
                found => return (Place(hash), found),
            }
        }
    }

    /// Puts `change` in the `place` that was last found for its key.
    pub fn put(&mut self, place: Place, change: Change) {
        self.0.insert_mut(place.0, change);
    }

    pub fn len(&self) -> usize {
        self.0.size()
    }

    /// The changes, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.0.values()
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
        let entry = |(key, hash): (&str, u64)| changes.find(hash, key.into()).1?.entry.as_ref()?.view().as_number();
        assert_eq!(keys.map(entry), [0.0, 3.0, 2.0, 3.0].map(Some));
        assert_eq!((entry(("d", u64::MAX)), changes.len()), (None, 3));
    }
}
