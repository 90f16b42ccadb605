//! Every recorded trace of Ledger 4.0.6, on both engines.

use std::collections::BTreeMap;
use std::fs;

use host_harness::datastore::MockOptions;
use host_harness::datastore::mock::Request;
use host_harness::luau::game_from_source;
use host_harness::store::{Delivery, Key, Leg, ReserveOptions, Returned, State, Store, StoreCall};
use host_harness::{Engine, Game};
use ledger_core::record::{Op, Record};
use ledger_core::value::{Packed, Value};
use ledger_core::world::datastore::{Entry, Place};
use serde_json::Value as Json;

use crate::support::World;

const VECTORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../vectors");

fn packed(json: &Json) -> Packed {
    Packed::from_json(&json.to_string()).unwrap()
}

fn key(json: &Json) -> Key {
    json.as_f64().map_or_else(|| text(json).into(), Key::Player)
}

fn text(json: &Json) -> String {
    json.as_str().unwrap().into()
}

fn leg(leg: &Json) -> Leg {
    let key = key(leg.get("Key").unwrap_or(&leg["UserId"]));
    Leg { store: leg.get("Store").map(text), key, kind: text(&leg["Kind"]), fields: packed(&leg["Fields"]) }
}

fn call(name: &str, args: &Json) -> StoreCall {
    let (key, text, number) = (|at| key(&args[at]), |at| text(&args[at]), |at: usize| args[at].as_f64().unwrap());
    match name {
        "Peek" => StoreCall::Peek { key: key(0), delivery: Delivery::Packed },
        "DidApply" => StoreCall::DidApply { key: key(0), name: text(1) },
        "Inspect" => StoreCall::Inspect { key: key(0) },
        "History" => StoreCall::History { key: key(0), limit: args[1].as_f64() },
        "Total" => StoreCall::Total { name: text(0), field: text(1) },
        "Edit" => StoreCall::Edit { key: key(0), kind: text(1), fields: packed(&args[2]) },
        "Transfer" => StoreCall::Transfer { from: key(0), to: key(1), amount: number(2), id: Some(text(3)) },
        "Reserve" => {
            let options = ReserveOptions { hold: args[4]["Hold"].as_f64(), to: args[4].get("To").map(self::key) };
            StoreCall::Reserve { key: key(0), field: text(1), amount: number(2), id: text(3), options }
        }
        "Confirm" => StoreCall::Confirm { key: key(0), id: text(1) },
        "Release" => StoreCall::Release { key: key(0), id: text(1) },
        "Grant" => StoreCall::Grant { key: key(0), id: text(1) },
        "Bump" => StoreCall::Bump { name: text(0), field: text(1), amount: number(2), op_id: None },
        "Tx" => StoreCall::Tx { id: text(0), legs: args[1].as_array().unwrap().iter().map(leg).collect() },
        "Reset" => StoreCall::Reset { key: key(0), op_id: None },
        "Erase" => StoreCall::Erase { key: key(0) },
        "Resettle" => StoreCall::Resettle { key: key(0) },
        "RecoverTransfers" => StoreCall::RecoverTransfers { key: key(0) },
        "ClearDelivered" => StoreCall::ClearDelivered { key: key(0) },
        other => panic!("no call {other}"),
    }
}

/// The two values that the call gives in Luau, and the cause of a denial.
fn answer(world: &World, store: &Store, call: StoreCall) -> ([Value; 2], String) {
    let failed = if call.writes() { Value::from(false) } else { Value::Nil };
    let value = match world.run(store.call(call)).result {
        Err(denial) => return ([failed, denial.reason.to_string().into()], denial.cause),
        Ok(Returned::Done) => true.into(),
        Ok(Returned::Flag(flag)) => flag.into(),
        Ok(Returned::Number(number)) => number.into(),
        Ok(Returned::State(State::Packed(table)) | Returned::Record(table)) => Value::from(&table),
        Ok(Returned::Versions(versions)) => Vec::from_iter(versions.into_iter().map(|row| Value::from(row.id))).into(),
        Ok(_) => panic!("no trace has such a value"),
    };
    ([value, Value::Nil], String::new())
}

/// Every request that a trace made, and what it left.
type Effects = (Vec<Request>, Vec<(Place, Entry)>);

fn replay(trace: &Json, engine: &Engine, games: &BTreeMap<&str, Game>) -> Result<Effects, String> {
    let (world, list) = (World::with(MockOptions::INSTANT), |field: &str| trace[field].as_array().unwrap());
    world.advance(trace["now"].as_f64().unwrap() - world.now());
    world.mock.start_log();
    for seed in list("seed") {
        let place = Place::new(text(&seed["store"]), text(&seed["key"]));
        world.mock.seed(place, text(&seed["value"]), seed["updated"].as_f64().unwrap());
    }
    let ledger = world.builder().start(engine).unwrap();
    let stores: Vec<_> = list("games").iter().map(|stem| ledger.open(&games[&*text(stem)]).unwrap()).collect();
    let store = |name: &Json| stores.iter().find(|store| *name == store.definition().name).unwrap();
    for (number, step) in list("steps").iter().enumerate() {
        if let Some(seconds) = step["advance"].as_f64() {
            world.advance(seconds);
            continue;
        }
        let (found, cause) = answer(&world, store(&step["store"]), call(&text(&step["call"]), &step["args"]));
        if step.get("expect").is_some_and(|expect| found != [0, 1].map(|at| Value::from(&packed(&expect[at])))) {
            return Err(format!("step {number}: {step} gave {} {} ({cause})", found[0], found[1]));
        }
    }
    for expected in list("final") {
        let (store, key) = (store(&expected["store"]), text(&expected["key"]));
        let state = world.run(store.peek(Key::typed(&key, store.definition().keys))).result;
        let entry = world.mock.get(&Place::new(text(&expected["store"]), key));
        let parked = entry.is_some_and(|entry| Record::parse(&entry.text).unwrap().ops.iter().any(Op::is_parked));
        if state != Ok(Value::from(&packed(&expected["state"]))) || expected["parked"] != parked {
            return Err(format!("the end: {expected} is {state:?}, parked {parked}"));
        }
    }
    Ok((world.mock.take_log(), world.mock.dump()))
}

#[test]
fn both_engines_give_every_recorded_answer_with_the_same_requests_and_bytes() {
    let source = |stem| fs::read_to_string(format!("{VECTORS}/trace-games/{stem}.luau")).unwrap();
    let games = ["guild", "hero", "veteran"].map(|stem| (stem, game_from_source(stem, &source(stem)).unwrap())).into();
    let (traces, mut failures) = (fs::read_to_string(format!("{VECTORS}/traces.jsonl")).unwrap(), Vec::new());
    for trace in traces.lines().map(|line| serde_json::from_str::<Json>(line).unwrap()) {
        let [native, wasm] = [Engine::native(), Engine::wasm().unwrap()].map(|engine| replay(&trace, &engine, &games));
        assert!(native == wasm, "the engines differ on {}", trace["name"]);
        failures.extend(native.err().map(|failure| format!("{}: {failure}", trace["name"])));
    }
    assert_eq!(traces.lines().count(), 263);
    assert!(failures.is_empty(), "{} traces failed:\n{}", failures.len(), failures.join("\n"));
}
