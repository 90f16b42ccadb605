//! Single writes and erases, where Ledger 4.0.6 damages a record or answers wrongly.

use host_harness::datastore::mock::{Fate, Kind};
use host_harness::store::{Concern, Reason, Store};
use host_harness::{Engine, Game};
use ledger_core::fold::{Definition, Keys, Migration};
use ledger_core::value::Table;
use ledger_core::world::datastore::Place;
use ledger_core::world::rust_reducer::Reduce;

use crate::support::*;

struct Migrating(fn(Table) -> Table);

impl Reduce for Migrating {
    fn reduce(&self, state: &Table, op: &Table) -> Option<Table> {
        reduce(state, op)
    }

    fn migrate(&self, _: u32, state: Table) -> Result<Table, String> {
        Ok(self.0(state))
    }
}

fn migrating(world: &World, step: fn(Table) -> Table) -> Store {
    let definition = Definition { migrations: vec![Migration::Breaking], ..definition(Keys::String) };
    world.server().open(&Game::rust(definition, Migrating(step)).unwrap()).unwrap()
}

#[test]
fn clearing_deliveries_writes_nothing_without_a_balance() {
    let world = World::new();
    let game = Game::rust(Definition { balance: None, ..definition(Keys::String) }, reduce).unwrap();
    world.ok(world.server().open(&game).unwrap().clear_delivered("a"));
    assert_eq!(world.mock.counts().requests(), 0);
}

#[test]
fn nothing_but_an_erase_writes_over_a_value_that_is_not_understood() {
    let foreign = [r#""text""#, "[1]", r#"{"Data":{},"MetaData":{}}"#];
    let odd = [
        r#"{"Snapshot":5}"#,
        r#"{"Ops":[{"Id":1}]}"#,
        r#"{"Ops":[],"New":1}"#,
        r#"{"Ops":[{"Id":"a","Kind":"__New"}]}"#,
    ];
    for text in foreign.into_iter().chain(odd) {
        let world = World::new();
        let store = world.store();
        world.seed("1", text);
        let read = world.run(store.peek("1"));
        assert!(if odd.contains(&text) { !read.warnings.is_empty() } else { read.reason() == Some(Reason::Invalid) });
        world.denied(store.edit("1", "Add", amount(1)), Reason::Invalid);
        world.denied(store.transfer("a", "1", 1.0, None), Reason::Invalid);
        world.denied(store.tx("t", trade(&store, "a", "1", 1)), Reason::Invalid);
        world.denied(world.players().load(1), Reason::Invalid);
        assert_eq!(world.text("1").unwrap(), text);
        world.ok(store.erase("1"));
    }
}

#[test]
fn a_later_ledgers_record_is_behind_even_for_an_erase_or_a_second_attempt() {
    for text in [r#"{"Envelope":2}"#, r#"{"z":"x"}"#, r#"{"Snapshot":{"_Tally":[]}}"#] {
        let world = World::new();
        let store = world.store();
        world.before(writing("Add"), move |mock| mock.seed(Place::new("W", "a"), text, START));
        world.denied(store.edit("a", "Add", amount(1)), Reason::Behind);
        world.denied(store.erase("a"), Reason::Behind);
        world.denied(store.peek("a"), Reason::Behind);
        assert_eq!(world.text("a").unwrap(), text);
    }
}

#[test]
fn a_migration_that_edits_its_argument_runs_once() {
    let world = World::new();
    let source = r#"return { Name = "W", Keys = "String", Default = { Gold = 0 }, Reducer = function() end,
        Migrations = { function(state) state.Gold *= 100 return state end } }"#;
    let store = world.server().open(&host_harness::luau::game_from_source("game", source).unwrap()).unwrap();
    world.seed_state("a", r#"{"Gold":5}"#);
    world.ok(store.reserve("a", "Gold", 1.0, "r", plain()));
    world.ok(store.release("a", "r"));
    assert_eq!(world.ok(store.peek("a"))["Gold"], 500.into());
}

#[test]
fn a_key_whose_migration_drops_a_book_is_not_written() {
    let world = World::new();
    let store = migrating(&world, |_| Table::from_iter([("Gold", 1)]));
    world.seed_state("a", r#"{"Gold":5,"_Received":{"o:gift":1}}"#);
    world.denied(store.edit("a", "Add", once("gift")), Reason::Invalid);
    world.denied(store.compact("a"), Reason::Invalid);
}

#[test]
fn a_small_op_that_builds_a_large_state_is_full() {
    let world = World::new();
    world.denied(world.store().edit("a", "Fill", amount(3_000_000)), Reason::Full);
    let session = world.session(&world.players());
    assert_eq!(session.apply("Fill", amount(5_000_000)).unwrap().reason(), Some(Reason::Full));
}

#[test]
fn a_bump_to_infinity_is_invalid() {
    let world = World::new();
    let store = world.store();
    world.ok(store.bump("pot", "Gold", 1e308, None));
    world.denied(store.bump("pot", "Gold", 1e308, None), Reason::Invalid);
    assert_eq!(world.ok(store.total("pot", "Gold")), 1e308);
}

#[test]
fn a_bump_or_a_reset_repeats_safely_under_its_op_id_from_any_server() {
    let world = World::new();
    let generated = world.run(world.store().bump("pot", "Gold", 1.0, None)).id.unwrap();
    for id in [&*generated, "mine", "mine", "mine"] {
        world.ok(world.store().bump("pot", "Gold", 1.0, Some(id)));
    }
    let store = world.store();
    assert_eq!(world.ok(store.total("pot", "Gold")), 2.0);
    world.denied(store.bump("pot", "Gold", 2.0, Some("mine")), Reason::Spent);
    world.ok(store.reset("a", Some("fresh")));
    world.ok(store.edit("a", "Add", amount(1)));
    assert!(world.run(store.reset("a", Some("fresh"))).already_applied);
    assert_eq!(world.gold("a"), 101.0);
}

#[test]
fn an_unacknowledged_edit_is_true_after_a_compaction_and_is_not_written_back_after_an_erase() {
    for (erases, reason, gold) in [(false, None, 101.0), (true, Some(Reason::Unresolved), 100.0)] {
        let world = World::new();
        let (store, other) = (world.store(), world.store());
        world.fault(1, Fate::LoseReply, writing("Add"));
        let edit = store.edit("a", "Add", amount(1));
        world.wait(1.0);
        world.ok(if erases { other.erase("a") } else { other.compact("a") });
        assert_eq!((world.run(edit).reason(), world.gold("a")), (reason, gold));
    }
}

#[test]
fn a_refusal_after_a_write_that_may_yet_land_is_unresolved() {
    let world = World::new();
    let (store, other) = (world.store(), world.store());
    world.fault(1, Fate::LandLate(60.0), writing("Spend"));
    let edit = store.edit("a", "Spend", amount(60));
    world.wait(1.0);
    world.ok(other.edit("a", "Spend", amount(60)));
    world.denied(edit, Reason::Unresolved);
}

#[test]
fn a_second_erase_whose_removal_fails_is_unresolved() {
    let world = World::new();
    let store = world.store();
    world.ok(store.erase("a"));
    world.advance(9.0 * DAY);
    world.fault(1, Fate::LoseRequest, |request| request.kind == Kind::Remove);
    world.denied(store.erase("a"), Reason::Unresolved);
    assert_eq!(world.mock.counts().removes, 1);
}

#[test]
fn a_set_that_starts_filled_is_warned_of() {
    let (world, (sender, heard)) = (World::new(), std::sync::mpsc::channel());
    let server = world.builder().on_notice(move |notice| sender.send(notice.concern).unwrap());
    let default = json(r#"{"Items":{"Sword":true},"Pets":{},"Stats":{"Kills":0}}"#);
    server.start(&Engine::native()).unwrap().open(&Game::rust(Definition::new("W", default), reduce).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(heard.try_iter()), [Concern::FilledDefault("Items".into())]);
}
