//! Rojo's project files, sourcemaps and meta files.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use globset::{Glob, GlobSetBuilder};
use serde::Deserialize;
use serde_json::Value;

use super::files::{self, name_of, shown};
use super::tree::{NodeId, Rules, Tree, default_project, project_stem, split_ending};

/// How many project files may each stand for the next.
const PROJECTS_MAX: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProjectFile {
    tree: BTreeMap<String, Value>,
    #[serde(default)]
    glob_ignore_paths: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mapped {
    name: String,
    class_name: String,
    #[serde(default)]
    file_paths: Vec<String>,
    #[serde(default)]
    children: Vec<Mapped>,
}

impl Tree {
    pub(super) fn fill_from_project(&mut self, id: NodeId, file: &Path, projects: usize) -> Result<(), String> {
        if projects >= PROJECTS_MAX {
            return Err(format!("{} includes itself", shown(file)));
        }
        let project: ProjectFile = files::parse(file)?;
        let folder = file.parent().unwrap_or(file);
        if !project.glob_ignore_paths.is_empty() {
            let invalid = |error| format!("{} is not valid: {error}", shown(file));
            let mut globs = GlobSetBuilder::new();
            for pattern in &project.glob_ignore_paths {
                globs.add(Glob::new(pattern).map_err(invalid)?);
            }
            let mut rules = Rules::clone(&self.nodes[id].rules);
            rules.ignored.push((folder.to_owned(), globs.build().map_err(invalid)?));
            self.nodes[id].rules = Rc::new(rules);
        }
        self.describe(id, &Value::from_iter(project.tree), folder, projects + 1)
    }

    fn describe(&mut self, id: NodeId, description: &Value, folder: &Path, projects: usize) -> Result<(), String> {
        let rules = self.nodes[id].rules.clone();
        let path = description["$path"].as_str().or(description["$path"]["optional"].as_str());
        if let Some(path) = path {
            self.fill(id, &folder.join(path.replace('\\', "/")), projects)?;
        }
        let is_service = self.nodes[id].parent.is_some_and(|parent| self.nodes[parent].class == "DataModel");
        let node = &mut self.nodes[id];
        node.open = description["$ignoreUnknownInstances"].as_bool().unwrap_or(path.is_none() || node.open);
        if let Some(class) = description["$className"].as_str().or(is_service.then_some(&node.name)) {
            node.class = class.to_owned();
        }
        for (name, child) in description.as_object().into_iter().flatten().filter(|(name, _)| !name.starts_with('$')) {
            if child["$path"]["optional"].as_str().is_none_or(|path| folder.join(path).exists()) {
                let child_id = self.add(Some(id), name, &rules)?;
                self.describe(child_id, child, folder, projects)?;
            }
        }
        Ok(())
    }

    pub(super) fn fill_from_sourcemap(&mut self, id: NodeId, file: &Path) -> Result<(), String> {
        let sourcemap = files::parse(&files::confined(file, &self.nodes[id].rules.root)?)?;
        self.map(id, &sourcemap, file.parent().unwrap_or(file))
    }

    fn map(&mut self, id: NodeId, mapped: &Mapped, folder: &Path) -> Result<(), String> {
        let is_source = |path: &&String| !path.contains(".meta.json") && !path.contains(".project.json");
        if let Some(path) = mapped.file_paths.iter().find(is_source) {
            self.fill(id, &folder.join(path.replace('\\', "/")), 0)?;
        }
        // A sourcemap leaves out what holds no script, so anything else may be missing from it.
        let node = &mut self.nodes[id];
        (node.class, node.open) = (mapped.class_name.clone(), true);
        let rules = node.rules.clone();
        for child in &mapped.children {
            let child_id = self.add(Some(id), &child.name, &rules)?;
            self.map(child_id, child, folder)?;
        }
        Ok(())
    }

    /// A folder's `init.meta.json` can give it another class, or leave it to be filled in Studio.
    pub(super) fn apply_folder_meta(&mut self, id: NodeId, folder: &Path) {
        let node = &mut self.nodes[id];
        let meta = read_leniently(&folder.join("init.meta.json"), &node.rules);
        node.open |= meta["ignoreUnknownInstances"] == true;
        if let Some(class) = meta["className"].as_str().filter(|_| node.file.is_none()) {
            node.class = class.to_owned();
        }
    }

    /// Whether a game server starts this instance by itself.
    pub(super) fn starts_on_server(&self, id: NodeId) -> bool {
        let node = self.node(id);
        let Some(file) = node.file.as_ref().filter(|_| node.class == "Script") else { return false };
        let stem = split_ending(name_of(file)).map_or("", |(stem, _)| stem);
        let meta = read_leniently(&file.with_file_name(format!("{stem}.meta.json")), &node.rules);
        let properties = &meta["properties"];
        let placed = self.lineage(id).any(|above| above.class == "DataModel");
        let runs_here = self.lineage(id).any(|above| matches!(&*above.class, "ServerScriptService" | "Workspace"));
        let context = properties["RunContext"].as_str().unwrap_or("Legacy");
        let enabled = properties["Disabled"] != true && properties["Enabled"] != false;
        enabled && (context == "Server" || (context == "Legacy" && (runs_here || !placed)))
    }
}

/// A JSON file of the project, or null if it is missing or broken.
fn read_leniently(file: &Path, rules: &Rules) -> Value {
    let file = Some(file).filter(|file| file.is_file()).and_then(|file| files::confined(file, &rules.root).ok());
    file.and_then(|file| files::parse(&file).ok()).unwrap_or_default()
}

/// Rojo names a project that it meets in a folder, such as a Git submodule, after its `name` and not its path.
pub(super) fn project_name(path: &Path, rules: &Rules) -> Option<String> {
    if rules.mirror {
        return None;
    }
    let file = if path.is_dir() { default_project(path) } else { project_stem(name_of(path)).map(|_| path.to_owned()) };
    read_leniently(&file?, rules)["name"].as_str().map(str::to_owned)
}

/// Whether a project file or sourcemap describes a whole place, not a library.
pub(super) fn is_place(file: &Path) -> bool {
    // A file that cannot be parsed counts, so that its fault is reported.
    files::parse::<Value>(file)
        .map_or(true, |layout| layout["tree"]["$className"] == "DataModel" || layout["className"] == "DataModel")
}
