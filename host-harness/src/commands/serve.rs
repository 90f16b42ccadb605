//! `ledger serve`

use std::path::PathBuf;

use anyhow::{Context, ensure};
use host_harness::datastore::emulator::{Emulator, EmulatorOptions, Faults, Permissions, random_key};
use host_harness::datastore::open_cloud::ApiKey;
use serde_json::json;

use super::datastore_options::DEFAULT_FILE;
use super::status::Status;
use super::terminal::{note, print_line};

/// Not ROBLOX_API_KEY, which may hold a live game's key.
const KEY_VARIABLE: &str = "LEDGER_SERVE_KEY";

const HELP: &str = "\
It makes up a key and prints it. To choose the key, set LEDGER_SERVE_KEY; that one is not printed.

Example:
  ledger serve --db ledger.db --port 8080 --drop-reply 0.1";

/// Offer a local store as an Open Cloud emulator, to this machine only
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Serve {
    /// The local store, which is made if it is missing
    #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE)]
    db: PathBuf,
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// The universe id to answer to
    #[arg(long, value_name = "ID", default_value_t = 1)]
    universe: u64,
    /// Print {"url", "universe", "key", "read_only_key"} as one line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    faults: FaultFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Faults (each a chance from 0 to 1, for every request)")]
struct FaultFlags {
    /// Close the connection before the request acts
    #[arg(long, value_name = "CHANCE", default_value_t = 0.0)]
    drop_request: f64,
    /// Close the connection after the request acts
    #[arg(long, value_name = "CHANCE", default_value_t = 0.0)]
    drop_reply: f64,
    /// Answer 429
    #[arg(long, value_name = "CHANCE", default_value_t = 0.0)]
    throttle: f64,
    /// Answer 503 before the request acts, or 500 after
    #[arg(long, value_name = "CHANCE", default_value_t = 0.0)]
    server_error: f64,
    /// Starts the choice of faults
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl FaultFlags {
    fn check(&self) -> anyhow::Result<Faults> {
        let Self { drop_request, drop_reply, throttle, server_error, seed } = *self;
        let chances = [drop_request, drop_reply, throttle, server_error];
        // As f32, so that chances such as 0.2, 0.4, 0.3 and 0.1 add up to 1.
        let is_sound = chances.iter().all(|chance| *chance >= 0.0) && chances.iter().sum::<f64>() as f32 <= 1.0;
        ensure!(is_sound, "a fault's chance is from 0 to 1, such as 0.1, and together they may not pass 1");
        Ok(Faults { seed, drop_request, drop_reply, throttle, server_error })
    }
}

impl Serve {
    pub fn run(self) -> anyhow::Result<Status> {
        let chosen = std::env::var_os(KEY_VARIABLE).map(|key| key.to_string_lossy().parse::<ApiKey>());
        let (chosen, read_only) = (chosen.transpose().context(KEY_VARIABLE)?, random_key()?);
        let options = EmulatorOptions {
            port: self.port,
            universe: self.universe,
            key: chosen.clone(),
            limited_keys: vec![(read_only.clone(), Permissions::READ_ONLY)],
            faults: self.faults.check()?,
            ..EmulatorOptions::default()
        };
        let emulator = Emulator::start(&self.db, options)?;
        let (url, universe, read_only) = (emulator.url().to_string(), self.universe, read_only.expose());
        let key = chosen.is_none().then(|| emulator.key().expose());
        if self.json {
            print_line(json!({ "url": url, "universe": universe, "key": key, "read_only_key": read_only }))?;
        } else {
            print_line(format_args!("Flags:          --universe {universe} --api-url {url}"))?;
            print_line(format_args!("Key:            ROBLOX_API_KEY={}", key.unwrap_or(&format!("${KEY_VARIABLE}"))))?;
            print_line(format_args!("Read-only key:  ROBLOX_API_KEY={read_only}"))?;
            note(format_args!("serving {:?} until you press Ctrl-C", self.db));
        }
        emulator.wait();
        anyhow::bail!("the emulator stopped")
    }
}
