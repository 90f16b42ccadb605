use crate::support::*;

#[test]
fn the_example_games_readme_commands_work() {
    let game = format!("{ROOT}/examples/rojo-game");
    let readme = std::fs::read_to_string(format!("{game}/README.md")).unwrap();
    let commands: Vec<_> = readme.lines().filter_map(|line| line.strip_prefix("ledger ")).collect();
    assert!(commands.len() >= 3);
    for command in commands {
        assert!(!ledger(&game, &command.split(' ').collect::<Vec<_>>()).lines().is_empty());
    }
}

#[test]
fn check_with_no_file_compares_the_engines_on_every_call() {
    assert!(ledger(ROOT, &["check"]).lines().starts_with("native and wasm agree on "));
    ledger(ROOT, &["check", "--game", "examples/rojo-game"]).fails_with(2, "name the records");
}

#[test]
fn an_error_in_any_thread_fails_the_run_with_its_lines() {
    run("local function buy()\nerror('boom')\nend\nbuy()").fails_with(1, "test.luau:2: boom\n    at test.luau:2");
    let ran = run("task.spawn(error, 'aside') print('on')");
    assert_eq!(ran.out, "on\n");
    ran.fails_with(1, "aside");
}

#[test]
fn a_script_ends_when_it_returns_whatever_still_runs() {
    assert_eq!(
        run("open('Main'):Load(ann) task.spawn(function() while task.wait(1) do end end) print('end')").lines(),
        "end"
    );
}

#[test]
fn a_script_that_never_ends_is_stopped() {
    for (script, message) in [
        ("while true do pcall(function() while true do end end) end", "did not end within 1 s"),
        ("open('Main'):Load(ann)\ncoroutine.yield()", "did not end within 1 s\n    at test.luau:2"),
        ("open('Main'):WaitForLoaded(ann)", "can never happen\n    at test.luau:1"),
    ] {
        let folder = folder(&[("test.luau", &format!("{WALLET}{script}"))]);
        ledger(&folder, &["run", "test.luau", "--timeout", "1", "--engine", "native"]).fails_with(1, message);
    }
}

#[test]
fn a_zero_byte_does_not_end_a_script_early() {
    run("\0 assert(false)").fails_with(1, "test.luau holds a zero byte");
}

#[test]
fn printed_text_cannot_drive_the_terminal() {
    assert!(!run("print('\\27[2J')").lines().contains('\x1b'));
}

#[test]
fn a_local_store_keeps_what_a_script_left_unsaved() {
    let write = "local store = open('Main') store:Load(ann) store:Expect(ann):Apply('Add', { Amount = 5 })
        for _ = 1, 3 do store:Edit(2, 'Add', { Amount = 1 }) end";
    let read = "local store = open('Main') print(store:Peek(1):Wait().Gold, store:Peek(2):Wait().Gold)";
    let folder = folder(&[("write.luau", &format!("{WALLET}{write}")), ("read.luau", &format!("{WALLET}{read}"))]);
    ledger(&folder, &["run", "write.luau", "--db", "game.db"]).lines();
    assert_eq!(ledger(&folder, &["run", "read.luau", "--db", "game.db"]).lines(), "5 3");
}

#[test]
fn a_universe_in_the_config_file_is_not_used() {
    let script = format!("{WALLET}print((open('Main'):Edit(1, 'Add', {{ Amount = 1 }}):Wait()))");
    // With no API key, nothing could be sent even if it were.
    let folder = folder(&[("test.luau", &script), ("ledger.toml", "universe = 1")]);
    assert_eq!(ledger(&folder, &["run", "test.luau"]).lines(), "true");
}
