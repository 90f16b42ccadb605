use host_harness::datastore::emulator::{Emulator, EmulatorOptions};

use crate::support::*;

#[test]
fn a_script_writes_to_a_live_game_only_with_consent_and_a_supported_version() {
    let scripts = [
        "print(open('Main'):Edit(1, 'Add', { Amount = 5 }):Wait())",
        "print(open('Main'):Peek(1):Wait().Gold)",
        "open('Main'):Load(ann)",
        "game:GetService('DataStoreService'):GetDataStore('Main'):SetAsync('1', 0)",
    ];
    let [write, read, load, raw] = scripts.map(|script| format!("{WALLET}{script}"));
    let folder = folder(&[("write.luau", &write), ("read.luau", &read), ("load.luau", &load), ("raw.luau", &raw)]);
    let options = EmulatorOptions { universe: 1, ..EmulatorOptions::default() };
    let emulator = Emulator::start(folder.path().join("game.db"), options).unwrap();
    let url = emulator.url().to_string();
    let live = ["--universe", "1", "--api-url", &url, "--allow-new-datastore", "--rate", "60000"];
    let run = |script, flags: &[&str]| {
        ledger_with_key(&folder, emulator.key().expose(), &[&["run", script], &live[..], flags].concat())
    };
    let allowed = ["--yes", "--ledger-version", "4.0.6"];
    run("write.luau", &allowed[1..]).fails_with(1, "only with --yes");
    run("load.luau", &allowed[1..]).fails_with(1, "only with --yes");
    run("write.luau", &allowed[..1]).fails_with(1, "--ledger-version");
    run("raw.luau", &allowed).fails_with(1, "only Ledger's own calls");
    let moved = "Ledger.UseMock() local store = open('Main') store:Load(ann)
        store:Expect(ann):Apply('Add', { Amount = 9 }) Ledger.UseReal()";
    std::fs::write(folder.path().join("moved.luau"), format!("{WALLET}{moved}")).unwrap();
    assert_ne!(run("moved.luau", &allowed[1..]).code, 0);
    assert_eq!(run("read.luau", &[]).lines(), "0");
    assert_eq!(run("write.luau", &allowed).lines(), "true nil");
    assert_eq!(run("read.luau", &[]).lines(), "5");
}
