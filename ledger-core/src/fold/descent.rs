//! Whether a state is exactly what a fresh fold would give.

use alloc::rc::Rc;
use core::cell::Cell;

/// How a state came from the start of its fold.
///
/// States of one fold share buffers, which even a refused op or a trial run on another branch may write into. So a state
/// stands in for a fresh fold only if the ops that led to it are all that has happened.
#[derive(Clone, Default)]
pub struct Descent {
    /// The ops that applied on the way here.
    applied: usize,
    /// Everything that has happened to any state of the fold.
    events: Rc<Cell<usize>>,
}

impl Descent {
    /// Notes `events`, of which `applied` were ops that applied to this state and were left as they were given.
    pub fn note(&mut self, events: usize, applied: usize) {
        self.events.update(|count| count + events);
        self.applied += applied;
    }

    /// Whether `op_count` ops applied, and nothing else happened.
    pub fn is_plainly(&self, op_count: usize) -> bool {
        self.applied == op_count && self.events.get() == op_count
    }
}
