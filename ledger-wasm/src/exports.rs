//! The interface for hosts without wasm-bindgen, and the module's only memory boundary.
//!
//! The host asks for room, writes one input there, and steps. The module owns both buffers, and each stays where it is
//! until the export that gave its address is called again. No pointer comes in, so nothing here is dereferenced.
#![allow(unsafe_code, reason = "exports need fixed names")]

use std::cell::RefCell;

use ledger_core::machine::Output;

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
        make_room(input, length as usize);
        input.as_mut_ptr() as u32
    })
}

/// Steps with the first `length` bytes of that room. Gives the output's address above its length, 32 bits each.
#[unsafe(no_mangle)]
extern "C" fn ledger_step(length: u32) -> u64 {
    BOUNDARY.with_borrow_mut(|Boundary { core, input, output }| {
        let outputs = core.decode_and_step(input.get(..length as usize).unwrap_or_default());
        let length = outputs.and_then(|outputs| encode(outputs.as_slice(), output)).unwrap_or(0);
        (output.as_ptr() as u64) << 32 | length as u64
    })
}

/// Writes `outputs` at the start of `room`, and gives their length.
fn encode(outputs: &[Output], room: &mut Vec<u8>) -> Option<usize> {
    loop {
        match postcard::to_slice(outputs, room) {
            Err(postcard::SerializerError::PushError(postcard::BufferFull)) => {}
            encoded => return encoded.ok().map(|encoded| encoded.len()),
        }
        make_room(room, postcard::serialized_size(outputs).ok()?);
    }
}

/// A module's memory never shrinks, so a message of megabytes must not leave a smaller copy of itself behind, as it would
/// in a growing `Vec`.
fn make_room(room: &mut Vec<u8>, length: usize) {
    if room.len() < length {
        drop(std::mem::take(room));
        // A record grows by an op at a time.
        *room = vec![0; length + length / 16];
    }
}
