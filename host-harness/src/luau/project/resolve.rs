//! What a `require` leads to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::files::{self, name_of, shown};
use super::layout::Project;
use super::package;
use super::tree::{NodeId, OPAQUE, split_ending};

/// Where a `require` leads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// A Luau, JSON or TOML file of the project.
    File(PathBuf),
    /// The game's Ledger package.
    Ledger {
        /// The package's main file, if the project has it.
        main: Option<PathBuf>,
    },
    /// A module that the project's files do not hold, described for an error message.
    Absent(String),
}

#[derive(Deserialize)]
struct Luaurc {
    #[serde(default)]
    aliases: BTreeMap<String, String>,
}

impl Project {
    /// Resolves `require(instance)`.
    pub fn resolve_instance(&mut self, id: NodeId) -> Result<Target, String> {
        let (node, name) = (self.tree.node(id), self.tree.full_name(id));
        if let Some(fault) = &node.fault {
            return Err(format!("cannot require {name}: {fault}"));
        }
        match (node.class.as_str(), &node.file) {
            ("ModuleScript", Some(file)) if !self.is_mounted(file) && package::is_main(file, &node.rules.root) => {
                Ok(Target::Ledger { main: Some(file.clone()) })
            }
            ("ModuleScript", Some(file)) => {
                let twin = file.with_extension(if name_of(file).ends_with(".lua") { "luau" } else { "lua" });
                if twin.is_file() && name_of(file).contains(".lua") {
                    return Err(format!("{name} is ambiguous: both {} and {} exist", shown(file), shown(&twin)));
                }
                Ok(Target::File(file.clone()))
            }
            (OPAQUE, Some(file)) => Ok(Target::absent(&node.name, format!("{name} (inside {})", shown(file)))),
            ("ModuleScript", None) => Ok(Target::absent(&node.name, format!("{name} (only in the place file)"))),
            (class, _) => Err(format!("cannot require {name}: it is a {class}, not a ModuleScript")),
        }
    }

    /// Resolves `require("path")` written in the file `from`.
    pub fn resolve_path(&mut self, from: &Path, path: &str) -> Result<Target, String> {
        let path = path.replace('\\', "/");
        let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
        if path.eq_ignore_ascii_case("@ledger") {
            let aliased = self.alias(from, "ledger").and_then(|(at, rest)| self.walk(at, &rest).ok()?.ok());
            let package = aliased.and_then(|id| self.resolve_instance(id).ok());
            return Ok(package
                .filter(|to| matches!(to, Target::Ledger { .. }))
                .unwrap_or(Target::Ledger { main: None }));
        }
        let (placed, mirrored) = (self.instance_of(from)?, self.mirrored(from)?);
        // Roblox reads a path against instances, and Luau's own tools against the disk. Games use both.
        let starts = match first {
            "." | ".." => {
                let mut starts = vec![(placed, format!("../{path}")), (mirrored, format!("../{path}"))];
                // Tools older than `@self` read an init file's paths from inside its folder.
                starts.extend(name_of(from).starts_with("init.").then(|| (mirrored, path.clone())));
                starts
            }
            "@self" => vec![(placed, rest.to_owned()), (mirrored, rest.to_owned())],
            "@game" => vec![(self.service(rest.split('/').next().unwrap_or(rest))?, format!("../{rest}"))],
            _ => {
                let name =
                    first.strip_prefix('@').ok_or(format!("cannot require {path:?}: start it with ./, ../ or @"))?;
                let unknown = || format!("cannot require {path:?}: no valid .luaurc of the project has that alias");
                let (at, base) = self.alias(from, name).ok_or_else(unknown)?;
                vec![(at, format!("{base}/{rest}"))]
            }
        };
        let mut last_found = Vec::new();
        for (start, steps) in starts {
            match self.walk(start, &steps)? {
                Ok(id) => return self.resolve_instance(id),
                Err(last) => last_found.push(last),
            }
        }
        let name = path.rsplit('/').next().unwrap_or(&path);
        match last_found[0].map(|id| self.tree.node(id)) {
            None => Err(format!("cannot require {path:?}: it leads outside the project")),
            Some(node) if node.open || name.eq_ignore_ascii_case("ledger") => {
                Ok(Target::absent(name, format!("{path} (only in the place file)")))
            }
            Some(node) => {
                Err(format!("cannot require {path:?}: {}", node.fault.as_deref().unwrap_or("no such module")))
            }
        }
    }

    /// Follows steps from an instance. Failing that it gives the last one reached, or none if they left the tree.
    fn walk(&mut self, mut at: NodeId, steps: &str) -> Result<Result<NodeId, Option<NodeId>>, String> {
        for step in steps.split('/').filter(|step| !matches!(*step, "" | ".")) {
            let stem = split_ending(step).map_or(step, |(stem, _)| stem);
            at = match step {
                ".." => match self.tree.node(at).parent {
                    Some(parent) => parent,
                    None => return Ok(Err(None)),
                },
                _ => match self.tree.child(at, step)?.or(self.tree.child(at, stem)?) {
                    Some(child) => child,
                    None if stem == "init" => at,
                    None => return Ok(Err(Some(at))),
                },
            };
        }
        Ok(Ok(at))
    }

    /// The nearest definition of an alias: the folder of its `.luaurc`, and the path from there.
    fn alias(&mut self, from: &Path, name: &str) -> Option<(NodeId, String)> {
        let mirror = self.mirror_of(from);
        let root = self.tree.node(mirror).rules.root.clone();
        for folder in from.ancestors().skip(1).take_while(|folder| folder.starts_with(&root)) {
            let Ok(file) = files::confined(&folder.join(".luaurc"), &root) else { continue };
            let mut aliases = files::parse::<Luaurc>(&file).ok()?.aliases.into_iter();
            if let Some((_, path)) = aliases.find(|(alias, _)| alias.eq_ignore_ascii_case(name)) {
                return Some((self.walk_to(mirror, folder).ok()??, path.replace('\\', "/")));
            }
        }
        None
    }
}

impl Target {
    /// A module named `name` whose source we lack. Ledger is also installed as a model, or by hand in Studio.
    pub fn absent(name: &str, description: String) -> Self {
        if name.eq_ignore_ascii_case("ledger") { Self::Ledger { main: None } } else { Self::Absent(description) }
    }
}
