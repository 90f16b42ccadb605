//! What each call costs. Run with `--nocapture` to see the figures.

use std::cell::RefCell;

use futures_util::future::join_all;
use host_harness::Engine;
use host_harness::check::compare_engines;
use host_harness::datastore::MockOptions;
use host_harness::datastore::mock::Fate;
use host_harness::store::{Job, Reason, leg};

use crate::support::*;

/// The requests of `call`, and how many of them came one after another.
fn cost<T>(world: &World, call: impl FnOnce() -> Job<T>) -> (u64, f64) {
    let began = world.runtime.elapsed();
    world.mock.reset_counts();
    world.ok(call());
    (world.mock.counts().requests(), ((world.runtime.elapsed() - began).as_secs_f64() * 60.0).round())
}

#[test]
fn each_call_costs_what_the_manual_says() {
    let world = World::new();
    let store = world.store();
    for _ in 0..130 {
        assert_eq!(cost(&world, || store.edit("a", "Add", amount(1))), (1, 1.0));
    }
    assert_eq!(cost(&world, || store.peek("a")), (1, 1.0));
    for id in ["r", "s", "t"] {
        assert_eq!(cost(&world, || store.reserve("a", "Gold", 1.0, id, to("b"))), (1, 1.0));
    }
    assert_eq!(cost(&world, || store.confirm("a", "r")), (1, 1.0));
    assert_eq!(cost(&world, || store.release("a", "s")), (1, 1.0));
    assert_eq!(cost(&world, || store.grant("a", "t")), (4, 4.0));
    assert_eq!(cost(&world, || store.transfer("a", "b", 1.0, None)), (4, 4.0));
    assert_eq!(cost(&world, || store.transfer("a", "b", 1.0, Some("t"))), (4, 4.0));
    assert_eq!(cost(&world, || store.bump("pot", "Gold", 1.0, None)), (1, 1.0));
    assert_eq!(cost(&world, || store.total("pot", "Gold")), (16, 1.0));
    assert_eq!(cost(&world, || store.reset("a", None)), (1, 1.0));
    assert_eq!(cost(&world, || store.erase("a")), (1, 1.0));
    let session = world.session(&world.players());
    session.apply("Add", amount(1)).unwrap().result.unwrap();
    assert_eq!(cost(&world, || session.commit("Add", amount(1))), (1, 1.0));
}

#[test]
fn a_transaction_takes_four_round_trips_and_its_marker_is_reaped_later() {
    for count in 2..=4 {
        let world = World::new();
        let store = world.store();
        let legs = Vec::from_iter((0..count).map(|key| leg(&store, key.to_string(), "Add", amount(1))));
        assert_eq!(cost(&world, || store.tx("t", legs)), (2 + 2 * count, 4.0));
        world.mock.reset_counts();
        world.advance(3600.0);
        world.wait(5000.0);
        let counts = world.mock.counts();
        assert_eq!((counts.requests() - counts.lists, counts.lists, counts.removes), (3 + count, 1, 1));
    }
}

/// Attempts, requests and reads after a conflict for each success, when `servers` each pay into one key.
fn contend(servers: u32, seed: u64) -> [f64; 3] {
    let world = World::with(MockOptions::INSTANT);
    let (mut hops, back_off) = (fastrand::Rng::with_seed(seed), RefCell::new(fastrand::Rng::with_seed(!seed)));
    world.mock.set_faults(move |request| match request.kind.is_request() {
        true => Fate::Stall(0.05 + hops.f64() * 0.1),
        false => Fate::Deliver,
    });
    let depositors = (0..servers).map(async |number| {
        let (store, name) = (world.store(), format!("p{number}"));
        for attempts in 1.. {
            match store.tx(&name, trade(&store, &name, "bank", 1)).await.unwrap().reason() {
                None => return attempts,
                reason => assert_eq!(reason, Some(Reason::Busy)),
            }
            let seconds = 0.2 + back_off.borrow_mut().f64() * 0.3;
            world.runtime.sleep(seconds).await;
        }
        unreachable!()
    });
    let attempts: u64 = world.runtime.block_on(join_all(depositors)).into_iter().sum();
    assert_eq!(world.gold("bank"), 100.0 + f64::from(servers));
    [attempts, world.mock.counts().requests(), world.mock.counts().rereads].map(|sum| sum as f64 / f64::from(servers))
}

#[test]
fn a_success_among_32_servers_on_one_key_costs_at_most_34_requests() {
    for servers in [8, 32] {
        let runs = [1, 2, 3, 4, 5].map(|seed| contend(servers, seed));
        let [attempts, requests, rereads] = [0, 1, 2].map(|at| runs.iter().map(|run| run[at]).sum::<f64>() / 5.0);
        println!("{servers} servers: {attempts:.1} attempts, {requests:.1} requests, {rereads:.1} rereads");
        assert!(requests <= 34.0);
    }
}

#[test]
fn the_engines_agree_on_the_built_in_workload() {
    let comparison = compare_engines(&Engine::native(), &Engine::wasm().unwrap()).unwrap();
    assert_eq!(comparison.difference, None);
    assert!(comparison.answers > 400 && comparison.requests > 400 && comparison.keys > 5, "{comparison:?}");
}
