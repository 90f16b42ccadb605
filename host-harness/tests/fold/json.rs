//! The core's reading and writing of JSON, beside `serde_json`'s.

use ledger_core::limits::TEXT_NESTING_MAX;
use ledger_core::record::Record;
use ledger_core::value::{Packed, Table, Value, View};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value as Json;

use crate::properties::{finite, seeded, storable};

fn as_ledger_has_it(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_f64().unwrap().into(),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => {
            let kept = items.iter().rposition(|item| !item.is_null()).map_or(0, |last| last + 1);
            Vec::from_iter(items[..kept].iter().map(as_ledger_has_it)).into()
        }
        Json::Object(fields) => {
            Table::from_iter(fields.iter().map(|(key, value)| (key.as_str(), as_ledger_has_it(value)))).into()
        }
    }
}

/// Compares packed bytes, which tell 0 from -0.
fn assert_reads_alike(text: &str) {
    // Fields are read another way inside a value, and well before the end of the text.
    for text in [text, &format!(r#"[{{"a":1,"b":{text},"c":{text}}},"{:200}"]"#, "")] {
        let theirs = serde_json::from_str(text).map(|json| as_ledger_has_it(&json).pack());
        assert_eq!(Value::from_json(text).ok().map(|value| value.pack()), theirs.ok(), "{text}");
    }
}

#[test]
fn every_short_run_of_a_numbers_characters_reads_alike() {
    let mut texts = vec![String::new()];
    for _ in 0..5 {
        texts = texts.iter().flat_map(|text| "-+.019eE".chars().map(move |next| format!("{text}{next}"))).collect();
        for text in &texts {
            assert_reads_alike(text);
            assert_reads_alike(&format!("[{text}]"));
        }
    }
    let long = ["9007199254740993", "18446744073709551617", "2.2250738585072011e-308", "1.7976931348623159e308"];
    long.into_iter()
        .chain(["999999999999999", "9999999999999999", "99999999999999999", "true", "truer", "false", "fals"])
        .chain(["-inf", "-Infinity", "-nan", "-NaN", "1_000", "0x10", "1e-999"])
        .flat_map(|text| [text.into(), format!("[{text}]")])
        .for_each(|text| assert_reads_alike(&text));
}

#[test]
fn a_value_is_written_alike() {
    let assert_written_alike = |value: View<'_>| assert_eq!(value.to_json().ok(), serde_json::to_string(&value).ok());
    proptest!(seeded(1000), |(value in storable())| assert_written_alike(value.pack().view()));
    proptest!(seeded(20_000), |(number in finite())| assert_written_alike(number.into()));
    for edge in [0.0, 1e-5, 1e-4, 1e15, 1e16, 2f64.powi(53), f64::INFINITY, f64::NAN] {
        [edge.next_down(), edge, edge.next_up(), -edge].map(View::from).into_iter().for_each(assert_written_alike);
    }
    for (byte, before, after) in (0..=255).flat_map(|byte| (0..40).flat_map(move |at| [(byte, at, 0), (byte, at, 9)])) {
        let text = [vec![b'a'; before], vec![byte], vec![b','; after]].concat();
        assert_written_alike(Packed::table([], [(View::String(&text), View::String(&text))]).view());
    }
    let field = [(View::Number(3.0), View::Nil)];
    [Packed::table([], field), Packed::table([View::Nil], field)]
        .iter()
        .map(Packed::view)
        .for_each(assert_written_alike);
}

#[test]
fn every_character_reads_alike_at_every_place_of_a_string() {
    let escapes = [r"\n", r"\\", r#"\""#, r"\/", r"\u00e9", r"\ud83d\ude00", r"\ud83d", r"\ude00", r"\u12", r"\x"];
    for piece in ('\0'..='\u{ff}').map(String::from).chain(escapes.map(String::from)) {
        for (before, after) in (0..68).flat_map(|before| [(before, 0), (before, 9), (before, 65)]) {
            let string = format!("\"{}{piece}{}\"", "a".repeat(before), "b".repeat(after));
            assert_reads_alike(&string);
            assert_reads_alike(&format!("{{{string}:{string}}}"));
        }
    }
}

#[test]
fn an_error_says_what_is_wrong_and_where() {
    let too_deep = "[".repeat(TEXT_NESTING_MAX as usize + 1);
    for (text, message) in [
        ("", "the text ends too soon at line 1 column 1"),
        ("{\"a\": \"b", "the text ends too soon at line 1 column 8"),
        ("{\n  \"a\": 1,\n  b: 2}", "expected a key in double quotes at line 3 column 3"),
        ("{\"a\" 1}", "expected a colon at line 1 column 6"),
        ("[1 2]", "expected a comma or a closing bracket at line 1 column 4"),
        ("[1,]", "expected a value at line 1 column 4"),
        ("[nil]", "expected a value at line 1 column 2"),
        ("[01]", "a number is malformed at line 1 column 2"),
        ("[1e999]", "a number is too large at line 1 column 2"),
        ("\"a\nb\"", "a string has a line break or another control character at line 1 column 3"),
        ("\"a\\qb\"", "a string has a broken escape at line 1 column 4"),
        ("{} {}", "there is more text after the value at line 1 column 4"),
        (&too_deep, "nested deeper than the limit of 127 levels at line 1 column 128"),
    ] {
        assert_eq!(Packed::from_json(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn only_the_last_seen_at_the_top_of_a_record_is_its_seen() {
    for seen in [r#""Seen":["a","b"]"#, r#""Seen" : [ "a", 1, "b" ]"#, r#""Seen":["c"],"S\u0065en":["a","b"]"#] {
        let record = Record::parse(&format!(r#"{{"Snapshot":{{"Seen":["x"]}},{seen},"Ops":[]}}"#)).unwrap();
        assert_eq!(Vec::from_iter(record.seen.ids()), ["a", "b"], "{seen}");
        assert_eq!(record.snapshot.unwrap().to_json().unwrap(), r#"{"Seen":["x"]}"#);
    }
}

#[test]
fn a_seen_must_be_as_readable_as_the_rest_of_its_record() {
    for seen in [r#"["a","b"]]"#, r#"["a","\ud83d"]"#, r#"["a",1e999]"#] {
        let parsed = Record::parse(&format!(r#"{{"Seen":{seen},"Ops":[]}}"#));
        assert!(matches!(parsed, Err(ledger_core::Error::Json(_))), "{seen}");
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn text_with_a_few_characters_changed_reads_alike(
        value in storable(),
        is_indented in any::<bool>(),
        changes in vec((any::<Index>(), 0..2usize, select(&["", ",", ":", "\"", "[", "]", "{", "}", " ", "null", "\\", "0"][..])), 0..3),
    ) {
        let json = serde_json::to_value(value.pack().view()).unwrap();
        let text = if is_indented { format!("{json:#}") } else { json.to_string() };
        // `serde_json` knows nothing of buffers.
        let mut text: Vec<_> = text.replace("\"buffer\"", "\"\"").chars().collect();
        for (place, lost, gained) in changes {
            let start = place.index(text.len() + 1);
            text.splice(start..text.len().min(start + lost), gained.chars());
        }
        assert_reads_alike(&String::from_iter(text));
    }
}
