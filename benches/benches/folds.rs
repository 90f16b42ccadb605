//! Loading and compacting the six workloads. Every run starts afresh from the record's text.

use benches::rust_games::{self, Reducer};
use benches::scoreboard::Scoreboard;
use benches::workloads::{NAMES, Workload};
use host_harness::engine::Instance;
use host_harness::{Engine, Folder, Game};
use ledger_core::fold::Guards;
use ledger_core::machine::{Answer, Call};
use ledger_core::record::Record;
use ledger_core::value::{Packed, Table, Value};

/// Ledger 4.0.6's milliseconds to load and to compact each workload.
const BASELINES: [(f64, f64); 6] =
    [(0.83, 1.02), (0.58, 0.88), (6.2, 10.8), (52.0, 143.0), (840.0, 850.0), (3550.0, 3550.0)];

/// The JSON of a compaction, with none of Ledger's rules.
fn read_and_write(instance: &Instance, record: &str) -> Answer {
    let Ok(Answer::Value(value)) = instance.call_now(Call::Decode { text: record.into() }) else {
        panic!("the record is JSON")
    };
    instance.call_now(Call::Encode { value }).expect("the engine works")
}

/// A Rust reducer on a record's ops, with none of Ledger's rules.
fn read_and_reduce(reducer: Reducer, default: &Packed, record: &str) -> Table {
    let record = Record::parse(record).expect("it is a record");
    let table = |packed| Value::from(packed).as_table().cloned().expect("it is a table");
    let start = table(record.snapshot.as_ref().unwrap_or(default));
    record.ops.iter().try_fold(start, |state, op| reducer(&state, &table(op.fields()))).expect("every op applies")
}

/// `record` with just enough of its ops that the reducer has been shown the state.
fn barely_begun(record: &str) -> String {
    let mut record = Record::parse(record).expect("it is a record");
    let first_for_the_reducer = record.ops.iter().position(|op| !op.is_reserved());
    record.ops.truncate(first_for_the_reducer.unwrap_or(0) + 1);
    record.to_json().expect("what was read can be written")
}

fn main() -> Result<(), host_harness::Error> {
    let mut scoreboard = Scoreboard::calibrated();
    for (name, (load_ms, compact_ms)) in NAMES.into_iter().zip(BASELINES) {
        let workload = Workload::named(name);
        let (record, begun) = (workload.record.as_str(), barely_begun(&workload.record));
        for engine in [Engine::wasm()?, Engine::native()] {
            let (folder, engine_name) = (Folder::new(&engine, &workload.game)?, engine.name());
            workload.verify(&folder);
            scoreboard.time(&format!("load/{name}/{engine_name}"), load_ms, || folder.fold(record));
            scoreboard
                .time(&format!("compact/{name}/{engine_name}"), compact_ms, || folder.compact(record, Guards::On));
            scoreboard.time(&format!("start/{name}/{engine_name}"), load_ms, || folder.fold(begun.as_str()));
            let instance = Instance::new(&engine)?;
            scoreboard.time(&format!("json/{name}/{engine_name}"), compact_ms, || read_and_write(&instance, record));
        }
        if let Some(reducer) = rust_games::reducer(name) {
            let definition = workload.game.definition();
            let bare = || read_and_reduce(reducer, &definition.default, record);
            scoreboard.time(&format!("bare/{name}/native, Rust reducer"), load_ms, bare);
            let folder = Folder::new(&Engine::native(), &Game::rust(definition.clone(), reducer)?)?;
            workload.verify(&folder);
            scoreboard.time(&format!("load/{name}/native, Rust reducer"), load_ms, || folder.fold(record));
        }
    }
    scoreboard.print();
    Ok(())
}
