//! Chooses the files that a bundle carries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::luau::project::doubt::words;
use crate::luau::project::{NodeId, Project, Target, files};
use crate::luau::roblox::Require;

/// Each file, with where the paths that it requires lead.
pub type Contents = BTreeMap<PathBuf, BTreeMap<String, Target>>;

/// The files that ran, and those that a `require` which has yet to run may want.
pub fn choose(project: &mut Project, started: Vec<PathBuf>, requires: &[Require]) -> Contents {
    let (mut contents, mut ahead) = (Contents::new(), started);
    while let Some(file) = ahead.pop() {
        if contents.contains_key(&file) {
            continue;
        }
        let ran = Vec::from_iter(requires.iter().filter(|require| require.from == file));
        let mut targets = Vec::from_iter(ran.iter().map(|require| (require.request.clone(), require.target.clone())));
        let source = if files::is_data(&file) { String::new() } else { files::skim(&file) };
        for (line, text) in (1..).zip(source.lines()) {
            let code = text.split("--").next().unwrap_or(text);
            // A require in a function, or with a computed name, can run again and lead elsewhere.
            let is_settled = ran.iter().any(|require| require.line == line) && code.starts_with("local ");
            if !is_settled && words(code).any(|word| word == "require") {
                let quoted = code.split(['"', '\'', '`']).skip(1).step_by(2);
                targets.extend(quoted.filter_map(|path| Some((path.into(), project.resolve_path(&file, path).ok()?))));
                ahead.extend(named_in(project, &file, code));
            }
        }
        if words(&source).any(|word| word == "Value") {
            ahead.extend(texts_named_in(project, &file, &source));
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

/// The instances in reach of `file` whose names are among `names`.
fn instances_named(project: &mut Project, file: &Path, names: &BTreeSet<&str>) -> Vec<NodeId> {
    let own = project.instance_of(file).ok();
    let top = std::iter::successors(own, |id| project.tree.node(*id).parent).last();
    let mut found = Vec::from_iter(BTreeSet::from_iter([top.unwrap_or(project.game), project.game]));
    found = found.into_iter().flat_map(|top| descendants(project, top)).collect();
    found.retain(|id| names.contains(&*project.tree.node(*id).name));
    found
}

/// The modules that the line `code` may mean: those that it names, and with a computed name their children too.
fn named_in(project: &mut Project, file: &Path, code: &str) -> Vec<PathBuf> {
    let wanted = code.split_once("require").map_or(code, |(_, wanted)| wanted);
    let mut found = instances_named(project, file, &words(wanted).collect());
    if wanted.contains(['[', ':', '{']) || wanted.contains("..") {
        let own = project.instance_of(file).ok();
        let above = own.and_then(|id| project.tree.node(id).parent).filter(|_| wanted.contains("script.Parent"));
        let parents = found.iter().copied().chain(own).chain(above).collect::<Vec<_>>();
        found.extend(parents.into_iter().flat_map(|id| project.tree.children(id).unwrap_or_default()));
    }
    let targets = found.into_iter().filter_map(|id| project.resolve_instance(id).ok());
    targets.filter_map(|target| if let Target::File(file) = target { Some(file) } else { None }).collect()
}

fn texts_named_in(project: &mut Project, file: &Path, source: &str) -> Vec<PathBuf> {
    let found = instances_named(project, file, &words(source).collect());
    let nodes = found.iter().map(|id| project.tree.node(*id)).filter(|node| node.class == "StringValue");
    nodes.filter_map(|node| node.file.clone()).collect()
}
