//! Loading and compacting the six workloads. Every run starts afresh from the record's text.

use benches::rust_games;
use benches::scoreboard::Scoreboard;
use benches::workloads::{NAMES, Workload};
use host_harness::engine::Instance;
use host_harness::{Engine, Folder};
use ledger_core::fold::Guards;
use ledger_core::machine::{Answer, Call};
use ledger_core::record::Record;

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

fn main() -> Result<(), host_harness::Error> {
    let mut scoreboard = Scoreboard::calibrated();
    for (name, (load_ms, compact_ms)) in NAMES.into_iter().zip(BASELINES) {
        let workload = Workload::named(name);
        let record = workload.record.as_str();
        for engine in [Engine::wasm()?, Engine::native()] {
            let (folder, engine_name) = (Folder::new(&engine, &workload.game)?, engine.name());
            workload.verify(&folder);
            scoreboard.time(&format!("load/{name}/{engine_name}"), load_ms, || folder.fold(record));
            scoreboard
                .time(&format!("compact/{name}/{engine_name}"), compact_ms, || folder.compact(record, Guards::On));
            let instance = Instance::new(&engine)?;
            scoreboard.time(&format!("json/{name}/{engine_name}"), compact_ms, || read_and_write(&instance, record));
        }
        // No load can be quicker than this.
        scoreboard.time(&format!("read/{name}/native"), load_ms, || Record::parse(record));
        if let Some(game) = rust_games::game(name, &workload) {
            let folder = Folder::new(&Engine::native(), &game)?;
            workload.verify(&folder);
            scoreboard.time(&format!("load/{name}/native, Rust reducer"), load_ms, || folder.fold(record));
        }
    }
    scoreboard.print();
    Ok(())
}
