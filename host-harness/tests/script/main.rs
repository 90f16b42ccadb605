//! `ledger run` and `--against`, as users call them.

mod against;
mod binding;
mod data_stores;
#[path = "../project/folder.rs"]
mod folder;
mod live;
mod run;
mod support;
mod vectors;
