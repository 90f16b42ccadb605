//! A datastore that game servers use too, whose options and refusals the test controls.

use std::cell::Cell;
use std::rc::Rc;

use host_harness::datastore::mock::MockServer;
use host_harness::store::{Concern, Ledger, LiveOptions, Reason, Store};
use host_harness::{Engine, Error};
use ledger_core::fold::Keys;
use ledger_core::world::Pending;
use ledger_core::world::datastore::*;

use crate::sessions::apply;
use crate::support::*;

struct Dials {
    /// Writes that are let through before the rest are rejected.
    writes: Cell<u32>,
    budget: Cell<u32>,
}

struct Live(MockServer, Rc<Dials>);

impl Datastore for Live {
    fn read(&self, place: Place, intent: Intent) -> Reply<'_, Option<Entry>> {
        self.0.read(place, intent)
    }

    fn write(&self, place: Place, text: String, expected: Option<String>) -> Reply<'_, Written> {
        match self.1.writes.replace(self.1.writes.get().saturating_sub(1)) {
            0 => Box::pin(async { Err(DatastoreError::Rejected("no permission".into())) }),
            _ => self.0.write(place, text, expected),
        }
    }

    fn remove(&self, place: Place) -> Reply<'_, ()> {
        self.0.remove(place)
    }

    fn read_version(&self, place: Place, version: String) -> Reply<'_, Option<String>> {
        self.0.read_version(place, version)
    }

    fn list_versions(&self, place: Place, limit: u32) -> Reply<'_, Vec<Version>> {
        self.0.list_versions(place, limit)
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> Reply<'_, KeyPage> {
        self.0.list_keys(datastore, cursor, limit)
    }

    fn budget(&self) -> Pending<'_, Budget> {
        Box::pin(async { Budget { update: self.1.budget.get(), ..Budget::UNLIMITED } })
    }
}

fn version(version: &str) -> LiveOptions {
    LiveOptions { ledger_version: Some(version.into()), ..LiveOptions::default() }
}

fn live(world: &World, options: LiveOptions) -> (Store, Rc<Dials>) {
    let dials = Rc::new(Dials { writes: u32::MAX.into(), budget: u32::MAX.into() });
    let builder = Ledger::builder(&world.runtime, Live(world.mock.server(0), dials.clone())).on_notice(drop);
    let server = builder.clock(world.clock.clone()).live(options).start(&Engine::native()).unwrap();
    (server.open(&wallet(Keys::Player)).unwrap(), dials)
}

fn log_of(ops: usize, pad: usize) -> String {
    let op = |number| format!(r#"{{"Id":"g:{number}","Kind":"Add","Amount":1,"Pad":"{}"}}"#, "a".repeat(pad));
    format!(r#"{{"Ops":[{}]}}"#, (0..ops).map(op).collect::<Vec<_>>().join(","))
}

#[test]
fn a_write_needs_a_supported_version() {
    let world = World::new();
    for options in [LiveOptions::default(), version("4.0.4"), version("4.1.0")] {
        let (store, _) = live(&world, options);
        assert!(matches!(store.edit(1, "Add", amount(1)).now(), Ok(Err(Error::Misuse(_)))));
        assert!(matches!(world.session(&store).apply("Add", amount(1)), Err(Error::Misuse(_))));
    }
    for stated in ["4.0.5", "4.0.6"] {
        world.ok(live(&world, version(stated)).0.edit(1, "Add", amount(1)));
    }
}

#[test]
fn reads_never_write_and_start_no_sweep() {
    let world = World::new();
    world.die_before("del:t", |store| store.transfer("2", "3", 1.0, Some("t")));
    world.park("1", "Spend", 40, "Committed", 2);
    world.mock.reset_counts();
    let (store, _) = live(&world, version("4.0.6"));
    assert_eq!([1, 2].map(|key| world.ok(store.peek(key))["Gold"].to_string()), ["60", "99"]);
    let _sessions = [1, 2].map(|key| world.ok(store.load(key)));
    world.wait(1000.0);
    assert_eq!(world.mock.counts().writes, 0);
}

#[test]
fn a_key_is_compacted_only_when_asked() {
    let world = World::new();
    let (store, _) = live(&world, version("4.0.6"));
    world.seed("1", &log_of(127, 0));
    assert_eq!(world.run(store.edit(1, "Add", amount(1))).warnings[0].concern, Concern::CompactionDue);
    assert_eq!(world.record("1").ops.len(), 128);
    world.ok(store.compact(1));
    assert_eq!(world.record("1").ops.len(), 0);

    world.seed("2", &log_of(2, 786_000));
    let denial = world.run(store.edit(2, "Add", padded(1000))).result.unwrap_err();
    assert!(denial.reason == Reason::Full && denial.cause.contains("--compact"), "{denial}");
    world.ok(live(&world, LiveOptions { compact: true, ..version("4.0.6") }).0.edit(2, "Add", padded(1000)));
}

#[test]
fn an_op_that_our_reducer_refuses_stops_a_write_until_overridden() {
    let world = World::new();
    world.seed("1", r#"{"Ops":[{"Id":"g:1","Kind":"Newer"}]}"#);
    world.denied(live(&world, version("4.0.6")).0.edit(1, "Add", amount(1)), Reason::Invalid);
    world.ok(live(&world, LiveOptions { allow_refused_ops: true, ..version("4.0.6") }).0.edit(1, "Add", amount(1)));
}

#[test]
fn a_rejection_is_a_plain_error_until_money_has_moved() {
    let world = World::new();
    let (store, dials) = live(&world, version("4.0.6"));
    dials.writes.set(0);
    assert_eq!(world.runtime.block_on(store.edit(1, "Add", amount(1))), Err(Error::Rejected("no permission".into())));
    assert_eq!(world.mock.counts().requests(), 1);
    dials.writes.set(1);
    let denial = world.run(store.transfer(1, 2, 5.0, None)).result.unwrap_err();
    assert!(denial.reason == Reason::Held && denial.cause.contains("no permission"), "{denial}");
}

#[test]
fn writing_stops_once_our_clock_is_seen_to_be_over_five_minutes_off() {
    for (skew, reason) in [(300.0, None), (301.0, Some(Reason::Invalid)), (-301.0, Some(Reason::Invalid))] {
        let world = World::new();
        world.mock.set_clock(move || START + skew);
        let (store, _) = live(&world, version("4.0.6"));
        world.ok(store.edit(1, "Add", amount(1)));
        assert_eq!(world.run(store.edit(2, "Add", amount(1))).reason(), reason);
    }
}

#[test]
fn an_autosave_needs_four_requests_of_budget_or_one_with_256_ops() {
    for (budget, ops, saves) in [(3, 255, false), (4, 1, true), (1, 256, true), (0, 256, false)] {
        let world = World::new();
        let (store, dials) = live(&world, version("4.0.6"));
        dials.budget.set(budget);
        let session = world.session(&store);
        (0..ops).for_each(|_| apply(&session, "Add", amount(1)));
        world.wait(61.0);
        assert_eq!(world.text("1").is_some(), saves);
    }
}
