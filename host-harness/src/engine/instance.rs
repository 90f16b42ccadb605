//! Drives one running core: sends it calls, and serves its requests.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;
use hashbrown::HashMap;
use ledger_core::Error;
use ledger_core::machine::{Answer, Call, CallId, GameId, Input, Output, Reply, Request, RequestId};
use ledger_core::world::reducer::ImmediateReducer;

use super::{Core, Engine};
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
    callers: RefCell<HashMap<CallId, oneshot::Sender<Result<Answer, Error>>>>,
    reducers: RefCell<HashMap<GameId, Rc<dyn ImmediateReducer>>>,
    last_number: Cell<u32>,
}

impl Instance {
    /// Starts a core on `engine`.
    pub fn new(engine: &Engine) -> Result<Self, Error> {
        let (outputs, callers, reducers, last_number) = Default::default();
        Ok(Self(Rc::new(Shared { core: engine.start()?.into(), outputs, callers, reducers, last_number })))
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
        let (caller, answer) = oneshot::channel();
        self.0.callers.borrow_mut().insert(id, caller);
        self.feed(Input::Call { id, call });
        answer.map(|answer| answer.unwrap_or_else(|_| Err(Error::Engine("it was dropped during the call".into()))))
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
                Output::Answer { id, answer } => self.answer(id, answer),
                Output::Request { id, request } => self.serve(id, request),
            }
        }
    }

    fn step(&self, input: Input) {
        let stepped = self.0.core.borrow_mut().step(input);
        match stepped {
            Ok(outputs) => self.0.outputs.borrow_mut().extend(outputs),
            Err(error) => self.0.callers.take().into_values().for_each(|caller| _ = caller.send(Err(error.clone()))),
        }
    }

    fn answer(&self, id: CallId, answer: Result<Answer, Error>) {
        if let Some(caller) = self.0.callers.borrow_mut().remove(&id) {
            // The caller may have stopped waiting.
            let _ = caller.send(answer);
        }
    }

    fn serve(&self, id: RequestId, request: Request) {
        match request {
            Request::Reducer { game, batch } => {
                let reducer = self.reducer(game).ok_or_else(|| format!("game {game} has no reducer"));
                let reply = Reply::Reducer(reducer.and_then(|reducer| reducer.serve_now(batch)));
                self.step(Input::Reply { id, reply });
            }
        }
    }
}
