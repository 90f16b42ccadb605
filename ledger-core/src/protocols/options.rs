//! What a server is told when it starts.

use alloc::format;
use alloc::string::String;

use serde::{Deserialize, Serialize};

use crate::Error;

/// The versions of Ledger whose servers can run beside ours.
pub const SUPPORTED_VERSIONS: [&str; 2] = ["4.0.5", "4.0.6"];

/// What sets one server apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerOptions {
    /// The start of its op ids: 1 to 16 letters and digits that no other server has had or will have. A repeated op id
    /// drops a write without a word, so take it from the operating system's randomness.
    pub node: String,
    /// Seeds the jitter of its retries and autosaves.
    pub seed: u64,
    /// What it may do on a live datastore.
    pub live: LiveOptions,
}

/// What may be done on a live datastore, where our copy of the game may be stale. The default allows only reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveOptions {
    /// The version of Ledger that the game's servers run. A write needs one of [`SUPPORTED_VERSIONS`].
    pub ledger_version: Option<String>,
    /// Compacts a key when that is due, as a game server does.
    pub compact: bool,
    /// Writes to a key even if its log holds game ops that our copy of the reducer refuses.
    pub allow_refused_ops: bool,
}

impl LiveOptions {
    /// Gives [`Error::Misuse`] unless these options allow writing.
    pub fn require_supported_version(&self) -> Result<(), Error> {
        let stated = match self.ledger_version.as_deref() {
            Some(version) if SUPPORTED_VERSIONS.contains(&version) => return Ok(()),
            Some(version) => format!("this game runs {version:?}"),
            None => {
                "the game's version is not known: state it with the ledger version option (--ledger-version)".into()
            }
        };
        let supported = SUPPORTED_VERSIONS.join(" or ");
        Err(Error::Misuse(format!("writing to a live datastore is safe only beside Ledger {supported}, and {stated}")))
    }
}
