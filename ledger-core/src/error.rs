//! Why there is no answer.

use alloc::string::String;

use serde::{Deserialize, Serialize};

use crate::value::JsonError;

/// Why a call gave no result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The text cannot be read.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// The value is something other than a record.
    #[error("not a Ledger record: {0}")]
    NotARecord(String),
    /// A newer Ledger, or a newer build of the game, owns the record.
    #[error("Behind: {0}")]
    Behind(String),
    /// The snapshot could not be brought up to date, so there is no state.
    #[error("migration failed: {0}")]
    Migration(String),
    /// We stopped the game's code, so what it would have answered is unknown.
    #[error("{0}")]
    Halted(String),
    /// The caller passed something that is never valid.
    #[error("{0}")]
    Misuse(String),
    /// The datastore turned a request down for good, as for a bad credential. Nothing was changed.
    #[error("the datastore turned the request down: {0}")]
    Rejected(String),
    /// The host or the module broke the interface between them.
    #[error("the engine failed: {0}")]
    Engine(String),
}
