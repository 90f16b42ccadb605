use ledger_core::books::{NameEntry, Tag};
use ledger_core::limits::NAME_LIFE;
use ledger_core::record::Record;
use ledger_core::value::View;
use serde_json::{Map, json};

use crate::properties::{core_game, now};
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
