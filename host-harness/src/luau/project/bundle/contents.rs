//! Chooses the files that a bundle carries.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::luau::project::doubt::{made_by, words};
use crate::luau::project::{NodeId, Project, Target, files};
use crate::luau::roblox::Require;

/// Each file, with where the paths that it requires lead.
pub type Contents = BTreeMap<PathBuf, BTreeMap<String, Target>>;

/// The files that ran, and those that a `require` which has yet to run may want.
pub fn choose(project: &mut Project, started: Vec<PathBuf>, requires: &[Require]) -> Contents {
    let (mut contents, mut ahead) = (Contents::new(), started);
    let mut search = Search::default();
    while let Some(file) = ahead.pop() {
        if contents.contains_key(&file) {
            continue;
        }
        let ran = made_by(&file, requires);
        let mut targets = Vec::from_iter(ran.iter().map(|require| (require.request.clone(), require.target.clone())));
        let source = if files::is_data(&file) { String::new() } else { files::skim(&file) };
        for (line, text) in (1..).zip(source.lines()) {
            let code = text.split("--").next().unwrap_or(text);
            // A require in a function, or with a computed name, can run again and lead elsewhere.
            let is_settled = ran.iter().any(|require| require.line == line) && code.starts_with("local ");
            if !is_settled && words(code).any(|word| word == "require") {
                let quoted = code.split(['"', '\'', '`']).skip(1).step_by(2);
                targets.extend(quoted.filter_map(|path| Some((path.into(), project.resolve_path(&file, path).ok()?))));
                ahead.extend(search.modules_named_in(project, &file, code));
            }
        }
        if words(&source).any(|word| word == "Value") {
            ahead.extend(search.texts_named_in(project, &file, &source));
        }
        ahead.extend(
            targets.iter().filter_map(|(_, to)| if let Target::File(to) = to { Some(to.clone()) } else { None }),
        );
        contents.insert(file, targets.into_iter().collect());
    }
    contents
}

/// `top` and everything under it that can be listed.
pub fn descendants(project: &mut Project, top: NodeId) -> Vec<NodeId> {
    let (mut found, mut next) = (vec![top], 0);
    while let Some(&id) = found.get(next) {
        found.extend(project.tree.children(id).unwrap_or_default());
        next += 1;
    }
    found
}

/// Finds instances by name. Many files name the same ones, so no tree is walked twice and no module is given twice.
#[derive(Default)]
struct Search {
    /// The instances under each top, by name.
    trees: HashMap<NodeId, HashMap<String, Vec<NodeId>>>,
    given: HashSet<NodeId>,
    /// Those whose children were given.
    opened: HashSet<NodeId>,
}

impl Search {
    /// The instances in reach of `file` whose names are among the words of `text`.
    fn instances_named(&mut self, project: &mut Project, file: &Path, text: &str) -> Vec<NodeId> {
        let own = project.instance_of(file).ok();
        let top = std::iter::successors(own, |id| project.tree.node(*id).parent).last();
        let (names, mut found) = (BTreeSet::from_iter(words(text)), Vec::new());
        for top in BTreeSet::from_iter([top.unwrap_or(project.game), project.game]) {
            let by_name = self.trees.entry(top).or_insert_with(|| index_by_name(project, top));
            found.extend(names.iter().filter_map(|name| by_name.get(*name)).flatten());
        }
        found
    }

    /// The modules that the line `code` may mean: those that it names, and with a computed name their children too.
    fn modules_named_in(&mut self, project: &mut Project, file: &Path, code: &str) -> Vec<PathBuf> {
        let wanted = code.split_once("require").map_or(code, |(_, wanted)| wanted);
        let mut found = self.instances_named(project, file, wanted);
        if wanted.contains(['[', ':', '{']) || wanted.contains("..") {
            let own = project.instance_of(file).ok();
            let above = own.and_then(|id| project.tree.node(id).parent).filter(|_| wanted.contains("script.Parent"));
            let parents =
                Vec::from_iter(found.iter().copied().chain(own).chain(above).filter(|id| self.opened.insert(*id)));
            found.extend(parents.into_iter().flat_map(|id| project.tree.children(id).unwrap_or_default()));
        }
        let targets =
            found.into_iter().filter(|id| self.given.insert(*id)).filter_map(|id| project.resolve_instance(id).ok());
        targets.filter_map(|target| if let Target::File(file) = target { Some(file) } else { None }).collect()
    }

    fn texts_named_in(&mut self, project: &mut Project, file: &Path, source: &str) -> Vec<PathBuf> {
        let found = self.instances_named(project, file, source);
        let nodes = found.iter().map(|id| project.tree.node(*id)).filter(|node| node.class == "StringValue");
        nodes.filter_map(|node| node.file.clone()).collect()
    }
}

fn index_by_name(project: &mut Project, top: NodeId) -> HashMap<String, Vec<NodeId>> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for id in descendants(project, top) {
        by_name.entry(project.tree.node(id).name.clone()).or_default().push(id);
    }
    by_name
}
