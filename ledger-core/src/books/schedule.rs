//! The order in which the stored entries of a book fall due.

use alloc::vec::Vec;
use core::cmp::Ordering;

use super::{BookField, Booking, NameEntry};
use crate::limits::DAY;
use crate::value::{TableView, View};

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

/// Offsets of entries, found and sorted by deadline only as far as they have been asked for. Few are ever due.
#[derive(Default)]
pub struct Schedule {
    /// `entries` has all whose deadline is before this.
    horizon: Option<f64>,
    entries: Vec<(Deadline, u32)>,
    sorted: usize,
}

impl Schedule {
    /// The offset of the entry of `book` that has `rank` others due before it, if its deadline is before `time`.
    pub fn due(&mut self, field: BookField, book: TableView<'_>, rank: usize, time: f64) -> Option<u32> {
        const SORTED_MIN: usize = 256;
        match self.horizon {
            // Few logs span more. One that does has the book gone through once more, and no oftener.
            None => self.gather(field, book, time + DAY),
            Some(horizon) if horizon < time || horizon.is_nan() => self.gather(field, book, f64::INFINITY),
            Some(_) => {}
        }
        if (self.sorted..self.entries.len()).contains(&rank) {
            let end = (rank * 4).max(SORTED_MIN).min(self.entries.len());
            let (sooner, ..) = self.entries[self.sorted..].select_nth_unstable(end - self.sorted - 1);
            sooner.sort_unstable();
            self.sorted = end;
        }
        self.entries.get(rank).filter(|(deadline, _)| deadline.0 < time).map(|(_, offset)| *offset)
    }

    #[inline(never)]
    fn gather(&mut self, field: BookField, book: TableView<'_>, horizon: f64) {
        let mut entries = Vec::new();
        book.skim(
            &mut entries,
            #[inline(always)]
            move |_, _, _, entry| {
                field == BookField::Received && NameEntry(entry).plain_time().is_some_and(|time| time >= horizon)
            },
            |entries, offset, key, entry| {
                if let Some(deadline) = Deadline::of(field, key, entry).filter(|deadline| deadline.0 < horizon) {
                    entries.push((deadline, offset));
                }
            },
        );
        *self = Self { horizon: Some(horizon), entries, sorted: 0 };
    }
}
