//! The world as a machine has it: every wait is a request to the host.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use futures_util::FutureExt;

use super::{GameId, Output, Reply, Request, RequestId};
use crate::world::Pending;
use crate::world::mailbox::{Expected, Mailbox};
use crate::world::reducer::{self, Batch, Halt, Reducer};

#[derive(Default)]
pub struct Port {
    outputs: RefCell<Vec<Output>>,
    pub replies: Mailbox<Reply>,
    last_id: Cell<RequestId>,
}

impl Port {
    pub fn send(&self, output: Output) {
        self.outputs.borrow_mut().push(output);
    }

    pub fn swap_outputs(&self, empty: &mut Vec<Output>) {
        core::mem::swap(&mut *self.outputs.borrow_mut(), empty);
    }

    /// Sends `request` at once, and waits for its reply.
    pub fn request(&self, request: Request) -> Expected<Reply> {
        let id = self.last_id.get().wrapping_add(1);
        self.last_id.set(id);
        self.send(Output::Request { id, request });
        self.replies.expect(id)
    }
}

pub struct HostReducer {
    pub port: Rc<Port>,
    pub game: GameId,
}

impl Reducer for HostReducer {
    fn serve(&self, batch: Batch) -> Pending<'_, Result<reducer::Reply, Halt>> {
        Box::pin(self.port.request(Request::Reducer { game: self.game, batch }).map(|reply| match reply {
            Reply::Reducer(reply) => reply,
            _ => Err("the host did not reply as a reducer".into()),
        }))
    }
}
