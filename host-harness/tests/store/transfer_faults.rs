//! Transfers and reservations, where Ledger 4.0.6 loses or makes value.

use host_harness::Game;
use host_harness::datastore::mock::Fate;
use host_harness::store::{Concern, Reason};
use ledger_core::fold::{Definition, Keys};
use ledger_core::value::{Table, Value};

use crate::support::*;

#[test]
fn a_transfer_without_an_id_moves_each_time_and_its_generated_id_repeats_safely() {
    let world = World::new();
    let store = world.store();
    let [first, second] = [(); 2].map(|()| world.run(store.transfer("a", "b", 10.0, None)).id.unwrap());
    assert_ne!(first, second);
    assert!(world.run(world.store().transfer("a", "b", 10.0, Some(&first))).already_applied);
    assert_eq!([world.gold("a"), world.gold("b")], [80.0, 120.0]);
}

#[test]
fn a_grant_beside_a_parked_leg_is_busy() {
    let (world, now) = (World::new(), START);
    let store = world.store();
    world.park("a", "Spend", 80, "Pending", 2);
    world.denied(store.reserve("a", "Gold", 50.0, "r", to("b")), Reason::Busy);
    let booked =
        format!(r#",{{"Id":"bk:r","Kind":"__Book","Rid":"r","At":{now},"Field":"Gold","Amount":50,"To":"b"}}],"#);
    world.seed("a", &world.text("a").unwrap().replace("],", &booked));
    world.denied(store.grant("a", "r"), Reason::Busy);
    assert_eq!(world.text("b"), None);
}

#[test]
fn a_delivery_that_does_not_fold_is_neither_written_nor_taken_for_proof() {
    let world = World::new();
    let store = world.store();
    world.die_before("del:t", |store| store.transfer("a", "b", 30.0, Some("t")));
    let refused = r#"{"Id":"del:t","Kind":"__TransferDeliver","Tid":"t","From":"a","Amount":30}"#;
    world.seed("b", &format!(r#"{{"Snapshot":{{"Gold":[1]}},"Ops":[{refused}]}}"#));
    world.denied(store.transfer("a", "b", 30.0, Some("t")), Reason::Held);
    world.denied(store.transfer("c", "b", 30.0, None), Reason::Refused);
    world.ok(store.compact("b"));
    world.advance(9.0 * DAY);
    world.ok(store.recover_transfers("a"));
    assert_eq!([world.gold("a"), world.gold("c")], [100.0, 100.0]);
}

#[test]
fn a_hold_over_thirty_days_old_is_refunded_if_it_provably_never_arrived_and_else_kept() {
    let world = World::new();
    let store = world.store();
    world.die_before("del:t", |store| store.transfer("a", "b", 30.0, Some("t")));
    world.die_before("set:u", |store| store.transfer("c", "d", 30.0, Some("u")));
    world.advance(31.0 * DAY);
    world.ok(store.recover_transfers("a"));
    assert_eq!(world.gold("a"), 100.0);
    world.ok(store.edit("d", "Add", once("late")));
    world.ok(store.compact("d"));
    world.denied(store.recover_transfers("c"), Reason::Busy);
    assert_eq!(world.state("c")["_Held"]["u"]["Amount"], 30.into());
}

#[test]
fn a_reservation_that_was_never_granted_goes_back_however_old() {
    let world = World::new();
    let store = world.store();
    world.ok(store.reserve("a", "Gold", 30.0, "r", to("b")));
    world.advance(31.0 * DAY);
    world.denied(store.resettle("a"), Reason::Busy);
    assert_eq!(world.state("a"), json(r#"{"Gold":100}"#));
}

#[test]
fn an_older_build_does_not_compact_away_a_grant_on_a_field_it_lacks() {
    let world = World::new();
    let default = Table::from_iter([("Gold", 100), ("Gems", 9)]).into();
    let newer = Definition { default: Value::pack(&default), ..definition(Keys::String) };
    let newer = world.server().open(&Game::rust(newer, reduce).unwrap()).unwrap();
    world.ok(newer.reserve("a", "Gems", 4.0, "r", to("b")));
    world.ok(newer.grant("a", "r"));
    world.denied(world.store().compact("b"), Reason::Refused);
    assert_eq!(world.ok(newer.peek("b"))["Gems"], 13.into());
}

#[test]
fn an_amount_that_either_balance_would_round_is_refused() {
    let world = World::new();
    let store = world.store();
    world.seed_state("big", r#"{"Gold":9007199254740992}"#);
    for (from, to, amount) in [("a", "big", 1.0), ("a", "big", 3.0), ("big", "a", 0.25)] {
        world.denied(store.transfer(from, to, amount, None), Reason::Refused);
    }
    assert_eq!(world.text("a"), None);
}

#[test]
fn a_reservation_that_is_over_or_on_other_terms_is_spent() {
    let world = World::new();
    let store = world.store();
    world.ok(store.reserve("a", "Gold", 1.0, "r", plain()));
    world.denied(store.reserve("a", "Gold", 500.0, "r", plain()), Reason::Spent);
    world.denied(store.reserve("a", "Gold", 1.0, "r", to("b")), Reason::Spent);
    world.ok(store.release("a", "r"));
    world.denied(store.reserve("a", "Gold", 1.0, "r", plain()), Reason::Spent);
    world.ok(store.reserve("a", "Gold", 1.0, "s", plain()));
    world.advance(1501.0);
    world.denied(store.reserve("a", "Gold", 1.0, "s", plain()), Reason::Spent);
}

#[test]
fn the_id_of_an_open_transfer_is_spent_for_other_terms() {
    let world = World::new();
    world.die_before("del:pay", |store| store.transfer("a", "b", 5.0, Some("pay")));
    world.denied(world.store().transfer("a", "c", 90.0, Some("pay")), Reason::Spent);
    assert_eq!([world.text("b"), world.text("c")], [None, None]);
}

#[test]
fn an_id_whose_name_aged_out_but_whose_ops_are_remembered_is_spent() {
    let world = World::new();
    let store = world.store();
    world.ok(store.transfer("a", "b", 5.0, Some("t")));
    world.ok(store.tx("x", trade(&store, "a", "b", 5)));
    world.advance(31.0 * DAY);
    world.wait(601.0);
    for key in ["a", "b"] {
        world.ok(store.clear_delivered(key));
        world.ok(store.compact(key));
    }
    world.denied(store.transfer("a", "b", 6.0, Some("t")), Reason::Spent);
    world.denied(store.tx("x", trade(&store, "a", "b", 6)), Reason::Spent);
}

#[test]
fn a_receiver_that_a_newer_build_owns_is_behind_before_money_moves_and_held_after() {
    const NEWER: &str = r#"{"Envelope":1,"Floor":1,"Ops":[],"Seen":[]}"#;
    let world = World::new();
    let store = world.store();
    world.before(writing("res:"), |mock| mock.seed(ledger_core::world::datastore::Place::new("W", "b"), NEWER, START));
    world.denied(store.transfer("a", "b", 5.0, None), Reason::Held);
    world.denied(store.transfer("c", "b", 5.0, None), Reason::Behind);
    assert_eq!([world.gold("a"), world.gold("c")], [95.0, 100.0]);
}

#[test]
fn reservation_calls_repeat_truthfully_after_a_compaction() {
    let world = World::new();
    let store = world.store();
    for repeat in [false, true] {
        for id in ["open", "spent", "freed"].into_iter().take(if repeat { 1 } else { 3 }) {
            world.ok(store.reserve("a", "Gold", 1.0, id, plain()));
        }
        for job in [store.confirm("a", "spent"), store.release("a", "freed")] {
            let outcome = world.run(job);
            assert_eq!((outcome.result, outcome.already_applied), (Ok(()), repeat));
        }
        world.ok(store.compact("a"));
    }
    assert_eq!(world.gold("a"), 98.0);
}

#[test]
fn a_full_receiver_is_found_before_anything_moves() {
    let world = World::new();
    let store = world.store();
    world.ok(store.edit("b", "Fill", amount(2 * 1024 * 1024 - 22)));
    world.denied(store.transfer("a", "b", 1.0, None), Reason::Full);
    world.ok(store.reserve("a", "Gold", 1.0, "r", to("b")));
    world.denied(store.grant("a", "r"), Reason::Full);
    world.ok(store.release("a", "r"));
    assert_eq!(world.gold("a"), 100.0);
}

#[test]
fn a_grant_that_recovery_finished_cannot_be_confirmed() {
    let world = World::new();
    let store = world.store();
    world.ok(store.reserve("a", "Gold", 30.0, "r", to("b")));
    world.die_before("sn:r", |store| store.grant("a", "r"));
    world.advance(1501.0);
    world.denied(store.resettle("a"), Reason::Busy);
    assert!(world.record("a").carries("sn:r"));
    world.denied(store.confirm("a", "r"), Reason::Refused);
    assert_eq!([world.gold("a"), world.gold("b")], [70.0, 130.0]);
}

#[test]
fn a_grant_under_a_name_that_the_receiver_knows_leaves_the_reservation_free_to_release() {
    let world = World::new();
    let store = world.store();
    for key in ["a", "c"] {
        world.ok(store.reserve(key, "Gold", 1.0, "r", to("b")));
    }
    world.ok(store.grant("a", "r"));
    world.denied(store.grant("c", "r"), Reason::Spent);
    world.ok(store.release("c", "r"));
}

#[test]
fn a_sender_whose_transfer_cannot_be_finished_is_not_erased() {
    let world = World::new();
    let store = world.store();
    world.ok(store.erase("b"));
    world.denied(store.transfer("a", "b", 30.0, Some("t")), Reason::Held);
    world.denied(store.erase("a"), Reason::Busy);
    assert_eq!(world.state("a")["_Held"]["t"]["Amount"], 30.into());
}

#[test]
fn a_transfer_whose_first_write_is_in_doubt_gives_its_id_and_is_swept() {
    let world = World::new();
    let store = world.store();
    let mut landed = false;
    world.mock.set_faults(move |request| match std::mem::replace(&mut landed, false) {
        false if !writing("res:")(request) => Fate::Deliver,
        was_landed => {
            landed = true;
            if was_landed { Fate::LoseRequest } else { Fate::LoseReply }
        }
    });
    let outcome = world.run(store.transfer("a", "b", 30.0, None));
    assert_eq!((outcome.reason(), outcome.id.as_deref()), (Some(Reason::Unresolved), Some("n0:1")));
    world.mock.heal();
    world.wait(61.0);
    assert_eq!([world.gold("a"), world.gold("b")], [70.0, 130.0]);
}

#[test]
fn a_grant_whose_write_stalls_past_recovery_does_not_land() {
    let world = World::new();
    let (store, other) = (world.store(), world.store());
    world.ok(store.reserve("a", "Gold", 30.0, "r", to("b")));
    world.fault(1, Fate::Stall(20.0), writing("gv:r"));
    let grant = store.grant("a", "r");
    world.wait(1.0);
    world.advance(1501.0);
    world.denied(other.resettle("a"), Reason::Busy);
    world.denied(grant, Reason::Held);
    assert_eq!([world.gold("a"), world.gold("b")], [100.0, 100.0]);
}

#[test]
fn a_name_that_is_known_only_as_one_of_ledgers_is_invalid() {
    let world = World::new();
    let store = world.store();
    world.ok(store.transfer("a", "b", 1.0, Some("abc")));
    world.denied(store.edit("b", "Add", once("t:abc")), Reason::Invalid);
    world.denied(store.did_apply("b", "t:abc"), Reason::Invalid);
    world.ok(store.edit("b", "Add", once("77")));
    world.denied(store.transfer("a", "b", 1.0, Some("o:77")), Reason::Invalid);
    world.denied(store.tx("o:77", trade(&store, "a", "b", 1)), Reason::Invalid);
}

#[test]
fn a_reset_waits_for_every_reservation() {
    let world = World::new();
    let store = world.store();
    world.ok(store.reserve("a", "Gold", 1.0, "r", plain()));
    world.denied(store.reset("a", None), Reason::Busy);
}

#[test]
fn removing_young_names_is_warned_of() {
    let world = World::new();
    let store = world.store();
    world.ok(store.transfer("a", "b", 1.0, None));
    world.ok(store.erase("b"));
    world.advance(9.0 * DAY);
    assert_eq!(world.run(store.erase("b")).warnings[0].concern, Concern::NamesRemoved(1));
    assert_eq!(world.text("b"), None);
}
