//! The game's own Luau, run in a real Luau VM.

pub mod guard;
pub mod project;
pub mod roblox;
mod sandbox;
mod vm;

pub use sandbox::Sandbox;
