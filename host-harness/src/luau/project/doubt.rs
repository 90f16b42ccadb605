//! Decides whether a script that did not finish may have left a store half set up.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::files;
use super::resolve::Target;
use crate::luau::roblox::{Failure, Require};

/// Whether a file's text builds a store.
pub(in crate::luau) fn declares_store(file: &Path) -> bool {
    let source = files::skim(file);
    let builds = |line: &str| line.split("--").next().is_some_and(|code| code.contains("Ledger.New"));
    // A bundle that is kept in its project is no second copy of the store.
    !super::is_bundle(source.as_bytes()) && source.lines().any(builds)
}

/// The first failure that touches the store built by the files in `builders`.
pub(super) fn first_doubt<'a>(
    builders: &[PathBuf],
    requires: &[Require],
    failures: &'a [Failure],
) -> Option<&'a Failure> {
    let mut sources: BTreeSet<&Path> = builders.iter().map(PathBuf::as_path).collect();
    let mut ahead: Vec<&Path> = sources.iter().copied().filter(|_| !failures.is_empty()).collect();
    while let Some(file) = ahead.pop() {
        ahead.extend(required_by(file, requires).map(|(_, module)| module).filter(|module| sources.insert(module)));
    }
    failures.iter().find(|failure| {
        let Some(file) = failure.file.as_deref() else { return false };
        // A module that became a stand-in is safe to depend on, since a reducer that uses it is stopped.
        builders.iter().any(|builder| builder == file)
            || (sources.contains(file) && !failure.replaced)
            || would_have_changed(file, failure.line, builders, &sources, requires)
    })
}

fn required_by<'a>(file: &Path, requires: &'a [Require]) -> impl Iterator<Item = (usize, &'a Path)> {
    requires.iter().filter(move |require| require.from == file).filter_map(|require| match &require.target {
        Target::File(module) => Some((require.line, module.as_path())),
        _ => None,
    })
}

/// Whether a statement of `file` that was never finished acts on one of the store's `sources`, as a plug-in does.
fn would_have_changed(
    file: &Path,
    stopped_at: usize,
    builders: &[PathBuf],
    sources: &BTreeSet<&Path>,
    requires: &[Require],
) -> bool {
    let text = files::skim(file);
    let stems: BTreeSet<_> = sources.iter().map(|source| module_name(source)).collect();
    let resolved: Vec<_> = required_by(file, requires).filter(|(_, module)| sources.contains(module)).collect();
    // Each variable that holds a source, and whether that is one that builds the store.
    let mut variables = Vec::new();
    for (line, code) in (1..).zip(text.lines()) {
        let Some((declared, value)) = code.trim_start().strip_prefix("local ").and_then(|c| c.split_once('=')) else {
            continue;
        };
        let module = resolved.iter().find(|(at, _)| *at == line).map(|(_, module)| module_name(module));
        // A require that was never reached is known only by the last name in it.
        let unreached = || words(value).last().filter(|name| line >= stopped_at && stems.contains(name));
        if let Some(module) = module.or_else(|| unreached().filter(|_| value.contains("require"))) {
            variables
                .extend(words(declared).next().map(|name| (name, builders.iter().any(|b| module_name(b) == module))));
        }
    }
    let is_read = |global: &&str| sources.iter().any(|source| files::skim(source).contains(&format!("{global}.")));
    variables.extend(["_G", "shared"].into_iter().filter(is_read).map(|global| (global, false)));
    text.lines().skip(stopped_at.saturating_sub(1)).any(|code| {
        let statement = code.trim_start().trim_start_matches("function ").trim_start_matches("table.insert(");
        // Handlers everywhere call the module that holds a store, so only statements at the top level count there.
        let acts_on = |&(name, builds): &(&str, bool)| {
            statement.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', ':', '[', '(', ',']))
                && !(builds && code.starts_with(char::is_whitespace))
        };
        variables.iter().any(acts_on)
    })
}

pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

fn module_name(file: &Path) -> &str {
    let stem = files::name_of(file).split('.').next().unwrap_or_default();
    file.parent().filter(|_| stem == "init").map_or(stem, files::name_of)
}

/// The line of a file's last top-level statement, or 0. A wait in that one is an endless loop's.
pub(in crate::luau) fn last_statement_line(file: &Path) -> usize {
    let is_statement = |code: &str| {
        code.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !matches!(words(code).next(), Some("end" | "until"))
    };
    (1..).zip(files::skim(file).lines()).filter(|(_, code)| is_statement(code)).last().map_or(0, |(line, _)| line)
}
