//! Ledger's three tables in a state: applied names, money held for transfers, and reservations.
//!
//! They can be most of a state, and most ops change one entry. So they live here, where an op costs what it changes,
//! and the reducer is shown a mirror.

mod base;
mod book;
mod bookings;
mod changes;
mod holds;
mod mirror;
mod names;
mod schedule;

use core::ops::{Index, IndexMut};

use crate::value::WideTables;
pub use crate::world::reducer::BookField;
pub use book::Book;
pub use bookings::Booking;
pub use holds::Hold;
pub(crate) use mirror::Loan;
pub use names::{BadName, NameEntry, Tag};

/// The three books of one state. Cloning them copies nothing.
#[derive(Clone)]
pub struct Books([Book; 3]);

impl Default for Books {
    fn default() -> Self {
        Self(BookField::ALL.map(Book::absent))
    }
}

impl Books {
    /// Spares the books building any index, or taking any measure, that `wide_tables` has.
    pub(crate) fn learn_from(&self, wide_tables: &WideTables) {
        self.0.iter().flat_map(|book| &book.contents).for_each(|contents| contents.base.learn_from(wide_tables));
    }

    /// The fields that the state has.
    pub(crate) fn present(&self) -> impl Iterator<Item = BookField> {
        BookField::ALL.into_iter().filter(|field| self[*field].contents.is_some())
    }

    /// Whether the state has none of the three fields.
    pub(crate) fn are_absent(&self) -> bool {
        self.0.iter().all(|book| book.contents.is_none())
    }
}

impl Index<BookField> for Books {
    type Output = Book;

    fn index(&self, field: BookField) -> &Book {
        &self.0[field as usize]
    }
}

impl IndexMut<BookField> for Books {
    fn index_mut(&mut self, field: BookField) -> &mut Book {
        &mut self.0[field as usize]
    }
}
