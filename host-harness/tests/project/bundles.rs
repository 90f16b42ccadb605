use host_harness::luau::project::{self, LoadError, Options};
use host_harness::{Engine, Error, Folder, Game};
use tempfile::TempDir;

use crate::support::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/rojo-game");
const RECORD: &str = r#"{"Ops":[{"Id":"a:1","Kind":"Go"}]}"#;

fn fold(game: &Game, record: &str) -> Result<(Vec<bool>, String), Error> {
    let folded = Folder::new(&Engine::native(), game)?.fold(record)?;
    Ok((folded.applied.clone(), serde_json::to_string(&folded.state()?.view().sorted()).unwrap()))
}

fn load_bundle(source: &str) -> project::LoadedGame {
    load(&folder(&[("bundle.luau", source)]), "bundle.luau").unwrap()
}

/// The game whose reducer is `body`, from its files and from its bundle. Its folder must be kept.
fn both(setup: &str, body: &str, files: &[(&str, &str)]) -> Result<([Game; 2], TempDir), LoadError> {
    let files = place(&[files, &[(MAIN, &store(setup, body))]].concat());
    let loaded = load(&files, "")?;
    let source = loaded.bundle(None)?;
    assert!(!source.contains(files.path().to_str().unwrap()) && !source.contains("UNUSED"));
    Ok(([loaded.game(None)?, load_bundle(&source).game(None)?], files))
}

#[track_caller]
fn assert_both_give(expected: &str, setup: &str, body: &str, files: &[(&str, &str)]) {
    let (games, _folder) = both(setup, body, files).unwrap();
    for game in games {
        assert_eq!(fold(&game, RECORD), Ok((vec![true], expected.into())));
    }
}

#[test]
fn the_example_folds_alike_from_its_bundle_with_only_the_standard_libraries() {
    let loaded = project::load(EXAMPLE, Options::default()).unwrap();
    for (store, record) in [("Profiles", "profile"), ("Guilds", "guild")] {
        let record = std::fs::read_to_string(format!("{EXAMPLE}/records/{record}.json")).unwrap();
        let source = loaded.bundle(Some(store)).unwrap();
        let bundled = host_harness::luau::game_from_source("bundle", &source).unwrap();
        assert_eq!(fold(&bundled, &record).unwrap(), fold(&loaded.game(Some(store)).unwrap(), &record).unwrap());
        assert_eq!(load_bundle(&source).ledger_version().as_deref(), Some("4.0.6"));
    }
}

#[test]
fn a_bundle_that_was_saved_on_windows_is_still_a_bundle() {
    let source = project::load(EXAMPLE, Options::default()).unwrap().bundle(Some("Profiles")).unwrap();
    let saved = source.replace('\n', "\r\n");
    assert!(project::is_bundle(saved.as_bytes()));
    let record = std::fs::read_to_string(format!("{EXAMPLE}/records/profile.json")).unwrap();
    let [written, saved] = [source, format!("\u{feff}{saved}")]
        .map(|source| fold(&host_harness::luau::game_from_source("bundle", &source).unwrap(), &record).unwrap());
    assert_eq!(written, saved);
}

#[test]
fn modules_keep_their_own_globals_types_and_data() {
    let files = [
        ("shared/A.luau", "export type T = number\nparts = 'a'\nreturn function() return parts end -- end"),
        ("shared/B.luau", "parts = 'b'\nreturn script.Name .. typeof(script)"),
        ("shared/C.json", r#"{"q\"\n": [1.5, "é"]}"#),
        ("shared/D.txt", "text"),
        ("shared/Spare.luau", "return 'UNUSED'"),
    ];
    let setup = "local a = require(RS.Shared.A)\nlocal b = require(RS.Shared.B)\nlocal c = require(RS.Shared.C)";
    let expected = r#"{"A":"a","B":"BInstance","C":{"q\"\n":[1.5,"é"]},"D":"text"}"#;
    assert_both_give(expected, setup, "return { A = a(), B = b, C = c, D = RS.Shared.D.Value }", &files);
}

#[test]
fn a_module_that_the_reducer_requires_lazily_is_carried() {
    let files = [("shared/Rules/Go.luau", "return require('../Price')"), ("shared/Price.luau", "return 7")];
    let by_name = "return { Gold = require(RS.Shared.Rules['G' .. 'o']) }";
    for body in [by_name, "return { Gold = require('@game/ReplicatedStorage/Shared/Price') }"] {
        assert_both_give(r#"{"Gold":7}"#, "", body, &files);
    }
}

#[test]
fn another_script_can_plug_into_the_store_after_a_wait() {
    let files = [
        ("shared/Rules.luau", "return {}"),
        (
            "server/Plug.server.luau",
            "task.wait(2)\nrequire(game.ReplicatedStorage.Shared.Rules).Gold = 3\nwhile task.wait() do end",
        ),
        ("server/Broken.server.luau", "error('in the game too')"),
    ];
    assert_both_give(r#"{"Gold":3}"#, "local rules = require(RS.Shared.Rules)", "return table.clone(rules)", &files);
}

#[test]
fn a_reducers_own_error_is_still_a_refusal() {
    for game in both("", "error('no')", &[]).unwrap().0 {
        assert_eq!(fold(&game, RECORD).unwrap().0, [false]);
    }
}

#[test]
fn what_a_bundle_cannot_carry_fails_the_fold_even_under_pcall() {
    let setup = "local tint, width, hidden = Color3.new(1, 0, 0), Vector3.one.X, RS.Shared.Hidden\nlocal get = require";
    for needed in ["tint.R", "width < 2", "math.floor(width)", "game.HttpService:JSONEncode(1)", "get(hidden)"] {
        for body in [format!("local _ = {needed}"), format!("pcall(function() return {needed} end)")] {
            let files = [("shared/Hidden.luau", "return 1")];
            let ([own, bundled], _folder) = both(setup, &format!("{body} return {{}}"), &files).unwrap();
            assert_eq!(fold(&own, RECORD).unwrap().0, [true], "{body}");
            assert!(matches!(fold(&bundled, RECORD), Err(Error::Halted(_))), "{body}");
        }
    }
}

#[test]
fn a_bundle_is_stopped_with_its_cause_outside_the_roblox_environment_too() {
    let files = place(&[(MAIN, &store("local tint = Color3.new()", "pcall(function() return tint.R end) return {}"))]);
    let source = load(&files, "").unwrap().bundle(None).unwrap();
    let error = fold(&host_harness::luau::game_from_source("bundle", &source).unwrap(), RECORD).unwrap_err();
    assert_says(&error.to_string(), "server/Main.server.luau:4: ", "Color3.new(), but a bundle cannot carry it");
}

#[test]
fn a_game_that_would_load_differently_is_not_bundled() {
    let files = [("server/Plug.server.luau", "if Color3.new().R < 1 then _G.Gold = 1 end")];
    let error = both("", "return { Gold = _G.Gold }", &files).err().unwrap().to_string();
    assert_says(&error, "the game cannot be bundled", "Plug.server.luau:1");
}

#[test]
fn a_library_function_that_only_roblox_has_stops_a_bundles_reducer() {
    let files = place(&[(MAIN, &store("", "return { Count = utf8.len(utf8.nfcnormalize('name')) }"))]);
    let source = load(&files, "").unwrap().bundle(None).unwrap();
    let bundled = host_harness::luau::game_from_source("bundle", &source).unwrap();
    assert_says(&fold(&bundled, RECORD).unwrap_err().to_string(), "", "uses utf8.nfcnormalize");
}
