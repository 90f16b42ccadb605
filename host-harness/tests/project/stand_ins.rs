use host_harness::{Engine, Error, Folder};

use crate::support::*;

const CONFIG: &[(&str, &str)] = &[
    (
        "shared/Config.luau",
        "return { Gold = 5, Fade = TweenInfo.new(1, Enum.EasingStyle.Quad), Price = workspace.Shop.Price.Value * 2, \
         Model = game.ServerStorage:WaitForChild('Models'):WaitForChild('Sword'):Clone() }",
    ),
    (
        "shared/Tools.luau",
        "local all = {} for _, t in game.ServerStorage.Tools:GetChildren() do all[t] = 1 end return all",
    ),
];
const SETUP: &str = "local Config, Tools = require(RS.Shared.Config), require(RS.Shared.Tools)\n\
                     local Hidden = require(RS:WaitForChild('Hidden'))";

#[test]
fn config_that_builds_engine_values_loads_and_its_plain_values_work() {
    assert_eq!(outcome(SETUP, "return Config.Gold", CONFIG), "5");
}

#[test]
fn using_a_stand_in_stops_the_reducer_even_under_pcall() {
    for (usage, named) in [
        ("Config.Fade.Time", "TweenInfo.new"),
        ("Config.Price + 1", "Workspace.Shop"),
        ("Config.Model.Name", "ServerStorage.Models"),
        ("1 < Config.Price", "only in Roblox"),
        ("math.floor(Config.Price)", "only in Roblox"),
        ("Tools.Axe", "Tools.luau"),
        ("Hidden.Rate", "ReplicatedStorage.Hidden"),
        ("require(RS.Late)", "ReplicatedStorage.Late"),
        ("RaycastParams.new()", "RaycastParams"),
        ("game:GetService('MarketplaceService'):GetProductInfo(1)", "MarketplaceService.GetProductInfo"),
        ("game.Players:GetPlayers()", "Players:GetPlayers"),
        ("game.HttpService:JSONEncode({ print })", "no exact JSON"),
        ("game.PlaceId", "game.PlaceId"),
        ("Random.new(1)", "seeded Random"),
        ("CFrame.identity:Unheard()", "CFrame.Unheard"),
        ("Vector3.one:Unheard()", "Vector3.Unheard"),
        ("Enum.Material.Unheard", "Enum.Material.Unheard"),
    ] {
        for body in ["return USE", "pcall(function() return USE end)", "return xpcall(function() return USE end, type)"]
        {
            assert_says(&outcome(SETUP, &body.replace("USE", usage), CONFIG), "stopped", named);
        }
    }
}

#[test]
fn every_way_of_writing_pcall_sees_a_stand_in_compared() {
    for body in
        ["return pcall(use)", "local ok = pcall(use) return ok", "return { pcall(use, 1) }", "xpcall(use, type)"]
    {
        let setup = "local price = workspace.Price.Value local function use() return 1 < price end";
        assert_says(&outcome(setup, body, &[]), "stopped", "only in Roblox");
    }
}

#[test]
fn a_migration_that_uses_a_stand_in_is_stopped() {
    let main = "local cap = workspace.Cap.Value\nrequire('@ledger').New({ Name = 'A', Default = {}, Reducer = print, \
                Migrations = { { Apply = function() return 1 < cap end } } })";
    let game = load(&place(&[(MAIN, main)]), "").unwrap().game(None).unwrap();
    let folded = Folder::new(&Engine::native(), &game).unwrap().fold(r#"{"Snapshot":{"A":1},"Ops":[]}"#);
    assert!(matches!(folded, Err(Error::Halted(_))));
}

#[test]
fn a_reducers_own_error_is_not_a_stop() {
    assert_says(&outcome(SETUP, "error('no')", CONFIG), "threw", "no");
    assert_says(&outcome(SETUP, "return Misspelt.Field", CONFIG), "threw", "nil");
}

#[test]
fn a_reducer_that_exists_only_in_the_place_file_is_named() {
    let main = "require('@ledger').New({ Name = 'A', Reducer = require(game.ServerStorage.Rules).Reduce })";
    assert_says(&reduce(load(&place(&[(MAIN, main)]), "")), "not loaded", "ServerStorage.Rules");
}

#[test]
fn scripts_have_no_way_to_files_or_the_network() {
    assert_eq!(outcome("", "return io or os.execute or os.getenv or dofile or package", &[]), "nil");
    assert_says(&outcome("", "game.HttpService:GetAsync('')", &[]), "stopped", "HttpService.GetAsync");
}

#[test]
fn a_fold_that_reaches_a_stand_in_fails_instead_of_refusing_the_op() {
    use host_harness::{Engine, Error, Folder};
    for body in ["if 1 < Config.Price then return {} end", "pcall(function() return Hidden.Rate end)"] {
        let files = place(&[CONFIG, &[(MAIN, &store(SETUP, body))]].concat());
        let game = load(&files, "").unwrap().game(None).unwrap();
        let folded = Folder::new(&Engine::native(), &game).unwrap().fold(r#"{"Ops":[{"Id":"a","Kind":"Buy"}]}"#);
        assert!(matches!(folded, Err(Error::Halted(_))), "{body}");
    }
}

#[test]
fn a_folder_that_is_left_to_studio_is_not_taken_to_be_empty() {
    let files = [("shared/Items/init.meta.json", r#"{ "ignoreUnknownInstances": true }"#)];
    assert_says(&outcome("", "return #RS.Shared.Items:GetChildren()", &files), "stopped", "Shared.Items");
}

#[test]
fn a_library_function_that_only_roblox_has_stops_a_reducer() {
    assert_says(&outcome("", "pcall(utf8.graphemes, 'name')", &[]), "stopped", "utf8.graphemes");
}
