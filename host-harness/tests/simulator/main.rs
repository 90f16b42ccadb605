//! The simulator on fixed seeds, and its command.

use std::process::Command;

use host_harness::Engine;
use host_harness::simulator::{Rule, Scenario, Simulator, Summary};

fn simulator(engine: Engine) -> Simulator {
    Simulator { engine, against: None }
}

fn run_natively(seeds: std::ops::RangeInclusive<u64>) -> Summary {
    let mut summary = Summary::default();
    for seed in seeds {
        let report = simulator(Engine::native()).run(seed).unwrap();
        if let Some(violation) = report.violations.first() {
            panic!("seed {seed}: {violation}\n{}", report.lead_up(violation).join("\n"));
        }
        summary.add(&report);
    }
    summary
}

fn sim(arguments: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_ledger")).arg("sim").args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_first_seeds_break_no_rule_and_meet_every_fault() {
    let summary = run_natively(1..=150);
    let faults = "clock jump,conflict,crash,deploy,late write,lost reply,lost request,outage,shutdown,stale read,stall,\
        stall of days,throttled";
    for fault in faults.split(',') {
        assert!(summary.faults.contains_key(fault), "{fault}");
    }
}

#[test]
fn the_next_seeds_break_no_rule_and_reach_the_hard_answers() {
    let summary = run_natively(151..=300);
    for call in ["Transfer", "Grant"] {
        for answer in ["true", "Refused", "Busy", "Spent", "Held", "Unresolved", "Behind", "Closed"] {
            assert!(summary.answers[call].contains_key(answer), "{call} = {answer}");
        }
    }
}

#[test]
fn both_engines_send_answer_and_store_the_same() {
    for seed in 1..=20 {
        let mut report = simulator(Engine::native()).run(seed).unwrap();
        report.compare(&simulator(Engine::wasm().unwrap()).run(seed).unwrap());
        assert!(report.violations.is_empty(), "seed {seed}: {}", report.violations[0]);
    }
}

#[test]
fn runs_that_differ_are_told_apart() {
    let [mut first, second] = [1, 2].map(|seed| simulator(Engine::native()).run(seed).unwrap());
    first.compare(&second);
    assert_eq!(first.violations.iter().map(|violation| violation.rule).collect::<Vec<_>>(), [Rule::Engines]);
}

#[test]
fn no_order_of_whole_calls_breaks_a_rule_wherever_it_crashes() {
    for scenario in Scenario::all() {
        let found = simulator(Engine::native()).explore(&scenario, 0).unwrap();
        assert!(found.failure.is_none(), "{}: {}", scenario.name, found.failure.unwrap().violations[0]);
        assert!(found.states > 50 && found.was_bounded, "{}: {}", scenario.name, found.states);
    }
}

#[test]
fn the_command_replays_a_seed_exactly() {
    let arguments = ["--seed", "9", "--engine", "native", "--trace"];
    let (status, output) = sim(&arguments);
    assert_eq!(status, Some(0), "{output}");
    assert!(output.contains("calls Tx(") && output.ends_with("ours broke no rule\n"), "{output}");
    assert_eq!(sim(&arguments).1, output);
}

#[test]
fn the_command_names_a_bad_argument() {
    let empty = tempfile::tempdir().unwrap();
    let folder = empty.path().to_str().unwrap();
    let cases: [(&[&str], &str); 3] = [
        (&["--seeds", "0"], "--seeds"),
        (&["--seed", "18446744073709551615", "--seeds", "2"], "past the largest seed"),
        (&["--engine", "native", "--against", folder], "--against"),
    ];
    for (arguments, cause) in cases {
        let (status, output) = sim(arguments);
        assert!(status == Some(2) && output.contains(cause), "{output}");
    }
}

#[test]
fn a_removal_that_is_slower_than_the_guarantees_assume_is_held_back() {
    for seed in [5126, 12310] {
        assert!(run_natively(seed..=seed).faults.contains_key("removal dropped as outside the assumptions"), "{seed}");
    }
}

#[test]
fn seeds_that_resend_a_write_across_an_erase_break_no_rule() {
    for seed in [10807, 12751, 13302, 17419] {
        assert!(run_natively(seed..=seed).answers["Erase"].contains_key("true"), "{seed}");
    }
}
