//! A datastore is a read and a conditional write, with versions and listing.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::Pending;
use crate::limits::STORED_BYTES_MAX;

/// The longest name of a datastore, scope or key.
pub const NAME_BYTES_MAX: usize = crate::limits::KEY_BYTES_MAX;

/// Rejects a name that no datastore takes. `what` says which name it is, as in "key".
pub fn check_name(what: &str, name: &str) -> Result<(), DatastoreError> {
    match name.len() {
        1..=NAME_BYTES_MAX => Ok(()),
        bytes => Err(DatastoreError::Rejected(format!("a {what} must be 1 to {NAME_BYTES_MAX} bytes, not {bytes}"))),
    }
}

/// Rejects a value too large for any datastore.
pub fn check_size(text: &str) -> Result<(), DatastoreError> {
    match text.len() {
        ..=STORED_BYTES_MAX => Ok(()),
        bytes => Err(DatastoreError::Rejected(format!("a value may be {STORED_BYTES_MAX} bytes at most, not {bytes}"))),
    }
}

/// One key of one datastore, in the default scope.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The datastore's name: a store's own, or that followed by `_Tx` for its markers.
    pub datastore: String,
    /// The key as stored.
    pub key: String,
}

impl Place {
    /// The place of `key` in `datastore`.
    pub fn new(datastore: impl Into<String>, key: impl Into<String>) -> Self {
        Self { datastore: datastore.into(), key: key.into() }
    }

    /// Rejects a place whose names no datastore takes.
    pub fn check(&self) -> Result<(), DatastoreError> {
        check_name("datastore name", &self.datastore)?;
        check_name("key", &self.key)
    }

    /// The error for a version that this key never had, or no longer keeps.
    pub fn no_version(&self, id: &str) -> DatastoreError {
        DatastoreError::Rejected(format!("key {:?} of {:?} has no version {id:?}", self.key, self.datastore))
    }
}

/// A stored value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The value as JSON text.
    #[serde(deserialize_with = "super::text::deserialize")]
    pub text: String,
    /// Which write stored it.
    pub stamp: Stamp,
}

/// Identifies one write to a key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// What a conditional write hands back. Only the datastore reads it, and may keep in it whatever must survive.
    pub tag: String,
    /// When it was written, in seconds since 1970 by the datastore's clock.
    pub written_at: f64,
}

/// One row of a key's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// The opaque id that reads this version.
    pub id: String,
    /// When it was written, in seconds since 1970.
    pub at: f64,
    /// Whether it is a removal.
    pub deleted: bool,
}

/// A page of a datastore's keys, without removed ones. It may be empty and still have a successor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyPage {
    /// The keys.
    pub keys: Vec<String>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

/// Why a key is read. An update, with the write that may follow it, counts as one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intent {
    /// A plain read, which a cache may answer.
    Read,
    /// The read that begins an update.
    Update,
    /// The same update reading again, after its write met a conflict.
    Reread,
}

/// How a conditional write ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Written {
    /// The value is stored.
    Stored(Stamp),
    /// The key is no longer as it was read, and nothing was stored.
    Conflict,
}

/// Requests that may be sent right now without waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// Plain reads.
    pub read: u32,
    /// Updates.
    pub update: u32,
    /// Listings.
    pub list: u32,
}

impl Budget {
    /// The budget of a datastore that does not throttle.
    pub const UNLIMITED: Self = Self { read: u32::MAX, update: u32::MAX, list: u32::MAX };
}

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum DatastoreError {
    /// A timeout, an outage or throttling. Another try may work, and a write may have landed or may yet land.
    #[error("the datastore did not answer: {0}")]
    Unavailable(String),
    /// A bad credential, universe, name or size. Nothing was written, and another try cannot work.
    #[error("the datastore turned the request down: {0}")]
    Rejected(String),
}

/// A datastore's reply, once it comes.
pub type Reply<'a, T> = Pending<'a, Result<T, DatastoreError>>;

/// Where records are kept. Each method makes one attempt: the core does the retrying.
///
/// ```
/// use ledger_core::world::datastore::{Datastore, DatastoreError, Place, Written};
///
/// /// Stores an empty record, unless the key already has a value.
/// async fn create(datastore: &dyn Datastore, key: &str) -> Result<Written, DatastoreError> {
///     datastore.write(Place::new("Heroes", key), r#"{"Ops":[]}"#.into(), None).await
/// }
/// ```
pub trait Datastore {
    /// Whether game servers that we cannot see use this data. On a live datastore reads never write, and keys are not
    /// compacted unless asked, since our copy of the game may be stale.
    fn is_live(&self) -> bool {
        true
    }

    /// The key's value, or `None` when it is missing or removed.
    fn read(&self, place: Place, intent: Intent) -> Reply<'_, Option<Entry>>;

    /// Stores `text` only if the key still has the stamp tagged `expected`, or with `None` is still missing.
    fn write(&self, place: Place, text: String, expected: Option<String>) -> Reply<'_, Written>;

    /// Removes the key, whatever it holds. Removing a missing key succeeds.
    fn remove(&self, place: Place) -> Reply<'_, ()>;

    /// The text of one version, or `None` when that version is a removal.
    fn read_version(&self, place: Place, version: String) -> Reply<'_, Option<String>>;

    /// The key's last `limit` versions, newest first.
    fn list_versions(&self, place: Place, limit: u32) -> Reply<'_, Vec<Version>>;

    /// At most `limit` keys of `datastore`, from `cursor` on.
    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> Reply<'_, KeyPage>;

    /// What may be sent right now. Background work holds back when this is low.
    fn budget(&self) -> Pending<'_, Budget> {
        alloc::boxed::Box::pin(core::future::ready(Budget::UNLIMITED))
    }
}
