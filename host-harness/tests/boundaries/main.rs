//! The limits of Ledger's own work, each at its boundary. Those that a caller meets first are in `store/limits.rs`.

mod retries;
mod sizes;
#[expect(dead_code, reason = "the store's tests use the rest")]
#[path = "../store/support.rs"]
mod support;
mod sweep;
