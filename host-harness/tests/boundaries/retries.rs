//! Calls that are repeated after the op that they wrote has left the log.

use host_harness::datastore::mock::Fate;

use crate::support::*;

/// Has other servers add `count` ops to a key that was just compacted, and compact those too.
fn compact_more(world: &World, key: &str, count: usize) {
    let ops = Vec::from_iter((0..count).map(|id| format!(r#"{{"Id":"g:{id}","Kind":"Add","Amount":0}}"#)));
    world.seed(key, &world.text(key).unwrap().replace(r#""Ops":[]"#, &format!(r#""Ops":[{}]"#, ops.join(","))));
    world.ok(world.store().compact(key));
}

#[test]
fn a_key_remembers_its_last_2048_compacted_ops() {
    for (later_ops, is_remembered) in [(2047, true), (2048, false)] {
        let world = World::new();
        let store = world.store();
        world.ok(store.reset("a", Some("first")));
        world.ok(store.compact("a"));
        compact_more(&world, "a", later_ops);
        assert_eq!(world.run(store.reset("a", Some("first"))).already_applied, is_remembered);
    }
}

#[test]
fn an_open_reservation_is_still_itself_once_its_op_is_forgotten() {
    let world = World::new();
    let store = world.store();
    world.ok(store.reserve("a", "Gold", 1.0, "r", plain()));
    world.ok(store.compact("a"));
    compact_more(&world, "a", 2048);
    assert!(!world.record("a").carries("bk:r"));
    world.ok(store.reserve("a", "Gold", 1.0, "r", plain()));
    assert_eq!(world.gold("a"), 99.0);
}

#[test]
fn an_unacknowledged_commit_is_true_after_another_server_compacts() {
    let world = World::new();
    let session = world.session(&world.players());
    world.fault(1, Fate::LoseReply, writing("Spend"));
    let commit = session.commit("Spend", amount(60));
    world.wait(1.0);
    world.ok(world.store().compact("1"));
    assert!(world.record("1").ops.is_empty() && world.gold("1") == 40.0);
    world.ok(commit);
    assert_eq!(world.gold("1"), 40.0);
}
