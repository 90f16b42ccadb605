//! `ledger module`

use std::path::PathBuf;

use anyhow::Context;
use host_harness::engine::MODULE;
use ledger_core::machine::INTERFACE_VERSION;

use super::status::Status;
use super::terminal::note;

/// Write the WebAssembly module to a file, for a host in another language
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger module ledger.wasm")]
pub struct Module {
    /// Where to write it. Only another WebAssembly module is written over
    file: PathBuf,
}

impl Module {
    pub fn run(self) -> anyhow::Result<Status> {
        let Self { file } = self;
        let is_other_file =
            file.is_file() && !std::fs::read(&file).is_ok_and(|old| old.is_empty() || old.starts_with(b"\0asm"));
        if is_other_file {
            note(format_args!("{} is not a WebAssembly module, so it is left as it is", file.display()));
            return Ok(Status::Misuse);
        }
        std::fs::write(&file, MODULE).with_context(|| format!("cannot write {}", file.display()))?;
        note(format_args!("wrote {}: {} bytes, interface version {INTERFACE_VERSION}", file.display(), MODULE.len()));
        Ok(Status::Done)
    }
}
