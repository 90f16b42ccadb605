//! Replies that are awaited by number, on one thread.

use alloc::rc::Rc;
use core::cell::RefCell;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

/// The replies that someone waits for.
///
/// A channel for each would do, but their allocations and atomics were a tenth of a session's `Apply`.
pub struct Mailbox<T>(Rc<RefCell<HashMap<u32, Letter<T>>>>);

enum Letter<T> {
    Expected(Option<Waker>),
    Arrived(T),
}

/// One reply. A reply that comes after this is dropped is thrown away.
pub struct Expected<T> {
    mailbox: Mailbox<T>,
    id: u32,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Self(Rc::default())
    }
}

impl<T> Mailbox<T> {
    /// Waits for the reply to `id`.
    pub fn expect(&self, id: u32) -> Expected<T> {
        self.0.borrow_mut().insert(id, Letter::Expected(None));
        Expected { mailbox: Self(self.0.clone()), id }
    }

    /// Hands `reply` to whoever still waits for it.
    pub fn deliver(&self, id: u32, reply: T) {
        if let Some(letter) = self.0.borrow_mut().get_mut(&id) {
            letter.arrive(|| reply);
        }
    }

    /// Hands `reply` to everyone who still waits.
    pub fn deliver_to_all(&self, reply: impl Fn() -> T) {
        self.0.borrow_mut().values_mut().for_each(|letter| letter.arrive(&reply));
    }
}

impl<T> Letter<T> {
    fn arrive(&mut self, reply: impl FnOnce() -> T) {
        if let Self::Expected(waker) = self {
            let waker = waker.take();
            *self = Self::Arrived(reply());
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

impl<T> Future for Expected<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let mut letters = self.mailbox.0.borrow_mut();
        let Entry::Occupied(mut letter) = letters.entry(self.id) else { return Poll::Pending };
        if let Letter::Expected(waker) = letter.get_mut() {
            *waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        if let Letter::Arrived(reply) = letter.remove() { Poll::Ready(reply) } else { Poll::Pending }
    }
}

impl<T> Drop for Expected<T> {
    fn drop(&mut self) {
        self.mailbox.0.borrow_mut().remove(&self.id);
    }
}
