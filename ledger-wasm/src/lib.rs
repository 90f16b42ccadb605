//! The core as one WebAssembly module: a [`Machine`] whose messages are postcard bytes.
//!
//! JavaScript uses the [`Core`] class, through wasm-bindgen. Other hosts use the plain exports of the same file.

#[cfg(target_family = "wasm")]
mod exports;
pub mod javascript;

use ledger_core::machine::Machine;
use postcard::ser_flavors::Flavor;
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
        self.step_into(input, Vec::new())
    }
}

impl Core {
    fn step_into(&mut self, input: &[u8], mut output: Vec<u8>) -> Vec<u8> {
        output.clear();
        let outputs = postcard::from_bytes(input).map(|input| self.machine.step(input));
        outputs.and_then(|outputs| postcard::serialize_with_flavor(&outputs, Encoded(output))).unwrap_or_default()
    }
}

/// Outputs being encoded. Most of a message is numbers of one byte, and copying a slice is a call out of the module.
struct Encoded(Vec<u8>);

impl Flavor for Encoded {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}
