//! A store's calls from a Luau script, on both engines and, if `LEDGER_AGAINST` names its folder, on Ledger itself.
//!
//! The three take turns on mocks that never wait. An argument keeps only the rows whose name has it.

use std::error::Error;
use std::path::PathBuf;
use std::rc::Rc;

use benches::scoreboard::{median, milliseconds};
use benches::shapes;
use benches::workloads::{self, NOW, Workload};
use host_harness::Engine;
use host_harness::datastore::{Mock, MockOptions};
use host_harness::luau::from_packed;
use host_harness::luau::roblox::{Options, Server};
use host_harness::luau::script::{Binding, Original};
use host_harness::runtime::Runtime;
use ledger_core::value::Packed;
use ledger_core::world::datastore::Place;
use mlua::{FromLuaMulti, Function};
use serde_json::{Value as Json, json};

type Failure = Box<dyn Error>;

const TURNS: usize = 7;

/// A record, an op for it, and how many of each call make one round.
struct Case {
    name: &'static str,
    game: &'static str,
    record: String,
    op: Json,
    rounds: &'static [(&'static str, u64)],
}

fn cases() -> Vec<Case> {
    let small = Case {
        name: "small",
        game: "adventure",
        record: Workload::named("small").record,
        op: json!({"Kind": "Earn", "Amount": 1}),
        rounds: &[("Apply", 2000), ("Apply, Get", 2000), ("Peek", 128), ("Edit", 128), ("Transfer", 128), ("Tx", 128)],
    };
    let large = Case {
        name: "large",
        game: "homestead",
        record: Workload::named("large").record,
        op: json!({"Kind": "Paint", "Plot": "Plot1", "Index": 9, "Colour": "00ff00"}),
        rounds: &[("Apply", 100), ("Peek", 1), ("Edit", 1)],
    };
    let rounds = &shapes::ROUNDS;
    let shapes = shapes::repeatable().map(|(name, record, op)| Case { name, game: "shapes", record, op, rounds });
    [small, large].into_iter().chain(shapes).collect()
}

enum Side {
    Ours(Engine),
    Original(PathBuf),
}

struct Script {
    server: Server,
    mock: Mock,
    store: String,
    repeat: Function,
    _binding: Option<Binding>,
}

impl Script {
    fn start(side: &Side, case: &Case) -> Result<Self, Failure> {
        let (path, runtime) = (workloads::path("calls.luau"), Runtime::virtual_time(NOW));
        let native_only_where_marked = matches!(side, Side::Original(_));
        let options = Options { native_only_where_marked, output: Rc::new(|_, _| ()), ..Options::default() };
        let (server, mock) = (Server::live(&path, &runtime, options)?, Mock::new(&runtime, MockOptions::INSTANT));
        server.set_data_stores(&mock.server(0))?;
        let binding = match side {
            Side::Ours(engine) => Some(Binding::install(&server, engine, Rc::new(mock.server(0)), |all| all)?),
            Side::Original(library) => Original::install(&server, library).map(|_| None)?,
        };
        let lua = server.sandbox().lua();
        let fields = Packed::from_json(&case.op.to_string())?;
        let arguments = (case.game, case.op["Kind"].as_str(), from_packed(lua, fields.view(), false)?);
        let open = Function::from_lua_multi(server.run(&path)?, lua)?;
        let (store, repeat) = FromLuaMulti::from_lua_multi(runtime.block_on(server.spawn(&open, arguments)?)?, lua)?;
        Ok(Self { server, mock, store, repeat, _binding: binding })
    }

    fn call(&self, name: &str, count: u64) {
        let calling = self.server.spawn(&self.repeat, (name, count)).expect("the thread starts");
        self.server.runtime().block_on(calling).expect("every call succeeds");
    }

    /// The milliseconds of one call, in a round that starts from the stored records.
    fn time_round(&self, record: &str, call: &str, count: u64) -> f64 {
        self.mock.clear();
        ["1", "2"].into_iter().for_each(|key| self.mock.seed(Place::new(&*self.store, key), record, NOW));
        let sessions = u64::from(call.starts_with("Apply"));
        self.call("Load", sessions);
        let time = milliseconds(1, || self.call(call, count));
        self.call("Unload", sessions);
        time / count as f64
    }
}

fn main() -> Result<(), Failure> {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let mut sides = vec![Side::Ours(Engine::wasm()?), Side::Ours(Engine::native())];
    sides.extend(std::env::var_os("LEDGER_AGAINST").map(|folder| Side::Original(folder.into())));
    println!("{:<24}{:>12}{:>12}{:>12}{:>22}", "ms", "wasm", "native", "original", "times faster, wasm");
    for case in cases() {
        let scripts = sides.iter().map(|side| Script::start(side, &case)).collect::<Result<Vec<_>, _>>()?;
        for &(call, count) in case.rounds {
            let name = format!("{call}/{}", case.name);
            if !name.contains(&filter) {
                continue;
            }
            let mut times = vec![Vec::new(); scripts.len()];
            for side in (0..scripts.len()).cycle().take(TURNS * scripts.len()) {
                times[side].push(scripts[side].time_round(&case.record, call, count));
            }
            let medians: Vec<_> = times.into_iter().filter_map(median).collect();
            let faster = medians.get(2).map(|original| format!("{:>22.1}", original / medians[0])).unwrap_or_default();
            println!("{name:<24}{}{faster}", String::from_iter(medians.iter().map(|time| format!("{time:>12.4}"))));
        }
    }
    Ok(())
}
