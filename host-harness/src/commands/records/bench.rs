//! `ledger bench`

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use host_harness::{Engine, Error, Folder};
use ledger_core::fold::Guards;

use super::files::{self, Source};
use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;
use crate::commands::terminal::print_line;

/// Time the loading and the compacting of a record on both engines
///
/// A load goes from the record's text to its state, and a compaction from its text to the new text. Each figure is the
/// median of runs that start afresh from the text.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger bench --game game.luau record.json")]
pub struct Bench {
    #[command(flatten)]
    game: GameOptions,
    /// How long to spend on each figure
    #[arg(long, value_name = "MS", default_value_t = 500)]
    time: u64,
    #[arg(value_name = "FILE", required = true, help = files::HELP)]
    files: Vec<PathBuf>,
}

impl Bench {
    pub fn run(self) -> anyhow::Result<Status> {
        let game = self.game.load()?.game;
        let folders =
            [("wasm", Folder::new(&Engine::wasm()?, &game)?), ("native", Folder::new(&Engine::native(), &game)?)];
        files::for_each_record(&self.files, |record, source| self.bench(&folders, &record, source), |_, _| Ok(()))
    }

    fn bench(&self, folders: &[(&str, Folder)], record: &str, source: &Source<'_>) -> anyhow::Result<Status> {
        let op_count = folders[0].1.fold(record)?.applied.len();
        print_line(format_args!("{}: {op_count} ops, {} bytes", source.name(), record.len()))?;
        print_line(format_args!("{:<9}{:<10}{:>12}{:>14}{:>10}", "", "engine", "ms", "ops/s", "MB/s"))?;
        let row = |work: &str, engine: &str, time: Duration| {
            let seconds = time.as_secs_f64();
            let (ops, megabytes) = (op_count as f64 / seconds, record.len() as f64 / 1e6 / seconds);
            print_line(format_args!("{work:<9}{engine:<10}{:>12.3}{ops:>14.0}{megabytes:>10.1}", seconds * 1e3))
        };
        for (engine, folder) in folders {
            row("load", engine, self.median(|| folder.fold(record))?)?;
        }
        for (engine, folder) in folders {
            row("compact", engine, self.median(|| folder.compact(record, Guards::On))?)?;
        }
        Ok(Status::Done)
    }

    fn median<T>(&self, work: impl Fn() -> Result<T, Error>) -> Result<Duration, Error> {
        const RUNS_MIN: usize = 5;
        let (began, mut times) = (Instant::now(), Vec::new());
        while times.len() < RUNS_MIN || began.elapsed() < Duration::from_millis(self.time) {
            let start = Instant::now();
            drop(black_box(work()?));
            times.push(start.elapsed());
        }
        times.sort_unstable();
        Ok(times[times.len() / 2])
    }
}
