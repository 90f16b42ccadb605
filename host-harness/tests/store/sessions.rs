//! Sessions: their life, and where Ledger 4.0.6 loses a player's progress.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use host_harness::datastore::mock::Fate;
use host_harness::store::{Presence, Reason, Session};
use host_harness::{Engine, Error, Game};
use ledger_core::fold::Keys;
use ledger_core::value::Table;

use crate::support::*;

#[track_caller]
pub fn apply(session: &Session, kind: &str, fields: Table) {
    session.apply(kind, fields).unwrap().result.unwrap();
}

#[test]
fn a_session_is_found_from_its_load_to_its_unload_and_closed_after() {
    let world = World::new();
    let store = world.players();
    let (waiting, loading) = (store.wait_for_loaded(1), store.load(1));
    assert!(matches!(store.find(1), Ok(Presence::Loading)));
    let session = world.ok(loading);
    assert_eq!([world.ok(waiting).id(), world.session(&store).id()], [session.id(); 2]);
    apply(&session, "Add", once("gift"));
    assert_eq!((session.did_apply("gift"), world.text("1")), (Ok(true), None));
    assert!(session.apply("Add", once("gift")).unwrap().already_applied);
    world.ok(store.unload(1));
    assert!(matches!(store.find(1), Ok(Presence::Absent)));
    assert_eq!((world.gold("1"), session.apply("Add", amount(1)).unwrap().reason()), (101.0, Some(Reason::Closed)));

    let (loading, _) = (store.load(2), store.unload(2));
    world.denied(loading, Reason::Closed);
    world.ok(store.destroy());
    assert!(matches!(store.peek(1).now(), Ok(Err(Error::Misuse(_)))));
}

#[test]
fn a_listener_and_a_reducer_may_call_the_session_that_calls_them() {
    for engine in [Engine::native(), Engine::wasm().unwrap()] {
        let (world, inside) = (World::new(), Rc::new(OnceCell::<Session>::new()));
        let reached = inside.clone();
        let game = Game::rust(definition(Keys::Player), move |state: &Table, op: &Table| {
            if let Some(session) = reached.get().filter(|session| !session.did_apply("inner").unwrap())
                && op["Kind"] == "Spend".into()
            {
                apply(session, "Add", once("inner"));
            }
            reduce(state, op)
        });
        let session = world.session(&world.builder().start(&engine).unwrap().open(&game.unwrap()).unwrap());
        let (heard, own) = (Rc::new(RefCell::new(Vec::new())), inside.get_or_init(|| session.clone()).clone());
        let hears = heard.clone();
        session
            .observe(move |state| hears.borrow_mut().push([state, own.get().unwrap()].map(|it| it["Gold"].to_string())))
            .unwrap();
        apply(&session, "Spend", amount(10));
        assert_eq!(*heard.borrow(), [["101", "101"], ["91", "91"]]);
        world.ok(session.flush());
        assert_eq!(world.gold("1"), 91.0);
    }
}

#[test]
fn a_queued_op_that_another_write_got_ahead_of_is_dropped_and_reported() {
    let world = World::new();
    let session = world.session(&world.players());
    apply(&session, "Spend", amount(60));
    apply(&session, "Add", amount(1));
    world.ok(world.store().edit("1", "Spend", amount(60)));
    world.denied(session.flush(), Reason::Refused);
    assert_eq!((session.get().unwrap()["Gold"].clone(), world.record("1").ops.len()), (41.into(), 2));
}

#[test]
fn a_commit_that_depends_on_a_leg_that_stays_parked_is_busy_after_65_seconds_and_unwritten() {
    let world = World::new();
    world.park("1", "Spend", 90, "Pending", 4);
    let session = world.session(&world.players());
    world.denied(session.commit("Spend", amount(50)), Reason::Busy);
    assert_eq!((world.now() - START, world.record("1").ops.len()), (65.0, 1));
    world.ok(session.commit("Spend", amount(10)));
}

#[test]
fn a_queued_op_that_depends_on_a_parked_leg_waits_for_it() {
    let world = World::new();
    let store = world.players();
    let session = world.session(&store);
    apply(&session, "Spend", amount(50));
    world.park("1", "Spend", 80, "Pending", 4);
    world.denied(session.flush(), Reason::Busy);
    world.ok(store.unload(1));
    assert_eq!(world.gold("1"), 50.0);
}

#[test]
fn only_a_new_erase_ends_a_session() {
    let world = World::new();
    let store = world.players();
    world.ok(store.erase(1));
    world.advance(9.0 * DAY);
    let session = world.session(&store);
    for _ in 0..3 {
        apply(&session, "Add", amount(1));
        world.ok(session.flush());
    }
    assert_eq!(world.gold("1"), 103.0);
    world.ok(store.erase(1));
    apply(&session, "Add", amount(1));
    world.denied(session.flush(), Reason::Refused);
    assert_eq!((world.gold("1"), session.apply("Add", amount(1)).unwrap().reason()), (100.0, Some(Reason::Closed)));
}

#[test]
fn shutdown_drops_waiting_calls_but_never_a_save() {
    let world = World::new();
    let server = world.server();
    let store = server.open(&wallet(Keys::Player)).unwrap();
    apply(&world.session(&store), "Add", amount(1));
    let (first, dropped, _, last) = (store.peek(1), store.peek(1), store.unload(1), store.peek(1));
    world.ok(server.close_all());
    assert_eq!([first, dropped, last].map(|job| world.run(job).reason()), [None, Some(Reason::Closed), None]);
    assert_eq!(world.gold("1"), 101.0);
}

#[test]
fn an_unload_that_could_not_save_goes_on_trying() {
    let world = World::new();
    let store = world.players();
    apply(&world.session(&store), "Add", amount(1));
    world.fault(5, Fate::LoseRequest, |_| true);
    world.denied(store.unload(1), Reason::Unresolved);
    world.wait(61.0);
    assert_eq!(world.gold("1"), 101.0);
}

#[test]
fn an_op_with_its_own_id_is_true_again_after_a_compaction() {
    let world = World::new();
    let session = world.session(&world.players());
    for repeat in [false, true] {
        let outcome = world.run(session.commit_op(json(r#"{"Id":"mine","Kind":"Add","Amount":7}"#)));
        assert_eq!((outcome.result, outcome.already_applied), (Ok(()), repeat));
        world.ok(session.compact());
    }
    assert_eq!(world.gold("1"), 107.0);
}

#[test]
fn an_unacknowledged_save_is_not_sent_again_once_its_ids_may_be_forgotten() {
    for (others, reason) in [(100, None), (2048, Some(Reason::Unresolved))] {
        let world = World::new();
        let session = world.session(&world.players());
        apply(&session, "Add", amount(7));
        world.fault(1, Fate::LoseReply, writing("Add"));
        let (flush, ()) = (session.flush(), world.wait(1.0));
        let other = world.session(&world.players());
        world.ok(other.compact());
        (0..others).for_each(|_| apply(&other, "Add", amount(0)));
        world.ok(other.compact());
        assert_eq!((world.run(flush).reason(), world.gold("1")), (reason, 107.0));
    }
}

#[test]
fn a_queue_filled_to_the_byte_cap_is_saved_whole() {
    let world = World::new();
    let session = world.session(&world.players());
    let taken = (0..).take_while(|_| session.apply("Add", padded(500)).unwrap().result.is_ok()).count();
    assert!(taken < 4096);
    world.ok(session.flush());
    assert_eq!(world.gold("1"), 100.0 + taken as f64);
}

#[test]
fn autosave_writes_each_30_seconds_and_when_idle_reads_each_120() {
    let world = World::with(host_harness::datastore::MockOptions::INSTANT);
    let session = world.session(&world.players());
    world.mock.start_log();
    for _ in 0..120 {
        apply(&session, "Add", amount(1));
        world.wait(1.0);
    }
    world.wait(400.0);
    let sent = world.mock.take_log().into_iter().filter(|request| request.kind.is_request());
    let times: Vec<_> = sent.map(|request| request.sent_at).collect();
    let gaps: Vec<_> = times.windows(2).map(|pair| (pair[1] - pair[0]).round()).collect();
    assert!((30.0..=60.0).contains(&times[0]));
    assert_eq!(gaps, [30.0, 30.0, 30.0, 120.0, 120.0, 120.0]);
}

#[test]
fn an_unloaded_session_lets_go_of_its_state_before_its_next_autosave() {
    let (world, kept) = (World::new(), Rc::<str>::from("a long story"));
    let story = kept.clone();
    let game = Game::rust(definition(Keys::Player), move |state: &Table, _: &Table| {
        let mut next = state.clone();
        next.set("Story", ledger_core::value::Value::String(story.clone()));
        Some(next)
    });
    let store = world.server().open(&game.unwrap()).unwrap();
    let holders = Rc::strong_count(&kept);
    apply(&world.session(&store), "Tell", Table::default());
    assert!(Rc::strong_count(&kept) > holders);
    world.ok(store.unload(1));
    // A state is released with the next request to its reducer.
    world.ok(store.peek(2));
    assert_eq!(Rc::strong_count(&kept), holders);
}
