use host_harness::luau::project::{self, Options, Target};

use crate::support::*;

const MODULES: &[(&str, &str)] = &[
    (".luaurc", r#"{ "aliases": { "Shared": "./shared" } }"#),
    ("shared/Plain.luau", "return 'plain'"),
    ("shared/Old.lua", "return 'old'"),
    ("shared/Items/init.luau", "return require('@self/Sword') .. require('./Plain') .. require(script.Sword)"),
    ("shared/Items/Sword.luau", "return 'sword'"),
    ("shared/Items/Sword.story.luau", "error('ignored')"),
    ("shared/Prices.json", r#"{ "Sword": [5, 7.5] }"#),
    ("shared/Tuning.toml", "[Drop]\nRate = 3"),
    ("shared/Motd.txt", "hello"),
    ("shared/Nested/default.project.json", r#"{ "tree": { "$path": "lib" } }"#),
    ("shared/Nested/lib/init.lua", "return script:GetFullName()"),
    ("server/Near.luau", "return 'near'"),
];

macro_rules! forms {
    ($($name:ident: $expression:literal => $expected:literal,)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(outcome(concat!("local found = ", $expression), "return found", MODULES), $expected);
        }
    )*};
}

forms! {
    script_parent_reaches_a_sibling: "require(script.Parent.Near)" => "near",
    get_service_reaches_a_mapped_folder: "require(RS.Shared.Plain)" => "plain",
    a_service_is_also_a_member_of_game: "require(game.ServerScriptService.Near)" => "near",
    wait_for_child_gives_the_child: "require(RS:WaitForChild('Shared'):WaitForChild('Plain', 5))" => "plain",
    find_first_child_searches_deep: "require(RS:FindFirstChild('Sword', true))" => "sword",
    find_first_child_is_nil_in_a_synced_folder: "RS.Shared:FindFirstChild('Nothing')" => "nil",
    find_first_ancestor_climbs: "script:FindFirstAncestor('ServerScriptService').ClassName" => "ServerScriptService",
    get_children_leaves_out_init_and_ignored_files: "#RS.Shared.Items:GetChildren()" => "1",
    an_init_file_is_its_folder: "require(RS.Shared.Items)" => "swordplainsword",
    a_lua_file_is_a_module: "require(RS.Shared.Old)" => "old",
    a_json_file_is_a_module: "require(RS.Shared.Prices).Sword[2]" => "7.5",
    a_toml_file_is_a_module: "require(RS.Shared.Tuning).Drop.Rate" => "3",
    a_text_file_is_a_string_value: "RS.Shared.Motd.Value" => "hello",
    a_nested_project_takes_its_folders_place: "require(RS.Shared.Nested)" => "ReplicatedStorage.Shared.Nested",
    a_dot_path_reaches_a_sibling: "require('./Near')" => "near",
    a_parent_path_follows_instances: "require('../ReplicatedStorage/Shared/Plain')" => "plain",
    a_parent_path_also_follows_the_disk: "require('../shared/Old.lua')" => "old",
    the_game_alias_starts_at_the_data_model: "require('@game/ReplicatedStorage/Shared/Plain')" => "plain",
    a_luaurc_alias_ignores_case: "require('@shared/Items/Sword')" => "sword",
    a_module_runs_once_however_it_is_named: "require('@Shared/Prices') == require(RS.Shared.Prices)" => "true",
    an_instance_has_robloxs_type: "typeof(script) .. tostring(script:IsA('LuaSourceContainer'))" => "Instancetrue",
}

#[test]
fn a_sourcemap_stands_for_a_project_file() {
    let sourcemap = r#"{ "name": "G", "className": "DataModel", "children": [
        { "name": "ReplicatedStorage", "className": "ReplicatedStorage", "children": [
            { "name": "Renamed", "className": "ModuleScript", "filePaths": ["a\\b.luau"] } ] },
        { "name": "ServerScriptService", "className": "ServerScriptService", "children": [
            { "name": "Main", "className": "Script", "filePaths": ["main.server.luau"] } ] } ] }"#;
    let main = store("local found = require(RS.Renamed)", "return found");
    let game =
        folder(&[("sourcemap.json", sourcemap), ("a/b.luau", "return script.Name"), ("main.server.luau", &main)]);
    assert_eq!(reduce(load(&game, "")), "Renamed");
}

fn version_through(shim: &str, files: &[(&str, &str)]) -> Option<String> {
    let main = "require(game.ReplicatedStorage.Packages.Data).New({ Name = 'Main', Reducer = print })";
    load(&place(&[files, &[("Packages/Data.lua", shim), (MAIN, main)]].concat()), "").unwrap().ledger_version()
}

#[test]
fn a_wally_shim_gives_our_ledger_and_the_packages_version() {
    let files = [
        ("Packages/_Index/xoifaii_ledger@4.0.5/ledger/default.project.json", r#"{ "tree": { "$path": "src" } }"#),
        ("Packages/_Index/xoifaii_ledger@4.0.5/ledger/src/init.luau", "error('never run')"),
    ];
    let shim = r#"return require(script.Parent._Index["xoifaii_ledger@4.0.5"]["ledger"])"#;
    assert_eq!(version_through(shim, &files).as_deref(), Some("4.0.5"));
}

#[test]
fn a_pesde_shim_gives_our_ledger_and_the_packages_version() {
    let files = [("Packages/.pesde/xoifaii+ledger/5.1.0/ledger/src/init.luau", "error('never run')")];
    let by_instance = r#"return require(script.Parent:FindFirstChild(".pesde")["xoifaii+ledger"]["5.1.0"].ledger.src)"#;
    for shim in [by_instance, r#"return require("./.pesde/xoifaii+ledger/5.1.0/ledger/src")"#] {
        assert_eq!(version_through(shim, &files).as_deref(), Some("5.1.0"));
    }
}

#[test]
fn a_package_that_is_not_installed_takes_its_version_from_the_lock() {
    let lock = [("wally.lock", "[[package]]\nname = \"xoifaii/ledger\"\nversion = \"4.0.6\"\n")];
    assert_eq!(version_through("return require(script.Parent.Ledger)", &lock).as_deref(), Some("4.0.6"));
}

#[test]
fn a_copy_made_by_hand_is_replaced_and_has_no_version() {
    let copy = [("Packages/Ledger/init.luau", "error('UseMock UseReal UseClock Sweep CloseAll')")];
    assert_eq!(version_through("return require(script.Parent.Ledger)", &copy), None);
}

#[test]
fn a_require_cannot_climb_out_of_the_project_unless_the_root_is_widened() {
    for path in ["../secret", "@out/secret"] {
        let main = store(&format!("local found = require('{path}')"), "return found");
        let luaurc = ("game/.luaurc", r#"{ "aliases": { "out": ".." } }"#);
        let outer = folder(&[("secret.luau", "return 1"), ("game/main.luau", &main), luaurc]);
        assert_says(&reduce(load(&outer, "game/main.luau")), "not loaded", "outside the project");
        let widened = Options { root: Some(outer.path().to_owned()), ..Options::default() };
        assert_eq!(reduce(project::load(outer.path().join("game/main.luau"), widened)), "1");
    }
}

#[cfg(unix)]
#[test]
fn a_link_cannot_lead_out_of_the_project_or_round_in_a_loop() {
    let outside = folder(&[("secret.luau", "return 'leaked'")]);
    for (target, link) in [("secret.luau", "Link.luau"), ("", "Link")] {
        for request in ["'./Link'", "'./Link/secret'", "script.Parent.Link"] {
            let game = place(&[(MAIN, &store(&format!("local found = require({request})"), "return #found"))]);
            std::os::unix::fs::symlink(outside.path().join(target), game.path().join("server").join(link)).unwrap();
            std::os::unix::fs::symlink(".", game.path().join("server/Loop")).unwrap();
            assert_says(&reduce(load(&game, "")), "", "outside the project");
        }
    }
}

#[test]
fn a_project_file_cannot_map_a_folder_outside_the_project() {
    let layout = r#"{ "tree": { "$className": "DataModel", "ReplicatedStorage": { "S": { "$path": "../s.luau" } } } }"#;
    let main = store("local found = require(RS.S)", "return #found");
    let outer = folder(&[("s.luau", "return ''"), ("game/default.project.json", layout), ("game/main.luau", &main)]);
    assert_says(&reduce(load(&outer, "game/main.luau")), "stopped", "outside the project");
}

#[test]
fn broken_modules_are_errors_that_name_the_cause() {
    let deep = "[".repeat(100_000);
    for (files, cause) in [
        (&[("shared/A.luau", "return require('./B')"), ("shared/B.luau", "return require('./A')")][..], "recursively"),
        (&[("shared/A.luau", "return 1"), ("shared/A.lua", "return 2")], "ambiguous"),
        (&[("shared/A.luau", "local x = 1")], "exactly one value"),
        (&[("shared/A.luau", "\nreturn }")], "A.luau:2"),
        (&[("shared/A.json", "{ 1")], "A.json is not valid"),
        (&[("shared/A.json", &deep)], "nested"),
        (&[("shared/A.project.json", r#"{ "tree": { "$path": "A.project.json" } }"#)], "includes itself"),
    ] {
        assert_says(&outcome("local found = require(RS.Shared.A)", "return found.X", files), "", cause);
    }
}

#[test]
fn each_require_is_recorded_with_the_file_it_led_to() {
    let folder = place(&[MODULES, &[(MAIN, &store("require(RS.Shared.Old)", ""))]].concat());
    let requires = load(&folder, "").unwrap().server().requires();
    let found: Vec<_> = requires.into_iter().map(|require| (require.line, require.request, require.target)).collect();
    let old = Target::File(folder.path().join("shared/Old.lua").canonicalize().unwrap());
    let expected =
        [(1, "@ledger".into(), Target::Ledger { main: None }), (3, "ReplicatedStorage.Shared.Old".into(), old)];
    assert_eq!(found, expected);
}

#[test]
fn a_project_inside_a_folder_goes_by_its_own_name() {
    let files = [
        ("shared/rbx-maths/default.project.json", r#"{ "name": "Maths", "tree": { "$path": "lib" } }"#),
        ("shared/rbx-maths/lib/init.lua", "return script.Name"),
    ];
    assert_eq!(outcome("local name = require(RS.Shared.Maths)", "return name", &files), "Maths");
}
