use serde_json::{Value as Json, json};

use crate::{RECORD, STATE, assert_has, ledger, ledger_with};

fn lines(text: &str) -> Vec<Json> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn busy_record() -> String {
    let ops = json!([
        {"Id": "a:1", "Kind": "Set", "Field": "Level", "Value": 2},
        {"Id": "res:t", "Kind": "__TransferReserve", "Tid": "t", "To": "8", "Amount": 30, "At": 1_800_000_000},
        {"Id": "bk:r", "Kind": "__Book", "Rid": "r", "Field": "Gold", "Amount": 5, "At": 1_800_000_000},
        {"Id": "a:2", "Kind": "Dance"},
        {"Id": "tx:trade:1", "Kind": "Set", "Tx": "trade", "TxHome": "Heroes_Tx"},
    ]);
    json!({"Ops": ops}).to_string()
}

#[test]
fn both_engines_fold() {
    for engine in ["wasm", "native"] {
        assert_eq!(ledger(&format!("fold --engine {engine}"), RECORD).out, STATE);
    }
}

#[test]
fn details_give_one_line_for_each_record_whatever_became_of_it() {
    let ran = ledger("fold --details", [RECORD, &RECORD.replace("Zoë", "nan"), r#"{"Envelope":2}"#, "[1]"].join("\n"));
    let lines = lines(&ran.out);
    assert_eq!(lines[0], json!({"state": {"Gold": 100, "Name": "Zoë"}, "bytes": 26, "applied": [true]}));
    assert_eq!(lines[1], json!({"unstorable": true, "applied": [true]}));
    assert_eq!((&lines[2]["reason"], &lines[3]["reason"], ran.code), (&json!("Behind"), &json!("Invalid"), 1));
    assert_has(lines[3]["error"].as_str().unwrap(), &["r.json:4:1", "it is an array"]);
}

#[test]
fn refused_ops_are_named_on_standard_error() {
    let ran = ledger("fold", busy_record());
    assert_eq!((ran.code, &lines(&ran.out)[0]["Gold"]), (0, &json!(65)));
    assert_has(&ran.err, &[r#"op 4 ("a:2", kind "Dance") is refused"#, "game.luau:6: unknown kind"]);
}

#[test]
fn explain_tells_what_each_op_did_and_what_is_open() {
    let ran = ledger("explain", busy_record());
    assert_has(
        &ran.out,
        &[
            "Level: nothing -> 2",
            "Gold: 100 -> 70",
            "game.luau:6: unknown kind",
            "t: 30 to 8, delivered until 2027-01-22T08:00:00Z",
            "r: 5 Gold, lapses 2027-01-15T08:25:00Z",
            "transaction trade: Set, marker in Heroes_Tx",
            "of the cap of 2097152",
            "Compaction: not due, and blocked: a leg of transaction \"trade\"",
        ],
    );
}

#[test]
fn compact_prints_a_record_that_folds_to_the_same_state() {
    let ran = ledger("compact", RECORD);
    assert_eq!((ran.code, &lines(&ran.out)[0]["Seen"], &lines(&ran.out)[0]["Ops"]), (0, &json!(["a:1"]), &json!([])));
    assert_eq!(ledger("fold", ran.out).out, STATE);
}

#[test]
fn compact_prints_a_blocked_record_as_it_is_and_says_why() {
    let ran = ledger("compact", busy_record());
    assert_eq!((ran.code, lines(&ran.out)), (1, lines(&busy_record())));
    assert_has(&ran.err, &["is parked"]);
}

#[test]
fn bench_gives_rates_for_both_engines() {
    assert_has(&ledger("bench --time 1", RECORD).out, &["ops/s", "MB/s", "wasm", "native", "load", "compact"]);
}

#[test]
fn stored_text_never_reaches_a_terminal_as_a_control_code() {
    let text = "\u{1b}[2J\u{9b}31m\u{7f}\u{202e}\r";
    let ops = json!([{"Id": text, "Kind": "Set", "Field": text, "Value": text}, {"Id": text, "Kind": text}]);
    let entry = json!({"id": text, "value": {"Ops": ops, text: 1}}).to_string();
    for command in ["fold", "explain", "compact", "check"] {
        let ran = ledger(command, &entry);
        assert!(!(ran.out + &ran.err).contains(['\u{1b}', '\u{9b}', '\u{7f}', '\u{202e}', '\r']), "{command}");
    }
    assert_eq!(lines(&ledger("fold", &entry).out)[0][text], text);
}

/// Explains `count` ops of a reducer that returns `result`.
fn explain_ops(count: usize, result: &str, flags: &str) -> crate::Ran {
    let game = format!("return {{ Name = 'T', Default = {{}}, Reducer = function(state, op) return {result} end }}");
    let ops = Vec::from_iter((0..count).map(|number| json!({"Id": format!("a:{number}"), "Kind": "Go"})));
    let record = json!({ "Ops": ops }).to_string();
    ledger_with(&game, &format!("explain {flags}r.json"), &[("r.json", record.as_bytes())])
}

#[test]
fn a_long_value_that_many_ops_change_is_given_by_its_length_and_digest() {
    let page = "{ Page = string.rep('x', 200000) .. op.Id }";
    let changes = |count| lines(&explain_ops(count, page, "--json ").out)[0]["ops"][1]["changes"][0].take();
    assert_eq!(changes(2)["after"].as_str().map(str::len), Some(200_003));
    let shortened = changes(100);
    assert!(shortened["after"]["t"] == "described" && shortened["before"] != shortened["after"], "{shortened}");
    assert_has(&explain_ops(100, page, "").out, &["Page: nothing -> <a string of 200003 bytes, digest "]);
}

#[test]
fn changes_past_the_limit_are_summed_up_by_field() {
    let pages = "if state.Pages then { Last = op.Id } else { Last = op.Id, Pages = { string.rep('x', 1000000) } }";
    let ran = explain_ops(100, pages, "");
    assert_eq!(ran.code, 0);
    let last_op = ran.out.split("  100  ").nth(1).unwrap();
    assert_has(last_op, &["Last: \"", "Pages: <a value that changes in 1 place, digest "]);
}

#[test]
fn a_summary_of_summaries_has_digests_that_follow_the_values() {
    let many_fields = "(function()
        local result = { Pages = if state.Pages then nil else { string.rep('x', 1000000) } }
        for field = 1, 200 do result[`F{field}`] = op.Id end
        return result
    end)()";
    let summary = lines(&explain_ops(100, many_fields, "--json ").out)[0]["ops"][99]["changes"][0].take();
    assert_has(&summary["after"].to_string(), &["a value that changes in 201 places"]);
    assert_ne!(summary["before"], summary["after"]);
}
