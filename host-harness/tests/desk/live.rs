use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Desk, Ran, earn};

#[test]
fn nothing_is_written_without_consent() {
    for desk in [Desk::local(), Desk::live("")] {
        desk.run("edit alice Earn Amount=5").ends(2, &["Gold: 100 -> 105", "pass --yes"]);
        desk.run("transfer alice bob 5 --dry-run --yes").ends(0, &["Gold: 100 -> 95", "nothing was written"]);
        let answer = desk.run("erase alice --dry-run --json").ends(0, &["if written: Shop/alice: a tomb"]).json();
        assert_eq!([&answer["result"], &answer["preview"][0]["new"]], [&json!("would-apply"), &json!(true)]);
        assert_eq!(desk.folder.path().join("ledger.db").exists(), !desk.key.is_empty());
        assert_eq!([desk.stored("alice"), desk.stored("bob")], [None, None]);
    }
}

#[test]
fn reads_and_dry_runs_work_with_a_read_only_key() {
    let mut desk = Desk::live("");
    desk.write("edit alice Earn Amount=5");
    desk.key = desk.served["read_only_key"].as_str().unwrap().into();
    let reads = ["peek alice", "inspect alice", "explain --key alice", "history alice", "did-apply alice a"];
    for read in reads.into_iter().chain(["total tips Gold", "transfer alice bob 1 --dry-run"]) {
        assert!(desk.run(&format!("{read} --json")).ends(0, &[]).json().is_object());
    }
    desk.run("edit alice Earn Amount=5 --yes").ends(2, &["objects:update"]);
}

#[test]
fn a_bad_key_or_store_name_is_not_an_empty_profile() {
    let mut desk = Desk::live("");
    desk.run("peek nobody").ends(0, &["has no key \"nobody\"", "\"Gold\":100"]);
    assert_eq!(desk.run("peek nobody --json").json()["exists"], false);
    let game = desk.folder.path().join("game.luau");
    std::fs::write(&game, std::fs::read_to_string(&game).unwrap().replace("\"Shop\"", "\"Shoq\"")).unwrap();
    assert_eq!(desk.run("peek alice").ends(2, &["no datastore named"]).out, "");
    desk.key = "not-the-key".into();
    assert_eq!(desk.run("peek alice").ends(2, &["API key"]).out, "");
}

#[test]
fn a_command_says_that_it_is_waiting_during_an_outage() {
    let desk = Desk::live("--server-error 1");
    let words = desk.words("tx trade Shop alice Earn Amount=1 and Shop bob Earn Amount=1 --yes");
    let mut command = desk.exactly(&words).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(command.stderr.take().unwrap()).lines().next();
    command.kill().and_then(|()| command.wait()).unwrap();
    assert_eq!(said.unwrap().unwrap(), "still waiting for the datastore, after 5 s");
}

#[test]
fn a_write_needs_a_supported_version() {
    let mut desk = Desk::live("");
    for (version, message) in [(None, "--ledger-version"), (Some("5.0.0"), "5.0.0")] {
        desk.ledger_version = version;
        desk.run("edit alice Earn Amount=5 --yes").ends(2, &[message]);
    }
    assert_eq!(desk.stored("alice"), None);
}

#[test]
fn a_live_key_is_compacted_only_when_asked() {
    let desk = Desk::live("");
    desk.put("alice", json!({ "Ops": (0..200).map(|id| earn(id, 1)).collect::<Vec<_>>() }));
    desk.run("edit alice Earn Amount=5 --yes").ends(0, &["--compact"]);
    assert!(!desk.stored("alice").unwrap().contains("Snapshot"));
    desk.write("edit alice Earn Amount=5 --compact");
    assert!(desk.stored("alice").unwrap().contains("Snapshot"));
    assert_eq!(desk.state("alice")["Gold"], 310);
}

#[test]
fn an_op_that_our_reducer_refuses_stops_a_write_until_overridden() {
    let desk = Desk::live("");
    desk.put("alice", json!({ "Ops": [{ "Id": "a:1", "Kind": "Hatch" }] }));
    desk.run("edit alice Earn Amount=5 --yes").ends(1, &["Hatch", "--allow-refused-ops"]);
    desk.write("edit alice Earn Amount=5 --allow-refused-ops");
}

#[test]
#[cfg(unix)]
fn an_unfinished_write_prints_a_command_that_a_shell_can_run_again() {
    let desk = Desk::local();
    let from = "-it's $HOME \u{1b}[0m\\";
    // Once the sender is debited, the receiver's write fails for good.
    desk.put("bob", "{}");
    let file = rusqlite::Connection::open(desk.folder.path().join("ledger.db")).unwrap();
    let outage = "BEFORE INSERT ON versions WHEN NEW.key = 'bob' BEGIN SELECT RAISE(ABORT, 'down'); END";
    file.execute_batch(&format!("CREATE TRIGGER outage {outage}")).unwrap();
    let quoted = shlex::try_quote(from).unwrap();
    let first = desk.run(&format!("transfer --yes -- {quoted} bob 30")).ends(3, &["Held"]);
    assert!(!format!("{}{}", first.out, first.err).contains('\u{1b}'));
    let (_, command) = first.err.split_once("safe to run again: ").unwrap();

    file.execute_batch("DROP TRIGGER outage").unwrap();
    let again = || Ran::of(Command::new("bash").args(["-c", command]).current_dir(&desk.folder));
    again().ends(0, &["\napplied"]);
    again().ends(0, &["already applied"]);
    assert_eq!([&desk.state(&quoted)["Gold"], &desk.state("bob")["Gold"]], [70, 130]);
}

#[test]
fn a_write_names_its_datastore_even_with_yes() {
    let desk = Desk::local();
    desk.run("edit alice Earn Amount=5 --yes").ends(0, &["writing to a new local store \"ledger.db\""]);
    desk.run("edit alice Earn Amount=5 --yes").ends(0, &["writing to the local store \"ledger.db\""]);
}

#[test]
fn compact_key_asks_first_and_keeps_the_state() {
    let desk = Desk::live("");
    desk.put("alice", json!({ "Ops": [earn("a:1", 5)] }));
    desk.run("compact-key alice").ends(2, &["its state stays the same", "pass --yes"]);
    assert!(!desk.stored("alice").unwrap().contains("Snapshot"));
    desk.write("compact-key alice");
    assert!(!desk.stored("alice").unwrap().contains("Earn"));
    assert_eq!(desk.state("alice")["Gold"], 105);
}

#[test]
fn a_name_that_is_used_for_another_op_says_why_nothing_happened() {
    let desk = Desk::local();
    desk.write("edit alice Give Item=Sword --once ticket");
    desk.run("edit alice Give Item=Shield --once ticket --yes").ends(0, &["already applied", "a name of its own"]);
}
