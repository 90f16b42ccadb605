use std::cell::{Cell, RefCell};
use std::rc::Rc;

use host_harness::datastore::emulator::Faults;
use host_harness::datastore::sqlite::Condition;
use host_harness::jobs::Remote;
use host_harness::jobs::pull::Pull;
use host_harness::runtime::Runtime;
use ledger_core::world::datastore::{DatastoreError, Place};
use serde_json::json;

use crate::planted;
use crate::support::{Desk, Watched};

fn with_keys(count: u32) -> Desk {
    let (desk, keys) = (Desk::new(), (100..100 + count).map(|key| key.to_string()).collect::<Vec<_>>());
    desk.seed(&keys.iter().map(|key| (key.as_str(), json!({ "Seen": [key] }))).collect::<Vec<_>>());
    desk
}

#[test]
fn it_states_the_cost_and_copies_records_and_markers_with_their_times() {
    let desk = Desk::new();
    planted::fill(&desk.store("ledger.db"), 3).unwrap();
    let (_emulator, live) = desk.serve(Faults { server_error: 0.05, ..Faults::default() });
    desk.run(&format!("pull {live} --db copy.db --dry-run"))
        .exits(0)
        .says("43 records and 9 markers to read: 52 requests");
    assert!(!desk.path("copy.db").exists());
    desk.run(&format!("pull {live} --db copy.db")).exits(0).says("52 requests").says("copied: 52");
    assert!(desk.contents("copy.db") == desk.contents("ledger.db"));
}

#[test]
fn a_second_pull_brings_the_copy_up_to_date() {
    let desk = with_keys(3);
    let (_emulator, live) = desk.serve(Faults::default());
    desk.run(&format!("pull {live} --db copy.db")).exits(0);
    desk.store("ledger.db").put(&Place::new("Adventure", "100"), None, None, Condition::Present).unwrap();
    desk.seed(&[("101", json!({})), ("200", json!({}))]);
    desk.run(&format!("pull {live} --db copy.db")).exits(0).says("gone since the last pull: 1");
    assert_eq!(desk.contents("copy.db"), desk.contents("ledger.db"));
}

#[test]
fn it_leaves_a_store_that_is_no_copy_alone_and_names_a_wrong_store_or_key() {
    let mut desk = with_keys(1);
    let (_emulator, live) = desk.serve(Faults::default());
    desk.run(&format!("pull {live}")).exits(2).says("data of its own");
    desk.run(&format!("pull {live} --db copy.db --store Adventur")).exits(2).says("Adventur");
    desk.api_key = "not-the-key".into();
    assert!(!desk.run(&format!("pull {live} --db copy.db")).exits(2).err.contains("not-the-key"));
    assert!(!desk.path("copy.db").exists());
}

#[test]
fn a_killed_pull_resumes_and_keeps_to_its_rate() {
    let desk = with_keys(60);
    let (_emulator, live) = desk.serve(Faults::default());
    let slow = format!("pull {} --db copy.db", live.replace("100000", "30"));
    let mut pull = desk.command(&slow).stderr(std::process::Stdio::null()).spawn().unwrap();
    let copy = desk.store("copy.db");
    while copy.count("Adventure").unwrap() < 24 {
        assert_eq!(pull.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    std::thread::sleep(std::time::Duration::from_millis(200));
    pull.kill().and_then(|()| pull.wait()).unwrap();
    assert_eq!(copy.count("Adventure").unwrap(), 24);
    desk.run("export --db copy.db").says("NOT COMPLETE");
    desk.run(&format!("pull {live} --db copy.db")).exits(0).says("resuming after the 24").says("36 requests");
    assert_eq!(desk.contents("copy.db"), desk.contents("ledger.db"));
}

#[test]
fn an_outage_stops_it_without_losing_a_key_and_one_unreadable_key_does_not() {
    let desk = with_keys(30);
    let (is_down, bad) = (Rc::new(Cell::new(true)), RefCell::new(Vec::new()));
    let outage = is_down.clone();
    let before_read = move |place: &Place| match place.key.as_str() {
        "103" => Err(DatastoreError::Rejected("out of reach".into())),
        "120" if outage.get() => Err(DatastoreError::Unavailable("down".into())),
        _ => Ok(()),
    };
    let watched = Watched { store: Rc::new(desk.store("ledger.db")), before_read };
    let (remote, copy) = (Remote::new(&Runtime::virtual_time(0.0), Rc::new(watched)), desk.store("copy.db"));
    let pull = || {
        Pull::plan(&remote, Some(&copy), "Adventure", "here", &())?
            .run(&copy, &(), |record| bad.borrow_mut().push(record.key))
    };
    assert!(pull().is_err());
    is_down.set(false);
    let done = pull().unwrap();
    assert_eq!((done.copied, done.failed, copy.count("Adventure").unwrap()), (29, 1, 29));
    assert_eq!(*bad.borrow(), ["103"]);
    assert!(Pull::plan(&remote, Some(&copy), "Adventure", "elsewhere", &()).is_err());
}
