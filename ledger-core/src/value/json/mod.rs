//! Values as Roblox stores them: JSON, with wrapper objects for buffers and for numbers that are not finite.

mod error;
mod plain;
mod read;
mod scalar;
mod serialize;
mod wrapper;
mod write;

pub use error::JsonError;
pub use read::{Parsed, Skip, Skipped};
pub use scalar::{first_to_escape, is_plain};
pub use write::JsonWriter;
