//! Finds a field of a wide table without going through the others.

use core::hash::{BuildHasher, Hasher};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::{TableView, View};

/// Most names and ids are no longer.
const SHORT_KEY_MAX: usize = 32;

/// Where each key of one table's fields is.
#[derive(Debug)]
pub struct KeyIndex {
    hasher: DefaultHashBuilder,
    offsets: HashTable<u32>,
    /// Whether any field's value is a table.
    pub(super) holds_a_table: bool,
}

impl KeyIndex {
    /// Of a key that `table` repeats, only the first is indexed.
    pub fn of(table: TableView<'_>) -> Self {
        let (hasher, offsets) = (DefaultHashBuilder::default(), HashTable::with_capacity(table.field_count()));
        let mut index = Self { hasher, offsets, holds_a_table: false };
        table.skim(
            &mut index,
            Self::add_if_surely_new,
            |Self { hasher, offsets, holds_a_table }, offset, key, value| {
                *holds_a_table |= value.as_table().is_some();
                let key_at = |&offset: &u32| table.field_at(offset).0;
                offsets
                    .entry(hash(hasher, key), |known| key_at(known) == key, |known| hash(hasher, key_at(known)))
                    .or_insert(offset);
            },
        );
        index
    }

    /// Adds `key`, and gives whether it did. It does not if that might take a call: to hash it, to compare it with
    /// another, or to make room.
    #[inline(always)]
    fn add_if_surely_new(&mut self, offset: u32, key: &[u8], _: View<'_>) -> bool {
        if key.len() > SHORT_KEY_MAX || self.offsets.capacity() == self.offsets.len() {
            return false;
        }
        // Any key whose hash looks alike is taken for the same.
        match self.offsets.entry(self.hash(View::String(key)), |_| true, |_| unreachable!("there is room")) {
            Entry::Vacant(vacant) => _ = vacant.insert(offset),
            Entry::Occupied(_) => return false,
        }
        true
    }

    pub fn key_count(&self) -> usize {
        self.offsets.len()
    }

    #[inline(always)]
    pub fn hash(&self, key: View<'_>) -> u64 {
        hash(&self.hasher, key)
    }

    /// The offset of `key`, which has this [`hash`](Self::hash), in `table`, which is the one that was indexed.
    #[inline]
    pub fn find(&self, table: TableView<'_>, hash: u64, key: View<'_>) -> Option<u32> {
        self.offsets.find(hash, |&offset| table.field_at(offset).0 == key).copied()
    }
}

#[inline(always)]
fn hash(hasher: &DefaultHashBuilder, key: View<'_>) -> u64 {
    let mut hasher = hasher.build_hasher();
    match key {
        // As two numbers it is hashed in line, and in half the products.
        View::String(bytes)
            if let (Some(first), Some(last), ..=SHORT_KEY_MAX) =
                (bytes.first_chunk(), bytes.last_chunk(), bytes.len()) =>
        {
            hasher.write_u128(u128::from_le_bytes(*first));
            hasher.write_u128(u128::from_le_bytes(*last));
        }
        View::String(bytes) | View::Buffer(bytes) | View::Unstorable(bytes) => hasher.write(bytes),
        // The two zeros are one key.
        other => hasher.write_u64(other.as_number().map_or(0, |number| (number + 0.0).to_bits())),
    }
    hasher.finish()
}
