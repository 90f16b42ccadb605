//! A datastore in one SQLite file, which several processes may share.

mod bulk;
mod file;
mod rows;

use std::path::Path;
use std::time::SystemTime;

use ledger_core::world::datastore::{
    Datastore, DatastoreError, Entry, Intent, KeyPage, Place, Reply, Version, Written, check_name,
};
use rusqlite::{Connection, ErrorCode};

pub use bulk::{Imported, Snapshot};
pub use file::OpenError;
pub use rows::{Condition, Revision};

/// A local datastore. A write is on disk before it is acknowledged, and each key keeps its last 100 versions.
///
/// ```
/// use host_harness::datastore::Sqlite;
/// use host_harness::runtime::Runtime;
/// use ledger_core::world::datastore::{Datastore, Place};
///
/// let folder = tempfile::tempdir()?;
/// let store = Sqlite::open(folder.path().join("game.db"))?;
/// Runtime::real_time().block_on(store.write(Place::new("Players", "1"), "[1]".into(), None))?;
/// assert_eq!(store.datastores()?, ["Players"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Sqlite {
    connection: Connection,
    now: Box<dyn Fn() -> f64>,
}

impl Sqlite {
    /// Opens the store at `path`, or makes one there. Any other file is refused and left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        file::connect(path.as_ref(), true).map(Self::new)
    }

    /// As [`open`](Self::open), but a mistyped path is an error and not an empty store.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        file::connect(path.as_ref(), false).map(Self::new)
    }

    fn new(connection: Connection) -> Self {
        Self { connection, now: Box::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()) }
    }

    /// Takes the time of each write from `now`, in seconds since 1970, instead of the system's clock.
    pub fn with_clock(self, now: impl Fn() -> f64 + 'static) -> Self {
        Self { now: Box::new(now), ..self }
    }
}

/// A busy file may be free later, and after a failed flush the write may be on disk.
fn failed(error: rusqlite::Error) -> DatastoreError {
    let cause = format!("SQLite: {error}");
    match error.sqlite_error_code() {
        Some(
            ErrorCode::DatabaseBusy
            | ErrorCode::DatabaseLocked
            | ErrorCode::FileLockingProtocolFailed
            | ErrorCode::SystemIoFailure,
        ) => DatastoreError::Unavailable(cause),
        _ => DatastoreError::Rejected(cause),
    }
}

impl Datastore for Sqlite {
    fn is_live(&self) -> bool {
        false
    }

    fn read(&self, place: Place, _: Intent) -> Reply<'_, Option<Entry>> {
        Box::pin(async move { Ok(self.revision(&place, None)?.and_then(Revision::into_entry)) })
    }

    fn write(&self, place: Place, text: String, expected: Option<String>) -> Reply<'_, Written> {
        Box::pin(async move {
            let condition = expected.as_deref().map_or(Condition::Missing, Condition::Version);
            self.put(&place, Some(&text), None, condition)
        })
    }

    fn remove(&self, place: Place) -> Reply<'_, ()> {
        Box::pin(async move { self.put(&place, None, None, Condition::Present).map(drop) })
    }

    fn read_version(&self, place: Place, version: String) -> Reply<'_, Option<String>> {
        Box::pin(
            async move { Ok(self.revision(&place, Some(&version))?.ok_or_else(|| place.no_version(&version))?.text) },
        )
    }

    fn list_versions(&self, place: Place, limit: u32) -> Reply<'_, Vec<Version>> {
        Box::pin(async move { self.versions(&place, limit) })
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> Reply<'_, KeyPage> {
        Box::pin(async move {
            check_name("datastore name", &datastore)?;
            self.keys(&Place::new(datastore, ""), cursor.as_deref(), limit, false)
        })
    }
}
