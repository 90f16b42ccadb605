//! The game's own Luau, run in a real Luau VM.

pub mod guard;
mod options;
pub mod project;
mod reducer;
pub mod roblox;
mod sandbox;
pub mod script;
mod vm;

pub use options::{game_from_options, game_from_source};
pub use reducer::{LuauReducer, from_packed, to_packed};
pub use sandbox::Sandbox;
