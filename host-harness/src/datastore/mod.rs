//! The datastores that come with the harness, and an emulator of Open Cloud.

#[cfg(feature = "cli")]
pub mod emulator;
pub mod mock;
#[cfg(feature = "open-cloud")]
pub mod open_cloud;
mod rehearsal;
#[cfg(feature = "sqlite")]
pub mod sqlite;

pub use mock::{Mock, MockOptions, MockServer};
pub use rehearsal::Rehearsal;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;
