//! A datastore in memory with Roblox's limits, shared by any number of game servers.

mod budget;
mod faults;
mod request;
mod server;
mod service;
mod storage;

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use ledger_core::world::Pending;
use ledger_core::world::datastore::{Entry, Place};

pub use budget::Pool;
use budget::{Column, Throughput};
pub use faults::{Fate, FaultRates};
pub use request::{Counts, Kind, Request};
pub use server::MockServer;
use storage::{Scope, Storage};

use crate::runtime::Runtime;

/// How a [`Mock`] behaves. The default is that of `Ledger.UseMock()`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MockOptions {
    /// Players in the whole experience, which set the budgets that its servers share.
    pub concurrent_users: u32,
    /// Whether requests spend budget and per-key throughput.
    pub throttled: bool,
    /// Seconds that a request waits before it acts. With none it does not yield.
    pub latency: f64,
    /// Seconds between an update's read and its write, and before it reads again. With none an update is atomic.
    pub update_gap: f64,
}

impl MockOptions {
    /// One frame of latency and no budgets.
    pub const UNTHROTTLED: Self = Self { concurrent_users: 0, throttled: false, latency: 1.0 / 60.0, update_gap: 0.0 };

    /// Every reply is ready at once, so no runtime needs to be running.
    pub const INSTANT: Self = Self { latency: 0.0, ..Self::UNTHROTTLED };
}

impl Default for MockOptions {
    fn default() -> Self {
        Self { throttled: true, ..Self::UNTHROTTLED }
    }
}

/// One experience's datastores. Clones are the same experience. On virtual time every run is the same.
///
/// ```
/// use host_harness::datastore::{Mock, MockOptions};
/// use host_harness::runtime::Runtime;
/// use ledger_core::world::datastore::{Datastore, Intent, Place};
///
/// let runtime = Runtime::virtual_time(1_800_000_000.0);
/// let mock = Mock::new(&runtime, MockOptions::default());
/// mock.seed(Place::new("Players", "1"), "[1]", 1_700_000_000.0);
///
/// let server = mock.server(0);
/// let entry = runtime.block_on(server.read(Place::new("Players", "1"), Intent::Read)).unwrap();
/// assert_eq!(entry.unwrap().text, "[1]");
/// assert_eq!(mock.counts().requests(), 1);
/// ```
#[derive(Clone)]
pub struct Mock(Rc<Experience>);

struct Experience {
    runtime: Runtime,
    options: MockOptions,
    /// Never borrowed across an await or a call to a user's function.
    state: RefCell<State>,
}

type Hook = Rc<dyn Fn(&Request) -> Pending<'static, Fate>>;
type Watcher = Rc<dyn Fn(&Place, Option<&str>)>;

#[derive(Default)]
struct State {
    storage: Storage,
    servers: Vec<ServerState>,
    budgets: Column,
    throughput: HashMap<(Scope, Place), Throughput>,
    log: Option<Vec<Request>>,
    clock: Option<Rc<dyn Fn() -> f64>>,
    hook: Option<Hook>,
    watcher: Option<Watcher>,
}

#[derive(Default)]
struct ServerState {
    players: u32,
    budgets: Column,
    queued: u32,
    down: bool,
    counts: Counts,
    /// The version that each key's last update read, until its write comes.
    updates: HashMap<(Scope, Place), Option<u64>>,
}

impl Mock {
    /// An empty experience whose requests wait on `runtime`.
    pub fn new(runtime: &Runtime, options: MockOptions) -> Self {
        Self(Rc::new(Experience { runtime: runtime.clone(), options, state: RefCell::default() }))
    }

    /// Starts a game server with `players` in it, which set its own budgets. Servers are numbered from 0.
    pub fn server(&self, players: u32) -> MockServer {
        let servers = &mut self.0.state.borrow_mut().servers;
        servers.push(ServerState { players, ..ServerState::default() });
        MockServer { mock: self.clone(), number: servers.len() - 1, scope: Scope::GLOBAL }
    }

    /// Takes the time of each write from `now`, in seconds since 1970, instead of the runtime's whole seconds.
    pub fn set_clock(&self, now: impl Fn() -> f64 + 'static) {
        self.0.state.borrow_mut().clock = Some(Rc::new(now));
    }

    /// Stores `text` as if written at `written_at`, with no request and no limit.
    pub fn seed(&self, place: Place, text: impl Into<String>, written_at: f64) {
        self.0.state.borrow_mut().storage.push(Scope::GLOBAL, &place, Some(Rc::new(text.into())), written_at);
    }

    /// What a key holds, with no request.
    pub fn get(&self, place: &Place) -> Option<Entry> {
        self.0.state.borrow().storage.revision(Scope::GLOBAL, place, 0)?.entry()
    }

    /// Every value in the default scope, by datastore and then key, with no request.
    pub fn dump(&self) -> Vec<(Place, Entry)> {
        self.0.state.borrow().storage.dump(Scope::GLOBAL)
    }

    /// Forgets every key and refills every budget.
    pub fn clear(&self) {
        let state = &mut *self.0.state.borrow_mut();
        state.storage.clear();
        state.throughput.clear();
        state.budgets = Column::default();
        for server in &mut state.servers {
            server.budgets = Column::default();
        }
    }

    /// What all servers have sent.
    pub fn counts(&self) -> Counts {
        self.0.state.borrow().servers.iter().map(|server| server.counts).sum()
    }

    /// Counts from zero again.
    pub fn reset_counts(&self) {
        for server in &mut self.0.state.borrow_mut().servers {
            server.counts = Counts::default();
        }
    }

    /// Keeps every request from now on, for [`take_log`](Self::take_log).
    pub fn start_log(&self) {
        self.0.state.borrow_mut().log.get_or_insert_default();
    }

    /// The requests logged since the last call, in the order they were sent.
    pub fn take_log(&self) -> Vec<Request> {
        self.0.state.borrow_mut().log.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Calls `watcher` after each write or removal lands, with what the key now holds.
    pub fn watch(&self, watcher: impl Fn(&Place, Option<&str>) + 'static) {
        self.0.state.borrow_mut().watcher = Some(Rc::new(watcher));
    }

    /// Lets `decide` choose each request's fate, after its budget and latency and just before it acts.
    pub fn set_faults(&self, decide: impl FnMut(&Request) -> Fate + 'static) {
        let decide = RefCell::new(decide);
        self.set_gate(move |request| Box::pin(std::future::ready(decide.borrow_mut()(request))));
    }

    /// As [`set_faults`](Self::set_faults), but the request waits for the decision, so `gate` can order requests.
    pub fn set_gate(&self, gate: impl Fn(&Request) -> Pending<'static, Fate> + 'static) {
        self.0.state.borrow_mut().hook = Some(Rc::new(gate));
    }

    /// Ends fault injection and every outage. Writes already under way still land.
    pub fn heal(&self) {
        let mut state = self.0.state.borrow_mut();
        state.hook = None;
        for server in &mut state.servers {
            server.down = false;
        }
    }

    fn write_time(&self) -> f64 {
        let clock = self.0.state.borrow().clock.clone();
        clock.map_or_else(|| self.0.runtime.unix_time().floor(), |now| now())
    }
}
