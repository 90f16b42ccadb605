use std::collections::HashMap;
use std::path::Path;

use host_harness::engine::Instance;
use host_harness::{Error, Folder, luau};
use ledger_core::fold::Guards;
use ledger_core::machine::{Answer, Call};
use ledger_core::value::{Packed, Value, View};
use serde_json::{Value as Json, json};

use crate::engines;

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../vectors").join(name)).unwrap()
}

fn cases(name: &str) -> Vec<Json> {
    let cases: Vec<_> = read(name).split_terminator('\n').map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty());
    cases
}

/// JSON as the vectors compare it: numbers as doubles, and one empty table.
fn comparable(json: Json) -> Json {
    match json {
        Json::Number(number) => json!(number.as_f64().unwrap() + 0.0),
        Json::Array(items) => items.into_iter().map(comparable).collect(),
        Json::Object(fields) if fields.is_empty() => json!([]),
        Json::Object(fields) => Json::Object(fields.into_iter().map(|(key, value)| (key, comparable(value))).collect()),
        other => other,
    }
}

fn outcome(folder: &Folder, record: &str) -> Json {
    let folded = match folder.fold(record) {
        Ok(folded) => folded,
        Err(Error::Behind(_)) => return json!({"reason": "Behind"}),
        Err(Error::Migration(_)) => return json!({"error": "migration"}),
        Err(other) => return json!(other.to_string()),
    };
    let compacted = folder.compact(record, Guards::Off).unwrap().ok();
    let compacted = compacted.map(|compaction| serde_json::from_str::<Json>(&compaction.text).unwrap());
    match folded.size().unwrap() {
        Ok(bytes) => {
            json!({"state": folded.state().unwrap().view(), "bytes": bytes, "applied": folded.applied, "compacted": compacted})
        }
        Err(_) => json!({"unstorable": true, "applied": folded.applied, "compacted": compacted}),
    }
}

#[test]
fn every_record_folds_and_compacts_as_in_the_original() {
    let mut failures = Vec::new();
    for engine in engines() {
        let mut folders = HashMap::new();
        for case in cases("fold.jsonl") {
            let folder = folders.entry(case["game"].to_string()).or_insert_with(|| {
                let path = format!("games/{}.luau", case["game"].as_str().unwrap());
                Folder::new(&engine, &luau::game_from_source(&path, &read(&path)).unwrap()).unwrap()
            });
            let found = comparable(outcome(folder, case["record"].as_str().unwrap()));
            let expected = comparable(case["expect"].clone());
            if found != expected {
                failures.push(format!(
                    "{} on {}:\n  found {found}\n  expected {expected}",
                    case["name"],
                    engine.name()
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn on_each_engine(vectors: &str, check: impl Fn(&dyn Fn(Call) -> Answer, &Json)) {
    for engine in engines() {
        let instance = Instance::new(&engine).unwrap();
        cases(vectors).iter().for_each(|case| check(&|call| instance.call_now(call).unwrap(), case));
    }
}

fn decode(call: &dyn Fn(Call) -> Answer, text: &str) -> Packed {
    let Answer::Value(value) = call(Call::Decode { text: text.into() }) else { panic!("no value") };
    value
}

#[test]
fn every_value_has_the_size_the_original_gives_it() {
    on_each_engine("measure.jsonl", |call, case| {
        let value = decode(call, case["value"].as_str().unwrap());
        assert_eq!(call(Call::MeasureValue { value }), Answer::Size(Ok(case["bytes"].as_u64().unwrap())), "{case}");
    });
}

#[test]
fn every_number_has_the_text_luau_gives_it() {
    on_each_engine("number-text.jsonl", |call, case| {
        let number = f64::from_bits(u64::from_str_radix(case["bits"].as_str().unwrap(), 16).unwrap());
        let Answer::Fingerprint { canonical_text, .. } = call(Call::Fingerprint { value: View::Number(number).into() })
        else {
            panic!("no fingerprint")
        };
        assert_eq!(String::from_utf8(canonical_text).unwrap(), format!("number:{}", case["text"].as_str().unwrap()));
        assert_eq!(Value::Number(number).to_string(), case["text"]);
    });
}

#[test]
fn every_value_has_the_fingerprint_the_original_gives_it() {
    on_each_engine("fingerprint.jsonl", |call, case| {
        let value = decode(call, &case["value"].to_string());
        let (canonical_text, fingerprint) =
            (case["canon"].as_str().unwrap().into(), case["print"].as_str().unwrap().into());
        assert_eq!(call(Call::Fingerprint { value }), Answer::Fingerprint { canonical_text, fingerprint }, "{case}");
    });
}
