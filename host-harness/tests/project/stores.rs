use std::fs;

use host_harness::luau::guard;
use host_harness::luau::project::LoadError;
use mlua::ObjectLike;

use crate::support::*;

#[test]
fn a_file_loads_the_same_however_it_was_saved() {
    let text = "--!strict\nreturn { Name = 'A', Reducer = function() return [[é\nb]] end }\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), windows.into_bytes(), utf16] {
        let game = folder(&[]);
        fs::write(game.path().join("game.luau"), bytes).unwrap();
        assert_eq!(reduce(load(&game, "game.luau")), "é\nb");
    }
}

#[test]
fn several_stores_are_listed_until_one_is_chosen() {
    let other = store("", "").replace("'Main'", "'Bank'");
    let game = load(&place(&[(MAIN, &store("", "")), ("server/Bank.server.lua", &other)]), "").unwrap();
    assert_says(&game.store(None).unwrap_err().to_string(), "", "--store: Bank, Main");
    assert_eq!(game.store(Some("Bank")).unwrap().name, "Bank");
    assert!(matches!(game.store(Some("bank")), Err(LoadError::UnknownStore { .. })));
}

#[test]
fn a_file_with_no_store_says_so() {
    assert!(matches!(load(&folder(&[("a.luau", "return {}")]), "a.luau"), Err(LoadError::NoStore(_))));
}

#[test]
fn a_folder_whose_store_is_only_returned_names_that_file() {
    let files = folder(&[("a.luau", "return {}"), ("game.luau", "return { Name = 'T', Reducer = print }")]);
    let message = load(&files, ".").err().unwrap().to_string();
    assert!(message.contains("name it, as in --game") && message.ends_with("game.luau"), "{message}");
}

#[test]
fn a_store_in_a_module_that_no_script_has_required_is_found() {
    assert_eq!(reduce(load(&place(&[("server/Data.luau", &(store("", "return 1") + "return {}"))]), "")), "1");
}

#[test]
fn scripts_that_a_server_does_not_start_do_not_run() {
    let other = store("", "").replace("'Main'", "'Other'");
    let files = [
        ("shared/Stored.server.luau", &*other),
        ("server/Ui.client.luau", &other),
        ("server/Off.server.luau", &other),
        ("server/Off.meta.json", r#"{ "properties": { "Disabled": true } }"#),
    ];
    assert_eq!(outcome("", "return 1", &files), "1");
}

#[test]
fn engine_hooks_and_endless_loops_are_inert() {
    let main = store("local count = 0 local function bump() count += 1 end", "return count")
        + "game:GetService('Players').PlayerAdded:Connect(bump)\ngame:BindToClose(bump)\n\
           game:GetService('MarketplaceService').ProcessReceipt = bump\ngame.RunService.Heartbeat:Connect(bump)\n\
           game:GetService('DataStoreService'):GetDataStore('A'):UpdateAsync('k', bump)\ntask.delay(1, bump)\n\
           task.spawn(function() while task.wait() do bump() end end)\nwhile true do\n\ttask.wait(5)\n\tbump()\nend\n";
    assert_eq!(reduce(load(&place(&[(MAIN, &main)]), "")), "0");
}

#[test]
fn a_script_that_waits_before_it_has_finished_setting_up_is_resumed() {
    let main = store("local rate\nrepeat task.wait() until _G.Ready", "return rate") + "task.wait(1)\nrate = 2\n";
    let game = place(&[(MAIN, &main), ("server/Ready.server.luau", "task.wait(0.5)\n_G.Ready = true")]);
    assert_eq!(reduce(load(&game, "")), "2");
}

#[test]
fn clocks_and_randomness_are_reported_once() {
    let body = "os.time() os.clock() os.date() tick() time() DateTime.now() math.random() Random.new() \
                game.HttpService:GenerateGUID() workspace:GetServerTimeNow()";
    let setup = "os.time({ year = 2020, month = 1, day = 1 }) os.date('%Y', 0) math.floor(1.5)";
    let game = load(&place(&[(MAIN, &store(setup, body))]), "").unwrap();
    assert!(game.server().take_nondeterminism().is_empty());
    let options = &game.store(None).unwrap().options;
    guard::guarded(guard::TIME_MAX, || options.call_function::<()>("Reducer", ())).unwrap().unwrap();
    assert_eq!(
        Vec::from_iter(game.server().take_nondeterminism()).join(" "),
        "DateTime.now HttpService:GenerateGUID Random math.random os.clock os.date os.time tick time \
         workspace:GetServerTimeNow"
    );
    assert!(game.server().take_nondeterminism().is_empty());
}

#[test]
fn options_that_ledger_would_refuse_are_refused() {
    let game = load(&folder(&[("a.luau", "return { Name = 'A', Reducer = print, Default = {}, Keys = 1 }")]), "a.luau");
    assert_says(&game.unwrap().game(None).err().unwrap().to_string(), "", "Keys must be");
}

#[test]
fn a_module_that_exports_its_reducer_still_gives_the_store_that_it_builds() {
    let module = store("", "return 1") + "return { Name = 'Service', Default = {}, Reducer = function() return 2 end }";
    assert_eq!(reduce(load(&place(&[("server/Data.luau", &module)]), "server/Data.luau")), "1");
}
