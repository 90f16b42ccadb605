//! A player's live state on one server, and the queue of ops that are not saved yet.
//!
//! A session takes no lock on its key. [`Sessions`] loads, finds and unloads them for one server. The reducer, a
//! listener or the clock may call a session from inside a call on it, so nothing here is borrowed across an await.

mod apply;
mod autosave;
mod call;
mod live;
mod load;
mod roster;
mod save_attempt;
mod save_calls;
mod sync;

pub use call::{Presence, SessionCall, SessionId};
pub use live::{Push, Session};
pub use roster::Sessions;
