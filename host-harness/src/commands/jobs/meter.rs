//! Progress on standard error: a bar on a terminal, and in a log a line now and then.

use std::cell::Cell;
use std::time::{Duration, Instant};

use host_harness::jobs::Progress;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::commands::terminal::note;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Meter {
    bar: ProgressBar,
    logged: Cell<Instant>,
}

impl Meter {
    pub fn new() -> Self {
        Self { bar: ProgressBar::no_length().with_finish(ProgressFinish::AndClear), logged: Instant::now().into() }
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    /// The time left at the pace of the whole stage. A rate cap works in bursts, which mislead an estimate from the last
    /// few seconds.
    fn time_left(elapsed: Duration, done: u64, total: u64) -> HumanDuration {
        let seconds = elapsed.as_secs_f64() * total.saturating_sub(done) as f64 / done.max(1) as f64;
        HumanDuration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}

impl Progress for Meter {
    fn begin(&self, stage: &str, total: Option<u64>) {
        let template = if total.is_some() { "{msg} {wide_bar} {percent}%, ETA {left}" } else { "{msg} {human_pos}" };
        let left = |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
            _ = write!(out, "{}", Self::time_left(state.elapsed(), state.pos(), state.len().unwrap_or(0)));
        };
        self.bar.set_style(ProgressStyle::with_template(template).expect("it is valid").with_key("left", left));
        self.bar.reset();
        total.map_or_else(|| self.bar.unset_length(), |total| self.bar.set_length(total));
        self.bar.set_message(stage.to_owned());
    }

    fn advance(&self, steps: u64) {
        self.bar.inc(steps);
        if self.logged.get().elapsed() >= LOG_INTERVAL && self.bar.is_hidden() {
            self.logged.set(Instant::now());
            let (stage, done) = (self.bar.message(), self.bar.position());
            let Some(total) = self.bar.length() else { return note(format_args!("{stage} {done}")) };
            let (percent, left) = (done * 100 / total.max(1), Self::time_left(self.bar.elapsed(), done, total));
            note(format_args!("{stage} {percent}%, ETA {left}"));
        }
    }
}
