//! Why a game does not load.

use crate::escape::escaped;
use crate::luau::roblox::message_of;

/// Why a game, or one of its stores, cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LoadError {
    /// A file cannot be read, or the game's Luau failed or passed a limit.
    #[error("{0}")]
    Failed(String),
    /// A file ran, and built no store.
    #[error("{0} builds no store: it neither calls Ledger.New nor returns a table with a Reducer")]
    NoStore(String),
    /// A whole project ran, and built no store.
    #[error(
        "nothing in {} calls Ledger.New; to use a file that returns a table with a Reducer, name it, as in --game {}",
        escaped(.project),
        escaped(.likely_file.as_deref().unwrap_or("FILE"))
    )]
    NoStoreInProject {
        /// Its folder or file.
        project: String,
        /// One of its modules that mentions a `Reducer`.
        likely_file: Option<String>,
    },
    /// There are several stores, and none was chosen.
    #[error("the game has several stores; choose one with --store: {}", escaped(&.0.join(", ")))]
    SeveralStores(Vec<String>),
    /// No store has the chosen name.
    #[error("the game has no store named {name:?}; it has: {}", escaped(&.stores.join(", ")))]
    UnknownStore {
        /// The name that was chosen.
        name: String,
        /// The names of the game's stores.
        stores: Vec<String>,
    },
    /// The store's options are not ones that `Ledger.New` accepts.
    #[error("{}", escaped(&.0.to_string()))]
    Options(crate::Error),
    /// A script that takes part in setting the store up did not finish.
    #[error("the store {name:?} may be only half set up, because a script that it depends on failed: {failure}")]
    HalfConfigured {
        /// The store.
        name: String,
        /// What failed.
        failure: String,
    },
    /// A statement that adds to the store's set-up, such as by registering a handler, did not run.
    #[error("the store {name:?} may be only half set up: {} adds to it, and did not run{cause}", escaped(.place))]
    PlugInMissed {
        /// The store.
        name: String,
        /// The statement's file and line.
        place: String,
        /// The rest of the message, with what may have kept it from running.
        cause: String,
    },
}

// With `#[from]` it would also be the source, and a chain of causes would say it twice.
impl From<crate::Error> for LoadError {
    fn from(error: crate::Error) -> Self {
        Self::Options(error)
    }
}

impl From<mlua::Error> for LoadError {
    fn from(error: mlua::Error) -> Self {
        Self::Failed(escaped(&message_of(&error)).into())
    }
}
