//! The core as one WebAssembly module.
