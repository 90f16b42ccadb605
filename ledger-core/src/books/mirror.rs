//! The real, frozen table that a reducer sees in place of a book.
//!
//! All the states that come from one stored book share one mirror, which is patched to match whichever of them the
//! reducer is about to see. That is safe only while nothing else can see the mirror, so one that was aliased in a state
//! or handed to a caller is pinned, and copied before its next patch.

use alloc::rc::Rc;
use alloc::vec::Vec;

use super::base::Base;
use super::changes::Trail;
use super::{Book, Books};
use crate::value::{Packed, View};
use crate::world::reducer::Order;
use crate::world::slots::{Handle, Slots};

pub struct Mirror {
    handle: Handle,
    /// The trail of the state that it shows.
    trail: Trail,
    pinned: bool,
}

/// A mirror that the host may patch during a request. Meanwhile no state can be given it.
pub struct Loan {
    mirror: Mirror,
    base: Rc<Base>,
}

impl Loan {
    /// The patch from the last book that this was caught up with to `book`, which came of that one, unless it has started
    /// afresh since.
    pub fn catch_up(&mut self, book: &Book) -> Option<Packed> {
        let trail = &book.contents.as_ref().filter(|contents| Rc::ptr_eq(&contents.base, &self.base))?.changes.trail;
        let earlier = core::mem::replace(&mut self.mirror.trail, trail.clone());
        let changes: Vec<_> = trail.iter().take(trail.len() - earlier.len()).collect();
        Some(Packed::table([], changes.into_iter().rev().map(|change| (change.key.view(), change.entry()))))
    }

    /// Gives the mirror back, as the host has patched it to show `book`.
    pub fn end(self, book: &Book) {
        if let Some(contents) = &book.contents {
            contents.base.mirror.replace(Some(Mirror { trail: contents.changes.trail.clone(), ..self.mirror }));
        }
    }
}

impl Book {
    /// A book whose `value` the host already holds at `handle`, where the game's code put it.
    pub(crate) fn adopt(field: super::BookField, value: Packed, handle: Handle) -> Self {
        let book = Self::new(field, value);
        if let Some(contents) = &book.contents {
            contents.base.mirror.replace(Some(Mirror { handle, trail: Trail::new(), pinned: true }));
        }
        book
    }

    /// The book's mirror, up to date until the next call on any state of this book.
    pub(crate) fn mirror(&self, slots: &Slots) -> Option<Handle> {
        let contents = self.contents.as_ref()?;
        let mut mirror = contents.base.mirror.borrow_mut();
        let mirror = mirror.get_or_insert_with(|| {
            let handle = slots.load(self.pack());
            slots.order(Order::Freeze { slot: handle.slot() });
            Mirror { handle, trail: contents.changes.trail.clone(), pinned: false }
        });
        let keys = keys_apart(&mirror.trail, &contents.changes.trail);
        if !keys.is_empty() {
            // Oldest first, as between ops.
            let entries = Packed::table([], keys.iter().rev().map(|key| (key.view(), self.get(key.view()))));
            let handle = slots.allocate();
            let (from, into) = (mirror.handle.slot(), handle.slot());
            slots.order(Order::Patch { from, into, entries, links: Vec::new(), in_place: !mirror.pinned });
            *mirror = Mirror { handle, trail: contents.changes.trail.clone(), pinned: false };
        }
        Some(mirror.handle.clone())
    }

    /// Takes the mirror, which must be up to date, if it is a table that may be patched in place.
    pub(crate) fn lend_mirror(&self) -> Option<Loan> {
        let base = self.contents.as_ref().filter(|_| self.is_table())?.base.clone();
        let mirror = base.mirror.borrow_mut().take_if(|mirror| !mirror.pinned)?;
        Some(Loan { mirror, base })
    }

    /// This book, cut down to the entries that may differ in `other`.
    pub(crate) fn unlike(&self, other: &Self) -> Packed {
        match (&self.contents, &other.contents) {
            (Some(ours), Some(theirs)) if Rc::ptr_eq(&ours.base, &theirs.base) => {
                let mut keys = keys_apart(&ours.changes.trail, &theirs.changes.trail);
                keys.sort_unstable();
                keys.dedup();
                let entries = keys.iter().map(|key| (key.view(), self.get(key.view())));
                Packed::table([], entries.filter(|(_, entry)| *entry != View::Nil))
            }
            _ => self.pack(),
        }
    }
}

impl Books {
    /// Keeps each mirror's present table as it is for good.
    pub(crate) fn pin_mirrors(&self) {
        for contents in self.0.iter().filter_map(|book| book.contents.as_ref()) {
            contents.base.mirror.borrow_mut().iter_mut().for_each(|mirror| mirror.pinned = true);
        }
    }
}

/// The keys of both trails before they meet.
fn keys_apart<'a>(left: &'a Trail, right: &'a Trail) -> Vec<&'a Packed> {
    let (longer, shorter) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut longer_changes = longer.iter();
    let mut keys: Vec<_> =
        longer_changes.by_ref().take(longer.len() - shorter.len()).map(|change| &change.key).collect();
    let apart = longer_changes.zip(shorter).take_while(|(left, right)| !core::ptr::eq(*left, *right));
    keys.extend(apart.flat_map(|(left, right)| [&left.key, &right.key]));
    keys
}
