use host_harness::luau::project::{self, Options};
use host_harness::{Engine, Folder};
use serde_json::{Value, json};

const GAME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/rojo-game");

#[test]
fn the_example_game_loads_whole() {
    let game = project::load(GAME, Options::default()).unwrap();
    assert_eq!(game.store_names(), ["Guilds", "Profiles"]);
    assert_eq!(game.ledger_version().as_deref(), Some("4.0.6"));
    assert!(game.server().failures().is_empty(), "{:?}", game.server().failures());
}

#[test]
fn one_of_its_modules_gives_only_its_own_store() {
    let game = project::load(format!("{GAME}/src/server/Data/Guilds.luau"), Options::default()).unwrap();
    assert_eq!(game.store(None).unwrap().name, "Guilds");
}

#[test]
fn its_records_fold_through_its_migrations_and_reducers() {
    for (store, record, expected) in [
        ("Profiles", "profile", json!({ "Coins": 515, "Bag": { "Lantern": 2, "Oil": 3 } })),
        ("Guilds", "guild", json!({ "Treasury": 1200, "Donors": { "1001": 950, "1002": 250 } })),
    ] {
        let folder = Folder::new(&Engine::native(), &project::load_game(GAME, Some(store)).unwrap()).unwrap();
        let folded = folder.fold(std::fs::read_to_string(format!("{GAME}/records/{record}.json")).unwrap()).unwrap();
        let mut state: Value = serde_json::from_str(&folded.state().unwrap().to_json().unwrap()).unwrap();
        state.as_object_mut().unwrap().retain(|field, _| !field.starts_with('_'));
        assert_eq!(state, expected);
    }
}
