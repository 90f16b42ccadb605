//! Every rule of Ledger 4.0.6, with no I/O, clock or randomness of its own.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod open_cloud;
pub mod world;
