//! Loading and compacting the six workloads. Every run starts afresh from the record's text.

use std::cell::RefCell;
use std::rc::Rc;

use benches::rust_games::{self, Reducer};
use benches::scoreboard::{Scoreboard, milliseconds};
use benches::workloads::{NAMES, Workload};
use host_harness::engine::Instance;
use host_harness::{Engine, Error, Folder, Game};
use ledger_core::fold::Guards;
use ledger_core::machine::{Answer, Call};
use ledger_core::record::{Record, Seen};
use ledger_core::value::{Packed, Table, Value, View};
use ledger_core::world::reducer::{Batch, BookField, Halt, ImmediateReducer, Reply};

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

/// Notes all that a host of the game's code is asked to do.
struct Eavesdropper {
    host: Rc<dyn ImmediateReducer>,
    batches: Rc<RefCell<Vec<Batch>>>,
}

impl ImmediateReducer for Eavesdropper {
    fn serve_now(&self, batch: Batch) -> Result<Reply, Halt> {
        self.batches.borrow_mut().push(batch.clone());
        self.host.serve_now(batch)
    }
}

/// What `work` on `workload` asks of Luau.
fn batches_of<T>(workload: &Workload, work: impl Fn(&Folder) -> Result<T, Error>) -> Result<Vec<Batch>, Error> {
    let batches = Rc::new(RefCell::default());
    let (game, noted) = (workload.game.clone(), batches.clone());
    let overheard = Game::new(game.definition().clone(), move || {
        Ok(Rc::new(Eavesdropper { host: game.open_reducer()?, batches: noted.clone() }))
    })?;
    work(&Folder::new(&Engine::native(), &overheard)?)?;
    Ok(batches.take())
}

/// The calls that do the JSON of a load, and of a compaction. `Seen` is left out, since neither parses it, and
/// the names are not measured or written, since their stored text is copied.
fn json_calls(workload: &Workload) -> Result<[Vec<Call>; 2], Error> {
    let unseen = Record { seen: Seen::default(), ..Record::parse(&workload.record)? };
    let read = Call::Decode { text: unseen.to_json().expect("what was read can be written") };
    let state = Folder::new(&Engine::native(), &workload.game)?.fold(&workload.record)?.state()?;
    let value = state.with(&[(BookField::Received.name(), View::Nil)]);
    Ok([vec![read.clone()], vec![read, Call::MeasureValue { value: value.clone() }, Call::Encode { value }]])
}

/// Times a load and a compaction with Ledger's rules taken out: the module does the JSON, and Luau does what it would
/// have been asked. The values that cross stand in for the batches.
fn time_without_rules(
    scoreboard: &mut Scoreboard,
    workload: &Workload,
    name: &str,
    (load_ms, compact_ms): (f64, f64),
) -> Result<(), Error> {
    let (record, [load_calls, compact_calls]) = (workload.record.as_str(), json_calls(workload)?);
    for (work, baseline_ms, calls, batches) in [
        ("load", load_ms, load_calls, batches_of(workload, |folder| folder.fold(record))?),
        ("compact", compact_ms, compact_calls, batches_of(workload, |folder| folder.compact(record, Guards::On))?),
    ] {
        let (instance, host) = (Instance::new(&Engine::wasm()?)?, workload.game.open_reducer()?);
        let replay = |batches: Vec<Batch>| {
            calls.iter().for_each(|call| drop(instance.call_now(call.clone()).expect("the record is JSON")));
            batches.into_iter().for_each(|batch| drop(host.serve_now(batch).expect("it was served before")));
        };
        scoreboard.time_each(&format!("ruleless {work}/{name}/wasm"), Some(baseline_ms), |runs| {
            let copies = (0..runs).map(|_| batches.clone());
            copies.map(|mut copy| milliseconds(1, || replay(std::mem::take(&mut copy)))).sum()
        });
    }
    Ok(())
}

/// Luau keeps a string until it is collected, so a record that is loaded again finds many of its own still there. This
/// takes turns among copies whose stored names all differ.
fn time_unseen_names(scoreboard: &mut Scoreboard, workload: &Workload, load_ms: f64) -> Result<(), Error> {
    let marked = |mark| {
        ["\"t:", "\"o:", "#"].iter().fold(workload.record.clone(), |text, at| text.replace(at, &format!("{at}{mark}")))
    };
    let copies: Vec<_> = (0..6).map(marked).collect();
    let (folder, mut turns) = (Folder::new(&Engine::wasm()?, &workload.game)?, copies.iter().cycle());
    for copy in &copies {
        assert!(folder.fold(copy)?.applied.iter().all(|applied| *applied));
    }
    scoreboard.time("load, unseen/names/wasm", load_ms, || turns.next().map(|copy| folder.fold(copy)));
    Ok(())
}

fn main() -> Result<(), Error> {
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
        time_without_rules(&mut scoreboard, &workload, name, (load_ms, compact_ms))?;
        if name == "names" {
            time_unseen_names(&mut scoreboard, &workload, load_ms)?;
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
