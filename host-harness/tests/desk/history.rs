use serde_json::{Value, json};

use crate::support::{Desk, earn};

/// Each event of a key that held `versions` in turn, as its name or op id and the Gold after it.
fn story(versions: &[Value], flags: &str) -> Vec<String> {
    let desk = Desk::local();
    versions.iter().for_each(|version| desk.put("alice", version));
    let history = desk.run(&format!("history alice --json {flags}")).ends(0, &[]).json();
    let tell = |event: &Value| {
        let name = event["op"]["Id"].as_str().or(event["event"].as_str()).unwrap();
        let gold = event["changes"].as_array().unwrap().iter().find(|change| change["path"] == json!(["Gold"]));
        let details = [event.get("ops"), gold.map(|change| &change["after"])];
        details.into_iter().flatten().fold(name.to_owned(), |told, detail| format!("{told} {detail}"))
    };
    history["events"].as_array().unwrap().iter().map(tell).collect()
}

fn compacted(gold: u32, seen: &[&str], ops: &[Value]) -> Value {
    json!({ "Snapshot": { "Gold": gold, "Stock": 0, "Items": [] }, "Seen": seen, "Ops": ops })
}

#[test]
fn each_op_is_told_once_across_compactions() {
    let versions = [
        json!({ "Ops": [earn("a", 1)] }),
        json!({ "Ops": [earn("a", 1), earn("b", 2)] }),
        compacted(103, &["a", "b"], &[earn("c", 4)]),
    ];
    assert_eq!(story(&versions, ""), ["a 101", "b 103", "c 107"]);
    assert_eq!(story(&versions, "--limit 1"), ["snapshot 103", "c 107"]);
}

#[test]
fn ops_that_no_version_kept_are_a_gap_with_their_sum() {
    let versions = [json!({ "Ops": [earn("a", 1)] }), compacted(40, &["a", "b", "c"], &[earn("d", 4)])];
    assert_eq!(story(&versions, ""), ["a 101", "gap 2 40", "d 44"]);
    assert_eq!(story(&versions, "--path Stock"), ["gap 2"]);
}

#[test]
fn a_leg_is_told_when_it_commits_and_not_if_it_aborts() {
    let mut leg = earn("leg", 10);
    leg["Tx"] = json!("t");
    let parked = json!({ "Ops": [leg, earn("a", 1)] });
    assert_eq!(story(std::slice::from_ref(&parked), ""), ["a 101", "leg"]);
    assert_eq!(story(&[parked.clone(), json!({ "Ops": [earn("leg", 10), earn("a", 1)] })], ""), ["a 101", "leg 111"]);
    assert_eq!(story(&[parked, json!({ "Ops": [earn("a", 1)] })], ""), ["a 101"]);
}

#[test]
fn an_erase_and_an_unreadable_version_do_not_end_the_story() {
    let versions = [json!({ "Ops": [earn("a", 1)] }), json!("junk"), json!({ "Erased": 5, "Ops": [earn("b", 2)] })];
    assert_eq!(story(&versions, ""), ["a 101", "unreadable", "erased 100", "b 102"]);
}

#[test]
fn a_path_inside_a_table_that_appears_whole_is_found() {
    let pets = json!({ "Snapshot": { "Gold": 100, "Pets": { "Cat": { "Level": 2 } } } });
    let desk = Desk::local();
    desk.put("alice", pets);
    desk.run("history alice --path Pets.*.Level").ends(0, &["Pets: nothing ->"]);
    desk.run("history alice --path gold").ends(0, &["nothing changed at gold, and the state has nothing there"]);
}

#[test]
fn an_op_has_the_first_version_that_holds_it() {
    let (desk, ops) = (Desk::local(), ["a", "b", "c", "d"].map(|id| earn(id, 1)));
    [0, 1, 3, 3, 4].into_iter().for_each(|count| desk.put("alice", compacted(7, &["old"], &ops[..count])));
    let history = desk.run("history alice --json").ends(0, &[]).json();
    let gold_at = |event: &Value| {
        desk.run(&format!("peek alice --version {}", event["version"])).ends(0, &[]).json()["Gold"].take()
    };
    assert_eq!(Vec::from_iter(history["events"].as_array().unwrap().iter().map(gold_at)), [7, 8, 10, 10, 11]);
    assert_eq!(history["versions"], 5);
}
