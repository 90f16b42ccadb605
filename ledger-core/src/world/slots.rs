//! The core's end of a [`Reducer`]: owned slots, and orders that wait for the next question.

use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use super::reducer::{Batch, Failure, Order, Question, Reduced, Reducer, Reply, Slot};
use crate::Error;
use crate::value::Packed;

/// The slots of one reducer's host.
#[derive(Clone)]
pub struct Slots(Rc<Shared>);

struct Shared {
    reducer: Rc<dyn Reducer>,
    orders: RefCell<Vec<Order>>,
    free: RefCell<Vec<Slot>>,
    count: Cell<Slot>,
}

/// Keeps a slot's value alive.
#[derive(Clone)]
pub struct Handle(Rc<Owned>);

struct Owned {
    slot: Slot,
    slots: Slots,
    outlines_asked: Cell<u32>,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // The number can be used again at once, since the host sees this order before any that follows.
        self.slots.order(Order::Release { slot: self.slot });
        self.slots.unreserve(self.slot);
    }
}

impl Handle {
    pub fn slot(&self) -> Slot {
        self.0.slot
    }

    /// Notes that an outline of the slot is being asked for, and numbers it.
    pub fn number_outline(&self) -> u32 {
        self.0.outlines_asked.update(|count| count.wrapping_add(1));
        self.0.outlines_asked.get()
    }

    /// Gives the host the tokens of an outline, unless it has since made another, which they might not fit.
    pub fn remember(&self, outline: u32, tokens: Vec<u64>) {
        if outline == self.0.outlines_asked.get() && !tokens.is_empty() {
            self.slots().order(Order::Remember { slot: self.slot(), tokens });
        }
    }

    pub fn slots(&self) -> &Slots {
        &self.0.slots
    }
}

impl Slots {
    pub fn new(reducer: Rc<dyn Reducer>) -> Self {
        Self(Rc::new(Shared { reducer, orders: RefCell::default(), free: RefCell::default(), count: Cell::new(0) }))
    }

    /// A slot that the host is about to be told to fill.
    pub fn allocate(&self) -> Handle {
        let slot = self.reserve();
        self.0
            .orders
            .borrow_mut()
            .pop_if(|last| matches!(last, Order::Release { slot: released } if *released == slot));
        self.own(slot)
    }

    /// The number of an empty slot that the host will seldom fill. Follow with [`own`](Self::own) if it may have, and
    /// otherwise with [`unreserve`](Self::unreserve).
    pub fn reserve(&self) -> Slot {
        self.0.free.borrow_mut().pop().unwrap_or_else(|| self.0.count.replace(self.0.count.get() + 1))
    }

    pub fn unreserve(&self, slot: Slot) {
        self.0.free.borrow_mut().push(slot);
    }

    pub fn own(&self, slot: Slot) -> Handle {
        Handle(Rc::new(Owned { slot, slots: self.clone(), outlines_asked: Cell::new(0) }))
    }

    pub fn order(&self, order: Order) {
        self.0.orders.borrow_mut().push(order);
    }

    /// A slot holding a new, writable copy of `value`.
    pub fn load(&self, value: Packed) -> Handle {
        let handle = self.allocate();
        self.order(Order::Load { into: handle.slot(), value });
        handle
    }

    /// Waits until the host has every value that it was told to make.
    pub async fn flush(&self) -> Result<(), Error> {
        let makes_a_value = |order: &Order| !matches!(order, Order::Release { .. } | Order::Remember { .. });
        if self.0.orders.borrow().iter().any(makes_a_value) {
            self.ask(Question::Nothing).await?;
        }
        Ok(())
    }

    async fn ask(&self, question: Question) -> Result<Reply, Error> {
        // An empty list stays, for its room.
        let orders = if self.0.orders.borrow().is_empty() { Vec::new() } else { self.0.orders.take() };
        let batch = Batch { orders, question };
        self.0.reducer.serve(batch).await.map_err(Error::Halted)
    }

    pub async fn ask_outcome(&self, question: Question) -> Result<Result<(), Failure>, Error> {
        match self.ask(question).await? {
            Reply::Done => Ok(Ok(())),
            Reply::Failed(failure) => Ok(Err(failure)),
            _ => Err(unexpected("an outcome")),
        }
    }

    pub async fn ask_value(&self, question: Question) -> Result<Packed, Error> {
        let Reply::Value(value) = self.ask(question).await? else { return Err(unexpected("a value")) };
        Ok(value)
    }

    pub async fn ask_reduced(&self, question: Question) -> Result<Reduced, Error> {
        let Reply::Reduced(reduced) = self.ask(question).await? else { return Err(unexpected("a run of ops")) };
        Ok(reduced)
    }
}

pub fn unexpected(wanted: &str) -> Error {
    Error::Engine(format!("the reducer's host did not reply with {wanted}"))
}
