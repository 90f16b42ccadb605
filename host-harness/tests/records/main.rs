//! The commands on records, run as a user runs them.

mod check;
mod input;
mod output;

use std::io::Write;
use std::process::{Command, Stdio};

const GAME: &str = r#"return {
    Name = "Heroes",
    Balance = "Gold",
    Default = { Gold = 100 },
    Reducer = function(state, op)
        assert(op.Kind == "Set", "unknown kind")
        local new = table.clone(state)
        new[op.Field] = if op.Value == "nan" then 0 / 0 else op.Value
        return new
    end,
}"#;

const RECORD: &str = r#"{"Envelope":1,"Ops":[{"Id":"a:1","Kind":"Set","Field":"Name","Value":"Zoë"}],"Seen":[]}"#;
const STATE: &str = "{\"Gold\":100,\"Name\":\"Zoë\"}\n";

struct Ran {
    code: i32,
    out: String,
    err: String,
}

/// Runs `ledger` in a folder that has `game.luau` and `files`. The first file is also its standard input.
fn ledger_with(game: &str, arguments: &str, files: &[(&str, &[u8])]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files.iter().chain([&("game.luau", game.as_bytes())]) {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_ledger"));
    command.args(arguments.split(' ')).args(["--game", "game.luau"]).current_dir(&folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if arguments.ends_with(" -") {
        child.stdin.take().unwrap().write_all(files[0].1).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    files.iter().for_each(|(name, contents)| assert!(std::fs::read(folder.path().join(name)).unwrap() == *contents));
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}

fn ledger(command: &str, record: impl AsRef<[u8]>) -> Ran {
    ledger_with(GAME, &format!("{command} r.json"), &[("r.json", record.as_ref())])
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
