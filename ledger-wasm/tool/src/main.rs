//! Builds the parts of the npm package that come from Rust. `js/scripts/rust.js` runs it.

mod meter;
mod trace;
mod typescript;

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use ledger_core::machine::{Input, Output};
use ledger_core::open_cloud::{CloudInput, CloudOutput};

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [module, luau, out] = &paths[..] else { return Err("usage: ledger-wasm-tool MODULE LUAU_VM OUT_DIR".into()) };

    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("ledger").web(true)?.typescript(true).remove_name_section(true);
    bindgen.omit_default_module_path(true).generate(out)?;

    fs::write(out.join("luau.wasm"), meter::meter(&fs::read(luau)?)?)?;

    let mut types = trace::Types::default();
    types.trace::<Input>()?;
    types.trace::<Output>()?;
    types.trace::<CloudInput>()?;
    types.trace::<CloudOutput>()?;
    fs::write(out.join("messages.ts"), typescript::messages(&types))?;
    Ok(fs::write(out.join("limits.ts"), typescript::limits())?)
}
