//! The core as one WebAssembly module: a [`Machine`] whose messages are postcard bytes.
//!
//! JavaScript uses the [`Core`] class, through wasm-bindgen. Other hosts use the plain exports of the same file.

#[cfg(target_family = "wasm")]
mod exports;
pub mod javascript;

use std::vec::Drain;

use ledger_core::machine::{Machine, Output};
use wasm_bindgen::prelude::wasm_bindgen;

// Small calls are mostly allocation, at which this is quicker than the default.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

/// One instance of the core.
#[wasm_bindgen]
#[derive(Default)]
pub struct Core {
    machine: Machine,
}

#[wasm_bindgen]
impl Core {
    /// An instance with no games.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes an encoded `Input` and gives the encoded list of `Output`s, or no bytes if the input is not one.
    pub fn step(&mut self, input: &[u8]) -> Vec<u8> {
        let encoded = self.decode_and_step(input).and_then(|outputs| postcard::to_vec(outputs.as_slice()).ok());
        encoded.unwrap_or_default()
    }
}

impl Core {
    fn decode_and_step(&mut self, input: &[u8]) -> Option<Drain<'_, Output>> {
        Some(self.machine.step(postcard::from_bytes(input).ok()?))
    }
}
