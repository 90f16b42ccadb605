use host_harness::datastore::emulator::Faults;
use serde_json::{Value, json};

use crate::support::{ADVENTURE, Desk};

fn earning(amount: usize) -> Value {
    json!({ "Ops": [{ "Id": "a:1", "Kind": "Earn", "Amount": amount }] })
}

#[test]
fn every_source_engine_and_thread_count_gives_the_same_rows_in_order() {
    let desk = Desk::new();
    let keys: Vec<_> = (1000..1300).map(|key| key.to_string()).collect();
    desk.seed(&keys.iter().zip(1..).map(|(key, amount)| (key.as_str(), earning(amount))).collect::<Vec<_>>());
    desk.dump();
    let local = desk.run("export --threads 3").exits(0);
    let rows: Vec<_> = local.lines().iter().map(|row| json!([row["id"], row["state"]["Gold"]])).collect();
    assert_eq!(rows, keys.iter().zip(101..).map(|row| json!(row)).collect::<Vec<_>>());
    let (_emulator, live) = desk.serve(Faults { drop_reply: 0.01, ..Faults::default() });
    let entries = keys.iter().zip(1..).map(|(key, amount)| json!({ "id": key, "value": earning(amount) }));
    desk.write("dump.json", format!("{:#}", Value::from_iter(entries)));
    for flags in ["--threads 1 --engine native", "dump.jsonl", "dump.json", &live] {
        assert!(desk.run(&format!("export {flags}")).exits(0).out == local.out, "{flags}");
    }
}

#[test]
fn a_bad_record_is_reported_by_key_and_the_rest_are_exported() {
    let desk = Desk::new();
    let entry = |id: &str, value: Value| json!({ "id": id, "value": value }).to_string();
    let lines = [
        entry("1", earning(1)),
        entry("2", json!("text")),
        "{\"id\": \"3\", \"val".into(),
        entry("1", earning(9)),
        entry("4", earning(4)),
    ];
    desk.write("dump.jsonl", lines.join("\r\n"));
    let ran = desk.run("export --select Gold dump.jsonl").exits(1);
    assert_eq!(ran.out, "{\"id\":\"1\",\"Gold\":101}\n{\"id\":\"4\",\"Gold\":104}\n");
    ran.says("key \"2\": not a Ledger record").says("line 3: cannot read").says("line 4 repeats the key \"1\"");
}

#[test]
fn a_reducer_that_has_to_be_stopped_costs_only_its_own_record() {
    let desk = Desk::new();
    let hoard = "local kind = op.Kind if kind == 'Hoard' then local all = {} for i = 1, 1e6 do all[i] = buffer.create(2^28) end end";
    desk.write("game.luau", ADVENTURE.replace("local kind = op.Kind", hoard));
    desk.seed(&[("1", json!({ "Ops": [{ "Id": "a:1", "Kind": "Hoard" }] })), ("2", earning(2))]);
    let ran = desk.run("export --format csv --select Gold").exits(1).says("key \"1\"");
    assert_eq!(ran.out, "id,Gold\n2,102\n");
}

#[test]
fn csv_has_a_column_for_each_path_and_warns_of_one_that_matches_nothing() {
    let desk = Desk::new();
    desk.seed(&[("1", json!({ "Snapshot": { "Gold": -0.5, "Badges": ["a", "b"], "Pouch": { "Rope": 2 } } }))]);
    let ran = desk.run("export --format csv --select 'Gold, Stats.Kills,Badges.2,Pouch,Badges.*,Gould'").exits(0);
    let row = r#"1,-0.5,0,b,"{""Rope"":2}","[""a"",""b""]","#;
    assert_eq!(ran.out, format!("id,Gold,Stats.Kills,Badges.2,Pouch,Badges.*,Gould\n{row}\n"));
    ran.says("no state has \"Gould\"");
}

#[test]
fn players_text_cannot_run_as_a_formula_or_reach_the_terminal() {
    let desk = Desk::new();
    let cases = [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-2+3", "'-2+3"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("a;=1", "a;'=1"),
        ("\t=1", "\\u0009=1"),
        ("a\r\n=1", "a\\u000d\n'=1"),
        ("\u{1b}[2J\u{9b}\u{202e}", "\\u001b[2J\\u009b\\u202e"),
        ("Zoë, \"the\" bold", "Zoë, \"the\" bold"),
    ];
    let entries =
        cases.iter().zip(1..).map(|((title, _), id)| json!({ "id": id, "value": { "Snapshot": { "Title": title } } }));
    desk.write("dump.jsonl", entries.map(|entry| format!("{entry}\n")).collect::<String>());
    let sheet = desk.run("export --format csv --select Title dump.jsonl").exits(0).out;
    let cells: Vec<_> =
        csv::Reader::from_reader(sheet.as_bytes()).records().map(|row| row.unwrap()[1].to_owned()).collect();
    assert_eq!(cells, cases.map(|(_, cell)| cell));
    let lines = desk.run("export dump.jsonl").exits(0);
    assert!(!lines.out.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert_eq!(
        lines.lines().iter().map(|row| row["state"]["Title"].clone()).collect::<Vec<_>>(),
        cases.map(|(title, _)| title)
    );
}

#[test]
fn an_op_that_this_copy_of_the_game_refuses_is_not_left_out_in_silence() {
    let desk = Desk::new();
    desk.seed(&[("1", earning(1)), ("2", json!({ "Ops": [{ "Id": "a:1", "Kind": "FromANewerBuild" }] }))]);
    desk.run("export").exits(0).says("`ledger audit`: 1, such as key \"2\"");
}

#[test]
fn a_reader_that_has_had_enough_gets_no_error_message() {
    let desk = Desk::new();
    desk.write("dump.jsonl", r#"{"id": "1", "value": {}}"#);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("export dump.jsonl --engine native").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(2), Vec::new()));
}

#[test]
fn a_dump_that_is_an_empty_array_has_no_records() {
    let desk = Desk::new();
    desk.write("dump.json", "[ ]\r\n");
    assert_eq!(desk.run("export dump.json").out, "");
}
