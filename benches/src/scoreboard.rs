//! Times work under criterion, and sets it beside Ledger 4.0.6's recorded time for the same work.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use mlua::Lua;
use mlua::chunk::Compiler;

use crate::workloads;

/// What the calibration script took on the machine where the baselines were recorded.
const CALIBRATION_BASELINE_MS: f64 = 115.0;

/// The timings of one run.
pub struct Scoreboard {
    criterion: Criterion,
    /// This machine's time for the calibration script over that machine's.
    scale: Option<f64>,
    rows: Vec<(String, f64, Option<f64>)>,
}

impl Scoreboard {
    /// Begins a run by timing the calibration script: interpreted, sandboxed, at optimisation level 2.
    pub fn calibrated() -> Self {
        let criterion = Criterion::default().warm_up_time(Duration::from_millis(300)).sample_size(20);
        let criterion = criterion.measurement_time(Duration::from_millis(1500)).configure_from_args();
        let lua = Lua::new();
        lua.enable_jit(false);
        lua.set_compiler(Compiler::new().set_optimization_level(2));
        lua.sandbox(true).expect("a new VM can be sandboxed");
        let script = lua.load(workloads::read("calibrate.luau")).into_function().expect("the script compiles");
        // Outside criterion, so that a filter on the benchmarks' names leaves it in.
        let times = (0..9).map(|_| milliseconds(1, || script.call::<f64>(()).expect("the script runs")));
        Self { criterion, scale: median(times.collect()).map(|time| time / CALIBRATION_BASELINE_MS), rows: Vec::new() }
    }

    /// Times `work`, which took Ledger 4.0.6 `baseline_ms`.
    pub fn time<T>(&mut self, name: &str, baseline_ms: f64, mut work: impl FnMut() -> T) {
        self.time_each(name, Some(baseline_ms), |runs| milliseconds(runs, &mut work));
    }

    /// As [`time`](Self::time), for work with untimed set-up, which need have no baseline. `run` does it that many times
    /// and gives the milliseconds.
    pub fn time_each(&mut self, name: &str, baseline_ms: Option<f64>, mut run: impl FnMut(u64) -> f64) {
        let mut samples = Vec::new();
        self.criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|runs| {
                let total = run(runs);
                samples.push(total / runs as f64);
                Duration::from_secs_f64(total / 1e3)
            });
        });
        self.rows.extend(median(samples).map(|time| (name.to_owned(), time, baseline_ms)));
    }

    /// Prints each median beside the baseline, scaled to this machine.
    pub fn print(&self) {
        let scale = self.scale.unwrap_or(1.0);
        println!(
            "\nThe calibration script took {:.1} ms, so the baselines are scaled by {scale:.3}.",
            scale * CALIBRATION_BASELINE_MS
        );
        println!("{:<36}{:>12}{:>14}{:>14}", "", "ms", "4.0.6, scaled", "times faster");
        for (name, time, baseline) in &self.rows {
            let beside =
                baseline.map(|baseline| format!("{:>14.4}{:>14.1}", baseline * scale, baseline * scale / time));
            println!("{name:<36}{time:>12.4}{}", beside.unwrap_or_default());
        }
    }
}

/// The time that `runs` runs of `work` take, the dropping of their results included.
pub fn milliseconds<T>(runs: u64, mut work: impl FnMut() -> T) -> f64 {
    let start = Instant::now();
    (0..runs).for_each(|_| drop(black_box(work())));
    start.elapsed().as_secs_f64() * 1e3
}

/// The middle one of `times`.
pub fn median(mut times: Vec<f64>) -> Option<f64> {
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied()
}
