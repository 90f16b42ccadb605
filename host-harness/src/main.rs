//! The `ledger` command.

mod commands;

use std::process::ExitCode;

use clap::Parser;

// The Luau VM allocates through Rust, and folding is mostly allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    commands::Arguments::parse().run().into()
}
