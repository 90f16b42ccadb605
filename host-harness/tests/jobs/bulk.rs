use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use host_harness::datastore::emulator::Faults;
use serde_json::json;

use crate::support::{ADVENTURE, Desk, Ran};

const SPEND: &str = "bulk Spend Amount=30 --keys keys.csv --once fee";

fn with_three_keys() -> Desk {
    let desk = Desk::new();
    desk.seed(&[("1", json!({ "Snapshot": { "Gold": 50 } })), ("2", json!({ "Snapshot": { "Gold": 10 } }))]);
    desk.write("keys.csv", "\u{feff}UserId\r\n1\r\n2\r\n\r\n3\r\n1\r\n");
    desk
}

fn gold(desk: &Desk) -> Vec<u64> {
    desk.run("export").exits(0).lines().iter().map(|row| row["state"]["Gold"].as_u64().unwrap()).collect()
}

fn results(out: &str) -> Vec<&str> {
    out.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()).collect()
}

#[test]
fn a_dry_run_totals_the_effect_and_nothing_is_written_without_consent() {
    let desk = with_three_keys();
    let before = desk.contents("ledger.db");
    let ran = desk.run(&format!("{SPEND} --dry-run --yes")).exits(1).says("Gold: -60 in all, on 2 keys");
    assert_eq!(results(&ran.out), ["would-apply", "refused", "would-apply"]);
    ran.says("1,would-apply,Gold: 50 -> 20").says("would be made: 1");
    desk.run(SPEND).exits(2).says("--yes");
    assert_eq!(desk.contents("ledger.db"), before);
    desk.run(&format!("{SPEND} --db new.db --dry-run")).exits(0);
    assert!(!desk.path("new.db").exists());
}

#[test]
fn it_applies_once_to_each_key_however_often_it_runs() {
    let desk = with_three_keys();
    assert_eq!(results(&desk.run(&format!("{SPEND} --yes")).exits(1).out), ["applied", "refused", "applied"]);
    desk.seed(&[("2", json!({}))]);
    let again = desk.run(&format!("{SPEND} --yes")).exits(0);
    assert_eq!(results(&again.out), ["already-applied", "applied", "already-applied"]);
    assert_eq!(gold(&desk), [20, 70, 70]);
}

#[test]
fn a_mangled_id_stops_it_before_anything_is_written() {
    let desk = with_three_keys();
    desk.write("keys.csv", "id\n1\n1.23E+09\n");
    desk.run(&format!("{SPEND} --yes")).exits(2).says("line 3");
    assert_eq!(gold(&desk), [50, 10]);
}

#[test]
fn runs_that_are_killed_or_lose_replies_still_apply_it_once() {
    let mut desk = Desk::new();
    desk.seed(&[("100", json!({}))]);
    desk.write("keys.csv", (100..160).map(|key| format!("{key}\n")).collect::<String>());
    let (emulator, live) = desk.serve(Faults { seed: 1, drop_reply: 0.01, ..Faults::default() });
    desk.api_key = emulator.key().expose().into();
    let line = format!("{SPEND} --yes {live} --ledger-version 4.0.6");
    for rows in [2, 25] {
        let mut run = desk.command(&line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut printed = BufReader::new(run.stdout.take().unwrap()).lines();
        assert_eq!(printed.by_ref().take(rows).count(), rows);
        run.kill().and_then(|()| run.wait()).unwrap();
    }
    desk.run(&line).exits(0).says("already-applied");
    assert_eq!(gold(&desk), [70; 60]);
}

#[test]
fn a_live_store_keeps_the_rules_of_a_single_write() {
    let mut desk = with_three_keys();
    let long_log: Vec<_> = (0..200).map(|id| json!({ "Id": format!("a:{id}"), "Kind": "Earn", "Amount": 1 })).collect();
    let unknown = json!({ "Ops": [{ "Id": "a:1", "Kind": "FromANewerBuild" }] });
    desk.seed(&[("1", json!({ "Ops": long_log })), ("2", unknown), ("3", json!("not a record"))]);
    let (emulator, live) = desk.serve(Faults::default());
    desk.run(&format!("{SPEND} {live} --yes")).exits(2).says("--ledger-version");
    let line = format!("{SPEND} {live} --ledger-version 4.0.6");
    desk.run(&format!("{line} --dry-run")).exits(1).says("1,would-apply");
    let before = desk.contents("ledger.db");
    desk.api_key = emulator.key().expose().into();
    desk.run(&format!("{line} --yes")).exits(1).says("1,applied").says("3,invalid").says("needs --compact: 1");
    let after = desk.contents("ledger.db");
    assert_eq!((after[0].2.matches("\"Kind\"").count(), &after[1..]), (201, &before[1..]));
    desk.run(&format!("{line} --yes --allow-refused-ops")).says("2,applied");
}

#[test]
fn a_first_row_that_could_be_a_heading_or_a_key_is_asked_about() {
    let desk = Desk::new();
    desk.write("game.luau", ADVENTURE.replace("Balance =", "Keys = 'String', Balance ="));
    desk.write("keys.csv", "Guild\noak\n");
    desk.run(&format!("{SPEND} --yes")).exits(2).says("could be a heading");
    assert_eq!(desk.run(&format!("{SPEND} --yes --column Guild")).exits(0).out, "id,result,detail\noak,applied,\n");
}

#[test]
fn a_field_is_read_as_it_was_meant_or_refused() {
    let desk = Desk::new();
    desk.write("keys.csv", "1");
    desk.write("game.luau", "return { Name = 'A', Default = {}, Reducer = function(_, op) return { V = op.V } end }");
    let set = |field: &str| desk.run(&format!("bulk Set {field} --keys keys.csv --once n --dry-run --json"));
    let meant = [
        ("V=-1.5", "-1.5"),
        ("V=true", "true"),
        ("V=a=b", "\"a=b\""),
        ("V=2027-01-15", "\"2027-01-15\""),
        ("V:text=007", "\"007\""),
        ("V:json=1e3", "1000"),
        ("V=[1,2]", "[1,2]"),
        (r#"--fields '{"V": "5"}'"#, "\"5\""),
    ];
    for (field, value) in meant {
        assert_eq!(set(field).exits(0).lines()[0]["detail"], format!("V: nothing -> {value}, new key"));
    }
    let unclear =
        ["V=007", "V=1,5", "V=1.000", "V=1e5", "V=0x10", "V=9007199254740993", "V=[9007199254740993]", "V=True"];
    for field in unclear.into_iter().chain(["V=", "V", "V=1 V=2", "Id=5", "Once=x", "V={oops", "--fields [1]"]) {
        set(field).exits(2);
    }
}

#[test]
fn a_dry_run_points_out_keys_that_were_erased() {
    let desk = with_three_keys();
    desk.run("erase 1 --yes").exits(0);
    desk.run(&format!("{SPEND} --dry-run")).says("erased key\"\n2,").says("would hold data again: 1");
}

#[test]
fn a_key_that_is_turned_down_has_its_row_even_when_it_is_the_last() {
    let desk = with_three_keys();
    desk.write("game.luau", ADVENTURE.replace("Balance =", "Keys = 'String', Balance ="));
    desk.write("keys.csv", "id\na\nb\nc\nd\ne\nf\ng\nh\n..\n");
    let (_emulator, live) = desk.serve(Faults::default());
    desk.run(&format!("{SPEND} {live} --ledger-version 4.0.6 --dry-run")).exits(1).says("..,failed");
}

#[test]
#[cfg(unix)]
fn a_run_that_is_cut_short_prints_a_command_that_keeps_its_name_exactly() {
    let desk = with_three_keys();
    let file = rusqlite::Connection::open(desk.path("ledger.db")).unwrap();
    let outage = "BEFORE INSERT ON versions BEGIN SELECT RAISE(ABORT, 'down'); END";
    file.execute_batch(&format!("CREATE TRIGGER outage {outage}")).unwrap();
    let first = desk.run("bulk Earn Amount=1 --keys keys.csv --once 'a\tb' --yes").exits(2);
    let command = first.err.lines().find_map(|line| line.strip_prefix("safe to run again: ")).unwrap();
    file.execute_batch("DROP TRIGGER outage").unwrap();
    Ran::of(Command::new("bash").args(["-c", command]).current_dir(desk.path("."))).exits(0);
    desk.run("bulk Earn Amount=1 --keys keys.csv --once 'a\tb' --yes").exits(0);
    assert_eq!(gold(&desk), [51, 11, 101]);
}
