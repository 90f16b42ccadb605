//! Futures that run side by side on one thread, in the order they are woken.

use alloc::boxed::Box;
use alloc::rc::{Rc, Weak};
use alloc::sync::Arc;
use alloc::task::Wake;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::sync::atomic::{AtomicBool, Ordering};
use core::task::{Context, Poll, Waker};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::Pending;

type Spawned = RefCell<Vec<Pending<'static, ()>>>;

/// A set of running futures. Dropping it drops them.
#[derive(Default)]
pub struct Tasks {
    running: FuturesUnordered<Pending<'static, ()>>,
    /// Tasks wait here to join `running`, which may be in the middle of a poll when they are spawned.
    spawned: Rc<Spawned>,
    woken: Arc<Flag>,
}

/// Adds to a [`Tasks`], from inside one of its tasks or outside.
#[derive(Clone)]
pub struct Spawner(Weak<Spawned>);

impl Spawner {
    /// Starts `task` at the next poll of the set, if the set still exists.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        if let Some(spawned) = self.0.upgrade() {
            spawned.borrow_mut().push(Box::pin(task));
        }
    }
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Tasks {
    /// A way to add tasks.
    pub fn spawner(&self) -> Spawner {
        Spawner(Rc::downgrade(&self.spawned))
    }

    /// Drops every task.
    pub fn clear(&mut self) {
        self.running.clear();
        self.spawned.take();
    }

    /// Polls the tasks that are ready. Gives whether there is more to do even if `context` has not been woken.
    pub fn poll(&mut self, context: &mut Context<'_>) -> bool {
        self.running.extend(self.spawned.borrow_mut().drain(..));
        let task_ended = self.running.poll_next_unpin(context) == Poll::Ready(Some(()));
        task_ended || !self.spawned.borrow().is_empty()
    }

    /// Polls until every task is waiting for something outside the set.
    pub fn run_until_stalled(&mut self) {
        let waker = Waker::from(self.woken.clone());
        loop {
            self.woken.0.store(false, Ordering::Relaxed);
            if !self.poll(&mut Context::from_waker(&waker)) && !self.woken.0.load(Ordering::Relaxed) {
                return;
            }
        }
    }
}
