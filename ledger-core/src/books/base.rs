//! A book as it was stored. It never changes, and an index that it did not come with is built when first needed.

use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{OnceCell, RefCell};
use core::cmp::Ordering;

use super::mirror::Mirror;
use super::{BookField, Booking, NameEntry};
use crate::value::{Indexes, KeyIndex, Packed, TableView, View, field_bytes};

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
    entries: Vec<(Deadline, u32)>,
    sorted: usize,
}

impl Schedule {
    fn at(&mut self, rank: usize) -> Option<(Deadline, u32)> {
        const SORTED_MIN: usize = 256;
        if (self.sorted..self.entries.len()).contains(&rank) {
            let end = (rank * 4).max(SORTED_MIN).min(self.entries.len());
            let (sooner, ..) = self.entries[self.sorted..].select_nth_unstable(end - self.sorted - 1);
            sooner.sort_unstable();
            self.sorted = end;
        }
        self.entries.get(rank).copied()
    }
}

pub struct Base {
    /// The stored value. A table has all its entries as fields.
    pub value: Packed,
    by_key: OnceCell<Rc<KeyIndex>>,
    by_deadline: OnceCell<RefCell<Schedule>>,
    tally: OnceCell<Tally>,
    pub mirror: RefCell<Option<Mirror>>,
}

impl Base {
    pub fn new(value: Packed) -> Self {
        let table = value.as_table();
        let value = if table.list_len() > 0 { Packed::table([], table.entries()) } else { value };
        let (by_key, by_deadline, tally, mirror) = Default::default();
        Self { value, by_key, by_deadline, tally, mirror }
    }

    #[inline]
    pub fn table(&self) -> TableView<'_> {
        self.value.as_table()
    }

    pub fn take_index(&self, indexes: &Indexes) {
        indexes.of(self.table()).into_iter().for_each(|index| _ = self.by_key.set(index.clone()));
    }

    #[inline]
    fn index(&self) -> &KeyIndex {
        self.by_key.get_or_init(|| KeyIndex::of(self.table()).into())
    }

    #[inline]
    pub fn hash(&self, key: View<'_>) -> u64 {
        self.index().hash(key)
    }

    /// The entry at `key`, which has this [`hash`](Self::hash).
    #[inline]
    pub fn get(&self, hash: u64, key: View<'_>) -> View<'_> {
        self.index().find(self.table(), hash, key).map_or(View::Nil, |offset| self.table().field_at(offset).1)
    }

    pub fn offset(&self, key: View<'_>) -> Option<u32> {
        self.index().find(self.table(), self.hash(key), key)
    }

    /// The deadline and key of the entry that has `rank` others due before it.
    pub fn by_deadline(&self, field: BookField, rank: usize) -> Option<(Deadline, View<'_>)> {
        let schedule = self.by_deadline.get_or_init(|| {
            let mut entries = Vec::with_capacity(self.table().field_count());
            for (offset, key, entry) in self.table().located_fields() {
                entries.extend(Deadline::of(field, key, entry).map(|deadline| (deadline, offset)));
            }
            Schedule { entries, sorted: 0 }.into()
        });
        let (deadline, offset) = schedule.borrow_mut().at(rank)?;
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
