//! Decides whether a script that did not finish may have left a store half set up.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files;
use super::resolve::Target;
use crate::luau::roblox::{Failure, Require};

const GLOBALS: [&str; 2] = ["_G", "shared"];

/// Whether a file's text builds a store.
pub(in crate::luau) fn declares_store(file: &Path) -> bool {
    let source = files::skim(file);
    let builds = |line: &str| line.split("--").next().is_some_and(|code| code.contains("Ledger.New"));
    // A bundle that is kept in its project is no second copy of the store.
    !super::is_bundle(source.as_bytes()) && source.lines().any(builds)
}

/// The files that build a store, and the modules that they require.
pub(super) struct Sources<'a> {
    builders: &'a [PathBuf],
    files: BTreeSet<&'a Path>,
    names: BTreeSet<&'a str>,
    /// Those of `_G` and `shared` that one of them reads.
    globals: OnceCell<Vec<&'static str>>,
}

impl<'a> Sources<'a> {
    pub fn of(builders: &'a [PathBuf], requires: &'a [Require]) -> Self {
        let mut files: BTreeSet<&Path> = builders.iter().map(PathBuf::as_path).collect();
        let mut ahead = Vec::from_iter(files.iter().copied());
        while let Some(file) = ahead.pop() {
            ahead.extend(required_by(file, requires).map(|(_, module)| module).filter(|module| files.insert(module)));
        }
        let names = files.iter().map(|file| module_name(file)).collect();
        Self { builders, files, names, globals: OnceCell::new() }
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// The first failure that touches the store.
    pub fn first_doubt<'f>(&self, requires: &[Require], failures: &'f [Failure]) -> Option<&'f Failure> {
        failures.iter().find(|failure| {
            let Some(file) = failure.file.as_deref() else { return false };
            // A module that became a stand-in is safe to depend on, since a reducer that uses it is stopped.
            self.builders.iter().any(|builder| builder == file)
                || (self.files.contains(file) && !failure.replaced)
                || self.would_have_changed(file, failure.line, requires)
        })
    }

    /// Each variable in the `text` of `file` that holds a source, and whether that is one that builds the store.
    pub fn holders<'t>(
        &self,
        file: &Path,
        text: &'t str,
        stopped_at: usize,
        requires: &[Require],
    ) -> Vec<(&'t str, bool)> {
        let resolved: BTreeMap<_, _> = required_by(file, requires).collect();
        let mut holders = Vec::new();
        for (line, code) in (1..).zip(text.lines()) {
            let Some((declared, value)) = code.trim_start().strip_prefix("local ").and_then(|c| c.split_once('='))
            else {
                continue;
            };
            let module = match resolved.get(&line) {
                Some(module) => self.files.contains(module).then(|| module_name(module)),
                // A require that was never reached is known only by the last name in it.
                None if line >= stopped_at && value.contains("require") => words(value).last(),
                None => None,
            };
            if let Some(module) = module.filter(|module| self.has_name(module)) {
                let builds = self.builders.iter().any(|builder| module_name(builder) == module);
                holders.extend(words(declared).next().map(|name| (name, builds)));
            }
        }
        if GLOBALS.iter().any(|global| text.contains(global)) {
            let is_read =
                |global: &&str| self.files.iter().any(|file| files::skim(file).contains(&format!("{global}.")));
            let globals = self.globals.get_or_init(|| GLOBALS.into_iter().filter(is_read).collect());
            holders.extend(globals.iter().map(|global| (*global, false)));
        }
        holders
    }

    /// Whether a statement of `file` that was never finished acts on one of the sources.
    fn would_have_changed(&self, file: &Path, stopped_at: usize, requires: &[Require]) -> bool {
        let text = files::skim(file);
        let holders = self.holders(file, &text, stopped_at, requires);
        text.lines().skip(stopped_at.saturating_sub(1)).any(|code| {
            let statement = from_subject(code);
            // Handlers everywhere call the module that holds a store, so only statements at the top level count there.
            let acts_on = |&(name, builds): &(&str, bool)| {
                statement.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', ':', '[', '(', ',']))
                    && !(builds && code.starts_with(char::is_whitespace))
            };
            holders.iter().any(acts_on)
        })
    }
}

/// Those of `requires` that `file` made. They are sorted by that first.
pub(super) fn made_by<'a>(file: &Path, requires: &'a [Require]) -> &'a [Require] {
    let rest = &requires[requires.partition_point(|require| require.from.as_path() < file)..];
    &rest[..rest.iter().take_while(|require| require.from == file).count()]
}

fn required_by<'a>(file: &Path, requires: &'a [Require]) -> impl Iterator<Item = (usize, &'a Path)> {
    made_by(file, requires).iter().filter_map(|require| match &require.target {
        Target::File(module) => Some((require.line, module.as_path())),
        _ => None,
    })
}

/// A line of code, from where it names what it acts on.
pub(super) fn from_subject(code: &str) -> &str {
    code.trim_start().trim_start_matches("function ").trim_start_matches("table.insert(")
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
