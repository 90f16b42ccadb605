//! Drives one running core: sends it calls, and serves its requests.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures_util::FutureExt;
use hashbrown::HashMap;
use ledger_core::Error;
use ledger_core::machine::{Answer, Call, GameId, Input, Output, Reply, Request, RequestId};
use ledger_core::world::mailbox::Mailbox;
use ledger_core::world::reducer::ImmediateReducer;

use super::{Core, Engine, Surroundings};
use crate::Game;

/// One running core. Clones are the same instance.
///
/// No borrow is held while a request is served, so a reducer may call the instance that is running it.
#[derive(Clone)]
pub struct Instance(Rc<Shared>);

struct Shared {
    core: RefCell<Box<dyn Core>>,
    /// Outputs not yet handled. They are shared with nested calls, which keeps them in order.
    outputs: RefCell<VecDeque<Output>>,
    answers: Mailbox<Result<Answer, Error>>,
    reducers: RefCell<HashMap<GameId, Rc<dyn ImmediateReducer>>>,
    surroundings: RefCell<Option<Rc<Surroundings>>>,
    last_number: Cell<u32>,
}

impl Shared {
    fn abandon_calls(&self) {
        self.answers.deliver_to_all(|| Err(Error::Engine("it was dropped during the call".into())));
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.abandon_calls();
    }
}

impl Instance {
    /// Starts a core on `engine`.
    pub fn new(engine: &Engine) -> Result<Self, Error> {
        let (outputs, answers, reducers, surroundings, last_number) = Default::default();
        let core = engine.start()?.into();
        Ok(Self(Rc::new(Shared { core, outputs, answers, reducers, surroundings, last_number })))
    }

    /// Serves the core's datastore and clock requests from `surroundings`.
    pub(crate) fn surround(&self, surroundings: Rc<Surroundings>) {
        self.0.surroundings.replace(Some(surroundings));
    }

    /// Drops the core in the middle of whatever it is doing. Every call fails from now on.
    pub(crate) fn halt(&self) {
        struct Halted;
        impl Core for Halted {
            fn step(&mut self, _: Input, _: &mut VecDeque<Output>) -> Result<(), Error> {
                Err(Error::Engine("the server was halted".into()))
            }
        }
        drop((self.0.core.replace(Box::new(Halted)), self.0.outputs.take()));
        self.0.abandon_calls();
    }

    /// Forgets a defined game, and its code.
    pub(crate) fn forget(&self, game: GameId) {
        drop(self.call(Call::Forget { game }));
        self.0.reducers.borrow_mut().remove(&game);
    }

    /// A number to name a call, a game or a state by.
    pub fn next_number(&self) -> u32 {
        self.0.last_number.set(self.0.last_number.get().wrapping_add(1));
        self.0.last_number.get()
    }

    /// Makes `game` known to the core.
    pub fn define(&self, game: &Game) -> Result<GameId, Error> {
        let id = self.next_number();
        self.call_now(Call::Define { game: id, definition: game.definition().clone() })?;
        self.0.reducers.borrow_mut().insert(id, game.open_reducer()?);
        Ok(id)
    }

    /// The host of a defined game's code and states.
    pub fn reducer(&self, game: GameId) -> Option<Rc<dyn ImmediateReducer>> {
        self.0.reducers.borrow().get(&game).cloned()
    }

    /// Starts `call` at once, and gives its answer when that comes.
    pub fn call(&self, call: Call) -> impl Future<Output = Result<Answer, Error>> + use<> {
        let id = self.next_number();
        let answer = self.0.answers.expect(id);
        self.feed(Input::Call { id, call });
        answer
    }

    /// Makes a call that needs neither a datastore nor a timer.
    pub fn call_now(&self, call: Call) -> Result<Answer, Error> {
        self.call(call).now_or_never().unwrap_or_else(|| Err(Error::Engine("the call had to wait".into())))
    }

    /// Hands the core `input`, and handles all that follows from it without waiting.
    fn feed(&self, input: Input) {
        self.step(input);
        loop {
            let Some(output) = self.0.outputs.borrow_mut().pop_front() else { return };
            match output {
                Output::Answer { id, answer } => self.0.answers.deliver(id, answer),
                Output::Request { id, request } => self.serve(id, request),
                Output::Event(event) => {
                    if let Some(surroundings) = self.surroundings() {
                        (surroundings.on_event)(event);
                    }
                }
            }
        }
    }

    fn step(&self, input: Input) {
        let stepped = self.0.core.borrow_mut().step(input, &mut self.0.outputs.borrow_mut());
        if let Err(error) = stepped {
            self.0.answers.deliver_to_all(|| Err(error.clone()));
        }
    }

    fn surroundings(&self) -> Option<Rc<Surroundings>> {
        self.0.surroundings.borrow().clone()
    }

    fn serve(&self, id: RequestId, request: Request) {
        let request = match request {
            Request::Reducer { game, batch } if let Some(reducer) = self.reducer(game) => {
                return self.step(Input::Reply { id, reply: Reply::Reducer(reducer.serve_now(batch)) });
            }
            other => other,
        };
        let Some(surroundings) = self.surroundings() else {
            return self
                .step(Input::Reply { id, reply: Reply::Reducer(Err("the host serves no such request".into())) });
        };
        let mut pending = surroundings.serve(request);
        if let Some(reply) = (&mut pending).now_or_never() {
            return self.step(Input::Reply { id, reply });
        }
        // A timer must not keep an instance alive once its callers have let go of it.
        let instance = Rc::downgrade(&self.0);
        surroundings.runtime.spawn(async move {
            let reply = pending.await;
            if let Some(shared) = instance.upgrade() {
                Self(shared).feed(Input::Reply { id, reply });
            }
        });
    }
}
