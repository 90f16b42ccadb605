//! The module in wasmtime.

use std::collections::VecDeque;
use std::fmt::Display;

use ledger_core::Error;
use ledger_core::machine::{INTERFACE_VERSION, Input, Output};
use wasmtime::{InstancePre, Linker, Memory, Store, TypedFunc};

use super::{Core, module_cache};

/// The WebAssembly module, as built with this crate.
pub static MODULE: &[u8] = include_bytes!(env!("LEDGER_MODULE"));

fn failed(error: impl Display) -> Error {
    Error::Engine(format!("{error:#}"))
}

#[derive(Clone)]
pub struct Compiled(InstancePre<()>);

impl Compiled {
    pub fn new(module: &[u8]) -> Result<Self, Error> {
        let link = || {
            let module = module_cache::load_or_compile(&wasmtime::Engine::default(), module)?;
            let mut linker = Linker::new(module.engine());
            // Its only imports are wasm-bindgen's, which the plain exports never reach.
            linker.define_unknown_imports_as_traps(&module)?;
            linker.instantiate_pre(&module)
        };
        link().map(Self).map_err(failed)
    }

    pub fn start(&self) -> Result<Running, Error> {
        let instantiate = || {
            let mut store = Store::new(self.0.module().engine(), ());
            let instance = self.0.instantiate(&mut store)?;
            let version =
                instance.get_typed_func::<(), u32>(&mut store, "ledger_interface_version")?.call(&mut store, ())?;
            wasmtime::ensure!(
                version == INTERFACE_VERSION,
                "the module has interface {version}, not {INTERFACE_VERSION}"
            );
            Ok(Running {
                memory: instance
                    .get_memory(&mut store, "memory")
                    .ok_or_else(|| wasmtime::format_err!("the module has no memory"))?,
                make_room: instance.get_typed_func(&mut store, "ledger_input")?,
                step: instance.get_typed_func(&mut store, "ledger_step")?,
                store,
                room: 0..0,
                trap: None,
            })
        };
        instantiate().map_err(failed)
    }
}

pub struct Running {
    store: Store<()>,
    memory: Memory,
    make_room: TypedFunc<u32, u32>,
    step: TypedFunc<u32, u64>,
    /// Where the module takes its input.
    room: std::ops::Range<usize>,
    /// A module that failed in the middle of a step cannot be trusted with another.
    trap: Option<Error>,
}

impl Running {
    /// Encodes `input` straight into the module's memory, and gives its length.
    fn write_input(&mut self, input: &Input) -> wasmtime::Result<u32> {
        loop {
            match postcard::to_slice(input, &mut self.memory.data_mut(&mut self.store)[self.room.clone()]) {
                Err(postcard::SerializerError::PushError(postcard::BufferFull)) => {}
                encoded => return Ok(encoded?.len() as u32),
            }
            let length = postcard::serialized_size(input)?;
            let start = self.make_room.call(&mut self.store, length.try_into()?)? as usize;
            self.room = start..start + length;
            wasmtime::ensure!(self.room.end <= self.memory.data_size(&self.store), "the module made no room");
        }
    }

    fn exchange(&mut self, input: Input, outputs: &mut VecDeque<Output>) -> wasmtime::Result<()> {
        let length = self.write_input(&input)?;
        // It may hold a whole state, whose room the outputs can then have.
        drop(input);
        let place = self.step.call(&mut self.store, length)?;
        let (start, length) = ((place >> 32) as usize, place as u32 as usize);
        let output = self.memory.data(&self.store).get(start..start + length);
        // One by one, since a list of them would be allocated only to be emptied.
        let (count, mut rest) = postcard::take_from_bytes::<usize>(output.unwrap_or_default())?;
        for _ in 0..count {
            let (output, later) = postcard::take_from_bytes(rest)?;
            outputs.push_back(output);
            rest = later;
        }
        Ok(())
    }
}

impl Core for Running {
    fn step(&mut self, input: Input, outputs: &mut VecDeque<Output>) -> Result<(), Error> {
        if let Some(trap) = &self.trap {
            return Err(trap.clone());
        }
        self.exchange(input, outputs).map_err(|error| self.trap.insert(failed(error)).clone())
    }
}
