//! Which datastore a command works on: a local file, or a live game through Open Cloud.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use host_harness::datastore::Sqlite;
use host_harness::datastore::open_cloud::{self, BaseUrl, OpenCloud, OpenCloudOptions};
use host_harness::datastore::sqlite::OpenError;
use host_harness::jobs::pull::Bookmark;
use host_harness::runtime::Runtime;
use host_harness::store::LiveOptions;
use ledger_core::world::datastore::Datastore;

use super::config::Config;
use super::describe::describe_time;
use super::shell;
use super::terminal::note;

/// The local store that is used when no datastore is named.
pub const DEFAULT_FILE: &str = "ledger.db";
const KEY_VARIABLE: &str = "ROBLOX_API_KEY";

/// The flags that choose a datastore.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Datastore")]
pub struct DatastoreOptions {
    /// A local store [default: ledger.db, unless a universe is given]
    #[arg(long, value_name = "FILE")]
    pub db: Option<PathBuf>,
    /// The live game with this universe id. The API key is read from ROBLOX_API_KEY
    #[arg(long, value_name = "ID")]
    pub universe: Option<u64>,
    /// Reach Open Cloud here, such as at the address that `ledger serve` prints
    // Checked later, since clap would repeat a bad address, which may hold a secret.
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// The most Open Cloud requests a minute. They spend the live game's budget [default: 100]
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
    /// Take a live datastore that does not exist as empty, not as a mistyped name
    #[arg(long)]
    allow_new_datastore: bool,
}

/// The flags that say what a write may do on a live datastore.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Writing to a live game")]
pub struct LiveFlags {
    /// The version of Ledger that the game's servers run [default: from the game's package files]
    #[arg(long, value_name = "VERSION")]
    ledger_version: Option<String>,
    /// Compact a key when that is due. This stores what your copy of the game makes of it, for good
    #[arg(long)]
    compact: bool,
    /// Write even to a key whose log holds ops that your copy of the reducer refuses
    #[arg(long)]
    allow_refused_ops: bool,
}

impl LiveFlags {
    /// What the flags allow. `packaged` is the Ledger version that the game's package files name.
    pub fn options(&self, packaged: Option<String>) -> LiveOptions {
        LiveOptions {
            ledger_version: self.ledger_version.clone().or(packaged),
            compact: self.compact,
            allow_refused_ops: self.allow_refused_ops,
        }
    }
}

/// What a command will do with its datastore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A missing local store is an error.
    Read,
    /// A missing local store is made.
    Write,
}

/// An open datastore.
#[derive(Clone)]
pub enum Opened {
    /// A SQLite file.
    Local { store: Rc<Sqlite>, path: PathBuf },
    /// A live game.
    Live { cloud: Rc<OpenCloud>, universe: u64 },
}

impl DatastoreOptions {
    /// Opens the datastore. `--db` overrides a universe in ledger.toml.
    pub fn open(&self, runtime: &Runtime, access: Access) -> Result<Opened> {
        Ok(match self.live_universe()? {
            Some(universe) => Opened::Live { cloud: self.connect(runtime, universe)?, universe },
            None => Opened::Local { store: self.open_file(access)?, path: self.file().into() },
        })
    }

    /// Whether the datastore is a live game, or a local store that has been made.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.live_universe()?.is_some() || self.file().exists())
    }

    /// The universe, unless the datastore is a local one.
    fn live_universe(&self) -> Result<Option<u64>> {
        match (&self.db, self.universe.or(Config::load()?.universe)) {
            (Some(_), _) if self.universe.is_some() => bail!("--db and --universe name two datastores: give one"),
            (None, Some(universe)) => Ok(Some(universe)),
            _ => {
                let for_cloud = self.api_url.is_some() || self.rate.is_some() || self.allow_new_datastore;
                ensure!(!for_cloud, "--api-url, --rate and --allow-new-datastore need --universe, and no --db");
                Ok(None)
            }
        }
    }

    /// The local store's file.
    pub fn file(&self) -> &Path {
        self.db.as_deref().unwrap_or(Path::new(DEFAULT_FILE))
    }

    /// Opens the local store, whatever else is given.
    pub fn open_file(&self, access: Access) -> Result<Rc<Sqlite>> {
        let opened = match access {
            Access::Read => Sqlite::open_existing(self.file()),
            Access::Write => Sqlite::open(self.file()),
        };
        match opened {
            Err(missing @ OpenError::Missing(_)) => bail!("{missing}: name one with --db, or a game with --universe"),
            other => Ok(Rc::new(other?)),
        }
    }

    /// A client of `universe`, whatever else is given. It has sent nothing yet.
    pub fn connect(&self, runtime: &Runtime, universe: u64) -> Result<Rc<OpenCloud>> {
        let url = self.url()?;
        let key = std::env::var_os(KEY_VARIABLE).with_context(|| format!("set {KEY_VARIABLE} to an Open Cloud key"))?;
        let key = key.to_string_lossy().parse().context(KEY_VARIABLE)?;
        let options = OpenCloudOptions {
            universe,
            requests_per_minute: self.rate(),
            allow_new_datastore: self.allow_new_datastore,
        };
        Ok(Rc::new(open_cloud::connect(runtime, url, key, options)))
    }

    /// Where Open Cloud is.
    pub fn url(&self) -> Result<BaseUrl> {
        Ok(self.api_url.as_deref().map(str::parse).transpose()?.unwrap_or_default())
    }

    /// The most requests a minute.
    pub fn rate(&self) -> NonZeroU32 {
        self.rate.unwrap_or(OpenCloudOptions::REQUESTS_PER_MINUTE)
    }

    /// The flags as they were given, unquoted, for a command that is printed to be run later.
    pub fn arguments(&self) -> Vec<String> {
        let mut words = shell::flag_words([
            ("--db", self.db.as_deref().map(shell::path_word)),
            ("--universe", self.universe.map(|universe| universe.to_string())),
            ("--api-url", self.api_url.clone()),
            ("--rate", self.rate.map(|rate| rate.to_string())),
        ]);
        words.extend(self.allow_new_datastore.then(|| "--allow-new-datastore".into()));
        words
    }
}

impl Opened {
    /// If `store` is only a copy of a live one here, says so and gives the pull that made it.
    pub fn note_copy(&self, store: &str) -> Result<Option<Bookmark>> {
        let Self::Local { store: local, path } = self else { return Ok(None) };
        Ok(Bookmark::of(local, store)?.inspect(|pull| {
            let (origin, time) = (&pull.origin, describe_time(pull.started_at));
            let gaps = if pull.finished && pull.failed == 0 { "" } else { " that is NOT COMPLETE" };
            note(format_args!("note: {path:?} is a copy{gaps}, pulled from {origin} from {time} on"));
        }))
    }

    /// The datastore, for a store to use.
    pub fn datastore(&self) -> Rc<dyn Datastore> {
        match self {
            Self::Local { store, .. } => store.clone(),
            Self::Live { cloud, .. } => cloud.clone(),
        }
    }
}

/// Its name in a sentence.
impl std::fmt::Display for Opened {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Local { path, .. } => write!(formatter, "the local store {path:?}"),
            Self::Live { universe, .. } => write!(formatter, "the live universe {universe}"),
        }
    }
}
