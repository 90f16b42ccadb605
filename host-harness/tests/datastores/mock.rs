//! The mock's time, budgets and counting.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use host_harness::datastore::mock::{Counts, Kind, Pool};
use host_harness::datastore::{Mock, MockOptions};
use host_harness::runtime::Runtime;
use ledger_core::limits::STORED_BYTES_MAX;
use ledger_core::world::datastore::{Budget, Datastore, Intent, Written};

use crate::support::*;

const THROTTLED_ONLY: MockOptions = MockOptions { throttled: true, ..MockOptions::INSTANT };

pub fn experience(options: MockOptions) -> (Runtime, Mock) {
    let runtime = Runtime::virtual_time(START);
    (runtime.clone(), Mock::new(&runtime, options))
}

#[track_caller]
pub fn assert_elapsed(runtime: &Runtime, seconds: f64, slack: f64) {
    let elapsed = runtime.elapsed().as_secs_f64();
    assert!((seconds - 1e-6..=seconds + slack + 1e-6).contains(&elapsed), "{elapsed} is not {seconds}");
}

#[test]
fn by_default_an_update_is_one_atomic_request_of_one_frame() {
    let (runtime, mock) = experience(MockOptions::default());
    let servers = [mock.server(0), mock.server(0)];
    runtime.block_on(join_all([append(&servers[0], "1", "a"), append(&servers[1], "1", "b")]));
    assert_elapsed(&runtime, 1.0 / 60.0, 0.0);
    assert_eq!(mock.counts(), Counts { updates: 2, writes: 2, ..Counts::default() });
    assert_eq!(servers[0].counts().requests(), 1);
}

#[test]
fn a_gap_in_updates_brings_conflicts_whose_rereads_are_counted_apart() {
    let (runtime, mock) = experience(MockOptions { update_gap: 0.1, ..MockOptions::default() });
    let servers = [mock.server(0), mock.server(0)];
    mock.start_log();
    runtime.block_on(join_all([append(&servers[0], "1", "a"), append(&servers[1], "1", "b")]));
    let second: Vec<_> = mock.take_log().iter().filter(|sent| sent.server == 1).map(|sent| sent.kind).collect();
    assert_eq!(second, [Kind::Update, Kind::Write, Kind::Reread, Kind::Write]);
    assert_eq!((mock.counts().requests(), mock.counts().rereads), (2, 1));
}

#[test]
fn a_write_with_no_update_before_it_pays_for_a_request() {
    let (runtime, mock) = experience(MockOptions::default());
    let server = mock.server(0);
    let first = runtime.block_on(put(&server, "1", "1"));
    stored(runtime.block_on(server.write(at("1"), "2".into(), Some(first.tag))));
    assert_elapsed(&runtime, 2.0 / 60.0, 0.0);
    assert_eq!((mock.counts().updates, server.budget_for(Pool::Update)), (2, 58));
}

#[test]
fn the_instant_mock_answers_at_once_and_spends_nothing() {
    let server = experience(MockOptions::INSTANT).1.server(0);
    for _ in 0..100 {
        put(&server, "1", "1").now_or_never().unwrap();
    }
    assert_eq!(server.budget().now_or_never(), Some(Budget { read: 60, update: 60, list: 5 }));
}

#[test]
fn thirty_requests_queue_for_budget_and_the_next_fails() {
    let (runtime, mock) = experience(THROTTLED_ONLY);
    let server = mock.server(0);
    let replies = runtime.block_on(join_all((0..91).map(|_| server.read(at("1"), Intent::Read))));
    assert_eq!(replies.iter().filter(|reply| reply.is_ok()).count(), 90);
    assert_unavailable(replies[90].clone());
    assert_elapsed(&runtime, 30.0, 0.05);
    assert_eq!([Pool::Get, Pool::GetVersion, Pool::Update].map(|pool| server.budget_for(pool)), [0, 60, 60]);
    runtime.block_on(runtime.sleep(600.0));
    assert_eq!(server.budget_for(Pool::Get), 60);
}

#[test]
fn a_dropped_request_leaves_the_queue() {
    let (runtime, mock) = experience(THROTTLED_ONLY);
    let server = mock.server(0);
    for _ in 0..200 {
        server.read(at("1"), Intent::Read).now_or_never();
    }
    assert_eq!(runtime.block_on(server.read(at("1"), Intent::Read)), Ok(None));
}

#[test]
fn servers_share_the_experiences_budget() {
    let (runtime, mock) = experience(MockOptions { concurrent_users: 3, ..THROTTLED_ONLY });
    let (busy, quiet) = (mock.server(10), mock.server(1));
    for _ in 0..360 {
        busy.read(at("1"), Intent::Update).now_or_never().unwrap().unwrap();
    }
    assert_eq!([busy.budget_for(Pool::Update), quiet.budget_for(Pool::Update)], [100, 100]);
    runtime.block_on(quiet.read(at("1"), Intent::Update)).unwrap();
    assert_elapsed(&runtime, 60.0 / 360.0, 0.05);
}

#[test]
fn a_key_takes_four_megabytes_of_writes_and_twenty_five_of_reads_a_minute() {
    let (runtime, mock) = experience(THROTTLED_ONLY);
    let (server, megabyte) = (mock.server(0), "1".repeat(STORED_BYTES_MAX / 4));
    for key in ["1", "1", "1", "1", "2"] {
        server.set(at(key), megabyte.clone()).now_or_never().unwrap().unwrap();
    }
    assert_eq!((0..26).filter_map(|_| text(&server, "1").now_or_never()).count(), 25);
    runtime.block_on(mock.server(0).set(at("1"), megabyte)).unwrap();
    assert_elapsed(&runtime, 15.0, 0.05);
}

#[test]
fn only_the_last_thirty_versions_are_kept() {
    let (runtime, mock) = experience(MockOptions::INSTANT);
    let server = mock.server(0);
    let ids: Vec<_> = (0..31).map(|value| runtime.block_on(put(&server, "1", &value.to_string())).tag).collect();
    assert_eq!(runtime.block_on(server.list_versions(at("1"), 100)).unwrap().len(), 30);
    assert_rejected(runtime.block_on(server.version(at("1"), &ids[0])), "no version");
    assert_eq!(runtime.block_on(server.version(at("1"), &ids[1])).unwrap().1.unwrap(), "1");
}

#[test]
fn writes_are_dated_by_the_given_clock_and_seeds_cost_nothing() {
    let (runtime, mock) = experience(MockOptions::default());
    let changes = Rc::new(RefCell::new(Vec::new()));
    let seen = changes.clone();
    mock.watch(move |place, text| seen.borrow_mut().push(format!("{}={text:?}", place.key)));
    mock.seed(at("0"), "0", 5.0);
    let server = mock.server(0);
    runtime.block_on(put(&server, "1", "1"));
    mock.set_clock(|| 77.5);
    runtime.block_on(put(&server, "2", "2"));
    let times: Vec<_> = mock.dump().iter().map(|(_, entry)| entry.stamp.written_at).collect();
    assert_eq!((times, mock.counts().requests()), (vec![5.0, START, 77.5], 2));
    assert_eq!(runtime.block_on(server.take(at("0"))).unwrap().unwrap().text, "0");
    assert_eq!(*changes.borrow(), ["1=Some(\"1\")", "2=Some(\"2\")", "0=None"]);
}

#[test]
fn scopes_and_prefixes_narrow_a_listing() {
    let (runtime, mock) = experience(MockOptions::INSTANT);
    let server = mock.server(0);
    let other = server.scoped("other").unwrap();
    runtime.block_on(async {
        for key in ["a", "b1", "b2", "c"] {
            put(&other, key, "1").await;
        }
        other.remove(at("b1")).await.unwrap();
        assert_eq!(other.keys(at("b"), Some("a".into()), 50, true).await.unwrap().keys, ["b1", "b2"]);
        assert_eq!(other.keys(at("b"), None, 50, false).await.unwrap().keys, ["b2"]);
        assert_eq!(text(&server, "a").await, None);
    });
}

#[test]
fn clearing_forgets_keys_and_refills_budgets_and_old_stamps_match_nothing() {
    let (runtime, mock) = experience(THROTTLED_ONLY);
    let server = mock.server(0);
    let old = runtime.block_on(put(&server, "1", "1"));
    mock.clear();
    assert_eq!((mock.dump(), server.budget_for(Pool::Update)), (vec![], 60));
    runtime.block_on(put(&server, "1", "2"));
    assert_eq!(runtime.block_on(server.write(at("1"), "3".into(), Some(old.tag))), Ok(Written::Conflict));
}
