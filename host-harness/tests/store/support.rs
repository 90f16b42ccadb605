//! A small world for each test: one mock, a clock that the test can move, and servers of a wallet game.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use host_harness::datastore::mock::{Fate, Kind, Request};
use host_harness::datastore::{Mock, MockOptions};
use host_harness::runtime::Runtime;
use host_harness::store::{Builder, Job, Ledger, Outcome, Reason, ReserveOptions, Session, Store, StoreLeg, leg};
use host_harness::{Engine, Game};
use ledger_core::fold::{Definition, Keys};
use ledger_core::record::Record;
use ledger_core::value::{Table, Value};
use ledger_core::world::Pending;
use ledger_core::world::clock::{Clock, Wait};
use ledger_core::world::datastore::Place;

pub const START: f64 = 1_800_000_000.0;
pub const DAY: f64 = 86_400.0;

/// Moves only when told to, and while a session waits for a parked leg. Timers run on the runtime.
pub struct SetClock {
    now: Cell<f64>,
    runtime: Runtime,
}

impl Clock for SetClock {
    fn now(&self) -> Pending<'_, f64> {
        Box::pin(std::future::ready(self.now.get()))
    }

    fn sleep(&self, seconds: f64, wait: Wait) -> Pending<'_, ()> {
        if wait == Wait::ParkedLeg {
            self.now.set(self.now.get() + seconds);
        }
        Box::pin(self.runtime.sleep(seconds))
    }
}

pub struct World {
    pub runtime: Runtime,
    pub mock: Mock,
    pub clock: Rc<SetClock>,
    servers: Cell<u32>,
}

impl Drop for World {
    fn drop(&mut self) {
        self.runtime.shut_down();
    }
}

impl World {
    pub fn new() -> Self {
        Self::with(MockOptions::UNTHROTTLED)
    }

    pub fn with(options: MockOptions) -> Self {
        let runtime = Runtime::virtual_time(START);
        let (mock, clock) =
            (Mock::new(&runtime, options), Rc::new(SetClock { now: START.into(), runtime: runtime.clone() }));
        let shared = clock.clone();
        mock.set_clock(move || shared.now.get());
        Self { runtime, mock, clock, servers: Cell::new(0) }
    }

    pub fn now(&self) -> f64 {
        self.clock.now.get()
    }

    pub fn advance(&self, seconds: f64) {
        self.clock.now.set(self.now() + seconds);
    }

    /// Lets timers run, without moving the clock.
    pub fn wait(&self, seconds: f64) {
        self.runtime.block_on(self.runtime.sleep(seconds));
    }

    pub fn builder(&self) -> Builder {
        let number = self.servers.replace(self.servers.get() + 1);
        let builder = Ledger::builder(&self.runtime, self.mock.server(0)).clock(self.clock.clone());
        builder.node(format!("n{number}")).seed(number.into()).on_notice(drop)
    }

    pub fn server(&self) -> Ledger {
        self.builder().start(&Engine::native()).unwrap()
    }

    /// The wallet store of a new server, whose keys are strings.
    pub fn store(&self) -> Store {
        self.server().open(&wallet(Keys::String)).unwrap()
    }

    /// The wallet store of a new server, whose keys are players.
    pub fn players(&self) -> Store {
        self.server().open(&wallet(Keys::Player)).unwrap()
    }

    pub fn run<T>(&self, job: Job<T>) -> Outcome<T> {
        self.runtime.block_on(job).unwrap()
    }

    #[track_caller]
    pub fn ok<T>(&self, job: Job<T>) -> T {
        self.run(job).result.unwrap()
    }

    #[track_caller]
    pub fn denied<T>(&self, job: Job<T>, reason: Reason) {
        let denial = self.run(job).result.err();
        assert_eq!(denial.as_ref().map(|denial| denial.reason), Some(reason), "{denial:?}");
    }

    pub fn session(&self, store: &Store) -> Session {
        self.ok(store.load(1))
    }

    pub fn seed(&self, key: &str, text: &str) {
        self.mock.seed(Place::new("W", key), text, self.now());
    }

    pub fn seed_state(&self, key: &str, state: &str) {
        self.seed(key, &format!(r#"{{"Envelope":1,"Snapshot":{state},"Ops":[],"Seen":[]}}"#));
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.mock.get(&Place::new("W", key)).map(|entry| entry.text)
    }

    pub fn record(&self, key: &str) -> Record {
        self.text(key).map(|text| Record::parse(&text).unwrap()).unwrap_or_default()
    }

    /// The state of `key`, as a server that does nothing else folds it.
    pub fn state(&self, key: &str) -> Value {
        let reader = Self::new();
        self.mock.dump().into_iter().for_each(|(place, entry)| reader.mock.seed(place, entry.text, START));
        reader.ok(reader.store().peek(key))
    }

    pub fn gold(&self, key: &str) -> f64 {
        self.state(key)["Gold"].as_number().unwrap()
    }

    /// What a server leaves when it dies with one leg of the transaction "stuck" parked on `key`.
    pub fn park(&self, key: &str, kind: &str, amount: u32, status: &str, legs: u32) {
        let now = self.now();
        let leg = format!(
            r#"{{"Id":"tx:stuck:1","Kind":"{kind}","Amount":{amount},"Tx":"stuck","TxSticky":"stuck","TxHome":"W_Tx","TxGen":"gone:1","TxAt":{now}}}"#
        );
        self.seed(key, &format!(r#"{{"Envelope":1,"Ops":[{leg}],"Seen":[]}}"#));
        self.mark(status, legs);
    }

    /// Writes the marker of the transaction "stuck".
    pub fn mark(&self, status: &str, legs: u32) {
        let marker = format!(r#"{{"Status":"{status}","Total":{legs},"Gen":"gone:1","At":{START},"Adopted":[]}}"#);
        self.mock.seed(Place::new("W_Tx", "stuck"), marker, self.now());
    }

    /// Gives `fate` to the first `times` requests that `chosen` picks.
    pub fn fault(&self, times: u32, fate: Fate, chosen: impl Fn(&Request) -> bool + 'static) {
        let mut left = times;
        self.mock.set_faults(move |request| {
            let hit = left > 0 && chosen(request);
            left -= u32::from(hit);
            if hit { fate.clone() } else { Fate::Deliver }
        });
    }

    /// Runs `act` just before the first request that `chosen` picks.
    pub fn before(&self, chosen: impl Fn(&Request) -> bool + 'static, act: impl FnOnce(&Mock) + 'static) {
        let (act, mock) = (RefCell::new(Some(act)), self.mock.clone());
        self.mock.set_faults(move |request| {
            act.borrow_mut().take_if(|_| chosen(request)).into_iter().for_each(|act| act(&mock));
            Fate::Deliver
        });
    }

    /// Has a new server start `call`, and die at its first write that contains `text`.
    pub fn die_before(&self, text: &'static str, call: impl FnOnce(&Store) -> Job<()>) {
        self.fault(1, Fate::NeverAnswer { acts: false }, writing(text));
        let server = self.server();
        let job = call(&server.open(&wallet(Keys::String)).unwrap());
        self.wait(1.0);
        assert!(job.now().is_err(), "the call ended without writing {text}");
        server.halt();
        self.mock.heal();
    }
}

/// Picks the writes that contain `text`.
pub fn writing(text: &'static str) -> impl Fn(&Request) -> bool {
    move |request| request.kind == Kind::Write && request.text.as_ref().is_some_and(|stored| stored.contains(text))
}

pub fn definition(keys: Keys) -> Definition {
    Definition { keys, balance: Some("Gold".into()), ..Definition::new("W", Table::from_iter([("Gold", 100)])) }
}

pub fn reduce(state: &Table, op: &Table) -> Option<Table> {
    let mut next = state.clone();
    let (gold, amount) = (state["Gold"].as_number(), op["Amount"].as_number());
    match op["Kind"].as_str()? {
        "Add" => next.set("Gold", gold? + amount?),
        "Spend" if amount? <= gold? => next.set("Gold", gold? - amount?),
        "Fill" => next.set("Text", "a".repeat(amount? as usize)),
        _ => return None,
    };
    Some(next)
}

pub fn wallet(keys: Keys) -> Game {
    Game::rust(definition(keys), reduce).unwrap()
}

pub fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

pub fn amount(amount: impl Into<f64>) -> Table {
    Table::from_iter([("Amount", amount.into())])
}

pub fn once(name: &str) -> Table {
    Table::from_iter([("Amount", Value::from(1)), ("Once", name.into())])
}

pub fn padded(bytes: usize) -> Table {
    Table::from_iter([("Amount", Value::from(1)), ("Pad", "a".repeat(bytes).into())])
}

pub fn to(key: &str) -> ReserveOptions {
    ReserveOptions { to: Some(key.into()), hold: None }
}

pub fn plain() -> ReserveOptions {
    ReserveOptions::default()
}

/// The legs that move `gold` between two keys.
pub fn trade(store: &Store, from: &str, to: &str, gold: u32) -> [StoreLeg; 2] {
    [leg(store, from, "Spend", amount(gold)), leg(store, to, "Add", amount(gold))]
}
