//! A store's calls from Rust, with the Luau reducer, on a mock that keeps JSON text and never waits.

use benches::scoreboard::{Scoreboard, milliseconds};
use benches::shapes;
use benches::workloads::{self, NOW, Workload};
use host_harness::datastore::{Mock, MockOptions};
use host_harness::luau::project;
use host_harness::runtime::Runtime;
use host_harness::store::{Job, Ledger, Session, Store, leg};
use host_harness::{Engine, Error, Game};
use ledger_core::protocols::ReserveOptions;
use ledger_core::value::{Packed, Table, Value};
use ledger_core::world::datastore::Place;

const PLAYERS: [u64; 2] = [1, 2];

/// A small log is compacted every this many ops, so a round of them sees each length of log and its share of compactions.
const SMALL_ROUND: u64 = 128;
/// Well under what a session may queue. The first op of a round measures the whole state, and is timed too.
const APPLY_ROUND: u64 = 2000;

struct Bench {
    runtime: Runtime,
    mock: Mock,
    store: Store,
    record: String,
    _ledger: Ledger,
}

impl Bench {
    fn of_workload(engine: &Engine, name: &str) -> Result<Self, Error> {
        let Workload { record, game, .. } = Workload::named(name);
        Self::new(engine, &game, record)
    }

    fn new(engine: &Engine, game: &Game, record: String) -> Result<Self, Error> {
        let runtime = Runtime::virtual_time(NOW);
        let mock = Mock::new(&runtime, MockOptions::INSTANT);
        let ledger = Ledger::builder(&runtime, mock.server(0)).start(engine)?;
        Ok(Self { store: ledger.open(game)?, runtime, mock, record, _ledger: ledger })
    }

    fn succeed<T>(&self, job: Job<T>) -> T {
        self.runtime.block_on(job).expect("the call is valid").result.expect("the call succeeds")
    }

    /// The time of `runs` calls, at the rate of enough whole rounds. Each round starts from the stored records.
    fn in_rounds(&self, runs: u64, round: u64, mut time_round: impl FnMut(u64) -> f64) -> f64 {
        let rounds = runs.div_ceil(round);
        let times = (0..rounds).map(|_| {
            self.mock.clear();
            for player in PLAYERS {
                self.mock.seed(Place::new(&*self.store.definition().name, player.to_string()), &*self.record, NOW);
            }
            time_round(round)
        });
        times.sum::<f64>() * runs as f64 / (rounds * round) as f64
    }

    /// Each call is given a name of its own.
    fn time_calls(&self, runs: u64, round: u64, call: impl Fn(&Store, &str) -> Job<()>) -> f64 {
        let mut names = (0..).map(|count| format!("bench-{count}"));
        self.in_rounds(runs, round, |length| {
            milliseconds(length, || self.succeed(call(&self.store, &names.next().unwrap_or_default())))
        })
    }

    fn time_session(&self, runs: u64, round: u64, call: impl Fn(&Session)) -> f64 {
        self.in_rounds(runs, round, |length| {
            let session = self.succeed(self.store.load(PLAYERS[0]));
            let time = milliseconds(length, || call(&session));
            self.succeed(self.store.unload(PLAYERS[0]));
            time
        })
    }

    fn time_applies(&self, runs: u64, round: u64, kind: &str, fields: &(impl Into<Value> + Clone)) -> f64 {
        self.time_session(runs, round, |session| {
            session.apply(kind, fields.clone()).expect("it is valid").result.expect("it applies");
        })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scoreboard = Scoreboard::calibrated();
    let one = Table::from_iter([("Amount", 1)]);
    let paint = Table::from_iter([("Plot", Value::from("Plot1")), ("Index", 9.into()), ("Colour", "00ff00".into())]);
    let [from, to] = PLAYERS;
    for engine in [Engine::wasm()?, Engine::native()] {
        let mut time = |name: &str, baseline_ms, run: &dyn Fn(u64) -> f64| {
            scoreboard.time_each(&format!("{name}/{}", engine.name()), baseline_ms, run);
        };
        let small = Bench::of_workload(&engine, "small")?;
        time("apply/small", Some(0.0066), &|runs| small.time_applies(runs, APPLY_ROUND, "Earn", &one));
        // One way in and out of the engine, with next to no work there. An `Apply` makes two.
        time("idle/small", None, &|runs| small.time_session(runs, APPLY_ROUND, |session| drop(session.log())));
        time("edit/small", Some(1.07), &|runs| {
            small.time_calls(runs, SMALL_ROUND, |store, _| store.edit(from, "Earn", one.clone()))
        });
        time("transfer/small", Some(4.3), &|runs| {
            small.time_calls(runs, SMALL_ROUND, |store, _| store.transfer(from, to, 1.0, None))
        });
        let legs = |store: &Store| [leg(store, from, "Spend", one.clone()), leg(store, to, "Earn", one.clone())];
        time("tx/small", Some(4.5), &|runs| {
            small.time_calls(runs, SMALL_ROUND, |store, name| store.tx(name, legs(store)))
        });

        // These records are due, so each of these writes also compacts.
        let large = Bench::of_workload(&engine, "large")?;
        time("apply/large", Some(15.5), &|runs| large.time_applies(runs, APPLY_ROUND, "Paint", &paint));
        time("edit/large", Some(195.0), &|runs| {
            large.time_calls(runs, 1, |store, _| store.edit(from, "Paint", paint.clone()))
        });
        let bookings = Bench::of_workload(&engine, "bookings")?;
        let reserve = |store: &Store, name: &str| store.reserve("1", "Seats", 1.0, name, ReserveOptions::default());
        time("reserve/bookings", Some(5800.0), &|runs| bookings.time_calls(runs, 1, reserve));

        let game = project::load_game(workloads::path("games/shapes.luau"), None)?;
        let [(_, applies), (_, edits)] = shapes::ROUNDS;
        for (name, record, op) in shapes::repeatable() {
            let (shape, kind) = (Bench::new(&engine, &game, record)?, op["Kind"].as_str().unwrap_or_default());
            let fields = Value::from(&Packed::from_json(&op.to_string())?);
            time(&format!("apply/{name}"), None, &|runs| shape.time_applies(runs, applies, kind, &fields));
            time(&format!("edit/{name}"), None, &|runs| {
                shape.time_calls(runs, edits, |store, _| store.edit(from, kind, fields.clone()))
            });
        }
    }
    scoreboard.print();
    Ok(())
}
