//! `ledger run`

use std::io::{self, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use host_harness::datastore::{Mock, MockOptions};
use host_harness::escape::escaped;
use host_harness::luau::roblox::{Level, Options, Server};
use host_harness::luau::script::{Binding, Original};
use host_harness::runtime::Runtime;
use host_harness::store::Builder;

use crate::commands::datastore_options::{Access, DatastoreOptions, LiveFlags};
use crate::commands::game_options::EngineOption;
use crate::commands::status::Status;
use crate::commands::terminal::note;

const MOCK_SECONDS_MAX: u32 = 120;

/// Run a Luau script with Ledger's API, on a mock datastore and virtual time unless --db or --universe is given
///
/// It ends when the script returns, and fails if any thread had an uncaught error.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger run tests/market.luau")]
#[command(mut_arg("db", |db| db.help("A local store, in place of the mock")))]
pub struct Run {
    /// The script. It requires "@ledger", or the modules of the project around it
    script: PathBuf,
    #[command(flatten)]
    engine: EngineOption,
    /// Use your own copy of the Luau Ledger package, in this folder, instead of ours
    #[arg(long, value_name = "DIR", conflicts_with_all = ["engine", "db", "universe"])]
    against: Option<PathBuf>,
    /// The folder that requires may not leave, if that is above the project's own
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Fail after this long on the system's clock [default: 120 on the mock, and otherwise never]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Make op ids, autosave times, GUIDs and random numbers the same on every run
    #[arg(long, value_name = "N", conflicts_with_all = ["db", "universe"])]
    seed: Option<u64>,
    #[command(flatten)]
    datastore: DatastoreOptions,
    /// Let the script write to a live game, and load sessions there. It cannot be asked first
    #[arg(long, help_heading = "Writing to a live game")]
    yes: bool,
    #[command(flatten)]
    live: LiveFlags,
}

fn write(level: Level, text: &str) {
    match level {
        // A reader that has gone is no reason to stop the script halfway.
        Level::Print => _ = writeln!(io::stdout(), "{}", escaped(text)),
        Level::Warn => note(text),
        Level::Error => note(format_args!("error: {text}")),
    }
}

impl Run {
    pub fn run(self) -> Result<Status> {
        ensure!(!self.script.is_dir(), "{} is a folder: name a script in it", self.script.display());
        // A universe in ledger.toml is left alone, so that a game's tests never reach it by themselves.
        let is_real = self.datastore.db.is_some() || self.datastore.universe.is_some();
        ensure!(is_real || self.datastore.arguments().is_empty(), "the Open Cloud flags need --universe");
        let real_time = Runtime::real_time();
        let runtime = if is_real { real_time } else { Runtime::virtual_time(real_time.unix_time().floor()) };
        let options =
            Options { root: self.root.clone(), output: Rc::new(write), seed: self.seed, ..Options::default() };
        let server = Server::live(&self.script, &runtime, options)?;
        if is_real { self.run_on_real(&server) } else { self.run_on_mock(&server) }
    }

    fn run_on_mock(&self, server: &Server) -> Result<Status> {
        let mock = Mock::new(&server.runtime(), MockOptions::default()).server(0);
        server.set_data_stores(&mock)?;
        let seeded = |settings: Builder| match self.seed {
            Some(seed) => settings.seed(seed).node(format!("{seed:016x}")),
            None => settings,
        };
        let _binding = match &self.against {
            Some(library) => Original::install(server, library).map(|_| None).context("--against")?,
            None => Some(Binding::install(server, &self.engine.start()?, Rc::new(mock), seeded)?),
        };
        Ok(self.run_script(server, self.timeout.or(Some(MOCK_SECONDS_MAX))))
    }

    fn run_on_real(&self, server: &Server) -> Result<Status> {
        let runtime = server.runtime();
        let datastore = self.datastore.open(&runtime, Access::Write)?.datastore();
        let is_live = datastore.is_live();
        let mut live = self.live.options(server.ledger_version());
        // With no version the core itself writes nothing, not even for a session that was loaded on a mock.
        live.ledger_version.take_if(|_| !self.yes);
        server.refuse_data_stores("with --db or --universe, only Ledger's own calls reach the datastore")?;
        let binding = Binding::install(server, &self.engine.start()?, datastore, |settings| settings.live(live))?;
        if is_live && !self.yes {
            binding.forbid_writes("a script writes to a live game only with --yes");
        }
        // This wakes the runtime in time to see that the script is late.
        self.timeout.into_iter().for_each(|seconds| runtime.spawn(runtime.sleep(f64::from(seconds) + 0.1)));
        let status = self.run_script(server, self.timeout);
        let failures = server.failures().len();
        if let Err(denial) = runtime.block_on(binding.finish())?.result {
            note(format_args!("error: the script's sessions were not all saved: {denial}"));
            return Ok(Status::Unresolved);
        }
        Ok(if server.failures().len() > failures { Status::Refused } else { status })
    }

    fn run_script(&self, server: &Server, seconds_max: Option<u32>) -> Status {
        let time_max = seconds_max.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
        match server.run_for(&self.script, time_max) {
            Ok(_) if server.failures().is_empty() => return Status::Done,
            Ok(_) => note("error: the script returned, but with the errors above"),
            Err(error) => note(format_args!("error: {error}")),
        }
        Status::Refused
    }
}
