//! Jobs on a whole store: [`pull`], [`audit`], [`diff`], [`export`] and [`bulk`].
//!
//! A job streams a [`Source`] through [`Workers`], one for each core, and reports in the source's order. Whatever grows
//! with the store is kept in a temporary file.

pub mod audit;
pub mod bulk;
pub mod diff;
mod dump;
pub mod export;
pub mod key_list;
mod path;
pub mod pull;
mod remote;
mod scratch;
mod source;
mod workers;

use ledger_core::world::datastore::DatastoreError;

pub use key_list::KeyList;
pub use path::StatePath;
pub use remote::Remote;
pub use source::Source;
pub use workers::Workers;

/// The most paths, or kinds, that a summary counts apart. The keys of a dictionary could make any number.
const TALLIED_MAX: usize = 1000;

/// Why a job stopped. One bad record never stops it.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// The datastore as a whole cannot be used.
    #[error(transparent)]
    Datastore(#[from] DatastoreError),
    /// The game cannot be loaded, or the engine cannot start.
    #[error(transparent)]
    Game(#[from] ledger_core::Error),
    /// A file cannot be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The temporary file cannot be used.
    #[error("the job's temporary file: {0}")]
    Scratch(#[from] rusqlite::Error),
    /// The job was given something that it cannot work on.
    #[error("{0}")]
    Misuse(String),
}

/// A record that a job passed over.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, thiserror::Error)]
#[error("key {key:?}: {cause}")]
pub struct BadRecord {
    /// Its key.
    pub key: String,
    /// What is wrong with it.
    pub cause: String,
}

/// Hears how far a job has come. `()` does not listen.
pub trait Progress {
    /// A stage begins, which has `total` steps if that is known.
    fn begin(&self, _stage: &str, _total: Option<u64>) {}

    /// It has come `steps` further.
    fn advance(&self, _steps: u64) {}
}

impl Progress for () {}
