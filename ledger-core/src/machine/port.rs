//! The world as a machine has it: every wait is a request to the host.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use hashbrown::HashMap;

use super::{GameId, Output, Reply, Request, RequestId};
use crate::world::Pending;
use crate::world::reducer::{self, Batch, Halt, Reducer};

#[derive(Default)]
pub struct Port {
    outputs: RefCell<Vec<Output>>,
    waiting: RefCell<HashMap<RequestId, Waiter>>,
    last_id: Cell<RequestId>,
}

/// A request that is out. A channel would do, but its allocation and atomics were a tenth of a session's `Apply`.
enum Waiter {
    Waiting(Option<Waker>),
    Replied(Reply),
}

/// The reply to one request.
pub struct Awaited {
    port: Rc<Port>,
    id: RequestId,
}

impl Future for Awaited {
    type Output = Option<Reply>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Reply>> {
        let mut waiting = self.port.waiting.borrow_mut();
        if let Some(Waiter::Waiting(waker)) = waiting.get_mut(&self.id) {
            *waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(if let Some(Waiter::Replied(reply)) = waiting.remove(&self.id) { Some(reply) } else { None })
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        self.port.waiting.borrow_mut().remove(&self.id);
    }
}

impl Port {
    pub fn send(&self, output: Output) {
        self.outputs.borrow_mut().push(output);
    }

    pub fn take_outputs(&self) -> Vec<Output> {
        self.outputs.take()
    }

    /// Sends `request` at once, and waits for its reply.
    pub fn request(self: &Rc<Self>, request: Request) -> Awaited {
        let id = self.last_id.get().wrapping_add(1);
        self.last_id.set(id);
        self.waiting.borrow_mut().insert(id, Waiter::Waiting(None));
        self.send(Output::Request { id, request });
        Awaited { port: self.clone(), id }
    }

    /// Hands `reply` to whoever still waits for it.
    pub fn deliver(&self, id: RequestId, reply: Reply) {
        let mut waiting = self.waiting.borrow_mut();
        if let Some(waiter) = waiting.get_mut(&id)
            && let Waiter::Waiting(Some(waker)) = core::mem::replace(waiter, Waiter::Replied(reply))
        {
            waker.wake();
        }
    }
}

pub struct HostReducer {
    pub port: Rc<Port>,
    pub game: GameId,
}

impl Reducer for HostReducer {
    fn serve(&self, batch: Batch) -> Pending<'_, Result<reducer::Reply, Halt>> {
        Box::pin(self.port.request(Request::Reducer { game: self.game, batch }).map(|reply| match reply {
            Some(Reply::Reducer(reply)) => reply,
            _ => Err("the host did not reply as a reducer".into()),
        }))
    }
}
