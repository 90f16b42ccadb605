//! One server's requests on a key go first in, first out.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::rc::Rc;
use core::cell::{Cell, RefCell};

use futures_channel::oneshot;

use super::{Reason, Step, deny};
use crate::world::datastore::Place;

#[derive(Default)]
pub struct Queues {
    /// The first of each line has its turn.
    lines: RefCell<BTreeMap<Place, VecDeque<Waiter>>>,
    last_number: Cell<u64>,
}

struct Waiter {
    number: u64,
    wake: Option<oneshot::Sender<()>>,
    is_save: bool,
}

/// A place in line, which passes on when this is dropped.
pub struct Ticket {
    queues: Rc<Queues>,
    pub place: Place,
    number: u64,
    woken: Option<oneshot::Receiver<()>>,
}

impl Queues {
    /// Joins the line for `place`. `is_save` says that a session's ops depend on it.
    pub fn join(self: &Rc<Self>, place: Place, is_save: bool) -> Ticket {
        let number = self.last_number.replace(self.last_number.get() + 1);
        let mut lines = self.lines.borrow_mut();
        let line = lines.entry(place.clone()).or_default();
        let (wake, woken) = (!line.is_empty()).then(oneshot::channel).unzip();
        line.push_back(Waiter { number, wake, is_save });
        Ticket { queues: self.clone(), place, number, woken }
    }

    /// Turns away all that waits but the last of each line.
    ///
    /// DIFFERS: a session's save is never turned away. Ledger 4.0.6 drops it if any other call came after it.
    pub fn cut(&self) {
        for line in self.lines.borrow_mut().values_mut() {
            let last = line.back().map(|waiter| waiter.number);
            line.retain(|waiter| waiter.wake.is_none() || waiter.is_save || Some(waiter.number) == last);
        }
    }
}

impl Ticket {
    /// Ends when it is this ticket's turn.
    pub async fn turn(&mut self) -> Step {
        if let Some(woken) = &mut self.woken
            && woken.await.is_err()
        {
            return deny(Reason::Closed, "the request was dropped at shutdown");
        }
        self.woken = None;
        Ok(())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut lines = self.queues.lines.borrow_mut();
        let Some(line) = lines.get_mut(&self.place) else { return };
        if let Some(position) = line.iter().position(|waiter| waiter.number == self.number) {
            line.remove(position);
        }
        match line.front_mut() {
            Some(next) => drop(next.wake.take().map(|wake| wake.send(()))),
            None => drop(lines.remove(&self.place)),
        }
    }
}
