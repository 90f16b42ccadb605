use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value as Json, json};

use crate::{GAME, RECORD, STATE, assert_has, ledger, ledger_with};

fn forms() -> Vec<String> {
    let record: Json = serde_json::from_str(RECORD).unwrap();
    let entry = json!({"path": "universes/1/data-stores/Heroes/entries/7", "id": "7", "etag": "e", "value": record});
    vec![RECORD.into(), format!("{record:#}"), entry.to_string(), format!("{entry:#}"), json!(RECORD).to_string()]
}

fn encodings(text: &str) -> [Vec<u8>; 5] {
    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    [
        text.into(),
        format!("\n \n{text}\n\n").into(),
        windows.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ]
}

#[test]
fn every_form_and_encoding_of_a_record_gives_the_same_state() {
    let one_op_a_line = RECORD.replace("[{", "[\n{").replace("}]", "}\n]");
    for bytes in forms().iter().chain([&one_op_a_line]).flat_map(|form| encodings(form)) {
        let ran = ledger("fold", &bytes);
        assert_eq!(
            (ran.code, ran.out.as_str(), ran.err.as_str()),
            (0, STATE, ""),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn many_records_in_any_mix_of_forms_stream_from_standard_input() {
    for separator in ["\n", "\r\n\r\n", "", "\n\u{feff}"] {
        let ran = ledger_with(GAME, "fold -", &[("r.json", forms().join(separator).as_bytes())]);
        assert_eq!((ran.code, ran.out), (0, STATE.repeat(5)), "{separator:?}");
    }
}

#[test]
fn a_json_array_of_records_gives_a_state_for_each() {
    let list = format!("[{}]", forms().join(","));
    let indented = format!("{:#}", serde_json::from_str::<Json>(&list).unwrap());
    for list in [list, indented, format!("[\n{}\n]", forms().join(",\n"))] {
        for bytes in encodings(&format!("{list}\n{list}\n{RECORD}")) {
            let ran = ledger("fold", bytes);
            assert_eq!((ran.code, ran.out, ran.err.as_str()), (0, STATE.repeat(11), ""), "{list}");
        }
    }
}

#[test]
fn an_array_on_one_line_may_be_longer_than_any_one_value() {
    let entry = format!(r#"{{"id":"7","etag":"{}","value":{RECORD}}}"#, "x".repeat(1 << 20));
    let ran = ledger("fold", format!("[{}]", vec![entry; 70].join(",")));
    assert_eq!((ran.code, ran.out), (0, STATE.repeat(70)));
}

#[test]
fn a_bad_or_unfinished_array_says_where_and_how_much_was_read() {
    for (list, states, message) in [
        (format!("[{RECORD},\nnull,{RECORD}]"), 2, "r.json:2:1: not a Ledger record"),
        (format!("[{RECORD},\n{{oops}},\n{RECORD}]"), 1, "the rest of the list is not read"),
        (format!("[{RECORD},\n{RECORD}\n"), 2, "r.json:3:1: the file ends inside its list"),
        (format!("[\n1,\n2]\n{RECORD}"), 1, "r.json:1:1: not a Ledger record"),
    ] {
        let ran = ledger("fold", &list);
        assert_eq!((ran.code, ran.out, ran.err.lines().count()), (1, STATE.repeat(states), 1), "{list}");
        assert_has(&ran.err, &[message]);
    }
}

#[test]
fn a_bad_record_is_reported_with_its_line_and_the_rest_go_on() {
    let lines = [
        r#"{"Ops":["#,
        RECORD,
        r#"{"id":"9","value":{"Data":1}}"#,
        "oops",
        RECORD,
        r#"{"Ops":[1e999]}"#,
        r#"{"Envelope":2}"#,
        RECORD,
    ];
    let ran = ledger("fold", lines.join("\n"));
    assert_eq!((ran.code, ran.out), (1, STATE.repeat(3)));
    assert_has(
        &ran.err,
        &[
            "r.json:1:8: cannot read",
            r#"r.json:3:19: key "9": not a Ledger record"#,
            "r.json:4:1: ",
            "r.json:6:9: ",
            "r.json:7:1: Behind",
        ],
    );
    assert_eq!(ran.err.lines().count(), 5);
}

#[test]
fn broken_indented_json_gets_one_message_with_its_line_and_column() {
    let ran = ledger("fold", "{\n  \"Ops\": [\n    {\"Id\": \"a\" \"Kind\": \"b\"}\n  ],\n  \"Seen\": []\n}\n");
    assert_eq!((ran.code, ran.out.as_str(), ran.err.lines().count()), (1, "", 1));
    assert_has(&ran.err, &["r.json:3:16: cannot read the JSON: expected `,` or `}`"]);
}

#[test]
fn an_empty_missing_or_misencoded_file_gives_no_state() {
    let latin1: Vec<u8> = RECORD.chars().map(|letter| letter as u8).collect();
    for (ran, message) in [
        (ledger("fold", ""), "r.json is empty"),
        (ledger_with(GAME, "fold gone.json", &[]), "cannot open gone.json"),
        (ledger("fold", latin1), "r.json:1:"),
    ] {
        assert!(ran.code != 0 && ran.out.is_empty());
        assert_has(&ran.err, &[message]);
    }
}

fn with_buffer(form: &str, bytes: &[u8]) -> String {
    json!({"Snapshot": {"Blob": {"m": null, "t": "buffer", form: STANDARD.encode(bytes)}}}).to_string()
}

#[test]
fn both_forms_of_a_buffer_read_the_same() {
    let plain = ledger("fold", with_buffer("base64", &[7; 300]));
    assert_has(&plain.out, &[r#"{"Blob":{"m":null,"t":"buffer","base64":"BwcH"#]);
    assert_eq!(
        ledger("fold", with_buffer("zbase64", &compress_to_vec(&[7; 300][..], CompressionLevel::Fastest))).out,
        plain.out
    );
}

#[test]
fn input_past_a_limit_is_refused_by_name_and_the_rest_go_on() {
    for (record, limit) in [
        (with_buffer("zbase64", &compress_to_vec(&vec![0; 17 << 20][..], CompressionLevel::Fastest)), "limit of 16 MB"),
        (format!(r#"{{"Snapshot":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)), "limit of 127 levels"),
        (format!(r#"{{"Snapshot":{{"Text":"{}"}}}}"#, "x".repeat(65 << 20)), "limit of 64 MB"),
    ] {
        let ran = ledger("fold", format!("{record}\n{RECORD}"));
        assert_eq!((ran.code, ran.out.as_str(), ran.err.lines().count()), (1, STATE, 1));
        assert_has(&ran.err, &[limit]);
    }
}
