//! Writes a game as one Luau source that needs only the standard libraries.
//!
//! A bundle holds the game's files, its instances, and the prelude with a host written in Luau. So it loads the game by
//! the same rules as the project's own loader does.

mod contents;
mod literal;

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path};

use mlua::{Lua, Table};
use serde_json::{Value, json};

use super::{LoadError, LoadedGame, Project, Target, doubt, files};
use crate::luau::roblox::{message_of, prelude_source, roblox_globals};
use crate::luau::{Sandbox, game_from_source, guard};
use literal::{Literal, Quoted};

/// The parts of the prelude that need nothing of Rust's. The globals of the others become stand-ins.
const PARTS: [&str; 11] = [
    "capture", "clocks", "frames", "instance", "output", "require", "scripts", "services", "signal", "standIn", "task",
];

/// Luau's own globals. `game` is the host's, through which the bundle stops a reducer.
const STANDARD: &str = "assert bit32 buffer coroutine debug error game gcinfo getfenv getmetatable ipairs math newproxy next \
    pairs rawequal rawget rawlen rawset select setfenv setmetatable string table tonumber tostring type unpack utf8 _VERSION";

const HEAD: &str = "--!nocheck\n-- Written by `ledger bundle`. It returns the table that Ledger.New takes.\n";

/// Luau compiles a call of either global into its own `pcall`, which would pass by the one that watches for stand-ins.
const CHUNK_HEAD: &str = "function(...) local pcall, xpcall = getfenv().pcall, getfenv().xpcall;";

/// Whether `source` is one that [`LoadedGame::bundle`] wrote, whatever line endings Git or an editor has given it.
pub fn is_bundle(source: &[u8]) -> bool {
    let mut lines = source.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    HEAD.lines().all(|head| lines.next() == Some(head.as_bytes()))
}

/// The globals that a host owes `source`. A bundle needs a `game` that stops it, with the cause, when it is indexed.
pub(in crate::luau) fn host_globals(lua: &Lua, source: &[u8]) -> mlua::Result<Table> {
    let globals = lua.create_table()?;
    if is_bundle(source) {
        let halt = |_: &Lua, (_, cause): (Table, String)| Err::<(), _>(guard::halt(cause.trim_matches(['<', '>'])));
        let game = lua.create_table()?;
        game.set_metatable(Some(lua.create_table_from([("__index", lua.create_function(halt)?)])?))?;
        globals.raw_set("game", game)?;
    }
    Ok(globals)
}

struct Writer<'a> {
    project: &'a mut Project,
    sandbox: &'a Sandbox,
    text: String,
    lines: usize,
}

impl Writer<'_> {
    /// `text` without the way to the project, which is no business of whoever gets the bundle.
    fn relative(&self, text: &str) -> String {
        let root = &self.project.tree.node(self.project.game).rules.root;
        let shown = format!("{}{MAIN_SEPARATOR}", files::shown(root));
        text.replace(&format!("{}{MAIN_SEPARATOR}", root.display()), "").replacen(&shown, "", 1)
    }

    fn name(&self, file: &Path) -> String {
        self.relative(&file.display().to_string())
    }

    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.lines += text.matches('\n').count();
    }

    /// Adds a file's chunk, and gives what the manifest says of it.
    fn add_file(&mut self, file: &Path, paths: &BTreeMap<String, Target>) -> Result<Value, String> {
        let name = self.name(file);
        let source = String::from_utf8(files::read(file)?).ok().filter(|source| !source.contains('\0'));
        let source = source.ok_or_else(|| format!("{name} is not UTF-8 text, as a bundle must be"))?;
        let is_text = file.extension().is_some_and(|extension| extension == "txt");
        // Code that compiles alone cannot break out of the function around it.
        let compiled = || self.sandbox.compile(&name, source.as_bytes(), self.sandbox.lua().create_table()?);
        let body = if files::is_data(file) {
            files::parse(file).map(|data| format!("return {}", Literal(&data)))
        } else {
            compiled().map(|_| source.clone()).map_err(|error| message_of(&error))
        };
        let first = self.lines + 2;
        match body {
            _ if is_text => {}
            Ok(body) => self.push(&format!("[{}] = {CHUNK_HEAD}\n{body}\nend,\n", Quoted(&name))),
            Err(fault) => self.push(&format!("[{}] = {},\n", Quoted(&name), Quoted(&self.relative(&fault)))),
        }
        let paths: BTreeMap<_, _> = paths.iter().map(|(path, target)| (path, self.target(target))).collect();
        Ok(json!({
            "first": first,
            "last": self.lines - 1,
            "declaresStore": doubt::declares_store(file),
            "lastStatement": doubt::last_statement_line(file),
            "instance": self.project.instance_of(file).ok(),
            "text": is_text.then_some(source),
            "paths": paths,
        }))
    }

    fn target(&self, target: &Target) -> [String; 2] {
        match target {
            Target::File(file) => ["file".into(), self.name(file)],
            Target::Ledger { .. } => ["ledger".into(), String::new()],
            Target::Absent(description) => ["absent".into(), self.relative(description)],
        }
    }

    fn nodes(&mut self) -> Vec<Value> {
        contents::descendants(self.project, self.project.game);
        let count = self.project.tree.nodes.len();
        let describe = |id| {
            let target = self.project.resolve_instance(id).ok().map(|target| self.target(&target));
            let node = self.project.tree.node(id);
            json!({
                "name": node.name,
                "class": node.class,
                "path": self.project.tree.full_name(id),
                "parent": node.parent,
                "open": node.open.then_some(true),
                "file": node.file.as_deref().map(|file| self.name(file)),
                "fault": node.fault.as_deref().map(|fault| self.relative(fault)),
                "children": (node.listed || node.folder.is_none()).then_some(&node.children),
                "target": target,
            })
        };
        (0..count).map(describe).collect()
    }
}

impl LoadedGame {
    /// The store of that name, or the only one, as one Luau source that returns the table `Ledger.New` takes. That table
    /// also has the game's `LedgerVersion`, if it is known.
    ///
    /// The source is loaded once before it is given, and it is an error if the game does not load there as it did here.
    pub fn bundle(&self, store: Option<&str>) -> Result<String, LoadError> {
        let (game, version) = (self.game(store)?, self.ledger_version());
        let source = self.server.with_project(|project| {
            let writer = Writer { project, sandbox: self.sandbox(), text: String::new(), lines: 0 };
            self.write(writer, &game.definition().name, version)
        })?;
        const ADVICE: &str = "the game cannot be bundled whole; try --game with the store's own module";
        match game_from_source("bundle", &source) {
            Ok(bundled) if bundled.definition() == game.definition() => Ok(source),
            Ok(_) => Err(LoadError::Failed("the store's options come out differently each time they are built".into())),
            Err(error) => Err(mlua::Error::runtime(format!("{ADVICE}: {error}")).into()),
        }
    }

    fn write(&self, mut writer: Writer<'_>, store: &str, version: Option<String>) -> Result<String, String> {
        // There is no local at the top, since one would hide a global of that name from the game's code.
        writer.push(&format!("{HEAD}return (function(...)\n{}end)({{\n", include_str!("host.luau")));
        let started = self.started.iter().flat_map(|(_, files)| files.clone()).collect();
        let mut carried = BTreeMap::new();
        for (file, paths) in contents::choose(writer.project, started, &self.server.requires()) {
            carried.insert(writer.name(&file), writer.add_file(&file, &paths)?);
        }
        writer.push("}, {\n");
        for (part, source) in PARTS.iter().filter_map(|part| Some((part, prelude_source(part)?))) {
            writer.push(&format!("{part} = function(...)\n{source}end,\n"));
        }
        let starts = self.started.iter().map(|(role, files)| {
            json!({ "role": role, "files": Vec::from_iter(files.iter().map(|file| writer.name(file))) })
        });
        let starts = Vec::from_iter(starts);
        let failures = self.server.failures().into_iter().map(|failure| {
            (format!("{}:{}", failure.file.map_or("nil".into(), |file| writer.name(&file)), failure.line), true)
        });
        let failures = BTreeMap::from_iter(failures);
        let manifest = json!({
            "store": store,
            "ledgerVersion": version,
            "game": writer.project.game,
            "nodes": writer.nodes(),
            "files": carried,
            "starts": starts,
            "failures": failures,
            // Only the host can give vectors Vector3's members.
            "globals": BTreeMap::from_iter(roblox_globals().chain([("vector", "")])),
        });
        let standard = String::from_iter(STANDARD.split(' ').map(|name| format!("{name} = {name}, ")));
        writer.push(&format!("}}, {{ {standard}}}, {})\n", Literal(&manifest)));
        Ok(writer.text)
    }
}
