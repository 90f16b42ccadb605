//! Values as Roblox stores them: JSON, with wrapper objects for buffers and for numbers that are not finite.

mod error;
mod read;
mod scalar;
mod wrapper;
mod write;

pub use error::JsonError;
pub use read::{Parsed, Skip, Skipped};
pub use scalar::{HIGH_BITS, first_to_escape};
