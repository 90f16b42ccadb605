use host_harness::Game;
use ledger_core::value::{Table, Value};
use serde_json::json;

use crate::{game, record, state};

const NOW: u64 = 1_800_000_000;

fn named(kind: &str, name: &str) -> serde_json::Value {
    json!({"Kind": kind, "Once": name, "OnceAt": NOW})
}

#[test]
fn a_reducer_reads_the_books_as_they_are_at_each_op() {
    let game = game(
        "new.Log = table.clone(state.Log or {})
        table.insert(new.Log, `{rawget(state._Received, 't:pay')} {state._Held and state._Held.out.Amount} {state._Booked and state._Booked.seat.Handing}`)",
    );
    let ops = json!([
        {"Kind": "Look"},
        {"Kind": "__TransferDeliver", "Tid": "pay", "Amount": 1, "At": NOW, "Print": "abc"},
        {"Kind": "__TransferReserve", "Tid": "out", "Amount": 7, "To": "2", "At": NOW},
        {"Kind": "__Book", "Rid": "seat", "Field": "Stock", "Amount": 1, "At": NOW},
        {"Kind": "Look"},
        {"Kind": "__Hand", "Rid": "seat"},
        {"Kind": "__TransferExpire", "Tid": "out"},
        {"Kind": "Look"},
    ]);
    let log = json!(["nil nil nil", "1800000000#abc 7 nil", "1800000000#abc nil true"]);
    assert_eq!(state(&game, &record(json!({"_Received": {"o:old": NOW}}), ops))["Log"], log);
}

#[test]
fn iterating_a_book_gives_what_is_left_after_a_sweep() {
    let game = game(
        "local looped, walked, key = {}, 0, next(state._Received)
        for name in state._Received do table.insert(looped, name) end
        while key do walked += 1 key = next(state._Received, key) end
        table.sort(looped)
        new.Seen = { table.concat(looped, ' '), walked, table.isfrozen(state._Received), getmetatable(state._Received) == nil }",
    );
    let snapshot = json!({"_Received": {"o:ancient": 5, "o:timeless": true, "o:recent": NOW - 9}});
    let ops = json!([{"Kind": "Look"}, named("Look", "a"), named("Look", "b"), {"Kind": "Look"}]);
    assert_eq!(state(&game, &record(snapshot, ops))["Seen"], json!(["o:a o:b o:recent o:timeless", 4, true, true]));
}

#[test]
fn a_book_that_is_returned_as_the_state_keeps_what_it_held_then() {
    let game = game("if op.Kind == 'Become' then op.Edited = true return state._Received end");
    let ops = json!([named("Become", "a"), {"Kind": "Pass"}]);
    let after = json!({"o:old": NOW, "_Received": {"o:old": NOW, "o:a": NOW}});
    assert_eq!(state(&game, &record(json!({"_Received": {"o:old": NOW}}), ops)), after);
}

#[test]
fn a_book_that_was_cloned_or_aliased_keeps_what_it_held_then() {
    let ops = json!([named("Pass", "a"), named("Keep", "b"), named("Pass", "c"), named("Pass", "d")]);
    let then = json!({"o:old": NOW, "o:a": NOW});
    for (keep, path) in [
        ("new.Kept = table.clone(state._Received)", "/Kept"),
        ("new.Kept = state._Received", "/Kept"),
        ("new.Kept = table.freeze({ Deep = { state._Received } })", "/Kept/Deep/0"),
        ("new.Kept = state", "/Kept/_Received"),
        ("new.Kept = table.clone(state)", "/Kept/_Received"),
        ("new.Kept = state._Received new._Received = nil", "/Kept"),
        ("op.Kept = state._Received new.Kept = op", "/Kept/Kept"),
    ] {
        let game = game(&format!("if op.Kind == 'Keep' then {keep} end"));
        let state = state(&game, &record(json!({"_Received": {"o:old": NOW}}), ops.clone()));
        assert_eq!(state.pointer(path), Some(&then), "{keep}");
        assert_eq!(state["_Received"].as_object().unwrap().len(), 5, "{keep}");
    }
}

#[test]
fn a_booking_that_was_aliased_is_not_marked_when_the_book_is() {
    let game = game("new.Kept = new.Kept or state._Booked.seat");
    let snapshot = json!({"_Booked": {"seat": {"Field": "Stock", "Amount": 1, "At": NOW}}});
    let state =
        state(&game, &record(snapshot, json!([{"Kind": "Keep"}, {"Kind": "__Hand", "Rid": "seat"}, {"Kind": "Keep"}])));
    assert_eq!((&state["Kept"]["Handing"], &state["_Booked"]["seat"]["Handing"]), (&json!(null), &json!(true)));
}

#[test]
fn a_rust_reducer_sees_and_may_keep_the_books_too() {
    let keep = |state: &Table, op: &Table| {
        let mut next = state.clone();
        if op["Kind"] == "Keep".into() {
            next.set("Kept", state["_Received"].clone());
            next.set("_Received", Value::Nil);
        }
        Some(next)
    };
    let game = Game::rust(game("").definition().clone(), keep).unwrap();
    let state = state(&game, &record(json!(null), json!([named("Pass", "a"), named("Keep", "b"), named("Pass", "c")])));
    assert_eq!(state["Kept"], json!({"o:a": NOW}));
    assert_eq!(state["_Received"], json!({"o:a": NOW, "o:b": NOW, "o:c": NOW}));
}

#[test]
fn tables_of_one_shape_stay_whole_while_the_collector_runs() {
    let rows: Vec<_> =
        (0..40_000).map(|row| json!({"Name": format!("row {row}"), "At": [row, format!("cell {row}")]})).collect();
    let game = game("for _ = 1, 2000 do table.create(500) end");
    assert_eq!(state(&game, &record(json!({"Rows": rows}), json!([{"Kind": "Churn"}])))["Rows"], json!(rows));
}

#[test]
fn a_hold_that_a_migration_put_under_negative_zero_is_found_by_zero() {
    let source =
        "return { Name = 'T', Balance = 'Gold', Default = { Gold = 0 }, Reducer = function() end, Migrations = {
        function() return { Gold = 1, _Held = { [tonumber('-0')] = { To = 'b', Amount = 7, At = 1 } } } end,
    } }";
    let game = host_harness::luau::game_from_source("test.luau", source).unwrap();
    let ops = json!([{"Kind": "__TransferExpire", "Tid": 0}]);
    assert_eq!(state(&game, &record(json!({"Gold": 0}), ops)), json!({"Gold": 8}));
}
