//! Ledger 4.0.6 outside Roblox: the hosts of `ledger-core`.

pub mod datastore;
#[cfg(feature = "luau")]
pub mod luau;
pub mod runtime;
