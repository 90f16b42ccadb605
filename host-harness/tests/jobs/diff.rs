use serde_json::{Value, json};

use crate::support::{ADVENTURE, Desk};

/// A store, and a new build in which `from` is replaced by `to`.
fn deploying(from: &str, to: &str) -> Desk {
    let desk = Desk::new();
    assert!(ADVENTURE.contains(from));
    desk.write("old.luau", ADVENTURE);
    desk.write("game.luau", ADVENTURE.replace(from, to));
    let earn = |id| json!({ "Id": id, "Kind": "Earn", "Amount": 5 });
    desk.seed(&[
        (
            "1",
            json!({ "Ops": [earn("a:1"), { "Id": "a:2", "Kind": "Buy", "Item": "Potion", "Count": 1 }, earn("a:3")] }),
        ),
        ("2", json!({ "Ops": [earn("a:1")] })),
        ("3", json!({ "Snapshot": { "Gold": 7, "_Received": { "o:gift": 5 } } })),
        ("4", json!("not a record")),
    ]);
    desk
}

fn differences(desk: &Desk, flags: &str) -> Vec<Value> {
    desk.run(&format!("diff --old old.luau --json {flags}")).exits(1).lines()
}

#[test]
fn a_build_that_folds_everything_alike_passes() {
    let desk = deploying("Scroll = 90", "Scroll = 95");
    desk.run("diff --old old.luau").exits(0).says("records: 4, would change: 0, not records: 1").says("key \"4\"");
}

#[test]
fn a_new_price_is_traced_to_its_key_kind_and_path_and_not_to_later_ops() {
    let lines = differences(&deploying("Potion = 25", "Potion = 30"), "");
    assert_eq!((lines.len(), &lines[0]["key"]), (2, &json!("1")));
    assert_eq!(lines[0]["changes"], json!([{ "path": ["Gold"], "before": 85, "after": 80 }]));
    assert_eq!(
        (&lines[1]["summary"]["kinds"], &lines[1]["summary"]["paths"]),
        (&json!({ "Buy": 1 }), &json!({ "Gold": 1 }))
    );
}

#[test]
fn an_op_that_would_be_refused_is_reported_even_when_its_paths_are_ignored() {
    let lines = differences(&deploying("Potion = 25", "Potion = 999"), "--ignore Gold,Pouch");
    assert_eq!((&lines[0]["changes"], &lines[0]["ops"][0]["id"]), (&json!([]), &json!("a:2")));
    assert!(lines[0]["ops"][0]["detail"].as_str().unwrap().starts_with("would be refused"));
}

#[test]
fn an_intended_change_can_be_ignored() {
    let desk = deploying("Kills = 0,", "Kills = 0, Jumps = 0,");
    assert_eq!(differences(&desk, "")[3]["summary"]["paths"], json!({ "Stats.Jumps": 3 }));
    desk.run("diff --old old.luau --ignore 'Stats.*'").exits(0);
}

#[test]
fn a_migration_that_drops_ledgers_fields_is_reported_even_if_no_key_has_them_yet() {
    let desk = deploying("Balance =", "Migrations = { function(old) return { Gold = old.Gold } end }, Balance =");
    let lines = differences(&desk, "");
    assert_eq!((&lines[0]["key"], &lines[0]["dropped"]), (&json!("3"), &json!(["_Received"])));
    desk.seed(&[("3", json!({}))]);
    desk.run("diff --old old.luau").exits(1).says("would change: 0").says("drops _Received, _Held, _Booked");
}

#[test]
fn a_migration_that_throws_and_a_changed_balance_are_differences() {
    let desk = deploying("Balance = \"Gold\"", "Migrations = { function() error('oops') end }, Balance = 'Gems'");
    desk.run("diff --old old.luau").exits(1).says("the new build cannot fold it").says("oops").says("Balance changes");
}
