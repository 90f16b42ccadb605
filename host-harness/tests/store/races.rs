//! Races that take a stall, or several calls at just the wrong moments.

use host_harness::datastore::mock::{Fate, Kind, Request};
use host_harness::store::Reason;
use ledger_core::world::datastore::{Datastore, Place};

use crate::support::*;

fn first_server(kind: Kind, key: &'static str) -> impl Fn(&Request) -> bool {
    move |request| (request.server, request.kind, request.place.key.as_str()) == (0, kind, key)
}

#[test]
fn a_leg_is_not_put_back_on_a_key_that_was_erased_after_it_applied() {
    let world = World::new();
    let (coordinator, eraser) = (world.store(), world.store());
    world.ok(eraser.erase("b"));
    world.advance(9.0 * DAY);
    world.fault(1, Fate::StallReply(5.0), writing("Committed"));
    let trading = coordinator.tx("t", trade(&coordinator, "a", "b", 40));
    world.wait(1.0);
    world.ok(eraser.erase("b"));
    world.ok(trading);
    assert_eq!([world.gold("a"), world.gold("b")], [60.0, 100.0]);

    world.advance(9.0 * DAY);
    world.ok(eraser.erase("b"));
    assert_eq!(world.text("b"), None);
}

#[test]
fn a_transfer_that_stalls_until_its_sender_forgets_it_destroys_nothing() {
    let world = World::new();
    let (slow, other) = (world.store(), world.store());
    world.fault(1, Fate::Stall(5.0), first_server(Kind::Update, "a"));
    let stalled = slow.transfer("a", "b", 30.0, Some("pay"));
    world.wait(1.0);
    world.ok(other.transfer("a", "b", 30.0, Some("pay")));
    for _ in 0..2 {
        world.ok(other.erase("a"));
        world.advance(9.0 * DAY);
    }
    world.denied(stalled, Reason::Busy);
    assert!(world.run(slow.transfer("a", "b", 30.0, Some("pay"))).already_applied);
    assert_eq!([world.gold("a"), world.gold("b")], [100.0, 130.0]);
}

#[test]
fn a_read_shows_a_committed_leg_whose_marker_goes_while_it_looks() {
    let world = World::new();
    let (reader, settler) = (world.store(), world.store());
    world.park("a", "Spend", 40, "Committed", 2);
    world.fault(1, Fate::Stall(5.0), first_server(Kind::Read, "stuck"));
    let reading = reader.peek("a");
    world.wait(1.0);
    world.ok(settler.resettle("a"));
    world.runtime.block_on(world.mock.server(0).remove(Place::new("W_Tx", "stuck"))).unwrap();
    assert_eq!(world.ok(reading)["Gold"].as_number(), Some(60.0));
}

#[test]
fn a_delivered_transfer_is_not_refunded_when_the_log_has_swept_its_name() {
    let world = World::new();
    let store = world.store();
    world.ok(store.edit("b", "Add", once("older")));
    world.advance(DAY);
    world.die_before("set:pay", |dying| dying.transfer("a", "b", 30.0, Some("pay")));
    world.ok(store.compact("b"));
    world.advance(31.0 * DAY);
    world.ok(store.edit("b", "Add", once("sweeps")));
    world.ok(store.recover_transfers("a"));
    assert_eq!([world.gold("a"), world.gold("b")], [70.0, 132.0]);
}

#[test]
fn a_reservation_just_after_an_erase_is_not_taken_for_the_one_that_was_granted() {
    let world = World::new();
    let store = world.store();
    world.ok(store.reserve("a", "Gold", 30.0, "r", to("b")));
    world.ok(store.grant("a", "r"));
    world.ok(store.erase("a"));
    world.denied(store.reserve("a", "Gold", 30.0, "r", to("b")), Reason::Spent);
    world.ok(store.reserve("a", "Gold", 30.0, "other", to("b")));
}

#[test]
fn a_first_write_in_doubt_is_not_sent_again_once_a_tombstone_could_have_come_and_gone() {
    let world = World::new();
    let (slow, other) = (world.store(), world.store());
    world.fault(1, Fate::LoseReply, first_server(Kind::Write, "a"));
    let editing = slow.edit("a", "Add", amount(5));
    world.wait(0.5);
    world.ok(other.erase("a"));
    world.advance(9.0 * DAY);
    world.ok(other.edit("a", "Add", amount(1)));
    world.denied(editing, Reason::Unresolved);
    assert_eq!(world.gold("a"), 101.0);
}
