//! Keeps the compiled module in the user's cache directory, since compiling takes seconds and loading under a
//! millisecond. wasmtime's own cache would decompress it on every start.
#![allow(unsafe_code, reason = "loading machine code cannot be checked")]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;

use wasmtime::{Engine, Module};

pub fn load_or_compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Module> {
    let Some(directory) = dirs::cache_dir().map(|cache| cache.join("ledger")) else { return Module::new(engine, wasm) };
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let path = directory.join(format!("{:.32}-{:016x}.cwasm", blake3::hash(wasm).to_hex(), settings.finish()));
    // SAFETY: only `save` writes this file, in the user's own directory. It appears whole, by a rename, and is never
    // changed. wasmtime rejects one from another version or processor.
    if let Ok(module) = unsafe { Module::deserialize_file(engine, &path) } {
        return Ok(module);
    }
    let module = Module::new(engine, wasm)?;
    // Without a cache the next start is slower, and nothing else.
    let _ = save(&module, &directory, &path);
    Ok(module)
}

fn save(module: &Module, directory: &Path, path: &Path) -> wasmtime::Result<()> {
    std::fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(&module.serialize()?)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
