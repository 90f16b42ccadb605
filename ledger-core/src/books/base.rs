//! A book as it was stored. It never changes, and an index that it did not come with is built when first needed.

use alloc::rc::Rc;
use core::cell::{OnceCell, RefCell};

use super::BookField;
use super::mirror::Mirror;
use super::schedule::Schedule;
use crate::value::{KeyIndex, Packed, TableView, View, WideTable, WideTables, field_bytes};

/// What some entries add to a book's size. Signed, so that it can also be a difference.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub bytes: i64,
    /// Entries that cannot be stored in a table of string keys.
    pub irregular: i64,
}

impl Tally {
    /// Counts an entry in with a `sign` of 1, or out with -1.
    pub fn count(&mut self, sign: i64, key: View<'_>, entry: View<'_>) {
        const BOOK_DEPTH: u32 = 2;
        match field_bytes(key, entry, BOOK_DEPTH) {
            Some(bytes) => self.bytes += sign * bytes as i64,
            None => self.irregular += sign,
        }
    }
}

pub struct Base {
    /// The stored value. A table has all its entries as fields.
    pub value: Packed,
    wide: OnceCell<Rc<WideTable>>,
    schedule: RefCell<Schedule>,
    tally: OnceCell<Tally>,
    pub mirror: RefCell<Option<Mirror>>,
}

impl Base {
    pub fn new(value: Packed) -> Self {
        let table = value.as_table();
        let value = if table.list_len() > 0 { Packed::table([], table.entries()) } else { value };
        let (wide, schedule, tally, mirror) = Default::default();
        Self { value, wide, schedule, tally, mirror }
    }

    #[inline]
    pub fn table(&self) -> TableView<'_> {
        self.value.as_table()
    }

    pub fn learn_from(&self, wide_tables: &WideTables) {
        wide_tables.of(self.table()).into_iter().for_each(|wide| _ = self.wide.set(wide.clone()));
    }

    #[inline]
    fn wide(&self) -> &WideTable {
        self.wide.get_or_init(|| WideTable::of(self.table()).into())
    }

    #[inline]
    fn index(&self) -> &KeyIndex {
        &self.wide().index
    }

    #[inline]
    pub fn hash(&self, key: View<'_>) -> u64 {
        self.index().hash(key)
    }

    /// The offset of `key`, which has this [`hash`](Self::hash).
    #[inline]
    pub fn offset(&self, hash: u64, key: View<'_>) -> Option<u32> {
        self.index().find(self.table(), hash, key)
    }

    /// The key of the entry that has `rank` others due before it, if its deadline is before `time`.
    pub fn due(&self, field: BookField, rank: usize, time: f64) -> Option<View<'_>> {
        let offset = self.schedule.borrow_mut().due(field, self.table(), rank, time)?;
        Some(self.table().field_at(offset).0)
    }

    pub fn tally(&self) -> Tally {
        *self.tally.get_or_init(|| {
            let (table, mut tally) = (self.table(), Tally::default());
            for stretch in self.wide().stretches(table) {
                match stretch.known_bytes() {
                    Some(bytes) => tally.bytes += i64::from(bytes),
                    None => table.fields_in(stretch.fields).for_each(|(_, key, entry)| tally.count(1, key, entry)),
                }
            }
            tally
        })
    }
}
