//! The whole core behind one function from messages to messages.
//!
//! A host hands a [`Machine`] one [`Input`] and gets back what came of it: answers to calls, and requests that it must
//! reply to. The machine never calls its host, so the host's code is free to call the machine again while it serves a
//! request. The WebAssembly module is this, with the messages in postcard.

mod calls;
mod messages;
mod port;
mod server;
mod surroundings;

use alloc::rc::Rc;
use alloc::vec::{Drain, Vec};

use calls::Registry;
pub use messages::{
    Answer, Call, CallId, Event, FoldReport, GameId, HostState, Input, Output, Reply, Request, RequestId, ServerCall,
    StateId,
};
use port::Port;

use crate::world::tasks::Tasks;

/// Changes whenever the encoding of a message does.
pub const INTERFACE_VERSION: u32 = 1;

/// One instance of the core, with its games and the calls under way.
///
/// ```
/// use ledger_core::machine::{Answer, Call, Input, Machine, Output};
/// use ledger_core::value::Packed;
///
/// let call = Call::MeasureValue { value: Packed::record([("Gold", 100.0.into())]) };
/// let outputs: Vec<_> = Machine::default().step(Input::Call { id: 7, call }).collect();
/// assert_eq!(outputs, [Output::Answer { id: 7, answer: Ok(Answer::Size(Ok(12))) }]);
/// ```
#[derive(Default)]
pub struct Machine {
    port: Rc<Port>,
    registry: Rc<Registry>,
    tasks: Tasks,
    /// Those of the last step. The port's list and this take turns, so that a step allocates none.
    outputs: Vec<Output>,
}

impl Machine {
    /// Takes `input`, and runs until every call is waiting for the host. Requests must be served in the order given.
    pub fn step(&mut self, input: Input) -> Drain<'_, Output> {
        match input {
            Input::Call { id, call } => self.start(id, call),
            Input::Reply { id, reply } => self.port.replies.deliver(id, reply),
        }
        self.tasks.run_until_stalled();
        self.port.swap_outputs(&mut self.outputs);
        self.outputs.drain(..)
    }

    fn start(&self, id: CallId, call: Call) {
        let (port, registry, spawner) = (self.port.clone(), self.registry.clone(), self.tasks.spawner());
        // Calls on the server have a task of their own kind, which is much smaller than a fold's.
        match call {
            Call::Server(call) => spawner.spawn(async move {
                port.send(Output::Answer { id, answer: registry.serve(call).await });
            }),
            call => spawner.clone().spawn(async move {
                port.send(Output::Answer { id, answer: registry.answer(call, &port, spawner).await });
            }),
        }
    }
}
