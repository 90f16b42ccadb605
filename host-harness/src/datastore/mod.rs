//! The datastores that come with the harness.

pub mod mock;

pub use mock::{Mock, MockOptions, MockServer};
