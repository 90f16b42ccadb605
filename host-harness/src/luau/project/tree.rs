//! A project's instances, laid out as Rojo lays them out. A folder is listed when it is first looked into.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::GlobSet;

use super::files::{self, name_of};
use super::rojo::project_name;

/// Links and nested projects can form loops, which end at these limits.
const DEPTH_MAX: usize = 100;
const NODES_MAX: usize = 500_000;

/// The class of an instance whose file we cannot see into.
pub const OPAQUE: &str = "";

/// The endings that Rojo knows, in the order it tries them, with the class that each makes.
const ENDINGS: [(&str, &str); 17] = [
    (".server.luau", "Script"),
    (".server.lua", "Script"),
    (".client.luau", "LocalScript"),
    (".client.lua", "LocalScript"),
    (".luau", "ModuleScript"),
    (".lua", "ModuleScript"),
    (".model.json", OPAQUE),
    (".model.jsonc", OPAQUE),
    (".json", "ModuleScript"),
    (".jsonc", "ModuleScript"),
    (".toml", "ModuleScript"),
    (".txt", "StringValue"),
    (".csv", "LocalizationTable"),
    (".rbxm", OPAQUE),
    (".rbxmx", OPAQUE),
    (".yaml", OPAQUE),
    (".yml", OPAQUE),
];

/// An index into a [`Tree`].
pub type NodeId = usize;

/// One instance.
#[derive(Default)]
pub struct Node {
    /// Its `Name`.
    pub name: String,
    /// Its `ClassName`, or [`OPAQUE`].
    pub class: String,
    /// Its `Parent`.
    pub parent: Option<NodeId>,
    /// The file it was made from, with links followed.
    pub file: Option<PathBuf>,
    /// Whether the place file may give it children that the project does not.
    pub open: bool,
    /// Why its files cannot be used.
    pub fault: Option<String>,
    pub(super) folder: Option<PathBuf>,
    pub(super) rules: Rc<Rules>,
    pub(super) children: Vec<NodeId>,
    pub(super) listed: bool,
}

/// How the files under a node are read.
#[derive(Clone, Default)]
pub(super) struct Rules {
    /// No file outside this folder is read.
    pub root: PathBuf,
    /// Whether the node mirrors the disk, where project files mean nothing.
    pub mirror: bool,
    /// Each project's `globIgnorePaths`, with the folder they start from.
    pub ignored: Vec<(PathBuf, GlobSet)>,
}

/// The instances of a project, and beside them a mirror of its folders for files that it does not place.
#[derive(Default)]
pub struct Tree {
    pub(super) nodes: Vec<Node>,
    /// By file, and by whether the node is in a mirror.
    by_file: HashMap<(PathBuf, bool), NodeId>,
    by_name: HashMap<(NodeId, String), NodeId>,
}

impl Tree {
    /// One instance.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    /// An instance's children.
    pub fn children(&mut self, id: NodeId) -> Result<Vec<NodeId>, String> {
        self.list(id)?;
        Ok(self.nodes[id].children.clone())
    }

    /// The first child of that name.
    pub fn child(&mut self, id: NodeId, name: &str) -> Result<Option<NodeId>, String> {
        self.list(id)?;
        Ok(self.by_name.get(&(id, name.to_owned())).copied())
    }

    /// An instance, then each of its ancestors.
    pub fn lineage(&self, id: NodeId) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(&self.nodes[id]), |node| node.parent.map(|parent| &self.nodes[parent]))
    }

    /// What `GetFullName` gives.
    pub fn full_name(&self, id: NodeId) -> String {
        let below_game = self.lineage(id).filter(|node| node.class != "DataModel");
        let mut names: Vec<_> = below_game.map(|node| node.name.as_str()).collect();
        names.reverse();
        if names.is_empty() { "game".to_owned() } else { names.join(".") }
    }

    /// The instance under `top` that was made from `file`.
    pub(super) fn find(&mut self, top: NodeId, file: &Path) -> Result<Option<NodeId>, String> {
        let key = (file.to_owned(), self.nodes[top].rules.mirror);
        let mut ahead = vec![top];
        while let Some(id) = ahead.pop().filter(|_| !self.by_file.contains_key(&key)) {
            if self.nodes[id].folder.as_ref().is_some_and(|folder| file.starts_with(folder)) {
                self.list(id)?;
            }
            ahead.extend(&self.nodes[id].children);
        }
        Ok(self.by_file.get(&key).copied())
    }

    /// Adds an instance with no files, as the last child of `parent`.
    pub(super) fn add(&mut self, parent: Option<NodeId>, name: &str, rules: &Rc<Rules>) -> Result<NodeId, String> {
        let id = self.nodes.len();
        if let Some(parent) = parent {
            if id >= NODES_MAX || self.lineage(parent).count() >= DEPTH_MAX {
                return Err(format!("the project passes {NODES_MAX} instances or {DEPTH_MAX} levels, at {name}"));
            }
            self.nodes[parent].children.push(id);
            self.by_name.entry((parent, name.to_owned())).or_insert(id);
        }
        let (name, class) = (name.to_owned(), "Folder".to_owned());
        self.nodes.push(Node { name, class, parent, rules: rules.clone(), ..Node::default() });
        Ok(id)
    }

    /// Makes an instance what the file or folder at `path` describes. `projects` counts those being read.
    pub(super) fn fill(&mut self, id: NodeId, path: &Path, projects: usize) -> Result<(), String> {
        let rules = self.nodes[id].rules.clone();
        let real = match files::confined(path, &rules.root) {
            Ok(real) => real,
            Err(fault) => {
                (self.nodes[id].class, self.nodes[id].fault) = (OPAQUE.to_owned(), Some(fault));
                return Ok(());
            }
        };
        if !real.is_dir() {
            if project_stem(name_of(path)).is_some() {
                return self.fill_from_project(id, &real, projects);
            }
            self.nodes[id].class = split_ending(name_of(path)).map_or(OPAQUE, |(_, class)| class).to_owned();
            self.by_file.entry((real.clone(), rules.mirror)).or_insert(id);
            self.nodes[id].file = Some(real);
            return Ok(());
        }
        if let Some(project) = default_project(&real).filter(|_| !rules.mirror) {
            return self.fill(id, &project, projects);
        }
        let mut inits = ENDINGS
            .iter()
            .filter(|(ending, _)| ending.contains(".lua"))
            .map(|(ending, _)| real.join(format!("init{ending}")));
        if let Some(init) = inits.find(|init| init.is_file()) {
            self.fill(id, &init, projects)?;
        }
        if !rules.mirror {
            self.apply_folder_meta(id, &real);
        }
        // A link back to an enclosing folder would never end.
        if !self.lineage(id).any(|above| above.folder.as_ref() == Some(&real)) {
            self.nodes[id].folder = Some(real);
        }
        Ok(())
    }

    fn list(&mut self, id: NodeId) -> Result<(), String> {
        let node = &mut self.nodes[id];
        let Some(folder) = node.folder.clone().filter(|_| !node.listed) else { return Ok(()) };
        let rules = node.rules.clone();
        let entries = fs::read_dir(&folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<_> = entries.map_err(|error| format!("cannot list {}: {error}", files::shown(&folder)))?;
        paths.sort();
        for path in paths {
            let ignored = |(base, globs): &(PathBuf, GlobSet)| path.strip_prefix(base).is_ok_and(|p| globs.is_match(p));
            if let Some(name) = instance_name(&path, rules.mirror).filter(|_| !rules.ignored.iter().any(ignored)) {
                let own_name = project_name(&path, &rules);
                let child = self.add(Some(id), own_name.as_deref().unwrap_or(name), &rules)?;
                // A package's link names its folder, whatever the project inside calls itself.
                self.by_name.entry((id, name.to_owned())).or_insert(child);
                // One broken package spoils only itself.
                if let Err(fault) = self.fill(child, &path, 0) {
                    (self.nodes[child].class, self.nodes[child].fault) = (OPAQUE.to_owned(), Some(fault));
                }
            }
        }
        self.nodes[id].listed = true;
        Ok(())
    }
}

/// The name of the instance that an entry of a folder makes, if it makes one.
fn instance_name(path: &Path, mirror: bool) -> Option<&str> {
    let name = name_of(path);
    if path.is_dir() {
        return Some(name).filter(|name| *name != ".git");
    }
    if let Some(stem) = project_stem(name) {
        return (!mirror).then_some(stem);
    }
    split_ending(name)
        .map(|(stem, _)| stem)
        .filter(|stem| *stem != "init" && !stem.ends_with(".meta") && path.is_file())
}

/// A file name's stem, and the class of its instance.
pub(super) fn split_ending(name: &str) -> Option<(&str, &'static str)> {
    ENDINGS.iter().find_map(|(ending, class)| Some((name.strip_suffix(ending)?, *class)))
}

/// The stem of a Rojo project file's name.
pub(super) fn project_stem(name: &str) -> Option<&str> {
    name.strip_suffix(".project.json").or_else(|| name.strip_suffix(".project.jsonc"))
}

/// The project file that stands for a folder.
pub(super) fn default_project(folder: &Path) -> Option<PathBuf> {
    ["default.project.json", "default.project.jsonc"].map(|name| folder.join(name)).into_iter().find(|p| p.is_file())
}
