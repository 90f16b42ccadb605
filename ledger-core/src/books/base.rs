//! A book as it was stored. It never changes, and each index on it is built when first needed.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cell::{OnceCell, RefCell};
use core::cmp::{Ordering, Reverse};
use core::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::mirror::Mirror;
use super::{BookField, Booking, NameEntry};
use crate::value::{Packed, TableView, View, field_bytes};

/// The time after which an entry is due to go. It is never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deadline(pub f64);

impl Deadline {
    #[inline]
    pub fn of(field: BookField, key: View<'_>, entry: View<'_>) -> Option<Self> {
        let time = match field {
            BookField::Received => NameEntry(entry).time(),
            BookField::Held => None,
            BookField::Booked => Booking::read(key, entry).filter(|booking| !booking.handing)?.lapses_at(),
        };
        time.filter(|time| !time.is_nan()).map(Self)
    }
}

impl Eq for Deadline {}

impl Ord for Deadline {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Deadline {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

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

/// Offsets of entries, sorted by deadline only as far as they have been asked for. Few are ever due.
struct Schedule {
    soonest: Vec<(Deadline, u32)>,
    later: BinaryHeap<Reverse<(Deadline, u32)>>,
}

pub struct Base {
    /// The stored value. A table has all its entries as fields.
    pub value: Packed,
    hasher: DefaultHashBuilder,
    /// Offsets of the fields.
    by_key: OnceCell<HashTable<u32>>,
    by_deadline: OnceCell<RefCell<Schedule>>,
    tally: OnceCell<Tally>,
    pub mirror: RefCell<Option<Mirror>>,
}

impl Base {
    pub fn new(value: Packed) -> Self {
        let table = value.as_table();
        let value = if table.list_len() > 0 { Packed::table([], table.entries()) } else { value };
        let (hasher, by_key, by_deadline, tally, mirror) = Default::default();
        Self { value, hasher, by_key, by_deadline, tally, mirror }
    }

    #[inline]
    pub fn table(&self) -> TableView<'_> {
        self.value.as_table()
    }

    #[inline]
    fn hash(&self, key: View<'_>) -> u64 {
        match key {
            View::String(text) => self.hasher.hash_one(text),
            other => self.hasher.hash_one(other.as_number().map(f64::to_bits)),
        }
    }

    pub fn get(&self, key: View<'_>) -> View<'_> {
        self.offset(key).map_or(View::Nil, |offset| self.table().field_at(offset).1)
    }

    pub fn offset(&self, key: View<'_>) -> Option<u32> {
        let table = self.table();
        let by_key = self.by_key.get_or_init(|| {
            let mut by_key = HashTable::with_capacity(table.field_count());
            for (offset, key, _) in table.located_fields() {
                by_key.insert_unique(self.hash(key), offset, |&offset| self.hash(table.field_at(offset).0));
            }
            by_key
        });
        by_key.find(self.hash(key), |&offset| table.field_at(offset).0 == key).copied()
    }

    /// The deadline and key of the entry that has `rank` others due before it.
    pub fn by_deadline(&self, field: BookField, rank: usize) -> Option<(Deadline, View<'_>)> {
        let schedule = self.by_deadline.get_or_init(|| {
            let mut dated = Vec::with_capacity(self.table().field_count());
            for (offset, key, entry) in self.table().located_fields() {
                dated.extend(Deadline::of(field, key, entry).map(|deadline| Reverse((deadline, offset))));
            }
            Schedule { soonest: Vec::new(), later: dated.into() }.into()
        });
        let Schedule { soonest, later } = &mut *schedule.borrow_mut();
        while soonest.len() <= rank {
            soonest.push(later.pop()?.0);
        }
        let (deadline, offset) = soonest[rank];
        Some((deadline, self.table().field_at(offset).0))
    }

    pub fn tally(&self) -> Tally {
        *self.tally.get_or_init(|| {
            let mut tally = Tally::default();
            self.table().fields().for_each(|(key, entry)| tally.count(1, key, entry));
            tally
        })
    }
}
