//! The interface for hosts without wasm-bindgen, and the module's only memory boundary.
//!
//! The host asks for room, writes one input there, and steps. The module owns both buffers, and each stays where it is
//! until the export that gave its address is called again. No pointer comes in, so nothing here is dereferenced.
#![allow(unsafe_code, reason = "exports need fixed names")]

use std::cell::RefCell;

use crate::Core;

#[derive(Default)]
struct Boundary {
    core: Core,
    input: Vec<u8>,
    output: Vec<u8>,
}

thread_local! {
    static BOUNDARY: RefCell<Boundary> = RefCell::default();
}

/// The version of the messages' encoding.
#[unsafe(no_mangle)]
extern "C" fn ledger_interface_version() -> u32 {
    ledger_core::machine::INTERFACE_VERSION
}

/// Makes room for an input of `length` bytes, and gives its address.
#[unsafe(no_mangle)]
extern "C" fn ledger_input(length: u32) -> u32 {
    BOUNDARY.with_borrow_mut(|Boundary { input, .. }| {
        input.resize(input.len().max(length as usize), 0);
        input.as_mut_ptr() as u32
    })
}

/// Steps with the first `length` bytes of that room. Gives the output's address above its length, 32 bits each.
#[unsafe(no_mangle)]
extern "C" fn ledger_step(length: u32) -> u64 {
    BOUNDARY.with_borrow_mut(|Boundary { core, input, output }| {
        *output = core.step_into(input.get(..length as usize).unwrap_or_default(), std::mem::take(output));
        (output.as_ptr() as u64) << 32 | output.len() as u64
    })
}
