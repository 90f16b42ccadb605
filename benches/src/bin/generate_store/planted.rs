//! A store of the adventure game: healthy records, planted problems, and harmless things that resemble them.

use std::collections::BTreeSet;
use std::error::Error;

use host_harness::datastore::Sqlite;
use host_harness::datastore::sqlite::Imported;
use ledger_core::world::datastore::Place;
use serde_json::{Value, json};

/// The time that the store is to be audited at.
pub const NOW: f64 = 1_800_000_000.0;
const HOUR: f64 = 3_600.0;
const DAY: f64 = 24.0 * HOUR;
const STORE: &str = "Adventure";
const MARKERS: &str = "Adventure_Tx";
const SMALL: &str = include_str!("../../../workloads/records/small.json");

/// A key, what it holds, and the kinds of finding that it must give.
type Planted = (&'static str, Value, &'static [&'static str]);

/// Adds `healthy` records and the planted ones. Gives each finding as `kind key`, with `--unique 'Pets.*.Id'`.
pub fn fill(store: &Sqlite, healthy: u64) -> Result<BTreeSet<String>, Box<dyn Error>> {
    let entry = |datastore, key: &str, value: &Value, age| Imported {
        place: Place::new(datastore, key),
        text: value.to_string(),
        written_at: NOW - age,
    };
    let (mut record, mut batch): (Value, _) = (serde_json::from_str(SMALL)?, Vec::new());
    for number in 0..healthy {
        record["Snapshot"]["Gold"] = json!(18_240 + number % 1_000);
        record["Snapshot"]["Pets"] = json!([{ "Id": format!("pet-{number}-a") }, { "Id": format!("pet-{number}-b") }]);
        record["Ops"][0]["Gold"] = json!(1 + number % 97);
        batch.push(entry(STORE, &(1_000_000 + number).to_string(), &record, DAY));
        if batch.len() == 256 {
            store.import(&std::mem::take(&mut batch), None)?;
        }
    }
    let mut expected = BTreeSet::new();
    let records = [damaged(), unfinished(), traces()].into_iter().flatten().map(|planted| (STORE, planted, 0.0));
    for (datastore, (key, value, kinds), age) in records.chain(markers().map(|(planted, age)| (MARKERS, planted, age)))
    {
        batch.push(entry(datastore, key, &value, age));
        expected.extend(kinds.iter().map(|kind| format!("{kind} {key}")));
    }
    store.import(&batch, None)?;
    Ok(expected)
}

fn record(snapshot: Value, ops: Value) -> Value {
    json!({ "Envelope": 1, "Snapshot": snapshot, "Ops": ops, "Seen": [] })
}

fn state(snapshot: Value) -> Value {
    record(snapshot, json!([]))
}

fn log(ops: Value) -> Value {
    record(json!({ "Gold": 100 }), ops)
}

fn damaged() -> Vec<Planted> {
    let (earn, spend) =
        (json!({ "Id": "a:1", "Kind": "Earn", "Amount": 1 }), json!({ "Id": "a:2", "Kind": "Spend", "Amount": 500 }));
    let long_op = |id| json!({ "Id": id, "Kind": "Earn", "Amount": 1, "Note": "x".repeat(700_000) });
    let bump = |id| json!({ "Id": id, "Kind": "__Bump", "Field": "Gems", "Amount": 1e308 });
    vec![
        ("101", json!("hello"), &["foreign-value"]),
        ("102", json!({ "Data": { "Gold": 5 }, "MetaData": {} }), &["foreign-value"]),
        ("103", json!({ "Envelope": 2, "Ops": [] }), &["behind"]),
        ("104", json!({ "Envelope": 1, "Snapshot": { "Gold": 1 }, "Version": 3, "Ops": [] }), &["behind"]),
        ("105", json!({ "Envelope": 1, "Ops": [7] }), &["odd-record"]),
        ("106", log(json!([spend, earn])), &["cannot-compact"]),
        ("107", log(json!([earn, spend])), &["cannot-compact"]),
        ("108", log(json!([bump("a:1"), bump("a:2")])), &["cannot-compact"]),
        ("109", state(json!({ "Title": "x".repeat(1_900_000) })), &["near-cap"]),
        ("110", log(json!([long_op("a:1"), long_op("a:2")])), &["near-cap"]),
        ("111", state(json!({ "Title": "x".repeat(1_000_000) })), &[]),
        ("112", state(json!({ "Gold": { "Coins": 3 } })), &["bad-balance"]),
        ("113", log(json!([earn, earn])), &["repeated-op"]),
    ]
}

fn leg(name: &str, number: u32, age: f64) -> Value {
    json!({ "Id": format!("tx:{name}:{number}"), "Kind": "Earn", "Amount": 5, "TxSticky": name, "TxAt": NOW - age })
}

fn parked(name: &str, age: f64) -> Value {
    let mut leg = leg(name, 1, age);
    (leg["Tx"], leg["TxHome"], leg["TxGen"]) = (json!(name), json!(MARKERS), json!("g:1"));
    log(json!([leg]))
}

fn unfinished() -> Vec<Planted> {
    let hold =
        |id: &str, to, age| state(json!({ "Gold": 70, "_Held": { id: { "To": to, "Amount": 30, "At": NOW - age } } }));
    let booking = |age, hold| {
        state(
            json!({ "Gold": 90, "_Booked": { "r": { "Field": "Gold", "Amount": 10, "At": NOW - age, "Hold": hold } } }),
        )
    };
    vec![
        ("201", hold("lost", "299", DAY), &["stranded-transfer"]),
        ("202", hold("old", "299", 10.0 * DAY), &["stranded-transfer"]),
        ("203", hold("landed", "204", DAY), &["stranded-transfer"]),
        ("204", state(json!({ "Gold": 130, "_Received": { "t:landed": NOW - DAY } })), &[]),
        ("205", hold("young", "299", 5.0), &[]),
        ("206", booking(HOUR, 900), &["lapsed-reservation"]),
        ("207", booking(HOUR, 7_200), &[]),
        ("208", booking(60.0, 900), &[]),
        ("209", parked("markerless", HOUR), &["parked-leg"]),
        ("210", parked("dead", HOUR), &["parked-leg"]),
        ("211", parked("committed", HOUR), &["parked-leg"]),
        ("212", log(json!([leg("committed", 2, HOUR)])), &[]),
        ("213", parked("running", 3.0), &[]),
    ]
}

fn traces() -> Vec<Planted> {
    let send = |amount| json!({ "Id": "res:t", "Kind": "__TransferReserve", "Tid": "t", "To": "299", "Amount": amount, "At": NOW - DAY });
    let settle = json!({ "Id": "set:t", "Kind": "__TransferSettle", "Tid": "t", "At": NOW - DAY });
    let step =
        |id, kind| json!({ "Id": id, "Kind": kind, "Rid": "r", "Field": "Gold", "Amount": 10, "At": NOW - 60.0 });
    let once = |id| json!({ "Id": id, "Kind": "Earn", "Amount": 1, "Once": "gift", "OnceAt": NOW - DAY });
    let tomb = |ops, snapshot| json!({ "Envelope": 1, "Erased": NOW - 2.0 * DAY, "Snapshot": snapshot, "Ops": ops, "Seen": [] });
    let pets = |ids: [&str; 2]| state(json!({ "Pets": ids.map(|id| json!({ "Id": id })) }));
    vec![
        ("301", log(json!([send(500), settle])), &["refused-built-in"]),
        ("302", log(json!([send(50), settle, { "Id": "prn:a:1", "Kind": "__TransferPrune", "At": NOW }])), &[]),
        ("303", log(json!([once("a:1"), once("b:1")])), &[]),
        (
            "304",
            log(json!([step("bk:r", "__Book"), step("uh:r", "__Unhand"), step("sn:r", "__Sent")])),
            &["granted-and-returned"],
        ),
        ("305", log(json!([step("bk:r", "__Book"), step("sn:r", "__Sent"), step("uh:r", "__Unhand")])), &[]),
        (
            "306",
            log(json!([step("bk:r", "__Book"), { "Id": "a:1", "Kind": "__Reset", "State": { "Gold": 100 } }])),
            &["dropped-books"],
        ),
        ("307", state(json!({ "_Received": { "o:gift": NOW + 31.0 * DAY } })), &["future-time"]),
        ("308", tomb(json!([send(100), settle]), Value::Null), &["money-on-tombstone"]),
        ("309", tomb(json!([once("a:1")]), Value::Null), &[]),
        ("310", tomb(json!([]), json!({ "_Received": { "x:private": NOW - 3.0 * DAY } })), &[]),
        ("311", log(json!([leg("private", 2, 3.0 * DAY), leg("half", 1, HOUR), leg("whole", 1, HOUR)])), &[]),
        ("312", state(json!({ "_Received": { "x:whole": NOW - HOUR } })), &[]),
        ("313", pets(["dupe", "own-1"]), &["duplicate-item"]),
        ("314", pets(["own-2", "dupe"]), &[]),
    ]
}

/// Each with the time since it was written.
fn markers() -> impl Iterator<Item = (Planted, f64)> {
    let marker = |status, keys: [&str; 2]| {
        let places = keys.map(|key| format!("9\0{STORE}{key}")).map(|place| format!("{}\u{1}{place}", place.len()));
        json!({ "Status": status, "Total": 2, "Gen": "g:1", "Keys": places.concat(), "Adopted": [] })
    };
    let markers: [(Planted, f64); 9] = [
        (("dead", marker("Pending", ["210", "299"]), &[]), HOUR),
        (("committed", marker("Committed", ["211", "212"]), &[]), HOUR),
        (("running", marker("Pending", ["213", "299"]), &[]), 3.0),
        (("whole", marker("Committed", ["311", "312"]), &[]), HOUR / 2.0),
        (("refused", marker("Aborted", ["311", "312"]), &[]), HOUR / 2.0),
        (("abandoned", marker("Pending", ["311", "312"]), &["orphan-marker"]), DAY),
        (("half", marker("Committed", ["311", "312"]), &["half-applied"]), HOUR),
        (("private", marker("Committed", ["310", "311"]), &["erased-key-in-marker"]), HOUR / 2.0),
        (("stray", json!([1, 2]), &["foreign-value"]), DAY),
    ];
    markers.into_iter()
}
