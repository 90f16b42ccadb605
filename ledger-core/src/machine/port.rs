//! The world as a machine has it: every wait is a request to the host.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use futures_channel::oneshot;
use futures_util::FutureExt;
use hashbrown::HashMap;

use super::{GameId, Output, Reply, Request, RequestId};
use crate::world::Pending;
use crate::world::reducer::{self, Batch, Halt, Reducer};

#[derive(Default)]
pub struct Port {
    outputs: RefCell<Vec<Output>>,
    waiting: RefCell<HashMap<RequestId, oneshot::Sender<Reply>>>,
    last_id: Cell<RequestId>,
}

impl Port {
    pub fn send(&self, output: Output) {
        self.outputs.borrow_mut().push(output);
    }

    pub fn take_outputs(&self) -> Vec<Output> {
        self.outputs.take()
    }

    /// Sends `request` at once, and waits for its reply.
    pub fn request(&self, request: Request) -> impl Future<Output = Option<Reply>> + use<> {
        let id = self.last_id.get().wrapping_add(1);
        self.last_id.set(id);
        let (sender, receiver) = oneshot::channel();
        self.waiting.borrow_mut().insert(id, sender);
        self.send(Output::Request { id, request });
        receiver.map(Result::ok)
    }

    /// Hands `reply` to whoever still waits for it.
    pub fn deliver(&self, id: RequestId, reply: Reply) {
        if let Some(waiter) = self.waiting.borrow_mut().remove(&id) {
            let _ = waiter.send(reply);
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
