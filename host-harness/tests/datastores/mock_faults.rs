//! The mock's fault injection.

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{join, join_all};
use host_harness::datastore::MockOptions;
use host_harness::datastore::mock::{Fate, FaultRates, Request};
use ledger_core::world::datastore::{Datastore, Written};

use crate::mock::{assert_elapsed, experience};
use crate::support::*;

#[test]
fn each_fate_decides_the_answer_and_whether_the_write_lands() {
    let fates = [
        (Fate::Deliver, "stored", true, 0.0),
        (Fate::LoseRequest, "failed", false, 0.0),
        (Fate::LoseReply, "failed", true, 0.0),
        (Fate::Throttle, "failed", false, 0.0),
        (Fate::Conflict, "conflict", false, 0.0),
        (Fate::Stall(86_400.0), "stored", true, 86_400.0),
        (Fate::StallReply(9.0), "stored", true, 9.0),
        (Fate::NeverAnswer { acts: false }, "silent", false, 0.0),
        (Fate::NeverAnswer { acts: true }, "silent", true, 0.0),
    ];
    for (fate, expected, lands, seconds) in fates {
        let (runtime, mock) = experience(MockOptions::INSTANT);
        let name = format!("{fate:?}");
        mock.set_faults(move |_| fate.clone());
        let answer = match runtime.run_until(mock.server(0).write(at("1"), "1".into(), None)) {
            Some(Ok(Written::Stored(_))) => "stored",
            Some(Ok(Written::Conflict)) => "conflict",
            Some(Err(_)) => "failed",
            None => "silent",
        };
        assert_eq!((answer, mock.get(&at("1")).is_some()), (expected, lands), "{name}");
        assert_elapsed(&runtime, seconds, 0.0);
    }
}

#[test]
fn a_late_write_lands_only_if_the_key_is_still_as_it_was() {
    let (runtime, mock) = experience(MockOptions::INSTANT);
    let server = mock.server(0);
    mock.set_faults(|_| Fate::LandLate(10.0));
    for key in ["quiet", "busy"] {
        assert_unavailable(runtime.block_on(server.write(at(key), "1".into(), None)));
    }
    mock.heal();
    assert_eq!(mock.dump(), []);
    runtime.block_on(put(&server, "busy", "2"));
    runtime.block_on(runtime.sleep(11.0));
    assert_eq!(["quiet", "busy"].map(|key| mock.get(&at(key)).unwrap().text), ["1", "2"]);
}

#[test]
fn a_late_write_can_wait_for_a_signal() {
    let (runtime, mock) = experience(MockOptions::INSTANT);
    let (release, released) = oneshot::channel::<()>();
    let due = released.map(drop).boxed_local().shared();
    mock.set_faults(move |_| Fate::LandWhen(due.clone()));
    assert_unavailable(runtime.block_on(mock.server(0).write(at("1"), "1".into(), None)));
    runtime.block_on(runtime.sleep(1000.0));
    assert_eq!(mock.dump(), []);
    release.send(()).unwrap();
    runtime.block_on(runtime.sleep(0.0));
    assert_eq!(mock.dump().len(), 1);
}

#[test]
fn a_stale_read_sees_an_earlier_write() {
    let (runtime, mock) = experience(MockOptions::INSTANT);
    mock.seed(at("1"), "1", START);
    mock.seed(at("1"), "2", START);
    for (back, expected) in [(1, Some("1")), (2, None)] {
        mock.set_faults(move |_| Fate::Stale(back));
        assert_eq!(runtime.block_on(text(&mock.server(0), "1")).as_deref(), expected);
    }
}

#[test]
fn an_outage_stops_one_server_until_healed() {
    let (runtime, mock) = experience(MockOptions::default());
    let (down, up) = (mock.server(0), mock.server(0));
    down.set_down(true);
    assert_unavailable(runtime.block_on(down.set(at("1"), "1".into())));
    assert_eq!(runtime.block_on(text(&up, "1")), None);
    mock.heal();
    runtime.block_on(put(&down, "1", "1"));
}

#[test]
fn a_gate_decides_which_request_acts_first() {
    let (runtime, mock) = experience(MockOptions::INSTANT);
    let timers = runtime.clone();
    mock.set_gate(move |request| timers.sleep(2.0 - request.server as f64).map(|()| Fate::Deliver).boxed_local());
    let (first, second) = (mock.server(0), mock.server(0));
    let writes = join(first.write(at("1"), "0".into(), None), second.write(at("1"), "1".into(), None));
    assert_eq!(runtime.block_on(writes).0, Ok(Written::Conflict));
    assert_eq!(mock.get(&at("1")).unwrap().text, "1");
}

fn stormy_run(seed: u64) -> Vec<Request> {
    let (runtime, mock) = experience(MockOptions { update_gap: 0.02, ..MockOptions::default() });
    let rates = FaultRates {
        lose_request: 0.05,
        lose_reply: 0.05,
        land_late: 0.1,
        conflict: 0.1,
        throttle: 0.05,
        stale_read: 0.1,
        stall: 0.1,
        delay_seconds_max: 3.0,
    };
    mock.set_faults(rates.seeded(seed));
    mock.start_log();
    let servers: Vec<_> = (0..12).map(|number| (mock.server(0), format!("{number:02}"))).collect();
    runtime.block_on(join_all(servers.iter().map(|(server, name)| append(server, "1", name))));
    runtime.block_on(runtime.sleep(10.0));
    let mut names = names_in(&mock.get(&at("1")).unwrap().text);
    names.sort();
    assert!(names.iter().eq(servers.iter().map(|(_, name)| name)), "seed {seed}");
    mock.take_log()
}

#[test]
fn a_seed_fixes_the_whole_run() {
    for seed in 0..10 {
        assert_eq!(stormy_run(seed), stormy_run(seed));
        assert_ne!(stormy_run(seed), stormy_run(seed + 100));
    }
}
