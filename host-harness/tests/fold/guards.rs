use host_harness::{Error, luau};
use ledger_core::books::BookField;
use ledger_core::fold::{Guards, Obstacle, Refusal, Warning};
use ledger_core::record::Record;
use ledger_core::world::reducer::Failure;
use serde_json::json;

use crate::{folders, game, record, state};

fn one_op() -> String {
    record(json!(null), json!([{"Kind": "Go"}]))
}

#[test]
fn a_reducer_has_no_way_to_files_or_to_loading_code() {
    let game = game("new.Found = { io = io, dofile = dofile, execute = os.execute, getenv = os.getenv }");
    assert_eq!(state(&game, &one_op())["Found"], json!([]));
}

#[test]
fn passing_the_memory_limit_is_an_error_even_inside_pcall_and_the_folder_recovers() {
    let game = game(
        "if op.Kind == 'Go' then pcall(function() local hoard = {} while true do table.insert(hoard, buffer.create(2^26)) end end) end",
    );
    let [folder, _] = folders(&game);
    assert!(matches!(folder.fold(one_op()), Err(Error::Halted(cause)) if cause.contains("memory limit")));
    assert_eq!(folder.fold(record(json!(null), json!([{"Kind": "Rest"}]))).unwrap().applied, [true]);
}

#[test]
fn passing_the_time_limit_is_an_error_even_inside_pcall() {
    let [_, folder] = folders(&game("while true do pcall(function() while true do end end) end"));
    assert!(matches!(folder.fold(one_op()), Err(Error::Halted(cause)) if cause.contains("time limit")));
}

#[test]
fn using_what_only_roblox_has_is_an_error_even_inside_pcall() {
    for (call, name) in [
        ("loadstring('')", "loadstring"),
        ("require('./Items')", "require"),
        ("print(script.Name)", "script"),
        ("print(shared.Rate)", "shared"),
        ("workspace.Gravity = 0", "workspace"),
        ("tick()", "tick"),
        ("utf8.graphemes('a')", "utf8.graphemes"),
    ] {
        let [folder, _] = folders(&game(&format!("pcall(function() {call} end)")));
        assert!(matches!(folder.fold(one_op()), Err(Error::Halted(cause)) if cause.contains(name)), "{call}");
    }
}

#[test]
fn a_plain_game_may_use_the_profiler_and_write_to_its_own_globals() {
    let game = game("debug.profilebegin('op') _G.Rate = 2 new.Gold *= _G.Rate debug.profileend()");
    assert_eq!(state(&game, &one_op())["Gold"], 200);
}

#[test]
fn a_plain_game_that_names_a_member_of_an_engine_type_does_not_load() {
    let source = "return { Name = 'T', Default = {}, Reducer = function() return { At = Vector3.zero } end }";
    assert!(matches!(luau::game_from_source("t.luau", source), Err(Error::Halted(cause)) if cause.contains("Vector3")));
}

#[test]
fn a_thrown_error_names_the_file_and_line_whatever_was_thrown() {
    for (body, text) in [
        ("error('no')", "test.luau:3: no"),
        ("error('no', 0)", "test.luau:3: no"),
        ("error({})", "test.luau:3: a table"),
    ] {
        for folder in folders(&game(body)) {
            let warnings = &folder.fold(one_op()).unwrap().warnings;
            let expected = Refusal::Reducer(Failure::Threw(text.into()));
            assert!(
                matches!(&warnings[..], [Warning::Refused { refusal, .. }] if *refusal == expected),
                "{warnings:?}"
            );
        }
    }
}

#[test]
fn a_state_that_is_endless_or_very_deep_is_unstorable() {
    for body in ["local t = {} t.A, t.B = t, t new.T = t", "for _ = 1, 200000 do new.T = { new.T } end"] {
        for folder in folders(&game(body)) {
            assert!(folder.fold(one_op()).unwrap().size().unwrap().is_err(), "{body}");
            assert!(matches!(folder.compact(one_op(), Guards::On), Ok(Err(Obstacle::Unstorable(_)))), "{body}");
        }
    }
}

#[test]
fn a_protected_metatable_from_a_reducer_or_a_migration_fails_the_fold() {
    const PROTECT: &str = "new.Bag = { setmetatable({}, { __metatable = false }) }";
    let migrating = format!(
        "return {{ Name = 'T', Default = {{}}, Reducer = function(state) return state end,
            Migrations = {{ function(new) {PROTECT} return new end }} }}"
    );
    for game in [game(PROTECT), luau::game_from_source("t.luau", &migrating).unwrap()] {
        for folder in folders(&game) {
            let folded = folder.fold(record(json!({"Gold": 1}), json!([{"Kind": "Go"}])));
            assert!(matches!(folded, Err(Error::Halted(cause)) if cause.contains("protected metatable")));
            assert!(folder.fold("{}").is_ok());
        }
    }
}

#[test]
fn a_value_from_a_later_ledger_is_behind_and_says_which() {
    for (text, version) in [
        (r#"{"Envelope": 2}"#, "6 or later"),
        (r#"{"s": {"Gold": 5}, "b": ""}"#, "7"),
        (r#"{"z": "x"}"#, "7"),
        (r#"{"Ops": [{"Id": "a", "Kind": "__TransferDeliver", "Field": "Gems"}]}"#, "5"),
        (r#"{"Snapshot": {"_Held": {"a": {"Field": "Gems"}}}}"#, "5"),
        (r#"{"Snapshot": {"_Tally": {}}}"#, "4.2 or later"),
        (r#"{"Ops": [{"Id": "a", "Kind": "__Bump", "Base": 1}]}"#, "4.2 or later"),
    ] {
        assert!(
            matches!(Record::parse(text), Err(Error::Behind(why)) if why.contains(&format!("Ledger {version} wrote"))),
            "{text}"
        );
    }
}

#[test]
fn a_foreign_value_is_never_a_new_player() {
    for text in ["5", "null", "true", r#""text""#, "[1]", r#"{"Data": {"Gold": 5}, "MetaData": {}}"#] {
        assert!(matches!(Record::parse(text), Err(Error::NotARecord(_))), "{text}");
    }
    assert!(Record::parse("{}").is_ok() && Record::parse("[]").is_ok());
}

#[test]
fn a_record_with_something_unknown_folds_with_a_warning_and_is_not_compacted() {
    let [folder, _] = folders(&game(""));
    for text in [
        r#"{"Ops": [], "Extra": 1}"#,
        r#"{"Snapshot": 5}"#,
        r#"{"Ops": "none"}"#,
        r#"{"Seen": 5}"#,
        r#"{"Ops": [{"Kind": "NoId"}]}"#,
        r#"{"Ops": [{"Id": "a", "Kind": "__Future"}]}"#,
        r#"{"Snapshot": {"_Received": {"20000": {}}}}"#,
    ] {
        assert!(matches!(folder.fold(text).unwrap().warnings[..], [Warning::Odd(_)]), "{text}");
        assert!(matches!(folder.compact(text, Guards::On), Ok(Err(Obstacle::Odd(_)))), "{text}");
    }
}

#[test]
fn compaction_stops_at_a_grant_of_a_field_that_this_build_lacks() {
    let text =
        record(json!(null), json!([{"Kind": "Go"}, {"Kind": "__Given", "Rid": "r", "Field": "Gems", "Amount": 3}]));
    for folder in folders(&game("")) {
        let ops_left = |guards| Record::parse(&folder.compact(&text, guards).unwrap().unwrap().text).unwrap().ops.len();
        assert_eq!((ops_left(Guards::On), ops_left(Guards::Off)), (1, 0));
    }
}

#[test]
fn compaction_leaves_a_record_whose_migration_drops_held_money() {
    let source = "return { Name = 'T', Default = {}, Reducer = function() end, Migrations = { function(old) return { Gold = old.Gold } end } }";
    let text = record(json!({"Gold": 1, "_Held": {"a": {"Amount": 30}}}), json!([]));
    for folder in folders(&luau::game_from_source("t.luau", source).unwrap()) {
        assert_eq!(folder.compact(&text, Guards::On), Ok(Err(Obstacle::DroppedBook(BookField::Held))));
    }
}

#[test]
fn compaction_keeps_the_last_ids_however_they_are_spelled() {
    let [folder, _] = folders(&game(""));
    for odd in [json!("plain"), json!("a,b"), json!("q\"\\"), json!("["), json!(7), json!(["nested"])] {
        let mut seen: Vec<_> = (0..2047).map(|count| json!(format!("old:{count}"))).collect();
        seen.insert(5, odd);
        let stored = json!({"Ops": [{"Id": "new:1", "Kind": "Go"}, {"Id": "new:2", "Kind": "Go"}], "Seen": seen});
        seen.retain(|id| id.is_string());
        seen.extend([json!("new:1"), json!("new:2")]);
        for text in [stored.to_string(), format!("{stored:#}")] {
            let compacted = folder.compact(text, Guards::On).unwrap().unwrap().text;
            assert_eq!(
                serde_json::from_str::<serde_json::Value>(&compacted).unwrap()["Seen"],
                json!(seen[seen.len() - 2048..])
            );
        }
    }
}
