//! Recognises the Ledger package among a game's files, and its version.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{self, name_of};

const PACKAGE: &str = "xoifaii/ledger";

/// Whether `file` is what a game requires to get Ledger.
pub(super) fn is_main(file: &Path, root: &Path) -> bool {
    // A copy made by hand has no manifest, and a game's own wrapper may have the same name.
    let is_copy = || {
        let source = files::skim(file);
        ["UseMock", "UseReal", "UseClock", "CloseAll", "Sweep"].iter().all(|call| source.contains(call))
            && !source.contains("Ledger.UseReal")
    };
    let named_ledger = file.iter().rev().take(3).any(|part| part.to_string_lossy().to_lowercase().contains("ledger"));
    version_of(file, root).is_some() || (named_ledger && name_of(file).starts_with("init.") && is_copy())
}

/// The version of the package whose main file is `file`.
pub(super) fn version_of(file: &Path, root: &Path) -> Option<String> {
    let folder = file.parent().filter(|_| matches!(name_of(file), "init.lua" | "init.luau"))?;
    let folder = if matches!(name_of(folder), "src" | "lib") { folder.parent()? } else { folder };
    let by_manifest = ["wally.toml", "pesde.toml"].iter().find_map(|name| {
        let manifest = parse(&folder.join(name), root)?;
        version_in(manifest.get("package").unwrap_or(&manifest))
    });
    by_manifest.or_else(|| version_by_path(folder))
}

/// The version that the project has installed or locked, for when no require has shown one.
pub(super) fn version_installed(project: &Path) -> Option<String> {
    let indexes = ["Packages", "ServerPackages"].map(|folder| project.join(folder).join("_Index"));
    let installed = indexes.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path().join("ledger"));
    let mut versions: Vec<_> = installed.filter_map(|folder: PathBuf| version_by_path(&folder)).collect();
    if versions.is_empty() {
        let lock = parse(&project.join("wally.lock"), project)?;
        versions.extend(lock["package"].as_array()?.iter().filter_map(version_in));
    }
    only(versions)
}

/// The version that all of these are. Two copies that disagree leave it unknown.
pub(super) fn only<T: PartialEq>(mut versions: Vec<T>) -> Option<T> {
    versions.dedup();
    versions.pop().filter(|_| versions.is_empty())
}

/// Wally installs to `scope_name@version/name`, and pesde to `scope+name/version/name`.
fn version_by_path(folder: &Path) -> Option<String> {
    let above = folder.parent().filter(|_| name_of(folder) == "ledger")?;
    let by_pesde = above
        .parent()
        .map(name_of)
        .is_some_and(|name| name.ends_with("xoifaii+ledger") || name.ends_with("xoifaii_ledger"));
    name_of(above).strip_prefix("xoifaii_ledger@").or(by_pesde.then(|| name_of(above))).map(str::to_owned)
}

fn version_in(package: &Value) -> Option<String> {
    package["version"].as_str().filter(|_| package["name"] == PACKAGE).map(str::to_owned)
}

fn parse(file: &Path, root: &Path) -> Option<Value> {
    files::parse(&files::confined(Some(file).filter(|file| file.is_file())?, root).ok()?).ok()
}
