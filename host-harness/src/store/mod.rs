//! A store as Rust callers use it.
