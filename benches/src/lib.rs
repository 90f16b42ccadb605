//! What the benchmarks share: the workloads, their games in Rust, and the comparison with Ledger 4.0.6.

pub mod rust_games;
pub mod scoreboard;
pub mod shapes;
pub mod workloads;

/// The allocator that the `ledger` command has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
