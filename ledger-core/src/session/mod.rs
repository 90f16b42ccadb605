//! A player's live state on one server, and the queue of ops that are not saved yet.

mod call;

pub use call::{Presence, SessionCall, SessionId};
