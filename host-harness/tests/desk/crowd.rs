use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Desk, Ran};

const PROCESSES: u64 = 8;
const WRITES_EACH: u64 = 4;

/// Kills a first run of the write at a random moment, then runs it until it is done. Gives whether the kill hit.
fn write_once(desk: &Desk, number: u64, lifetime: Duration) -> bool {
    // Each amount is its own bit, so a lost write and a repeated one cannot cancel out.
    let words = desk.words(&format!("edit alice Earn Amount={} --once w{number} --yes --json", 1u64 << number));
    let mut first = desk.exactly(&words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(lifetime.mul_f64(fastrand::Rng::with_seed(number).f64()));
    first.kill().unwrap();
    let ended = first.wait().unwrap();
    let done = ended.success()
        || (0..5).map(|_| Ran::of(&mut desk.exactly(&words))).any(|ran| {
            assert!([0, 3].contains(&ran.code), "{ran:#?}");
            ran.code == 0
        });
    assert!(done);
    !ended.success()
}

#[test]
fn eight_processes_with_dropped_replies_and_kills_lose_and_repeat_nothing() {
    let desk = &Desk::live("--drop-reply 0.1 --seed 6");
    // The kills are spread over what a write takes on this machine, when eight run at once.
    let started = Instant::now();
    Desk::local().write("edit alice Earn Amount=1");
    let lifetime = started.elapsed() * 4;
    let kills: usize = std::thread::scope(|scope| {
        let work = |process| (0..WRITES_EACH).filter(move |n| write_once(desk, process * WRITES_EACH + n, lifetime));
        let threads: Vec<_> = (0..PROCESSES).map(|process| scope.spawn(move || work(process).count())).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    let writes = PROCESSES * WRITES_EACH;
    let record: serde_json::Value = serde_json::from_str(&desk.stored("alice").unwrap()).unwrap();
    assert!(kills > 0);
    assert_eq!(record["Ops"].as_array().unwrap().len() as u64, writes);
    assert_eq!(desk.state("alice")["Gold"], 100 + (1u64 << writes) - 1);
}
