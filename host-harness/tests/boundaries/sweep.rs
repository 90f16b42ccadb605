use std::rc::Rc;

use host_harness::Engine;
use host_harness::datastore::MockOptions;
use host_harness::datastore::mock::{Kind, MockServer, Pool};
use host_harness::store::{Ledger, Store};
use ledger_core::fold::Keys;
use ledger_core::world::datastore::{Datastore, Intent, Place};

use crate::support::*;

/// With no latency no time passes, so a budget does not refill.
const THROTTLED: MockOptions = MockOptions { throttled: true, ..MockOptions::INSTANT };

fn server_on(world: &World, datastore: &Rc<MockServer>) -> (Ledger, Store) {
    let builder = Ledger::builder_sharing(&world.runtime, datastore.clone()).clock(world.clock.clone());
    let server = builder.on_notice(drop).start(&Engine::native()).unwrap();
    let store = server.open(&wallet(Keys::String)).unwrap();
    (server, store)
}

/// Spends a server's budgets down to these.
fn leave(world: &World, datastore: &MockServer, [reads, updates, listings]: [u32; 3]) {
    world.runtime.block_on(async {
        for (pool, intent, left) in [(Pool::Get, Intent::Read, reads), (Pool::Update, Intent::Update, updates)] {
            for _ in left..datastore.budget_for(pool) {
                datastore.read(Place::new("W", "other"), intent).await.unwrap();
            }
        }
        for _ in listings..datastore.budget_for(Pool::List) {
            datastore.list_keys("W".into(), None, 1).await.unwrap();
        }
    });
}

/// Leaves `count` markers that are an hour old, and gives how many are left after each pass of the sweep.
fn markers_left(world: &World, datastore: MockServer, count: usize, passes: usize) -> Vec<usize> {
    for id in 0..count {
        let marker = r#"{"Status":"Aborted","Total":2,"Gen":"gone:1"}"#;
        world.mock.seed(Place::new("W_Tx", id.to_string()), marker, START - 3_600.0);
    }
    let (server, _store) = server_on(world, &Rc::new(datastore));
    let pass = |_| {
        world.ok(server.sweep());
        world.mock.dump().len()
    };
    (0..passes).map(pass).collect()
}

#[test]
fn the_sweep_needs_8_reads_and_8_updates_of_budget() {
    for (read, update, gold) in [(8, 8, 130.0), (7, 8, 100.0), (8, 7, 100.0)] {
        let world = World::with(THROTTLED);
        world.die_before("del:", |store| store.transfer("a", "b", 30.0, None));
        let datastore = Rc::new(world.mock.server(0));
        let (server, store) = server_on(&world, &datastore);
        world.ok(store.peek("a"));
        leave(&world, &datastore, [read, update, 0]);
        world.ok(server.sweep());
        assert_eq!(world.gold("b"), gold, "{read} reads and {update} updates");
    }
}

#[test]
fn the_sweep_comes_back_after_a_minute() {
    let world = World::with(MockOptions::INSTANT);
    world.die_before("del:", |store| store.transfer("a", "b", 30.0, None));
    let store = world.store();
    world.ok(store.peek("a"));
    world.mock.start_log();
    for (seconds, has_written) in [(59.9, false), (0.2, true)] {
        world.wait(seconds);
        assert_eq!(world.mock.take_log().iter().any(|request| request.kind == Kind::Write), has_written);
        world.mock.start_log();
    }
}

#[test]
fn reaping_needs_2_listings_of_budget_beside_what_the_sweep_needs() {
    for (budgets, left) in [([8, 8, 2], 0), ([8, 8, 1], 1), ([7, 8, 2], 1), ([8, 7, 2], 1)] {
        let world = World::with(THROTTLED);
        let datastore = world.mock.server(0);
        leave(&world, &datastore, budgets);
        assert_eq!(markers_left(&world, datastore, 1, 10)[9], left, "{budgets:?}");
    }
}

#[test]
fn every_tenth_pass_reaps_512_markers_and_the_next_goes_on_from_there() {
    let world = World::with(MockOptions::INSTANT);
    let left = markers_left(&world, world.mock.server(0), 513, 20);
    assert_eq!([left[8], left[9], left[18], left[19]], [513, 1, 1, 0]);
}
