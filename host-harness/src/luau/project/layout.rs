//! Finds the project around a path, and the instance that each file is.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::files::{self, name_of, shown};
use super::package;
use super::rojo::is_place;
use super::tree::{NodeId, Rules, Tree, default_project, project_stem};

/// Files that mark the top of a project that has no place.
const MARKERS: [&str; 4] = ["default.project.json", "wally.toml", "pesde.toml", ".luaurc"];

/// Folders that hold other people's code.
const PACKAGE_FOLDERS: [&str; 3] = ["_Index", ".pesde", "node_modules"];

/// A game's files as instances. It resolves requires, and knows nothing of the VM that runs them.
pub struct Project {
    /// The instances.
    pub tree: Tree,
    /// The `DataModel`.
    pub game: NodeId,
    /// The folder of the project file, or what stands for it.
    pub folder: PathBuf,
    /// Where the game's scripts are: `game`, or the mirror of a folder with no place.
    scripts: NodeId,
    /// The mirror of the project's root, then that of each library.
    mirrors: Vec<NodeId>,
}

impl Project {
    /// The project that `path` is, or is a file of. Nothing outside `root`, by default its folder, is ever read.
    pub fn around(path: &Path, root: Option<&Path>) -> Result<Self, String> {
        let path = files::real(path)?;
        let root = root.map(files::real).transpose()?;
        let (folder, place) = locate(&path, root.as_deref())?;
        let root = root.unwrap_or_else(|| folder.clone());
        files::confined(&path, &root)?;
        let mut tree = Tree::default();
        let game = tree.add(None, "Game", &Rc::new(Rules { root: root.clone(), ..Rules::default() }))?;
        match &place {
            Some(file) if project_stem(name_of(file)).is_some() => tree.fill(game, file, 0)?,
            Some(file) => tree.fill_from_sourcemap(game, file)?,
            None => {}
        }
        (tree.nodes[game].class, tree.nodes[game].open) = ("DataModel".to_owned(), true);
        let mut project = Self { tree, game, folder, scripts: game, mirrors: Vec::new() };
        let mirror = project.mirror(root)?;
        if place.is_none() {
            project.scripts = project.walk_to(mirror, &path)?.unwrap_or(mirror);
        }
        Ok(project)
    }

    /// Adds a library from outside the project, confined to `folder`, and gives its main file.
    pub fn mount(&mut self, folder: &Path) -> Result<PathBuf, String> {
        let mirror = self.mirror(files::real(folder)?)?;
        let source = self.tree.child(mirror, "src")?;
        let main = [Some(mirror), source].into_iter().flatten().find_map(|id| self.tree.node(id).file.clone());
        main.ok_or_else(|| format!("{} holds neither init.luau nor src/init.luau", shown(folder)))
    }

    /// The instance that a file is: the one in the place if it has one.
    pub fn instance_of(&mut self, file: &Path) -> Result<NodeId, String> {
        let placed = if self.is_mounted(file) { None } else { self.tree.find(self.game, file)? };
        placed.map_or_else(|| self.mirrored(file), Ok)
    }

    /// A service, whether or not the project mentions it.
    pub fn service(&mut self, name: &str) -> Result<NodeId, String> {
        if let Some(id) = self.tree.child(self.game, name)? {
            return Ok(id);
        }
        let id = self.tree.add(Some(self.game), name, &self.tree.node(self.game).rules.clone())?;
        (self.tree.nodes[id].class, self.tree.nodes[id].open) = (name.to_owned(), true);
        Ok(id)
    }

    /// The scripts that a game server starts, and the game's own modules.
    pub fn server_files(&mut self) -> Result<(Vec<PathBuf>, Vec<PathBuf>), String> {
        let (mut scripts, mut modules, mut ahead) = (Vec::new(), Vec::new(), vec![self.scripts]);
        while let Some(id) = ahead.pop() {
            let node = self.tree.node(id);
            let is_ledger = node.file.as_ref().is_some_and(|file| package::is_main(file, &node.rules.root));
            if is_ledger || PACKAGE_FOLDERS.contains(&&*node.name) {
                continue;
            }
            match &node.file {
                Some(file) if self.tree.starts_on_server(id) => scripts.push(file.clone()),
                Some(file) if node.class == "ModuleScript" => modules.push(file.clone()),
                _ => {}
            }
            ahead.extend(self.tree.children(id)?.into_iter().rev());
        }
        Ok((scripts, modules))
    }

    pub(super) fn is_mounted(&self, file: &Path) -> bool {
        self.mirror_of(file) != self.mirrors[0]
    }

    pub(super) fn mirror_of(&self, file: &Path) -> NodeId {
        let holds_file = |id: &&NodeId| file.starts_with(&self.tree.node(**id).rules.root);
        *self.mirrors.iter().rfind(holds_file).unwrap_or(&self.mirrors[0])
    }

    pub(super) fn mirrored(&mut self, file: &Path) -> Result<NodeId, String> {
        let mirror = self.mirror_of(file);
        if let Some(id) = self.tree.find(mirror, file)? {
            return Ok(id);
        }
        // Rojo makes nothing of a file with another ending, but a user may still name it as the script to run.
        let parent = self.walk_to(mirror, file.parent().unwrap_or(file))?;
        let id = self.tree.add(parent, name_of(file), &self.tree.node(mirror).rules.clone())?;
        self.tree.fill(id, file, 0)?;
        Ok(id)
    }

    /// The node of a mirror for a folder within it.
    pub(super) fn walk_to(&mut self, mirror: NodeId, folder: &Path) -> Result<Option<NodeId>, String> {
        let Ok(below) = folder.strip_prefix(&self.tree.node(mirror).rules.root) else { return Ok(None) };
        below
            .iter()
            .try_fold(Some(mirror), |at, name| at.map_or(Ok(None), |at| self.tree.child(at, &name.to_string_lossy())))
    }

    fn mirror(&mut self, root: PathBuf) -> Result<NodeId, String> {
        let rules = Rc::new(Rules { root: root.clone(), mirror: true, ignored: Vec::new() });
        let id = self.tree.add(None, name_of(&root), &rules)?;
        self.tree.fill(id, &root, 0)?;
        self.mirrors.push(id);
        Ok(id)
    }
}

/// Whether a path stands for a whole project, not for one script.
pub(super) fn is_whole(path: &Path) -> bool {
    path.is_dir() || project_stem(name_of(path)).is_some() || name_of(path) == "sourcemap.json"
}

/// The project's folder, and the file that describes its place.
fn locate(path: &Path, root: Option<&Path>) -> Result<(PathBuf, Option<PathBuf>), String> {
    let start = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    if start != path && is_whole(path) {
        return Ok((start.to_owned(), Some(path.to_owned())));
    }
    let mut marked = None;
    for folder in start.ancestors() {
        if let Some(place) = place_in(folder, folder == path)? {
            return Ok((folder.to_owned(), Some(place)));
        }
        marked = marked.or(MARKERS.iter().any(|marker| folder.join(marker).is_file()).then_some(folder));
        if folder.join(".git").exists() || Some(folder) == root {
            break;
        }
    }
    Ok((marked.unwrap_or(start).to_owned(), None))
}

/// Project files come before the sourcemap, which is generated from one and may be out of date.
fn place_in(folder: &Path, must_choose: bool) -> Result<Option<PathBuf>, String> {
    if let Some(project) = default_project(folder).filter(|project| is_place(project)) {
        return Ok(Some(project));
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut places: Vec<_> = entries.filter(|p| project_stem(name_of(p)).is_some() && is_place(p)).collect();
    places.sort();
    let sourcemap =
        Some(folder.join("sourcemap.json")).filter(|map| places.len() != 1 && map.is_file() && is_place(map));
    if sourcemap.is_none() && places.len() > 1 && must_choose {
        let names: Vec<_> = places.iter().map(|place| shown(place)).collect();
        return Err(format!("{} holds several places; name one of {}", shown(folder), names.join(", ")));
    }
    Ok(sourcemap.or(places.into_iter().next()))
}
