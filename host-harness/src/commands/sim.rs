//! `ledger sim`

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Context;
use host_harness::Engine;
use host_harness::simulator::{Report, Rule, Scenario, Side, Simulator, Summary, Violation};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use super::shell;
use super::status::Status;
use super::terminal::print_line;

/// The failures whose traces are printed.
const TRACES_MAX: usize = 3;

/// Run fleets of servers on the mock under faults, and check the guarantees
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger sim --seeds 100")]
pub struct Sim {
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many seeds to run
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The build of the core to run. With both, each seed must do exactly the same on each
    #[arg(long, value_enum, default_value_t = Engines::Both)]
    engine: Engines,
    /// Mix in servers that run the copy of the Luau Ledger package in this folder
    #[arg(long, value_name = "DIR")]
    against: Option<PathBuf>,
    /// Print every event of one seed
    #[arg(long, conflicts_with = "seeds")]
    trace: bool,
    /// Instead of seeds, try every order of a few calls' requests that switches server at most this often in mid-call
    #[arg(long, value_name = "SWITCHES", conflicts_with_all = ["seed", "seeds", "against", "trace", "engine"])]
    explore: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Engines {
    Both,
    Native,
    Wasm,
}

/// What the seeds so far have shown.
#[derive(Default)]
struct Findings {
    summary: Summary,
    /// The lowest seeds that ours failed on, and what to print of each.
    failures: BTreeMap<u64, Vec<String>>,
    /// The lowest seed on which the original broke each rule, and how.
    examples: BTreeMap<Rule, (u64, String)>,
}

impl Sim {
    pub fn run(self) -> anyhow::Result<Status> {
        self.explore.map_or_else(|| self.run_seeds(), explore)
    }

    fn run_seeds(&self) -> anyhow::Result<Status> {
        let last = self.seed.checked_add(self.seeds - 1).context("--seed plus --seeds is past the largest seed")?;
        let simulator = |engine| Simulator { engine, against: self.against.clone() };
        let first = simulator(if self.engine == Engines::Wasm { Engine::wasm()? } else { Engine::native() });
        let second = (self.engine == Engines::Both).then(Engine::wasm).transpose()?.map(simulator);
        let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} seeds, ETA {eta}")?;
        let bar = ProgressBar::new(self.seeds).with_style(style).with_finish(ProgressFinish::AndClear);
        let findings = Mutex::new(Findings::default());
        (self.seed..=last).into_par_iter().try_for_each(|seed| {
            let mut report = first.run(seed)?;
            if let Some(second) = &second {
                report.compare(&second.run(seed)?);
            }
            if self.trace {
                bar.suspend(|| {
                    report.trace().chain(report.violations.iter().map(ToString::to_string)).try_for_each(print_line)
                })?;
            }
            self.record(&mut findings.lock().expect("no thread panics with it"), seed, &report);
            bar.inc(1);
            anyhow::Ok(())
        })?;
        drop(bar);
        let Findings { summary, failures, examples } = findings.into_inner()?;
        print_summary(&summary)?;
        for (rule, (seed, example)) in examples {
            let seeds = summary.violations[&(Side::Original, rule)];
            print_line(format_args!("in {seeds} seeds, such as {seed}, {example}"))?;
        }
        failures.values().flatten().try_for_each(print_line)?;
        let mut ours = summary.violations.iter().filter(|((side, _), _)| *side == Side::Ours);
        ours.try_for_each(|((_, rule), seeds)| print_line(format_args!("in {seeds} seeds ours broke \"{rule}\"")))?;
        if failures.is_empty() {
            print_line("ours broke no rule")?;
        }
        Ok(if failures.is_empty() { Status::Done } else { Status::Refused })
    }

    fn record(&self, findings: &mut Findings, seed: u64, report: &Report) {
        findings.summary.add(report);
        for violation in report.violations.iter().filter(|violation| violation.side == Side::Original) {
            if findings.examples.get(&violation.rule).is_none_or(|(lowest, _)| seed < *lowest) {
                findings.examples.insert(violation.rule, (seed, violation.to_string()));
            }
        }
        if let Some(violation) = report.first_by(Side::Ours) {
            let replay = format!("  replay: {}", self.replay(seed));
            findings
                .failures
                .insert(seed, describe(format_args!("seed {seed}"), report, violation).chain([replay]).collect());
            if findings.failures.len() > TRACES_MAX {
                findings.failures.pop_last();
            }
        }
    }

    fn replay(&self, seed: u64) -> String {
        let engine = clap::ValueEnum::to_possible_value(&self.engine).expect("none is hidden");
        let (engine, against) = (Some(engine.get_name().into()), self.against.as_deref().map(shell::path_word));
        let flags = shell::flag_words([("--engine", engine), ("--against", against)]);
        format!("ledger sim --seed {seed} {} --trace", shell::line(&flags))
    }
}

fn describe(run: impl Display, report: &Report, violation: &Violation) -> std::vec::IntoIter<String> {
    [vec![format!("{run}: {violation}")], report.lead_up(violation)].concat().into_iter()
}

fn listed(counts: &BTreeMap<impl Display, u64>) -> String {
    counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
}

fn print_summary(summary: &Summary) -> io::Result<()> {
    let counts = [summary.seeds, summary.calls, summary.requests, summary.faults.values().sum()];
    let ([seeds, calls, requests, faults], answers) = (counts.map(HumanCount), &summary.answers);
    print_line(format_args!("{seeds} seeds, {calls} calls, {requests} requests, {faults} faults"))?;
    print_line(format_args!("faults: {}", listed(&summary.faults)))?;
    print_line(format_args!("{} pairs of call and answer:", answers.values().map(BTreeMap::len).sum::<usize>()))?;
    answers.iter().try_for_each(|(call, answers)| print_line(format_args!("  {call:<17}{}", listed(answers))))?;
    summary.handovers.iter().try_for_each(|(what, count)| print_line(format_args!("{what} {count}")))
}

fn explore(switches: u32) -> anyhow::Result<Status> {
    let (simulator, scenarios) = (Simulator { engine: Engine::native(), against: None }, Scenario::all());
    let explore = |scenario: &Scenario| {
        let found = simulator.explore(scenario, switches)?;
        let reach = if found.was_bounded { format!("up to {switches} switches") } else { "every order".into() };
        let Some((report, violation)) = found.failure.as_ref().map(|report| (report, &report.violations[0])) else {
            print_line(format_args!(
                "{}: {} states in {reach}, no violation",
                scenario.name,
                HumanCount(found.states)
            ))?;
            return Ok(Status::Done);
        };
        describe(scenario.name, report, violation).try_for_each(print_line)?;
        anyhow::Ok(Status::Refused)
    };
    scenarios.par_iter().map(explore).try_reduce(|| Status::Done, |left, right| Ok(left.max(right)))
}
