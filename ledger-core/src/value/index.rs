//! Finds a field of a wide table without going through the others.

use alloc::rc::Rc;
use alloc::vec::Vec;
use core::hash::{BuildHasher, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};

use super::{Packed, TableView, View};

/// Where each key of one table's fields is.
#[derive(Debug)]
pub struct KeyIndex {
    hasher: DefaultHashBuilder,
    offsets: HashTable<u32>,
}

impl KeyIndex {
    /// Of a key that `table` repeats, only the first is indexed.
    pub fn of(table: TableView<'_>) -> Self {
        let (hasher, mut offsets) = (DefaultHashBuilder::default(), HashTable::with_capacity(table.field_count()));
        for (offset, key, _) in table.located_fields() {
            let key_at = |&offset: &u32| table.field_at(offset).0;
            offsets
                .entry(hash(&hasher, key), |known| key_at(known) == key, |known| hash(&hasher, key_at(known)))
                .or_insert(offset);
        }
        Self { hasher, offsets }
    }

    pub fn key_count(&self) -> usize {
        self.offsets.len()
    }

    /// The offset of `key` in `table`, which is the one that was indexed.
    pub fn find(&self, table: TableView<'_>, key: View<'_>) -> Option<u32> {
        self.offsets.find(hash(&self.hasher, key), |&offset| table.field_at(offset).0 == key).copied()
    }
}

/// The indexes of the widest tables in some JSON, which reading it built to look for repeated keys. They only save time.
#[derive(Clone, Debug, Default)]
pub struct Indexes(pub(super) Vec<(Packed, Rc<KeyIndex>)>);

impl Indexes {
    /// The index of `table`, if it shares the very bytes that were indexed.
    pub(crate) fn of(&self, table: &Packed) -> Option<Rc<KeyIndex>> {
        let found = self.0.iter().find(|(indexed, _)| core::ptr::eq(indexed.as_bytes(), table.as_bytes()));
        found.map(|(_, index)| index.clone())
    }
}

#[inline(always)]
fn hash(hasher: &DefaultHashBuilder, key: View<'_>) -> u64 {
    let mut hasher = hasher.build_hasher();
    match key {
        View::String(bytes) | View::Buffer(bytes) => hasher.write(bytes),
        // The two zeros are one key.
        other => hasher.write_u64(other.as_number().map_or(0, |number| (number + 0.0).to_bits())),
    }
    hasher.finish()
}
