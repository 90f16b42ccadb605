//! What the core awaits. A host supplies these, and the core does nothing else to the outside.

pub mod clock;
pub mod datastore;
pub mod mailbox;
pub mod reducer;
pub mod rust_reducer;
pub(crate) mod slots;
pub mod tasks;
pub(crate) mod text;

/// A future that stays on its thread. Nothing in the core is shared between threads.
pub type Pending<'a, T> = futures_util::future::LocalBoxFuture<'a, T>;
