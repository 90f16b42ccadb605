//! Runs fleets of servers on the mock under faults, in virtual time, and judges all that they store and answer.
//!
//! A run is a pure function of its seed. `docs/guarantees.md` says what is checked, and what is assumed.
//!
//! ```
//! use host_harness::Engine;
//! use host_harness::simulator::Simulator;
//!
//! let report = Simulator { engine: Engine::native(), against: None }.run(7)?;
//! assert!(report.violations.is_empty());
//! # Ok::<(), host_harness::Error>(())
//! ```

mod call;
mod explore;
mod game;
mod jumps;
mod network;
mod oracle;
mod plan;
mod recovery;
mod report;
mod run;
mod scenario;
mod servers;
mod trace;
mod workload;
mod world;

use std::path::PathBuf;

use ledger_core::Error;
use ledger_core::limits::CLOCK_SKEW_MAX;

pub use explore::Exploration;
pub use report::{Report, Rule, Side, Summary, Violation};
pub use scenario::Scenario;

use crate::Engine;

/// The calls that a run draws. Loads, shutdowns and recovery come on top.
const CALLS: u32 = 150;
const DAY: f64 = 86_400.0;
const START: f64 = 1_800_000_000.0;
/// The most that a server's clock is from the datastore's. Clocks give whole seconds, which can add one.
const SKEW_MAX: f64 = CLOCK_SKEW_MAX - 1.0;

/// What fleets are made of.
#[derive(Clone)]
pub struct Simulator {
    /// The engine of our servers.
    pub engine: Engine,
    /// The folder of a copy of the Luau Ledger package, which some servers then run.
    pub against: Option<PathBuf>,
}

impl Simulator {
    /// Runs one seed. The error is for a server that cannot start.
    pub fn run(&self, seed: u64) -> Result<Report, Error> {
        run::run(self, seed).map(|world| Report::of(&world))
    }
}
