//! Everything that touches the Luau VM below mlua's safe interface. What it offers the rest of the crate is safe.
#![allow(unsafe_code)]

mod build;
mod interrupt;
mod layout;
mod stack;
mod unlike;

pub(super) use build::Shapes;
pub(super) use interrupt::install_guard;
pub(super) use layout::{Mark, RawTable, RawValue};
pub(super) use stack::{Called, Gate, Stack};
