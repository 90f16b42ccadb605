//! The workloads that the benchmarks share.
