//! The commands that an audit prints, run as they are printed.

use host_harness::datastore::emulator::Faults;
use serde_json::{Value, json};

use crate::support::Desk;

fn mends(desk: &Desk, flags: &str) -> Vec<String> {
    let lines = desk.run(&format!("audit --json {flags}")).exits(1).lines();
    lines.iter().filter_map(|line| Some(line["mend"].as_str()?.strip_prefix("ledger ")?.into())).collect()
}

fn holding(count: u32, at: i64) -> Value {
    let holds = (0..count).map(|id| (format!("t{id}"), json!({ "To": "9", "Amount": 1, "At": at })));
    json!({ "Snapshot": { "_Held": Value::from_iter(holds) } })
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

#[test]
fn each_mending_command_succeeds_and_leaves_nothing_to_find() {
    let desk = Desk::new();
    let long_op = |id| json!({ "Id": id, "Kind": "Earn", "Amount": 1, "Note": "x".repeat(700_000) });
    let lapsed = json!({ "Gold": 90, "_Booked": { "r": { "Field": "Gold", "Amount": 10, "At": now() - 3_600 } } });
    desk.seed(&[
        ("1", json!({ "Snapshot": lapsed })),
        ("2", json!({ "Ops": [long_op("a:1"), long_op("a:2")] })),
        ("3", holding(33, now() - 3_600)),
    ]);
    let mut commands = mends(&desk, "");
    commands.dedup();
    assert_eq!(commands, ["resettle 1", "compact-key 2", "resettle 3"]);
    for command in commands {
        desk.run(&format!("{command} --yes --engine native")).exits(0);
    }
    desk.run("audit").exits(0).says("435 = 435 balance");
}

#[test]
fn what_is_found_in_a_copy_is_mended_in_the_game() {
    let mut desk = Desk::new();
    desk.seed(&[("1", holding(1, now() - 3_600))]);
    let (emulator, live) = desk.serve(Faults::default());
    desk.run(&format!("pull {live} --db copy.db")).exits(0);
    let command = mends(&desk, "--db copy.db").remove(0);
    assert_eq!(command, format!("resettle 1 --universe 1 --api-url {}", emulator.url()));
    desk.api_key = emulator.key().expose().into();
    desk.run(&format!("{command} --yes --ledger-version 4.0.6")).exits(0).says("writing to the live universe 1");
    desk.run("audit").exits(0);
    desk.run("peek 1 --db copy.db").exits(0).says("is a copy");
    desk.run("resettle 1 --db copy.db --dry-run").exits(0).says("is a copy");
}

#[test]
fn a_copy_is_judged_as_of_its_pull() {
    let (desk, pulled_at) = (Desk::new(), now() - 86_400);
    let store = desk.store("ledger.db");
    desk.seed(&[("1", holding(1, pulled_at - 5))]);
    desk.run("audit").exits(1).says("stranded-transfer");

    let mut bookmark = json!(host_harness::jobs::pull::Bookmark::default());
    bookmark["started_at"] = pulled_at.into();
    store.import(&[], Some(("pull:Adventure", &bookmark.to_string()))).unwrap();
    desk.run("audit").exits(0);
    desk.run(&format!("audit --at {}", now())).exits(1);
}

#[test]
fn a_command_from_a_dump_cannot_pass_on_a_store_that_is_not_there() {
    let desk = Desk::new();
    desk.write("dump.jsonl", json!({ "id": "1", "value": holding(1, now() - 3_600) }).to_string());
    desk.run("audit dump.jsonl").exits(1).says("add --universe or --db");
    desk.run(&format!("{} --yes", mends(&desk, "dump.jsonl")[0])).exits(2).says("there is no store");
    assert!(!desk.path("ledger.db").exists());
}
