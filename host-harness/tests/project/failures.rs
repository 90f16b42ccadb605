use crate::support::*;

const HANDLERS: (&str, &str) = ("shared/Handlers.luau", "return { Count = 1 }");
const SETUP: &str = "local Handlers = require(RS.Shared.Handlers)";

fn beside(script: &str) -> String {
    outcome(SETUP, "return Handlers.Count", &[HANDLERS, ("server/Other.server.luau", script)])
}

#[test]
fn an_unrelated_failure_does_not_hide_a_store() {
    assert_eq!(beside("error('boom')"), "1");
    assert_eq!(beside("local x ="), "1");
    assert_eq!(
        beside("local H = require(game.ReplicatedStorage.Shared.Handlers)\nerror(H.Count)\nprint(H.Count)"),
        "1"
    );
}

#[test]
fn a_plug_in_script_takes_part_in_setting_a_store_up() {
    assert_eq!(beside("local H = require(game.ReplicatedStorage.Shared.Handlers)\nH.Count = 2"), "2");
}

#[test]
fn a_plug_in_script_that_fails_is_an_error() {
    let require = "local H = require(game.ReplicatedStorage.Shared.Handlers)";
    for script in [format!("{require}\nerror('boom')\nH.Count = 2"), format!("error('boom')\n{require}\nH.Count = 2")] {
        assert_says(&beside(&script), "no store", "boom");
    }
}

#[test]
fn a_script_that_stops_after_building_its_store_is_an_error() {
    for (rest, cause) in [("error('boom')", "boom"), ("game.Players.PlayerAdded:Wait()", "waits for something")] {
        let game = place(&[(MAIN, &(store("", "") + rest))]);
        assert_says(&reduce(load(&game, "")), "no store", cause);
        assert_says(&reduce(load(&game, MAIN)), "not loaded", "Main.server.luau:5");
    }
}

#[test]
fn a_failed_dependency_is_an_error_even_if_the_script_caught_it() {
    let broken = [("shared/Extra.luau", "error('boom')")];
    assert_says(&outcome("pcall(require, RS.Shared.Extra)", "", &broken), "no store", "boom");
}

#[test]
fn set_up_that_a_stand_in_cut_short_is_an_error_even_if_the_script_caught_it() {
    let setup =
        "local items = {} pcall(function() for _, tool in workspace.Tools:GetChildren() do items[tool] = 1 end end)";
    assert_says(&outcome(setup, "return #items", &[]), "no store", "Workspace.Tools");
}

#[test]
fn a_store_that_failed_to_be_built_leaves_no_default_choice() {
    let bank = store("error('boom')", "").replace("'Main'", "'Bank'");
    let game = load(&place(&[(MAIN, &store("", "")), ("server/Bank.server.luau", &bank)]), "").unwrap();
    assert!(game.store(Some("Main")).is_ok());
    for choice in [None, Some("Bank")] {
        assert_says(&game.store(choice).unwrap_err().to_string(), "", "boom");
    }
}

#[test]
fn an_error_cannot_drive_the_terminal() {
    assert_says(&outcome("error('\\27[2J')", "", &[]), "not loaded", "\\u001b[2J");
}

#[test]
fn loading_is_stopped_at_the_memory_limit() {
    let setup = "pcall(function() local all = {} while true do table.insert(all, buffer.create(2^26)) end end)";
    assert_says(&outcome(setup, "", &[]), "not loaded", "memory limit");
}

const NEEDS_ROBLOX: &str = "for _ in workspace.Map:GetChildren() do end";

/// A game whose `loader` starts the services Map and Shop, of which Shop adds to the store's handlers.
fn with_services(loader: &str, map: &str, shop: &str) -> String {
    let shop = format!("local H = require(game.ReplicatedStorage.Shared.Handlers)\n{shop}");
    let files = [
        ("shared/Handlers.luau", "local H = { Count = 1 }\nfunction H.Register(n) H.Count = n end\nreturn H"),
        ("server/Loader.server.luau", loader),
        ("server/Services/Map.luau", map),
        ("server/Services/Shop.luau", &shop),
    ];
    outcome(SETUP, "return Handlers.Count", &files)
}

#[test]
fn a_service_that_its_loader_never_reached_is_an_error() {
    let loader = "for _, service in script.Parent.Services:GetChildren() do\n\trequire(service)\nend";
    let shop = "H.Register(2)\nreturn {}";
    assert_eq!(with_services(loader, "return {}", shop), "2");
    assert_says(&with_services(loader, "error('boom')", shop), "no store", "Shop.luau:2 adds to it");
    assert_eq!(with_services(loader, "error('boom')", "print(H.Count)\nreturn {}"), "1");
    let framework = "require(game.ServerStorage.Knit).AddServices(script.Parent.Services)";
    assert_says(&with_services(framework, "return {}", shop), "no store", "ServerStorage.Knit");
}

#[test]
fn a_service_that_was_not_started_or_was_cut_short_is_an_error() {
    let loader = "local map, shop = require(script.Parent.Services.Map), require(script.Parent.Services.Shop)\n\
                  task.spawn(function() map() shop() end)";
    let service = |first: &str, second: &str| format!("return function()\n\t{first}\n\t{second}\nend");
    let (idle, register) = (service("", ""), "H.Register(2)");
    assert_eq!(with_services(loader, &idle, &service(register, NEEDS_ROBLOX)), "2");
    for obstacle in [NEEDS_ROBLOX, "task.wait(1)"] {
        assert_says(&with_services(loader, &service(obstacle, ""), &service("", register)), "no store", "Shop.luau");
        assert_says(&with_services(loader, &idle, &service(obstacle, register)), "no store", "Shop.luau");
    }
}

#[test]
fn a_plug_in_that_the_game_passes_by_or_makes_for_a_player_is_no_error() {
    let loader = "require(script.Parent.Services.Shop)()";
    for body in [
        "if game.RunService:IsStudio() then\n\t\tH.Register(2)\n\tend",
        "if not game.RunService:IsStudio() then return end\n\tH.Register(2)",
        "game.Players.PlayerAdded:Connect(function(player)\n\t\tH.Register(player)\n\t\tH.Last = player\n\tend)",
    ] {
        assert_eq!(with_services(loader, "return {}", &format!("return function()\n\t{body}\nend")), "1", "{body}");
    }
}
