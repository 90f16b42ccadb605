//! `ledger bench`

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use host_harness::check::against::{Purpose, Reference};
use host_harness::{Engine, Error, Folder};
use ledger_core::fold::Guards;

use super::files::{self, Source};
use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;
use crate::commands::terminal::print_line;

const ENGINES: [&str; 3] = ["wasm", "native", "original"];
const TURNS: u32 = 5;

/// Time the loading and the compacting of a record on both engines
///
/// A load goes from the record's text to its state, and a compaction from its text to the new text. Each figure is the
/// median CPU time of runs that start afresh from the text. The engines take turns, to meet the same noise.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger bench --game game.luau record.json")]
pub struct Bench {
    #[command(flatten)]
    game: GameOptions,
    /// How long to spend on each figure
    #[arg(long, value_name = "MS", default_value_t = 500)]
    time: u64,
    /// Also time your own copy of the Luau Ledger package, in this folder, compiled as Roblox compiles it
    #[arg(long, value_name = "DIR")]
    against: Option<PathBuf>,
    #[arg(value_name = "FILE", required = true, help = files::HELP)]
    files: Vec<PathBuf>,
}

/// One way of doing some work, which gives the CPU time it took.
type Timed<'a> = Box<dyn Fn() -> Result<Duration, Error> + 'a>;

fn timed<'a, T>(work: impl Fn() -> Result<T, Error> + 'a) -> Timed<'a> {
    Box::new(move || {
        let start = ThreadTime::now();
        drop(black_box(work()?));
        Ok(start.elapsed())
    })
}

impl Bench {
    pub fn run(self) -> anyhow::Result<Status> {
        let game = self.game.load()?.game;
        let folders = [Folder::new(&Engine::wasm()?, &game)?, Folder::new(&Engine::native(), &game)?];
        let reference = self.game.reference(self.against.as_deref(), Purpose::Timing)?;
        let work = |record: String, source: &Source<'_>| self.bench(&folders, reference.as_ref(), &record, source);
        files::for_each_record(&self.files, work, |_, _| Ok(()))
    }

    fn bench(
        &self,
        folders: &[Folder; 2],
        reference: Option<&Reference>,
        record: &str,
        source: &Source<'_>,
    ) -> anyhow::Result<Status> {
        let op_count = folders[0].fold(record)?.applied.len();
        let mut loads = Vec::from(folders.each_ref().map(|folder| timed(|| folder.fold(record))));
        let mut compactions = Vec::from(folders.each_ref().map(|folder| timed(|| folder.compact(record, Guards::On))));
        if let Some(reference) = reference {
            loads.push(Box::new(|| reference.time_load(record)));
            compactions.push(Box::new(|| reference.time_compaction(record)));
        }
        print_line(format_args!("{}: {op_count} ops, {} bytes", source.name(), record.len()))?;
        let faster = if reference.is_some() { "  times faster" } else { "" };
        print_line(format_args!("{:<9}{:<10}{:>12}{:>14}{:>10}{faster}", "", "engine", "ms", "ops/s", "MB/s"))?;
        for (work, ways) in [("load", loads), ("compact", compactions)] {
            let medians = self.medians(&ways)?;
            for (engine, seconds) in ENGINES.iter().zip(&medians) {
                let (ops, megabytes) = (op_count as f64 / seconds, record.len() as f64 / 1e6 / seconds);
                let faster = medians.get(2).map(|original| format!("{:>14.1}", original / seconds)).unwrap_or_default();
                let time = seconds * 1e3;
                print_line(format_args!("{work:<9}{engine:<10}{time:>12.3}{ops:>14.0}{megabytes:>10.1}{faster}"))?;
            }
        }
        Ok(Status::Done)
    }

    /// The median seconds of each way.
    fn medians(&self, ways: &[Timed<'_>]) -> Result<Vec<f64>, Error> {
        let mut times = vec![Vec::new(); ways.len()];
        for _ in 0..TURNS {
            for (way, times) in ways.iter().zip(&mut times) {
                let (began, count) = (Instant::now(), times.len());
                while times.len() == count || began.elapsed() < Duration::from_millis(self.time) / TURNS {
                    times.push(way()?);
                }
            }
        }
        let median = |mut times: Vec<Duration>| {
            times.sort_unstable();
            times[times.len() / 2].as_secs_f64()
        };
        Ok(times.into_iter().map(median).collect())
    }
}
