//! The two builds of the core. Nothing above this module can tell which one it has.

mod instance;
#[cfg(feature = "wasm")]
mod module_cache;
mod surroundings;
#[cfg(feature = "wasm")]
mod wasm;

use std::collections::VecDeque;

use ledger_core::Error;
use ledger_core::machine::{Input, Machine, Output};

pub use instance::Instance;
pub(crate) use surroundings::Surroundings;
#[cfg(feature = "wasm")]
pub use wasm::MODULE;

/// A build of the core. It is cheap to clone, and can be shared between threads.
#[derive(Clone)]
pub struct Engine(Build);

#[derive(Clone)]
enum Build {
    Native,
    #[cfg(feature = "wasm")]
    Wasm(wasm::Compiled),
}

/// A running machine of either build.
trait Core {
    /// Adds what comes of `input` to `outputs`.
    fn step(&mut self, input: Input, outputs: &mut VecDeque<Output>) -> Result<(), Error>;
}

impl Core for Machine {
    fn step(&mut self, input: Input, outputs: &mut VecDeque<Output>) -> Result<(), Error> {
        outputs.extend(Machine::step(self, input));
        Ok(())
    }
}

impl Engine {
    /// The core as it is linked into this program.
    pub fn native() -> Self {
        Self(Build::Native)
    }

    /// The core as a WebAssembly module in wasmtime. The first use on a machine compiles it, and later ones load that
    /// from the user's cache directory.
    #[cfg(feature = "wasm")]
    pub fn wasm() -> Result<Self, Error> {
        static BUILT_IN: std::sync::OnceLock<Result<Engine, Error>> = std::sync::OnceLock::new();
        BUILT_IN.get_or_init(|| Self::from_module(MODULE)).clone()
    }

    /// Another build of the module, with the same interface.
    #[cfg(feature = "wasm")]
    pub fn from_module(module: &[u8]) -> Result<Self, Error> {
        Ok(Self(Build::Wasm(wasm::Compiled::new(module)?)))
    }

    /// "native" or "wasm".
    pub fn name(&self) -> &'static str {
        match self.0 {
            Build::Native => "native",
            #[cfg(feature = "wasm")]
            Build::Wasm(_) => "wasm",
        }
    }

    fn start(&self) -> Result<Box<dyn Core>, Error> {
        Ok(match &self.0 {
            Build::Native => Box::new(Machine::default()),
            #[cfg(feature = "wasm")]
            Build::Wasm(compiled) => Box::new(compiled.start()?),
        })
    }
}
