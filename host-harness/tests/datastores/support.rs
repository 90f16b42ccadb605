//! What the datastore tests share.

use std::fmt::Debug;
use std::num::NonZeroU32;

use host_harness::datastore::Sqlite;
use host_harness::datastore::emulator::{Emulator, EmulatorOptions, Quirks};
use host_harness::datastore::open_cloud::{ApiKey, OpenCloud, OpenCloudOptions, connect};
use host_harness::runtime::Runtime;
use ledger_core::world::datastore::{Datastore, DatastoreError, Intent, Place, Stamp, Written};
use tempfile::TempDir;

pub const START: f64 = 1_800_000_000.0;

pub fn at(key: &str) -> Place {
    Place::new("Players", key)
}

pub async fn text(store: &dyn Datastore, key: &str) -> Option<String> {
    store.read(at(key), Intent::Read).await.unwrap().map(|entry| entry.text)
}

/// An update that does not look at what it replaces.
pub async fn put(store: &dyn Datastore, key: &str, text: &str) -> Stamp {
    let before = store.read(at(key), Intent::Update).await.unwrap();
    stored(store.write(at(key), text.into(), before.map(|entry| entry.stamp.tag)).await)
}

/// Adds `name` to the list at `key` exactly once as the core would: after any failure, look before writing again.
pub async fn append(store: &dyn Datastore, key: &str, name: &str) {
    let mut intent = Intent::Update;
    for _ in 0..2000 {
        let attempt = async {
            let before = store.read(at(key), intent).await?;
            let mut names = names_in(before.as_ref().map_or("[]", |entry| &entry.text));
            if names.iter().any(|known| known == name) {
                return Ok(true);
            }
            names.push(name.into());
            let text = serde_json::to_string(&names).unwrap();
            Ok(store.write(at(key), text, before.map(|entry| entry.stamp.tag)).await? != Written::Conflict)
        };
        intent = match attempt.await {
            Ok(true) => return,
            Ok(false) => Intent::Reread,
            Err(DatastoreError::Unavailable(_)) => Intent::Update,
            Err(error) => panic!("{error}"),
        };
    }
    panic!("{name} was never stored");
}

pub fn names_in(text: &str) -> Vec<String> {
    serde_json::from_str(text).unwrap()
}

#[track_caller]
pub fn stored(outcome: Result<Written, DatastoreError>) -> Stamp {
    match outcome {
        Ok(Written::Stored(stamp)) => stamp,
        other => panic!("not stored: {other:?}"),
    }
}

#[track_caller]
pub fn assert_rejected<T: Debug>(outcome: Result<T, DatastoreError>, words: &str) {
    assert!(matches!(&outcome, Err(DatastoreError::Rejected(cause)) if cause.contains(words)), "{outcome:?}");
}

#[track_caller]
pub fn assert_unavailable<T: Debug>(outcome: Result<T, DatastoreError>) {
    assert!(matches!(outcome, Err(DatastoreError::Unavailable(_))), "{outcome:?}");
}

pub fn unpaced() -> OpenCloudOptions {
    OpenCloudOptions { requests_per_minute: NonZeroU32::MAX, ..OpenCloudOptions::new(1) }
}

/// An emulator on loopback, with a store of its own.
pub struct Served {
    pub runtime: Runtime,
    pub emulator: Emulator,
    pub file: Sqlite,
    _folder: TempDir,
}

impl Served {
    pub fn new(options: EmulatorOptions) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("served.db");
        let emulator = Emulator::start(&path, options).unwrap();
        Self { runtime: Runtime::real_time(), emulator, file: Sqlite::open(path).unwrap(), _folder: folder }
    }

    /// With `[1]` at key `1` of `Players`.
    pub fn seeded(options: EmulatorOptions) -> Self {
        let served = Self::new(options);
        served.runtime.block_on(put(&served.file, "1", "[1]"));
        served
    }

    pub fn quirky(quirks: Quirks) -> Self {
        Self::seeded(EmulatorOptions { quirks, ..EmulatorOptions::default() })
    }

    pub fn client(&self) -> OpenCloud {
        self.client_with(self.emulator.key(), unpaced())
    }

    pub fn client_with(&self, key: &ApiKey, options: OpenCloudOptions) -> OpenCloud {
        connect(&self.runtime, self.emulator.url(), key.clone(), options)
    }
}
