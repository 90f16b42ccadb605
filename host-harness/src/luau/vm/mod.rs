//! Everything that touches the Luau VM below mlua's safe interface.
#![allow(unsafe_code)]

mod interrupt;

pub(super) use interrupt::install_guard;
