//! Builds the WebAssembly module that the harness embeds.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

// A dependency only so that its release is pinned.
#[cfg(feature = "luau")]
use luau0_src as _;

const TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_WASM").is_none() {
        return Ok(());
    }
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    // A packaged crate has no sibling to build, and comes with the module.
    let packaged = package.join("ledger.wasm");
    let module = if package.join("Cargo.toml.orig").exists() { packaged } else { build_module(&package.join(".."))? };
    println!("cargo::rustc-env=LEDGER_MODULE={}", module.display());
    Ok(())
}

fn build_module(workspace: &Path) -> Result<PathBuf, Box<dyn Error>> {
    for source in [
        ".cargo/config.toml",
        "Cargo.toml",
        "Cargo.lock",
        "ledger-core/Cargo.toml",
        "ledger-core/src",
        "ledger-wasm/Cargo.toml",
        "ledger-wasm/src",
    ] {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    install_target()?;
    let profile = if env::var("PROFILE")? == "release" { "module" } else { "module-dev" };
    // The outer cargo holds the lock on its own directory. This one is beside it, so builds and lints share it.
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let target_dir = out_dir.ancestors().nth(5).ok_or("OUT_DIR is not inside a target directory")?.join("module");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).args(["module", "--profile", profile, "--target-dir"]).arg(&target_dir);
    // The outer build's flags and its clippy are meant for the host.
    run(cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env_remove("RUSTFLAGS").env_remove("RUSTC_WORKSPACE_WRAPPER"))?;
    Ok(target_dir.join(TARGET).join(profile).join("ledger_wasm.wasm"))
}

fn install_target() -> Result<(), Box<dyn Error>> {
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if Path::new(String::from_utf8(libraries.stdout)?.trim()).exists() {
        return Ok(());
    }
    run(Command::new("rustup").args(["target", "add", TARGET]))
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    let status = command.status().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
