use host_harness::engine::MODULE;
use serde_json::json;

use crate::{GAME, RECORD, assert_has, ledger, ledger_with};

#[test]
fn a_steady_game_passes() {
    let ran = ledger("check", RECORD);
    assert_eq!(ran.code, 0);
    assert_has(&ran.out, &["native and wasm agree"]);
}

#[test]
fn a_record_with_empty_tables_passes() {
    let ran = ledger("check", r#"{"Snapshot":{"Items":[],"Pets":{},"Bags":[[],[]]},"Ops":[]}"#);
    assert_has(&ran.out, &["native and wasm agree"]);
}

#[test]
fn a_shape_that_repeats_is_tried_in_as_many_orders_as_one_that_does_not() {
    let game =
        "return { Name = 'T', Default = {}, Reducer = function(state) return { Found = (next(state.Bags[3])) } end }";
    let verdicts = |repeats: bool| {
        let record = |number: u32| {
            let bag = json!({format!("a{number}"): 1, format!("b{}", number * 7): 1});
            let other = if repeats { bag.clone() } else { json!(0) };
            json!({"Snapshot": {"Bags": [other, other, bag]}, "Ops": [{"Id": "a:1", "Kind": "Go"}]}).to_string()
        };
        let file = Vec::from_iter((0..40).map(record)).join("\n");
        let out = ledger_with(game, "check r.json", &[("r.json", file.as_bytes())]).out;
        out.matches("order in which a table iterates").count()
    };
    let alone = verdicts(false);
    assert!(alone > 20);
    assert_eq!(verdicts(true), alone);
}

#[test]
fn a_module_that_keeps_names_for_another_time_is_caught_at_the_op_and_path() {
    // Every copy of the constant, whichever sign the compiler gave it.
    let mut module = MODULE.to_vec();
    for sign in [1.0, -1.0] {
        let (kept, changed) = (f64::to_le_bytes(sign * 2_592_000.0), f64::to_le_bytes(sign * 1000.0));
        memchr::memmem::find_iter(MODULE, &kept).for_each(|at| module[at..at + 8].copy_from_slice(&changed));
    }
    let op = json!({"Id": "a:9", "Kind": "Set", "Field": "Level", "Value": 2, "Once": "new", "OnceAt": 5000});
    let record = json!({"Snapshot": {"_Received": {"o:old": 1}}, "Ops": [op]});
    let file = format!("{RECORD}\n{record}");
    let ran =
        ledger_with(GAME, "check --module other.wasm r.json", &[("r.json", file.as_bytes()), ("other.wasm", &module)]);
    assert_eq!(ran.code, 1, "{}", ran.err);
    assert_has(
        &ran.out,
        &[
            "r.json:1: native and wasm agree",
            "r.json:2: the engines differ",
            "op 1 (\"a:9\"",
            "_Received.o:old is 1 on native and nothing on wasm",
        ],
    );
}

#[test]
fn a_reducer_that_is_not_deterministic_is_caught() {
    let record =
        json!({"Snapshot": {"Bag": {"Axe": 1, "Bow": 1, "Cap": 1}}, "Ops": [{"Id": "a:1", "Kind": "Go"}]}).to_string();
    for (value, cause) in [
        ("os.time()", "os.time"),
        ("os.clock() > 0", "os.clock"),
        ("math.random(1, 1)", "math.random"),
        ("tally()", "upvalue"),
        ("next(state.Bag)", "order in which a table iterates"),
    ] {
        let game = format!(
            "local count = 0
            local function tally() count += 1 return count end
            return {{ Name = 'T', Default = {{}}, Reducer = function(state) return {{ Found = ({value}) }} end }}"
        );
        let ran = ledger_with(&game, "check r.json", &[("r.json", record.as_bytes())]);
        assert_eq!(ran.code, 1, "{value}");
        assert_has(&ran.out, &["not deterministic", cause]);
    }
}

#[test]
fn a_wide_table_is_checked_within_the_memory_limit() {
    let scores = serde_json::Map::from_iter((0..20_000).map(|player| (format!("p{player}"), json!(1))));
    let ops = Vec::from_iter((0..32).map(|number| json!({"Id": format!("a:{number}"), "Kind": "Go"})));
    let record = json!({"Snapshot": scores, "Ops": ops}).to_string();
    let check = |result: &str| {
        let game = format!("return {{ Name = 'T', Default = {{}}, Reducer = function(state) return {result} end }}");
        ledger_with(&game, "check r.json", &[("r.json", record.as_bytes())])
    };
    assert_has(&check("table.clone(state)").out, &["native and wasm agree on 32 ops"]);
    assert_has(&check("{ First = state.First or next(state) }").out, &["order in which a table iterates"]);
}

#[test]
fn the_example_shops_records_pass() {
    let read =
        |path| std::fs::read_to_string(format!("{}/../examples/shop/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    for path in ["records/alice.json", "records/market.json"] {
        let ran = ledger_with(&read("game.luau"), "check r.json", &[("r.json", read(path).as_bytes())]);
        assert_eq!(ran.code, 0, "{path}: {}{}", ran.out, ran.err);
    }
}
