use host_harness::luau::project::{self, Options};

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
