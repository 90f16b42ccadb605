use serde_json::json;

use crate::support::{Desk, Ran, earn, example};

fn a_day_at_the_desk(desk: &Desk) {
    desk.write("edit alice Earn Amount=50");
    desk.run("edit alice Give Item=Sword --once t1 --yes").ends(0, &["Items.Sword: nothing -> 1", "\napplied"]);
    desk.run("edit alice Give Item=Sword --once t1 --yes").ends(0, &["already applied"]);
    assert_eq!(desk.run("did-apply alice t1").out, "true\n");
    assert_eq!(desk.run("did-apply alice t2").out, "false\n");
    desk.run("transfer alice bob 30 --id gift --yes").ends(0, &["Gold: 150 -> 120", "Gold: 100 -> 130", "a new key"]);
    desk.run("transfer alice bob 30 --id gift --yes").ends(0, &["already applied"]);
    desk.run("transfer alice bob 31 --id gift --yes").ends(1, &["Spent"]);
    desk.run("edit alice Spend Amount=121 --yes").ends(1, &["Refused"]);
    let alice = desk.state("alice");
    assert_eq!([&alice["Gold"], &alice["Items"]], [&json!(120), &json!({ "Sword": 1 })]);
    let history = desk.run("history alice --path Gold").ends(0, &["Gold: 100 -> 150", "Gold: 150 -> 120"]);
    assert_eq!(history.out.lines().count(), 4);
    desk.run("explain --key alice").ends(0, &["Ops: 4, of which 4 applied"]);
    assert_eq!(desk.run("explain --key alice --json").json()["ops"][0]["changes"][0]["after"], 150);
    assert_eq!(desk.run("inspect alice").json()["Ops"][1]["Once"], "t1");
}

#[test]
fn an_item_granted_twice_under_one_name_arrives_once() {
    let mut desk = Desk::local();
    desk.engine = "wasm";
    a_day_at_the_desk(&desk);
}

#[test]
fn the_same_works_through_ledger_serve() {
    a_day_at_the_desk(&Desk::live(""));
}

#[test]
fn reservations_are_confirmed_released_and_granted_once() {
    let desk = Desk::live("");
    desk.write("edit market Restock Amount=10");
    for (step, id) in [("confirm", "a"), ("release", "b"), ("grant", "c")] {
        desk.write(&format!("reserve market Stock 2 {id} --to alice"));
        desk.write(&format!("{step} market {id}"));
        desk.run(&format!("{step} market {id} --yes")).ends(0, &["already applied"]);
        desk.run(&format!("{step} market unknown --yes")).ends(1, &["Refused"]);
    }
    assert_eq!([&desk.state("market")["Stock"], &desk.state("alice")["Stock"]], [6, 2]);
}

#[test]
fn a_bump_or_a_reset_under_one_op_id_happens_once() {
    let desk = Desk::local();
    let name = desk.run("bump tips Gold 25 --yes --json").json()["name"].as_str().unwrap().to_owned();
    desk.run(&format!("bump tips Gold 25 --yes --op-id {name}")).ends(0, &["already applied"]);
    desk.write("bump tips Gold 5");
    assert_eq!(desk.run("total tips Gold").out, "30\n");

    desk.write("edit alice Earn Amount=1");
    desk.write("reset alice --op-id r");
    desk.write("edit alice Earn Amount=2");
    desk.run("reset alice --op-id r --yes").ends(0, &["already applied"]);
    assert_eq!(desk.state("alice")["Gold"], 102);
}

#[test]
fn a_transaction_applies_all_its_legs_or_none() {
    let desk = Desk::live("");
    let trade = "tx trade Shop and Take Item=Sword and Shop bob Give Item=Sword";
    for flag in ["", "--yes"] {
        let refused = desk.run(&format!("{trade} {flag}")).ends(1, &[r#"Refused: leg 1 (Take on Shop "and"): "#]);
        assert!(!refused.out.contains("bob") && !refused.err.contains("writing to"), "{refused:#?}");
    }
    assert_eq!(desk.stored("bob"), None);
    assert_eq!(desk.state("bob")["Items"], json!([]));
    desk.write("edit and Give Item=Sword");
    desk.write(trade);
    desk.run(&format!("{trade} --yes")).ends(0, &["already applied"]);
    assert_eq!([&desk.state("and")["Items"], &desk.state("bob")["Items"]], [&json!([]), &json!({ "Sword": 1 })]);
    desk.run("tx lone Shop bob Earn Amount=1 --yes").ends(2, &["2 to 4 legs"]);
    desk.run("tx cut Shop bob Earn Amount=1 and --yes").ends(2, &["leg 2"]);
}

#[test]
fn a_transaction_can_span_stores() {
    let desk = Desk::local();
    let game = r#"local Ledger = require("@ledger")
        local function add(state, op) return { Gold = state.Gold + op.Amount } end
        Ledger.New({ Name = "Heroes", Default = { Gold = 100 }, Reducer = add })
        Ledger.New({ Name = "Guilds", Keys = "String", Default = { Gold = 0 }, Reducer = add })"#;
    std::fs::write(desk.folder.path().join("game.luau"), game).unwrap();
    desk.write("tx dues Heroes 7 Add Amount=-40 and Guilds oak Add Amount=40");
    assert_eq!(desk.run("peek 7 --store Heroes").json()["Gold"], 60);
    assert_eq!(desk.run("peek oak --store Guilds").json()["Gold"], 40);
}

#[test]
fn resettle_finishes_a_stuck_trade() {
    let desk = Desk::live("");
    let mut leg = earn("tx:t:1", 5);
    (leg["Tx"], leg["TxHome"], leg["TxGen"]) = (json!("t"), json!("Shop_Tx"), json!("g:1"));
    desk.put("alice", json!({ "Ops": [leg] }));
    desk.put_in("Shop_Tx", "t", json!({ "Status": "Committed", "Total": 2, "Gen": "g:1" }));
    desk.run("resettle alice --yes").ends(0, &["a parked transaction is settled", "Gold: 100 -> 105"]);
    assert!(!desk.stored("alice").unwrap().contains("TxHome"));
    desk.run("resettle alice").ends(0, &["nothing to do"]);
}

#[test]
fn a_busy_resettle_says_what_it_did_and_what_to_do_next() {
    let desk = Desk::local();
    let lapsed = |count| {
        let booking = json!({ "Field": "Stock", "Amount": 1, "At": 1_000_000_000 });
        let booked = serde_json::Map::from_iter((0..count).map(|id| (format!("r{id}"), booking.clone())));
        json!({ "Snapshot": { "Gold": 100, "_Booked": booked } })
    };
    desk.put("crowded", lapsed(1030));
    desk.run("resettle crowded --yes").ends(1, &["Busy: open reservations go from 1030 to 6; ", "again for the rest"]);
    desk.write("resettle crowded");

    desk.write("reserve alice Gold 1 order");
    desk.run("resettle alice --yes").ends(1, &["Busy: a reservation is open, until it is confirmed", "explain --key"]);
}

#[test]
fn erase_says_what_remains_and_when_the_second_pass_is_due() {
    let desk = Desk::live("");
    desk.write("edit alice Give Item=Shield");
    let due = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(8 * 24)).to_string();
    desk.run("erase alice --yes").ends(0, &["tombstone remains", "30 days", &format!("due after {}", &due[..7])]);
    assert!(!desk.stored("alice").unwrap().contains("Shield"));
    desk.run("peek alice").ends(0, &["was erased at"]);
    desk.run("edit alice Earn Amount=1 --dry-run").ends(0, &["(an erased key)"]);

    desk.put("old", json!({ "Envelope": 1, "Erased": 1_000_000_000 }));
    desk.run("erase old --yes").ends(0, &["the key is removed"]);
    assert_eq!(desk.stored("old"), None);
}

#[test]
fn the_example_records_fold() {
    let fold = |record: &str| {
        let words = ["fold", "--engine=native", record].map(String::from);
        Ran::of(Desk::local().exactly(&words).current_dir(example("shop"))).ends(0, &[]).json()
    };
    assert_eq!(fold("records/alice.json")["Items"], json!({ "Potion": 1, "Sword": 1 }));
    assert_eq!(fold("records/market.json")["Stock"], 8);
}
