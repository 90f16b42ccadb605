//! Ledger 4.0.6 outside Roblox: the hosts of `ledger-core`.
//!
//! A [`Game`] is a store's options and its reducer, in Luau or Rust. An [`Engine`] is the core, built natively or run as
//! a WebAssembly module. A [`Folder`] puts the two together to read records.

pub mod check;
pub mod datastore;
pub mod engine;
pub mod escape;
mod folder;
mod game;
#[cfg(feature = "cli")]
pub mod history;
#[cfg(feature = "input")]
pub mod input;
#[cfg(feature = "cli")]
pub mod jobs;
#[cfg(feature = "luau")]
pub mod luau;
pub mod runtime;
pub mod simulator;
pub mod store;

pub use engine::Engine;
pub use folder::{Folded, Folder};
pub use game::Game;
pub use ledger_core::Error;
