//! Every rule of Ledger 4.0.6, with no I/O, clock or randomness of its own.
//!
//! Each layer uses only those after it: [`machine`], [`session`], [`protocols`], [`fold`], [`books`], [`record`],
//! [`value`], [`limits`]. What the core needs from outside it awaits through the traits in [`world`], and
//! [`open_cloud`] is one datastore for it. Start at [`fold::Game`] to fold a record, and at [`protocols`] to run a store.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod books;
mod error;
pub mod fold;
pub mod limits;
pub mod machine;
pub mod open_cloud;
pub mod protocols;
pub mod record;
pub mod session;
pub mod value;
pub mod world;

pub use error::Error;
