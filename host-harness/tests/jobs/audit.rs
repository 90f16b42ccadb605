use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::File;
use std::rc::Rc;

use host_harness::datastore::emulator::Faults;
use host_harness::datastore::sqlite::Condition;
use host_harness::jobs::audit::{self, Options};
use host_harness::jobs::{Remote, Source, Workers};
use host_harness::runtime::Runtime;
use host_harness::{Engine, luau};
use ledger_core::world::datastore::Place;
use serde_json::{Value, json};

use crate::planted::{self, NOW};
use crate::support::{ADVENTURE, Desk, Ran, Watched};

const AUDIT: &str = "audit --json --at 1800000000 --unique 'Pets.*.Id'";

/// Each finding as `kind key`, and the summary.
fn findings(ran: Ran) -> (Vec<String>, Value) {
    let mut lines = ran.lines();
    let summary = lines.pop().unwrap_or_else(|| panic!("{}", ran.err))["summary"].take();
    let mut found: Vec<_> = lines
        .iter()
        .map(|line| format!("{} {}", line["kind"].as_str().unwrap(), line["key"].as_str().unwrap()))
        .collect();
    found.sort();
    (found, summary)
}

fn planted_desk() -> (Desk, Vec<String>) {
    let desk = Desk::new();
    let expected = planted::fill(&desk.store("ledger.db"), 20).unwrap();
    (desk, expected.into_iter().collect())
}

#[test]
fn it_finds_each_planted_problem_and_nothing_else_on_either_engine() {
    let (desk, expected) = planted_desk();
    let before = desk.contents("ledger.db");
    for engine in ["wasm", "native"] {
        assert_eq!(findings(desk.run(&format!("{AUDIT} --engine {engine}")).exits(1)).0, expected);
    }
    assert!(before == desk.contents("ledger.db"));
}

#[test]
fn a_live_store_gives_the_same_findings_with_a_read_only_key() {
    let (desk, expected) = planted_desk();
    let (_emulator, live) = desk.serve(Faults::default());
    assert_eq!(findings(desk.run(&format!("{AUDIT} {live}")).exits(1)).0, expected);
}

#[test]
fn a_dump_gives_every_finding_that_needs_no_marker_even_from_a_pipe() {
    let (desk, mut expected) = planted_desk();
    desk.dump();
    expected.retain(|finding| finding.ends_with(|char: char| char.is_ascii_digit()));
    let piped = Ran::of(desk.command(&format!("{AUDIT} -")).stdin(File::open(desk.path("dump.jsonl")).unwrap()));
    let (found, summary) = findings(piped.exits(1));
    assert_eq!(found, expected);
    assert_eq!(summary["supply"], findings(desk.run(AUDIT)).1["supply"]);
}

#[test]
fn the_supply_counts_held_and_reserved_money_and_a_delivered_hold_once() {
    let (desk, _) = planted_desk();
    let (_, summary) = findings(desk.run(&format!("{AUDIT} --key 201 --key 203 --key 204 --key 207")));
    let supply =
        json!({ "field": "Gold", "total": 400, "balance": 360, "held": 60, "reserved": 10, "counted_twice": 30 });
    assert_eq!(summary["supply"], supply);
}

#[test]
fn a_healthy_store_passes_and_a_wrong_one_does_not() {
    let desk = Desk::new();
    desk.run("audit").exits(2).says("there is no store");
    assert!(!desk.path("ledger.db").exists());
    desk.seed(&[("1", json!({ "Ops": [{ "Id": "a:1", "Kind": "Earn", "Amount": 5 }] })), ("2", json!({}))]);
    desk.run("audit").exits(0).says("supply of Gold: 205 = 205 balance + 0 held + 0 reserved");
    desk.write("game.luau", ADVENTURE.replace("\"Adventure\"", "\"Adventur\""));
    desk.run("audit").exits(2).says(r#"no record of the store "Adventur": the file has ["Adventure"]"#);
}

#[test]
fn a_mending_command_is_quoted_for_the_shell() {
    let desk = Desk::new();
    desk.write("game.luau", ADVENTURE.replace("Balance =", "Keys = 'String', Balance ="));
    let stranded = json!({ "Snapshot": { "_Held": { "t": { "To": "b", "Amount": 1, "At": 5 } } } });
    desk.seed(&[("-a", stranded.clone()), ("it's $(x)", stranded.clone()), ("z\u{1b}[2J", stranded)]);
    let lines = desk.run("audit --json --db ledger.db").exits(1).lines();
    let words = |line: &Value| shlex::split(line["mend"].as_str().unwrap()).unwrap();
    assert_eq!(words(&lines[0]), ["ledger", "resettle", "--db", "ledger.db", "--", "-a"]);
    assert_eq!(words(&lines[1]), ["ledger", "resettle", "it's $(x)", "--db", "ledger.db"]);
    assert_eq!(lines[2]["mend"], r"ledger resettle $'z\u001b[2J' --db ledger.db");
    assert!(!desk.run("audit").out.contains('\u{1b}'));
}

#[test]
fn it_finds_what_the_games_own_code_loses() {
    let desk = Desk::new();
    desk.write(
        "game.luau",
        "return { Name = 'Adventure', Default = { Items = { Sword = true } },
            Migrations = { function(old) return { Items = old.Items } end },
            Reducer = function(state, op) if op.Kind == 'Sell' then return { Items = {} } end end }",
    );
    desk.seed(&[
        ("1", json!({ "Ops": [{ "Id": "a:1", "Kind": "Sell" }] })),
        ("2", json!({ "Snapshot": { "_Received": { "o:gift": 5 } } })),
        ("3", json!({ "Ops": [{ "Id": "prn:a:1", "Kind": "__TransferPrune", "At": 5 }] })),
    ]);
    assert_eq!(findings(desk.run(AUDIT)).0, ["cannot-compact 3", "default-returns 1", "dropped-books 2"]);
    desk.run("audit").says("\"Items.Sword\"").says("op \"prn:a:1\"");
}

#[test]
fn pairing_names_finds_a_transfer_or_a_transaction_on_one_key_only() {
    let desk = Desk::new();
    let (day, month) = (NOW - 86_400.0, NOW - 29.0 * 86_400.0);
    let names = |names| json!({ "Snapshot": { "_Received": names } });
    desk.seed(&[
        ("1", names(json!({ "s:paid": day, "x:both": day, "x:swept": month, "x:young": NOW - 1.0 }))),
        ("2", names(json!({ "t:paid": day, "x:both": day }))),
        ("3", names(json!({ "s:lost": day }))),
        ("4", names(json!({ "x:half": day }))),
    ]);
    desk.run(AUDIT).exits(0);
    assert_eq!(findings(desk.run(&format!("{AUDIT} --pair-names"))).0, ["half-applied 3", "half-applied 4"]);
}

#[test]
fn what_has_gone_on_a_second_reading_is_not_reported() {
    let desk = Desk::new();
    let pet = json!({ "Snapshot": { "Pets": [{ "Id": "rex" }] } });
    let stranded = json!({ "Snapshot": { "_Held": { "t": { "To": "9", "Amount": 1, "At": 5 } } } });
    desk.seed(&[("1", pet.clone()), ("2", stranded.clone()), ("3", stranded), ("4", pet)]);
    let (store, moved) = (Rc::new(desk.store("ledger.db")), Cell::new(false));
    let writer = store.clone();
    // Between the scan's reads of keys 3 and 4, the pet is traded and one transfer is finished.
    let before_read = move |place: &Place| {
        for key in ["1", "2"].into_iter().filter(|_| place.key == "4" && !moved.get()) {
            writer.put(&Place::new("Adventure", key), Some("{}"), None, Condition::Present)?;
        }
        moved.set(moved.get() || place.key == "4");
        Ok(())
    };
    let source = Source::Remote(Remote::new(&Runtime::virtual_time(NOW), Rc::new(Watched { store, before_read })));
    let load = || luau::game_from_source("game.luau", ADVENTURE);
    let options = Options { now: NOW, unique: vec!["Pets.*.Id".parse().unwrap()], ..Options::default() };
    let mut found = BTreeSet::new();
    let note = |finding: audit::Finding| {
        found.insert(format!("{} {}", finding.kind, finding.key));
        Ok(())
    };
    let summary = audit::run(&source, &Workers::new(Engine::native(), &load), &options, &(), note).unwrap();
    assert_eq!(found, ["stranded-transfer 3".into()].into());
    assert_eq!((summary.items, summary.supply.unwrap().total()), (vec![2], 401.0));
}
