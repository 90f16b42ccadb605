//! Reads a project's files, and none outside it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::input::as_utf8;

/// The largest file that is read.
const FILE_BYTES_MAX: u64 = 32 << 20;
const NESTING_MAX: usize = 128;

/// A path as messages and tracebacks show it: from the working directory, if it lies within it.
pub fn shown(path: &Path) -> String {
    let here = fs::canonicalize(".").unwrap_or_default();
    let short = path.strip_prefix(here).ok().filter(|short| !short.as_os_str().is_empty());
    short.unwrap_or(path).display().to_string()
}

/// The last part of a path.
pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Whether a module's file holds data instead of Luau.
pub fn is_data(path: &Path) -> bool {
    matches!(path.extension().and_then(|extension| extension.to_str()), Some("json" | "jsonc" | "toml"))
}

/// The path with every link followed.
pub fn real(path: &Path) -> Result<PathBuf, String> {
    fs::canonicalize(path).map_err(|error| format!("cannot read {}: {error}", shown(path)))
}

/// As [`real`], but only if that lies within `root`.
pub(super) fn confined(path: &Path, root: &Path) -> Result<PathBuf, String> {
    let outside = || format!("{} leads outside the project, which is {}", shown(path), shown(root));
    Some(real(path)?).filter(|real| real.starts_with(root)).ok_or_else(outside)
}

/// A file's text without its byte order mark. Luau source need not be UTF-8, so other bytes pass unchanged.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut text = Vec::new();
    File::open(path)
        .and_then(|file| as_utf8(file).take(FILE_BYTES_MAX + 1).read_to_end(&mut text))
        .map_err(|error| format!("cannot read {}: {error}", shown(path)))?;
    if text.len() as u64 > FILE_BYTES_MAX {
        return Err(format!("{} is over the limit of {} MB", shown(path), FILE_BYTES_MAX >> 20));
    }
    Ok(text)
}

/// A file's text, for searching. It is empty if the file cannot be read.
pub(super) fn skim(path: &Path) -> String {
    String::from_utf8_lossy_owned(read(path).unwrap_or_default())
}

/// Parses a TOML file, or any other as JSON with the comments and trailing commas that Rojo allows.
pub fn parse<T: DeserializeOwned>(path: &Path) -> Result<T, String> {
    let invalid = |error: &dyn std::fmt::Display| format!("{} is not valid: {error}", shown(path));
    let text = String::from_utf8(read(path)?).map_err(|error| invalid(&error))?;
    if matches!(path.extension().and_then(|extension| extension.to_str()), Some("toml" | "lock")) {
        return toml::from_str(&text).map_err(|error| invalid(&error));
    }
    // The JSON5 parser recurses without a limit of its own.
    if nesting(&text) > NESTING_MAX {
        return Err(invalid(&format_args!("it is nested more than {NESTING_MAX} deep")));
    }
    json5::from_str(&text).map_err(|error| invalid(&error))
}

/// How deep the brackets outside double-quoted strings go.
fn nesting(json: &str) -> usize {
    let (mut depth, mut deepest, mut quoted, mut bytes) = (0usize, 0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b'\n' => quoted = false,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
