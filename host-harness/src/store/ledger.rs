//! One server.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use hashbrown::HashMap;
use ledger_core::Error;
use ledger_core::machine::{Answer, Call, Event, ServerCall};
use ledger_core::protocols::{LiveOptions, Notice, Outcome, Returned, ServerOptions};
use ledger_core::session::SessionId;
use ledger_core::world::clock::Clock;
use ledger_core::world::datastore::Datastore;

use super::job::unexpected;
use super::{Job, State, Store};
use crate::engine::{Instance, Surroundings};
use crate::runtime::Runtime;
use crate::{Engine, Game};

pub(super) type Listener = Rc<dyn Fn(State)>;

/// One server: a datastore, a clock, its stores and its sweep. Clones are the same server.
///
/// Its work goes on while its runtime runs and anything of it is kept. Before it is dropped, await
/// [`close_all`](Self::close_all), or sessions lose what they have not saved.
#[derive(Clone)]
pub struct Ledger(pub(super) Rc<Shared>);

pub(super) struct Shared {
    pub instance: Instance,
    pub listeners: RefCell<HashMap<SessionId, Listener>>,
    surroundings: Rc<Surroundings>,
    on_notice: Box<dyn Fn(Notice)>,
}

/// The settings of a [`Ledger`] that has not started.
pub struct Builder {
    runtime: Runtime,
    datastore: Rc<dyn Datastore>,
    clock: Rc<dyn Clock>,
    node: Option<String>,
    seed: Option<u64>,
    live: LiveOptions,
    on_notice: Box<dyn Fn(Notice)>,
}

impl Builder {
    /// Takes the time from `clock` instead of the runtime.
    pub fn clock(self, clock: Rc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Fixes the node name, which is otherwise random. Two servers with one name drop each other's writes, so this is
    /// for tests that must repeat exactly.
    pub fn node(self, node: impl Into<String>) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    /// Fixes the jitter of retries and autosaves, which is otherwise random.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Says what may be done on a live datastore. Without this, only reads may.
    pub fn live(self, live: LiveOptions) -> Self {
        Self { live, ..self }
    }

    /// Hears the warnings of autosaves and the sweep, which have no caller. They otherwise go to standard error.
    pub fn on_notice(self, on_notice: impl Fn(Notice) + 'static) -> Self {
        Self { on_notice: Box::new(on_notice), ..self }
    }

    /// Starts the server on `engine`.
    pub fn start(self, engine: &Engine) -> Result<Ledger, Error> {
        let Self { runtime, datastore, clock, node, seed, live, on_notice } = self;
        let random =
            || getrandom::u64().map_err(|error| Error::Engine(format!("the system has no randomness: {error}")));
        let node = node.map_or_else(|| random().map(|bits| format!("{bits:016x}")), Ok)?;
        let options = ServerOptions { node, seed: seed.map_or_else(random, Ok)?, live };
        let instance = Instance::new(engine)?;
        instance.call_now(Call::Start { options, live: datastore.is_live() })?;
        Ok(Ledger(Rc::new_cyclic(|shared: &Weak<Shared>| {
            let shared = shared.clone();
            let on_event = Box::new(move |event| {
                if let Some(shared) = shared.upgrade() {
                    Ledger(shared).hear(event);
                }
            });
            let surroundings = Rc::new(Surroundings { runtime, datastore: datastore.into(), clock, on_event });
            instance.surround(surroundings.clone());
            Shared { instance, listeners: RefCell::default(), surroundings, on_notice }
        })))
    }
}

impl Ledger {
    /// The settings of a server that keeps its records in `datastore` and waits on `runtime`.
    pub fn builder(runtime: &Runtime, datastore: impl Datastore + 'static) -> Builder {
        Self::builder_sharing(runtime, Rc::new(datastore))
    }

    /// As [`builder`](Self::builder), for a datastore that is shared or chosen at run time.
    pub fn builder_sharing(runtime: &Runtime, datastore: Rc<dyn Datastore>) -> Builder {
        let on_notice = Box::new(|notice: Notice| eprintln!("ledger: {}", notice.to_string().escape_debug()));
        let (runtime, clock) = (runtime.clone(), Rc::new(runtime.clone()));
        Builder { runtime, datastore, clock, node: None, seed: None, live: LiveOptions::default(), on_notice }
    }

    /// Opens the store of `game`, as `Ledger.New` does. No other open store may have its name.
    pub fn open(&self, game: &Game) -> Result<Store, Error> {
        let id = self.0.instance.define(game)?;
        self.ask_now(ServerCall::Open { game: id }).inspect_err(|_| self.0.instance.forget(id))?;
        Ok(Store { ledger: self.clone(), id, game: game.clone() })
    }

    /// Moves every store to `datastore`. Requests under way finish where they began.
    pub fn set_datastore(&self, datastore: Rc<dyn Datastore>) {
        self.tell(ServerCall::SetLive { live: datastore.is_live() });
        self.0.surroundings.datastore.replace(datastore);
    }

    /// Runs one pass of the sweep, which otherwise runs each minute while there is work for it.
    pub fn sweep(&self) -> Job<()> {
        self.start(ServerCall::Sweep).done()
    }

    /// Stops the sweep for good, and saves and closes every session. It is denied if a session could not be saved.
    pub fn close_all(&self) -> Job<()> {
        self.start(ServerCall::CloseAll).done()
    }

    /// Stops the server as a crash would, for tests. Requests already sent may still land, and every call fails.
    pub fn halt(&self) {
        self.0.instance.halt();
    }

    pub(super) fn ask(&self, call: ServerCall) -> impl Future<Output = Result<Answer, Error>> + use<> {
        self.0.instance.call(Call::Server(call))
    }

    pub(super) fn ask_now(&self, call: ServerCall) -> Result<Answer, Error> {
        self.0.instance.call_now(Call::Server(call))
    }

    pub(super) fn tell(&self, call: ServerCall) {
        drop(self.ask(call));
    }

    pub(super) fn start(&self, call: ServerCall) -> Job<Returned<State>> {
        let (ledger, answer) = (self.clone(), self.ask(call));
        Job::new(async move { ledger.outcome(answer.await?) })
    }

    pub(super) fn outcome(&self, answer: Answer) -> Result<Outcome<Returned<State>>, Error> {
        match answer {
            Answer::Done => Ok(Ok(Returned::Done).into()),
            Answer::Outcome(outcome) => outcome.try_map(|value| Ok(value.map_state(|state| State::new(self, state)))),
            _ => Err(unexpected()),
        }
    }

    fn hear(&self, event: Event) {
        let listener = |session| self.0.listeners.borrow().get(&session).cloned();
        match event {
            Event::Pushed { session, state } => {
                let state = State::new(self, state);
                if let Some(listener) = listener(session) {
                    listener(state);
                }
            }
            Event::Ended { session } => self.set_listener(session, None),
            Event::Notice(notice) => (self.0.on_notice)(notice),
        }
    }

    pub(super) fn set_listener(&self, session: SessionId, listener: Option<Listener>) {
        // The old one is dropped last, since what it owns may call the server as it goes.
        let _old = self.0.listeners.borrow_mut().remove(&session);
        self.0.listeners.borrow_mut().extend(listener.map(|listener| (session, listener)));
    }
}
