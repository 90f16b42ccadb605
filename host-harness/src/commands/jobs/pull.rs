//! `ledger pull`

use std::time::Duration;

use anyhow::Context;
use host_harness::datastore::open_cloud::BaseUrl;
use host_harness::jobs::{Remote, pull};
use host_harness::runtime::Runtime;
use indicatif::HumanDuration;
use serde_json::json;

use super::meter::Meter;
use crate::commands::config::Config;
use crate::commands::datastore_options::{Access, DatastoreOptions};
use crate::commands::game_options::GameOptions;
use crate::commands::status::Status;
use crate::commands::terminal::{note, plain, print_json, print_line};

/// Copy a live store and its markers into a local store. Run it again to resume, or to refresh the copy
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger pull --universe 1234 --store Players --db backup.db")]
pub struct Pull {
    #[command(flatten)]
    game: GameOptions,
    /// List the keys and state the cost, and copy nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    datastore: DatastoreOptions,
}

impl Pull {
    pub fn run(self) -> anyhow::Result<Status> {
        let config = Config::load()?;
        let universe = self.datastore.universe.or(config.universe);
        let universe = universe.context("name the live game with --universe ID, or in ledger.toml")?;
        let store = match self.game.store.clone().or(config.store) {
            Some(name) => name,
            None => self.game.load().context("name the store with --store")?.game.definition().name.clone(),
        };
        let runtime = Runtime::real_time();
        let remote = Remote::new(&runtime, self.datastore.connect(&runtime, universe)?);
        let url = self.datastore.url()?;
        let origin = match url {
            _ if url == BaseUrl::default() => format!("universe {universe}"),
            // An emulator takes another port each time it starts.
            _ if url.is_loopback() => format!("universe {universe} on this machine"),
            _ => format!("universe {universe} at {url}"),
        };
        let existing = self.datastore.file().exists().then(|| self.datastore.open_file(Access::Write)).transpose()?;
        let meter = Meter::new();
        let mut flags = vec!["--universe".into(), universe.to_string()];
        if url != BaseUrl::default() {
            flags.extend(["--api-url".into(), url.as_str().into()]);
        }
        let plan = pull::Pull::plan(&remote, existing.as_deref(), &store, &origin, &meter)?.reached_with(flags);

        let ([markers, records], rate) = (plan.reads()?, u64::from(self.datastore.rate().get()));
        let requests = markers + records;
        let time = HumanDuration(Duration::from_secs(requests * 60 / rate));
        meter.aside(|| {
            if plan.resumes_after() > 0 {
                note(format_args!("resuming after the {} values already copied", plan.resumes_after()));
            }
            note(format_args!(
                "{records} records and {markers} markers to read: {requests} requests, about {time} at {rate} a minute"
            ));
        });
        if self.dry_run {
            if self.json {
                print_json(&json!({ "records": records, "markers": markers, "requests": requests }))?;
            }
            return Ok(Status::Done);
        }

        let local = existing.map_or_else(|| self.datastore.open_file(Access::Write), Ok)?;
        let done = plan.run(&local, &meter, |record| meter.aside(|| note(plain(&format!("error: {record}")))));
        drop(meter);
        let pull::Bookmark { copied, removed, failed, .. } =
            done.context("the pull stopped; run it again to resume")?;
        if self.json {
            print_json(&json!({ "copied": copied, "removed": removed, "failed": failed }))?;
        } else {
            print_line(format_args!("copied: {copied}, gone since the last pull: {removed}, not read: {failed}"))?;
        }
        Ok(if failed == 0 { Status::Done } else { Status::Refused })
    }
}
