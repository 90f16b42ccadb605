//! Each limit, at its boundary.

use host_harness::datastore::mock::Fate;
use host_harness::store::{Job, Key, Reason, leg};
use host_harness::{Error, Game};
use ledger_core::fold::Definition;
use ledger_core::value::Table;

use crate::sessions::apply;
use crate::support::*;

const MIB: usize = 1024 * 1024;

fn is_misuse<T: 'static>(job: Job<T>) -> bool {
    matches!(job.now(), Ok(Err(Error::Misuse(_))))
}

#[test]
fn names_keys_and_legs_are_counted_at_the_call() {
    let world = World::new();
    let store = world.store();
    type IsRefused<'a> = &'a dyn Fn(&str) -> bool;
    let limits: [(usize, IsRefused); 6] = [
        (50, &|key| is_misuse(store.peek(key))),
        (50, &|id| is_misuse(store.tx(id, trade(&store, "a", "b", 1)))),
        (64, &|id| is_misuse(store.transfer("a", "b", 1.0, Some(id)))),
        (64, &|id| is_misuse(store.reserve("a", "Gold", 1.0, id, plain()))),
        (47, &|name| is_misuse(store.bump(name, "Gold", 1.0, None))),
        (47, &|name| Game::rust(Definition::new(name, Table::default()), reduce).is_err()),
    ];
    for (bytes, is_refused) in limits {
        assert_eq!([0, 1, bytes, bytes + 1].map(|bytes| is_refused(&"n".repeat(bytes))), [true, false, false, true]);
    }
    assert!(is_misuse(store.peek("€".repeat(17))) && is_misuse(store.peek("a#1")));
    let legs = |count: u32| Vec::from_iter((0..count).map(|key| leg(&store, key.to_string(), "Add", amount(1))));
    assert_eq!([1, 2, 4, 5].map(|count| is_misuse(store.tx("t", legs(count)))), [true, false, false, true]);
    assert!(is_misuse(store.tx("t", trade(&store, "a", "a", 1))));
}

#[test]
fn a_leg_on_another_servers_store_of_the_same_name_is_refused() {
    let (here, there) = (World::new(), World::new());
    let (ours, theirs) = (here.store(), there.store());
    assert!(is_misuse(ours.tx("t", [leg(&ours, "a", "Add", amount(1)), leg(&theirs, "b", "Add", amount(1))])));
    here.ok(ours.tx("t", trade(&ours.clone(), "a", "b", 1)));
}

#[test]
fn a_user_id_that_would_round_to_another_is_refused() {
    let world = World::new();
    let (players, strings) = (world.players(), world.store());
    assert_eq!([1 << 53, (1 << 53) + 1, u64::MAX].map(|id| is_misuse(players.peek(id))), [false, true, true]);
    assert!(is_misuse(strings.peek(u64::MAX)) && is_misuse(players.load(u64::MAX)));
    // A Luau number is exactly the key that the game would use.
    world.ok(players.peek(Key::Player(1e21)));
}

#[test]
fn a_chosen_op_id_cannot_start_as_ledgers_own_do() {
    let world = World::new();
    let store = world.store();
    let ids = ["res:a", "gv:a", "tx:a:1", "reset:a", "res"];
    assert_eq!(ids.map(|id| is_misuse(store.reset("a", Some(id)))), [true, true, true, false, false]);
}

#[test]
fn an_op_may_be_one_megabyte_and_a_log_one_and_a_half() {
    let world = World::new();
    let store = world.store();
    let overhead = r#"{"Id":"n0:1","Kind":"Add","Amount":1,"Pad":""}"#.len();
    world.denied(store.edit("a", "Add", padded(MIB - overhead + 1)), Reason::Invalid);
    world.ok(store.edit("a", "Add", padded(MIB - overhead)));

    world.park("b", "Add", 1, "Pending", 2);
    world.ok(store.edit("b", "Add", padded(MIB - overhead)));
    let room = 3 * MIB / 2 - world.record("b").log_bytes() as usize - 1 - overhead;
    world.denied(store.edit("b", "Add", padded(room + 1)), Reason::Full);
    world.ok(store.edit("b", "Add", padded(room)));
    world.ok(store.transfer("c", "b", 1.0, None));
}

#[test]
fn a_state_may_be_two_megabytes_and_one_that_is_over_may_shrink() {
    let world = World::new();
    let store = world.store();
    let room = (2 * MIB - r#"{"Gold":100,"Text":""}"#.len()) as u32;
    world.denied(store.edit("a", "Fill", amount(room + 1)), Reason::Full);
    world.ok(store.edit("a", "Fill", amount(room)));
    world.seed_state("b", &format!(r#"{{"Gold":100,"Text":"{}"}}"#, "a".repeat(room as usize + 9)));
    world.denied(store.edit("b", "Fill", amount(room + 10)), Reason::Full);
    world.ok(store.edit("b", "Fill", amount(room + 8)));
}

#[test]
fn a_session_queues_4096_ops_or_one_and_a_half_megabytes() {
    let world = World::new();
    let session = world.session(&world.players());
    (0..4096).for_each(|_| apply(&session, "Add", amount(1)));
    assert_eq!(session.apply("Add", amount(1)).unwrap().reason(), Some(Reason::Backlog));

    let session = world.session(&world.players());
    apply(&session, "Add", padded(800_000));
    let used = session.log().unwrap().bytes as usize;
    let room = 3 * MIB / 2 - used - (used - 800_000);
    assert_eq!(session.apply("Add", padded(room + 1)).unwrap().reason(), Some(Reason::Backlog));
    apply(&session, "Add", padded(room));
}

#[test]
fn a_log_is_compacted_at_128_ops_and_a_fifth_of_the_snapshot_or_at_512() {
    let op = r#"{"Id":"n0:1","Kind":"Add","Amount":1}"#;
    let fifth_of = |ops: usize| 5 * (ops * (op.len() + 1) + 1);
    for (ops, bytes, compacts) in [
        (127, 0, false),
        (128, fifth_of(128), true),
        (128, fifth_of(128) + 1, false),
        (511, MIB, false),
        (512, MIB, true),
    ] {
        let world = World::new();
        let log = vec![op.replace("n0", "gs"); ops - 1].join(",");
        world.seed("a", &format!(r#"{{"Snapshot":{{"Gold":1}},"Bytes":{bytes},"Ops":[{log}]}}"#));
        world.ok(world.store().edit("a", "Add", amount(1)));
        assert_eq!(world.record("a").ops.is_empty(), compacts, "{ops} ops on {bytes} bytes");
    }
}

#[test]
fn a_name_is_kept_for_30_days() {
    let world = World::new();
    let store = world.store();
    world.ok(store.edit("a", "Add", once("gift")));
    for (seconds, kept) in [(30.0 * DAY, true), (1.0, false)] {
        world.advance(seconds);
        world.ok(store.clear_delivered("a"));
        assert_eq!(world.ok(store.did_apply("a", "gift")), kept);
    }
}

#[test]
fn a_hold_is_delivered_for_7_days_rests_for_one_and_is_then_refunded() {
    let ages =
        [(7.0, 0.0, [70.0, 130.0]), (7.0, 1.0, [70.0, 100.0]), (8.0, 0.0, [70.0, 100.0]), (8.0, 1.0, [100.0; 2])];
    for (days, seconds, gold) in ages {
        let world = World::new();
        world.die_before("del:", |store| store.transfer("a", "b", 30.0, None));
        world.advance(days * DAY + seconds);
        let _ = world.run(world.store().recover_transfers("a"));
        assert_eq!([world.gold("a"), world.gold("b")], gold);
    }
}

#[test]
fn a_tombstone_stands_for_8_days_and_recovery_takes_32_holds_a_pass() {
    let world = World::new();
    let store = world.store();
    world.ok(store.erase("b"));
    (0..33).for_each(|_| world.denied(store.transfer("a", "b", 1.0, None), Reason::Held));
    world.advance(8.0 * DAY);
    world.denied(store.transfer("c", "b", 1.0, None), Reason::Held);
    world.advance(1.0);
    world.ok(store.transfer("c", "b", 1.0, None));
    world.denied(store.recover_transfers("a"), Reason::Busy);
    assert_eq!(world.gold("a"), 99.0);
    world.ok(store.recover_transfers("a"));
}

#[test]
fn a_reservation_is_held_for_15_minutes_and_10_later_goes_back_32_a_pass() {
    let world = World::new();
    let store = world.store();
    (0..35).for_each(|id| world.ok(store.reserve("a", "Gold", 1.0, &id.to_string(), to("b"))));
    world.advance(900.0);
    world.ok(store.grant("a", "0"));
    world.advance(1.0);
    world.denied(store.grant("a", "1"), Reason::Spent);
    for (seconds, gold) in [(599.0, 65.0), (1.0, 97.0), (0.0, 99.0)] {
        world.advance(seconds);
        world.denied(store.resettle("a"), Reason::Busy);
        assert_eq!(world.gold("a"), gold);
    }
}

#[test]
fn a_transaction_is_dead_after_30_seconds_a_leg() {
    for legs in 2..=4 {
        let world = World::new();
        world.park("a", "Spend", 1, "Pending", legs);
        world.advance(30.0 * f64::from(legs) - 1.0);
        world.denied(world.store().resettle("a"), Reason::Busy);
        world.advance(1.0);
        world.ok(world.store().resettle("a"));
    }
}

#[test]
fn a_total_has_16_shards_and_a_history_25_rows_unless_told() {
    let world = World::new();
    let store = world.store();
    (0..=16).for_each(|shard| world.seed_state(&format!("pot#{shard}"), r#"{"Gold":101}"#));
    assert_eq!(world.ok(store.total("pot", "Gold")), 16.0);
    (0..30).for_each(|_| world.ok(store.edit("a", "Add", amount(1))));
    let histories = [None, Some(0), Some(101)].map(|limit| world.ok(store.history("a", limit)));
    assert_eq!(histories.each_ref().map(Vec::len), [25, 1, 30]);
    assert_eq!(world.ok(store.peek_version("a", &histories[0][1].id))["Gold"], 129.into());
}

#[test]
fn a_request_is_tried_five_times_and_keeps_its_place_in_line() {
    for (failures, reasons) in [(4, [None, None]), (5, [Some(Reason::Unresolved), Some(Reason::Refused)])] {
        let world = World::new();
        let store = world.store();
        world.fault(failures, Fate::LoseRequest, |_| true);
        let jobs = [store.edit("a", "Add", amount(1)), store.edit("a", "Spend", amount(101))];
        assert_eq!(jobs.map(|job| world.run(job).reason()), reasons);
    }
}

#[test]
fn the_sweep_follows_256_keys_and_gives_one_up_after_five_passes() {
    let world = World::with(host_harness::datastore::MockOptions::INSTANT);
    let server = world.server();
    let store = server.open(&wallet(ledger_core::fold::Keys::String)).unwrap();
    for key in (0..257).map(|key| key.to_string()) {
        world.park(&key, "Spend", 1, "Pending", 2);
        world.ok(store.peek(key));
    }
    let visits = [(); 6].map(|()| {
        world.mock.reset_counts();
        world.ok(server.sweep());
        world.mock.counts().updates
    });
    assert_eq!(visits, [256, 256, 256, 256, 256, 0]);
}

#[test]
fn a_wide_snapshot_is_written_back_whole_in_its_shortest_form() {
    let fields = |odd: [&str; 3]| {
        let field = |at: usize| format!(r#""k{at}":{}"#, if at % 50 == 49 { odd[at % 3] } else { "7" });
        format!(r#"{{"Gold":1,"Wide":{{{}}}}}"#, Vec::from_iter((0..600).map(field)).join(","))
    };
    let world = World::new();
    world.seed_state("a", &fields([" 7", "1e1", r#""\u0041""#]));
    world.ok(world.store().edit("a", "Add", amount(1)));
    assert!(world.text("a").unwrap().contains(&fields(["7", "10", r#""A""#])));
}
