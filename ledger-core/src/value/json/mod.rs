//! Values as Roblox stores them: JSON, with wrapper objects for buffers and for numbers that are not finite.

mod read;
mod wrapper;
mod write;

pub use read::JsonError;
