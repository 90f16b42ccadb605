//! As much of a Roblox game server as a game's data layer needs.
//!
//! What Luau sees is written in Luau, under `prelude/`, and each part is compiled when a script first names it. The
//! prelude reaches files, time and codecs through one table of Rust functions, the host.

mod data_stores;
mod encoding;
mod globals;
mod host;
mod modules;
mod report;
mod server;
mod threads;
mod values;
mod watch;

pub(super) use globals::{forbid_roblox_globals, roblox_globals};
pub(super) use host::{call_back, prelude_source};
pub use report::{Failure, Level, Output, Require, message_of};
pub use server::{Options, Server};
pub(super) use watch::shown_table;
