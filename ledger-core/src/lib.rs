//! Every rule of Ledger 4.0.6, with no I/O, clock or randomness of its own.
//!
//! Each layer uses only those after it: [`machine`], [`fold`], [`books`], [`record`], [`value`], [`limits`]. What the
//! core needs from outside it awaits through the traits in [`world`]. Start at [`fold::Game`].
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod books;
mod error;
pub mod fold;
pub mod limits;
pub mod machine;
pub mod open_cloud;
pub mod record;
pub mod value;
pub mod world;

pub use error::Error;
