use ledger_core::books::{NameEntry, Tag};
use ledger_core::fold::Guards;
use ledger_core::limits::NAME_LIFE;
use ledger_core::record::Record;
use ledger_core::value::View;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, json};

use crate::properties::{core_game, now, seeded};
use crate::{folders, game, record, state};

const NOW: u64 = 1_800_000_000;

/// The members of an object of a thousand names.
fn members(prefix: &str) -> String {
    (0..1000).map(|number| format!(r#""o:{prefix}{number}":{NOW}"#)).collect::<Vec<_>>().join(",")
}

#[test]
fn every_name_is_known_however_its_record_had_to_be_tidied() {
    let (names, others) = (members("name"), members("else"));
    let op = |name: String| json!({"Id": name, "Kind": "Pass", "Once": name, "OnceAt": NOW});
    let ops = json!(["name0", "name500", "name999", "else7"].map(|name| op(name.into())));
    for fields in [
        format!(r#""Snapshot":{{"_Received":{{{names}}}}}"#),
        format!(r#""Snapshot":{{"_Received":{{"o:name500":1,"o:else7":1,{names},"o:else7":null}}}}"#),
        format!(r#""Snapshot":{{"Gone":null,"_Received":{{{names}}}}}"#),
        format!(r#""Snapshot":{{"_Received":{{{others}}},"_Received":{{{names}}}}}"#),
        format!(r#""Snapshot":{{"_Received":{{{others}}}}},"Snapshot":{{"_Received":{{{names}}}}}"#),
        format!(r#""Seen":{{"_Received":{{{others}}}}},"Seen":[],"Snapshot":{{"_Received":{{{names}}}}}"#),
    ] {
        for folder in folders(&game("")) {
            let folded = folder.fold(format!(r#"{{{fields},"Ops":{ops}}}"#)).unwrap();
            assert_eq!(folded.applied, [false, false, false, true], "{fields:.60}");
            assert_eq!(folded.state().unwrap().view().get("_Received").as_table().unwrap().field_count(), 1001);
        }
    }
}

#[test]
fn a_record_that_is_given_another_snapshot_knows_that_ones_names() {
    let parse = |prefix| Record::parse(&format!(r#"{{"Snapshot":{{"_Received":{{{}}}}}}}"#, members(prefix))).unwrap();
    let record = Record { snapshot: parse("else").snapshot, ..parse("name") };
    let state = now(core_game(&game("")).fold(&record)).state;
    let is_known = |name| state.books().name(Tag::Once, name).is_some();
    assert_eq!((is_known("else7"), is_known("name7")), (true, false));
}

#[test]
fn sweeps_of_any_size_take_the_oldest_names_and_leave_the_rest_in_order() {
    let mut times: Vec<u64> = (0..3000).collect();
    fastrand::Rng::with_seed(406).shuffle(&mut times);
    let entry = |time: u64| if time.is_multiple_of(2) { json!(time) } else { json!(format!("{time}#print")) };
    let names: Map<_, _> = times.iter().enumerate().map(|(at, time)| (format!("o:{at}"), entry(*time))).collect();
    for cuts in [&[1][..], &[255, 256, 257], &[1023, 1024, 1025], &[10, 2000], &[2999]] {
        let prunes = cuts.iter().map(|cut| json!({"Kind": "__TransferPrune", "At": NAME_LIFE + *cut as f64}));
        let mut left = names.clone();
        left.retain(|name, _| times[name[2..].parse::<usize>().unwrap()] >= cuts[cuts.len() - 1]);
        let text = record(json!({"_Received": names}), prunes.collect());
        assert_eq!(state(&game(""), &text)["_Received"], json!(left), "{cuts:?}");
        let packed = folders(&game(""))[0].fold(text).unwrap().state().unwrap();
        let stored = packed.view().get("_Received").as_table().unwrap();
        assert!(stored.fields().map(|(key, _)| key.as_str().unwrap()).eq(left.keys()), "{cuts:?}");
    }
}

#[test]
fn a_sweep_days_after_another_takes_the_names_in_between() {
    let names: Map<_, _> = (0..10).map(|day| (format!("o:{day}"), json!(day * 86_400))).collect();
    let prunes = [0.5, 1.2, 3.5, 7.5].map(|day| json!({"Kind": "__TransferPrune", "At": NAME_LIFE + day * 86_400.0}));
    let left = state(&game(""), &record(json!({"_Received": names}), json!(prunes)));
    assert_eq!(left["_Received"], json!({"o:8": 8 * 86_400, "o:9": 9 * 86_400}));
}

/// Stored text is copied where it is what would be written, and only there.
#[test]
fn a_wide_book_is_compacted_to_the_text_and_size_of_its_packed_state() {
    let long = format!(r#""{}""#, "a".repeat(48));
    let odd = ["1", "0", "-0", "-7", "1.0", "1e3", "2.5", "1234567890123456", " 5", "true", "false", r#""5#a""#]
        .into_iter()
        .chain([r#""\u0041""#, r#""\n""#, r#""é\/""#, "\"é\u{7f}\"", r#""""#, r#"",""#, &long, "null"]);
    let entry = prop_oneof![30 => Just(NOW.to_string()), 30 => Just(format!(r#""{NOW}#print""#)), 1 => select(Vec::from_iter(odd.map(String::from)))];
    let folders = folders(&game(""));
    proptest!(seeded(60), |(entries in vec(entry, 250..400), has_ops in any::<bool>())| {
        let fields = entries.iter().enumerate().map(|(at, entry)| format!(r#""o:{at}":{entry}"#));
        let book = format!("{{{}}}", Vec::from_iter(fields).join(","));
        let ops = ["b", "a"].map(|name| json!({"Id": name, "Kind": "Pass", "Once": name, "OnceAt": NOW}));
        let ops = json!(ops[..2 * usize::from(has_ops)]);
        let text = format!(r#"{{"Snapshot":{{"_Received":{book},"_Held":{book}}},"Ops":{ops}}}"#);
        for folder in &folders {
            let (state, compaction) = (folder.fold(&text)?.state()?, folder.compact(&text, Guards::On)??);
            prop_assert_eq!(compaction.snapshot_bytes, state.view().size());
            let snapshot = format!(r#""Snapshot":{},"Ops""#, state.to_json()?);
            prop_assert!(compaction.text.contains(&snapshot), "{} lacks {}", compaction.text, snapshot);
        }
    });
}

#[test]
fn the_time_of_a_name_is_whatever_number_stands_before_its_mark() {
    for (entry, time) in [
        ("1800000000#a#b", Some(1.8e9)),
        ("007#", Some(7.0)),
        ("9007199254740993#a", Some(9007199254740992.0)),
        ("100000000000000000000#a", Some(1e20)),
        ("12.5#a", Some(12.5)),
        ("0x10#a", Some(16.0)),
        ("-3#a", Some(-3.0)),
        ("12 #a", Some(12.0)),
        ("1800000000", None),
        ("12x#a", None),
        ("#12", None),
    ] {
        assert_eq!(NameEntry(View::from(entry)).time(), time, "{entry}");
    }
}
