use host_harness::datastore::Sqlite;
use host_harness::store::{Ledger, Reason};
use host_harness::{Engine, Error};
use ledger_core::fold::Keys;
use ledger_core::value::{Table, Value};

use crate::support::*;

/// Parks a leg on `key`, so that it cannot compact, and pads its log to exactly `bytes`.
fn fill_log(world: &World, key: &str, bytes: u64) {
    world.park(key, "Add", 1, "Pending", 2);
    let parked = world.text(key).unwrap();
    let seed = |pad: u64| {
        let op = format!(r#",{{"Id":"g:1","Kind":"Add","Amount":1,"Pad":"{}"}}],"#, "a".repeat(pad as usize));
        world.seed(key, &parked.replace("],", &op));
    };
    seed(0);
    seed(bytes - world.record(key).log_bytes());
}

#[test]
fn ledgers_own_ops_may_take_a_log_to_1_835_008_bytes() {
    let reserve_on = |bytes| {
        let world = World::new();
        fill_log(&world, "a", bytes);
        let reason = world.run(world.store().reserve("a", "Gold", 1.0, "r", plain())).reason();
        (reason, world.record("a").log_bytes())
    };
    let room = 1_835_008 - (reserve_on(1_000).1 - 1_000);
    assert_eq!(reserve_on(room), (None, 1_835_008));
    assert_eq!(reserve_on(room + 1), (Some(Reason::Full), room + 1));
}

#[test]
fn a_log_of_any_length_is_compacted_at_one_megabyte() {
    let overhead = r#"[{"Id":"n0:1","Kind":"Add","Amount":1,"Pad":""}]"#.len();
    for (bytes, compacts) in [(1_048_575, false), (1_048_576, true)] {
        let world = World::new();
        world.ok(world.store().edit("a", "Add", padded(bytes - overhead)));
        assert_eq!(world.record("a").ops.is_empty(), compacts, "{bytes} bytes");
    }
}

#[test]
fn an_op_may_be_64_tables_deep() {
    let world = World::new();
    for (depth, reason) in [(64, None), (65, Some(Reason::Invalid))] {
        let inner = (1..depth).fold(Value::from(1), |inner, _| Table::from_iter([("In", inner)]).into());
        let fields = Table::from_iter([("Amount", Value::from(1)), ("In", inner)]);
        assert_eq!(world.run(world.store().edit("a", "Add", fields)).reason(), reason);
    }
}

#[test]
fn a_buffer_costs_35_bytes_and_its_base64_against_the_cap_of_an_op() {
    let world = World::new();
    let (store, overhead) = (world.store(), r#"{"Id":"n0:1","Kind":"Add","Amount":1,"Pad":}"#.len());
    let room = (1_048_576 - overhead - 35) / 4 * 3;
    for (bytes, reason) in [(room + 1, Some(Reason::Invalid)), (room, None)] {
        let fields = Table::from_iter([("Amount", Value::from(1)), ("Pad", Value::Buffer(vec![0; bytes].into()))]);
        assert_eq!(world.run(store.edit("a", "Add", fields)).reason(), reason);
    }
}

#[test]
fn a_history_has_at_most_100_rows() -> Result<(), Error> {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let file = Sqlite::open(folder.path().join("store.db")).unwrap();
    let store = Ledger::builder(&world.runtime, file).start(&Engine::native())?.open(&wallet(Keys::String))?;
    (0..101).for_each(|_| world.ok(store.edit("a", "Add", amount(1))));
    assert_eq!([99, 100, 101].map(|limit| world.ok(store.history("a", Some(limit))).len()), [99, 100, 100]);
    Ok(())
}

#[test]
fn one_reserve_clears_every_reservation_that_has_lapsed() {
    let world = World::new();
    let store = world.store();
    (0..40).for_each(|id| world.ok(store.reserve("a", "Gold", 1.0, &id.to_string(), plain())));
    for (seconds, id, gold) in [(1_500.0, "early", 59.0), (1.0, "late", 98.0)] {
        world.advance(seconds);
        world.ok(store.reserve("a", "Gold", 1.0, id, plain()));
        assert_eq!(world.gold("a"), gold);
    }
}
