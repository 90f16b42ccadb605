//! Transactions, where Ledger 4.0.6 applies half of one or answers wrongly.

use host_harness::datastore::mock::{Fate, Kind};
use host_harness::store::{Reason, leg};
use ledger_core::protocols::Marker;
use ledger_core::value::{Table, Value};
use ledger_core::world::datastore::Place;

use crate::support::*;

fn marker(world: &World, id: &str) -> Option<Marker> {
    world.mock.get(&Place::new("W_Tx", id)).map(|entry| Marker::parse(&entry).unwrap())
}

#[test]
fn an_aborted_marker_is_replaced_and_never_removed_by_a_call() {
    let world = World::new();
    let store = world.store();
    world.denied(store.tx("t", trade(&store, "a", "b", 101)), Reason::Refused);
    world.ok(store.tx("t", trade(&store, "a", "b", 100)));
    assert_eq!(world.mock.counts().removes, 0);
    assert_eq!(marker(&world, "t").unwrap().places().unwrap(), [Place::new("W", "a"), Place::new("W", "b")]);
}

#[test]
fn a_leg_that_a_game_server_drops_is_put_back_or_else_the_answer_is_unresolved() {
    for (left, reason, gold) in [("100", None, 60.0), ("1", Some(Reason::Unresolved), 1.0)] {
        let world = World::new();
        let store = world.store();
        let without_leg = format!(r#"{{"Snapshot":{{"Gold":{left}}}}}"#);
        world.before(writing("Committed"), |mock| mock.seed(Place::new("W", "a"), without_leg, START));
        assert_eq!(world.run(store.tx("t", trade(&store, "a", "b", 40))).reason(), reason);
        assert_eq!(world.gold("a"), gold);
    }
}

#[test]
fn a_slow_settler_that_found_no_marker_leaves_the_leg_of_a_retry() {
    let world = World::new();
    let (settler, retry) = (world.store(), world.store());
    world.park("a", "Spend", 40, "Pending", 2);
    let leg = world.text("a").unwrap();
    world.mock.clear();
    world.seed("a", &leg);
    world.advance(2.0);
    world.mock.set_faults(|request| match (request.server, request.kind) {
        (0, Kind::Write) => Fate::Stall(1.0),
        _ if writing("Committed")(request) => Fate::Stall(2.0),
        _ => Fate::Deliver,
    });
    let settling = settler.resettle("a");
    world.wait(0.5);
    let (retried, ()) = (retry.tx("stuck", trade(&retry, "a", "b", 40)), world.wait(1.0));
    assert!(world.record("a").ops[0].is_parked());
    world.denied(settling, Reason::Busy);
    world.ok(retried);
    assert_eq!([world.gold("a"), world.gold("b")], [60.0, 140.0]);
}

#[test]
fn a_cached_read_of_a_missing_marker_does_not_condemn_a_leg() {
    let world = World::new();
    world.park("a", "Spend", 40, "Pending", 2);
    world.fault(9, Fate::Stale(1), |request| request.kind == Kind::Read);
    world.denied(world.store().resettle("a"), Reason::Busy);
}

#[test]
fn an_edit_that_depends_on_a_parked_leg_is_not_written() {
    let world = World::new();
    let store = world.store();
    world.park("a", "Spend", 80, "Pending", 2);
    world.denied(store.edit("a", "Spend", amount(50)), Reason::Busy);
    world.ok(store.edit("a", "Spend", amount(20)));
    world.mark("Committed", 2);
    world.ok(store.compact("a"));
    assert_eq!((world.gold("a"), world.record("a").ops.len()), (0.0, 0));
}

#[test]
fn a_retry_with_an_equal_buffer_is_the_same_transaction() {
    let world = World::new();
    let store = world.store();
    let legs = |byte: u8| {
        let fields = Table::from_iter([("Amount", Value::from(1)), ("Data", Value::Buffer([byte].into()))]);
        [leg(&store, "a", "Add", fields), leg(&store, "b", "Add", amount(1))]
    };
    world.ok(store.tx("t", legs(1)));
    assert!(world.run(store.tx("t", legs(1))).already_applied);
    world.denied(store.tx("t", legs(2)), Reason::Spent);
}

#[test]
fn a_leg_on_an_erased_key_is_refused() {
    let world = World::new();
    let store = world.store();
    world.ok(store.erase("b"));
    world.denied(store.tx("t", trade(&store, "a", "b", 40)), Reason::Refused);
    assert!(world.record("a").ops.is_empty());
}

#[test]
fn a_read_shows_a_committed_leg_that_is_still_parked() {
    let world = World::new();
    world.park("a", "Spend", 40, "Committed", 2);
    assert_eq!(world.ok(world.store().peek("a"))["Gold"], 60.into());
    assert_eq!(world.mock.counts().writes, 0);
}

#[test]
fn what_can_never_work_is_not_unresolved() {
    let world = World::new();
    let (store, players) = (world.store(), world.players());
    let session = world.session(&players);
    world.seed("1", r#"{"Envelope":1,"Floor":1}"#);
    world.denied(store.tx("t", trade(&store, "a", "1", 1)), Reason::Behind);
    world.denied(session.commit("Add", amount(1)), Reason::Behind);
    world.ok(store.reserve("a", "Gold", 1.0, "r", plain()));
    world.denied(store.grant("a", "r"), Reason::Refused);
}

#[test]
fn a_commit_whose_acknowledgements_are_all_lost_is_finished_by_the_next_pass() {
    let world = World::new();
    let store = world.store();
    let mut failures = 0;
    world.mock.set_faults(move |request| {
        let is_commit = writing("Committed")(request);
        failures += u32::from(is_commit || failures > 0);
        match failures {
            1 => Fate::LoseReply,
            2..=5 => Fate::LoseRequest,
            _ => Fate::Deliver,
        }
    });
    let outcome = world.run(store.tx("t", trade(&store, "a", "b", 40)));
    assert_eq!((outcome.result, outcome.already_applied), (Ok(()), false));
    assert_eq!([world.gold("a"), world.gold("b")], [60.0, 140.0]);
}

#[test]
fn a_marker_is_reaped_after_an_hour_unless_a_leg_is_still_parked() {
    let world = World::new();
    world.die_before(r#""TxTerms""#, |store| store.tx("dead", trade(store, "c", "d", 1)));
    let store = world.store();
    world.ok(store.tx("done", trade(&store, "a", "b", 1)));
    let mut writes = 0;
    world.mock.set_faults(move |request| {
        writes += u32::from(request.kind == Kind::Write && request.place.key == "f");
        if writes > 1 && request.kind == Kind::Write && request.place.key == "f" {
            Fate::LoseRequest
        } else {
            Fate::Deliver
        }
    });
    world.denied(store.tx("half", trade(&store, "e", "f", 1)), Reason::Unresolved);
    let left = || ["dead", "done", "half"].map(|id| marker(&world, id).is_some());
    world.advance(3599.0);
    world.wait(700.0);
    assert_eq!(left(), [true; 3]);
    world.advance(1.0);
    world.wait(700.0);
    assert_eq!(left(), [false, false, true]);
    world.mock.heal();
    world.wait(2000.0);
    assert_eq!((left(), world.gold("f")), ([false; 3], 101.0));
}

#[test]
fn a_retry_keeps_clear_of_a_removal_that_may_be_on_its_way() {
    let world = World::new();
    let store = world.store();
    world.denied(store.tx("t", trade(&store, "a", "b", 101)), Reason::Refused);
    world.advance(3600.0);
    world.fault(1, Fate::LandLate(100.0), |request| request.kind == Kind::Remove);
    world.wait(610.0);
    world.denied(store.tx("t", trade(&store, "a", "b", 1)), Reason::Busy);
    world.wait(100.0);
    world.ok(store.tx("t", trade(&store, "a", "b", 1)));
}

#[test]
fn markers_of_a_later_ledger_are_left_alone() {
    let world = World::new();
    let store = world.store();
    world.mock.seed(Place::new("W_Tx", "t"), r#"{"Status":"Aborted","Dead":1}"#, 0.0);
    world.denied(store.tx("t", trade(&store, "a", "b", 1)), Reason::Behind);
    world.mock.seed(Place::new("W_Tx", "__07:0029800000:001"), "[]", 0.0);
    world.wait(610.0);
    world.denied(store.tx("u", trade(&store, "a", "b", 1)), Reason::Behind);
    assert_eq!((world.mock.counts().writes, world.mock.counts().removes), (0, 0));
}
