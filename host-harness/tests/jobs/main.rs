//! The jobs on a whole store, mostly through the `ledger` binary.

mod audit;
mod bulk;
mod diff;
mod export;
mod interrupted;
mod key_lists;
mod mending;
#[path = "../../../benches/src/bin/generate_store/planted.rs"]
mod planted;
mod pull;
mod support;
