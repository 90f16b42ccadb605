//! Finds a statement that plugs something into a store, such as a handler, and that loading never reached.
//!
//! A service loader stops at the first service that needs Roblox, and the services after it then register nothing. The
//! text shows which statements register, and a second load that counts statements shows which of them ran.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mlua::Function;

use super::doubt::{Sources, from_subject, words};
use super::files;
use crate::luau::roblox::Require;

/// Parts of the names that games give to what they plug in, or to the call that does it.
const TELLING_NAMES: [&str; 5] = ["register", "define", "handler", "reducer", "migration"];

/// A statement that adds to one of a store's modules.
pub(super) struct PlugIn {
    pub file: PathBuf,
    pub line: usize,
}

/// The plug-ins in `files`.
pub(super) fn find(files: &BTreeSet<PathBuf>, sources: &Sources<'_>, requires: &[Require]) -> Vec<PlugIn> {
    let mut found = Vec::new();
    for file in files {
        let text = files::skim(file);
        if super::is_bundle(text.as_bytes()) {
            continue;
        }
        let holders = sources.holders(file, &text, 0, requires);
        for (line, code) in (1..).zip(text.lines()) {
            let statement = code.trim_start();
            let subject = from_subject(statement);
            let member = match subject.strip_prefix("require(") {
                Some(call) => call
                    .split_once(").")
                    .filter(|(path, _)| words(path).last().is_some_and(|name| sources.has_name(name)))
                    .map(|(_, member)| member),
                None => holders
                    .iter()
                    .any(|(name, _)| {
                        subject.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', ':', '[', ',']))
                    })
                    .then_some(subject),
            };
            if member.is_some_and(|member| statement.starts_with("function ") || registers(member, statement == code)) {
                found.push(PlugIn { file: file.clone(), line });
            }
        }
    }
    found
}

/// Whether a statement on a store's module sets it up. Most such statements only use it, for one player.
fn registers(statement: &str, is_top_level: bool) -> bool {
    let (target, rest) = statement.split_at(statement.find(['(', '=']).unwrap_or(statement.len()));
    let target = target.to_lowercase();
    let assigns = rest.strip_prefix('=').is_some_and(|value| is_top_level || words(value).next() == Some("function"));
    let first_argument = rest.split([',', '"', '\'']).next().unwrap_or_default().to_lowercase();
    let is_for_a_player = target.contains("player]") || target.ends_with("player") || first_argument.contains("player");
    assigns || (TELLING_NAMES.iter().any(|name| target.contains(name)) && !is_for_a_player)
}

impl PlugIn {
    /// Whether it neither ran nor was passed by on purpose. `chunks` are the files that ran, counting statements.
    pub fn was_missed(&self, chunks: &BTreeMap<PathBuf, Function>) -> bool {
        let Some(chunk) = chunks.get(&self.file) else { return true };
        // A function is reported before those inside it, and a line without a statement of its own counts below 0.
        let mut counts = None;
        chunk.coverage(|function| {
            if counts.is_none() && function.hits.get(self.line).is_some_and(|count| *count >= 0) {
                counts = Some(function.hits);
            }
        });
        let Some(counts) = counts else { return false };
        counts.iter().rposition(|count| *count > 0).is_none_or(|last| last < self.line && !branches(&self.file, last))
    }
}

/// Whether a function that went no further than `line` chose to, as with `if RunService:IsStudio() then`.
fn branches(file: &Path, line: usize) -> bool {
    let text = files::skim(file);
    let code = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    matches!(words(code).next(), Some("if" | "elseif" | "return"))
}
