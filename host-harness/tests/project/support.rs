use std::cell::RefCell;
use std::fs;
use std::rc::Rc;

use host_harness::luau::guard;
use host_harness::luau::project::{self, LoadError, LoadedGame, Options};
use host_harness::luau::roblox::{Level, Server};
use host_harness::runtime::Runtime;
use host_harness::{Engine, Folder};
use mlua::{Function, Value};
use tempfile::TempDir;

pub use crate::folder::folder;

pub const PLACE: &str = r#"{
    // Rojo allows comments.
    "name": "Game",
    "globIgnorePaths": ["**/*.story.luau"],
    "tree": {
        "$className": "DataModel",
        "ReplicatedStorage": {
            "Shared": { "$path": "shared" },
            "Packages": { "$path": "Packages" },
            "Extra": { "$path": { "optional": "extra" } },
        },
        "ServerScriptService": { "$path": "server" }
    }
}"#;

pub const MAIN: &str = "server/Main.server.luau";

pub fn place(files: &[(&str, &str)]) -> TempDir {
    folder(&[&[("default.project.json", PLACE), ("shared/.keep", ""), ("Packages/.keep", "")], files].concat())
}

/// A script that runs `setup`, then builds a store whose reducer is `body`.
pub fn store(setup: &str, body: &str) -> String {
    format!(
        "local Ledger = require('@ledger')\nlocal RS = game:GetService('ReplicatedStorage')\n{setup}\n\
         Ledger.New({{ Name = 'Main', Default = {{}}, Reducer = function() {body} end }})\n"
    )
}

pub fn load(folder: &TempDir, path: &str) -> Result<LoadedGame, LoadError> {
    project::load(folder.path().join(path), Options::default())
}

/// What the only store's reducer returns, or why it threw or was stopped.
pub fn reduce(game: Result<LoadedGame, LoadError>) -> String {
    let game = match game {
        Ok(game) => game,
        Err(error) => return format!("not loaded: {error}"),
    };
    let reducer: Function = match game.store(None) {
        Ok(store) => store.options.get("Reducer").unwrap(),
        Err(error) => return format!("no store: {error}"),
    };
    match guard::guarded(guard::TIME_MAX, || reducer.call::<Value>(())) {
        Ok(Ok(value)) => value.to_string().unwrap(),
        // Luau refuses some uses of a stand-in by itself, and only a fold tells that from the reducer's own error.
        Ok(Err(error)) => {
            let folder = Folder::new(&Engine::native(), &game.game(None).unwrap()).unwrap();
            match folder.fold(r#"{"Ops":[{"Id":"a:1","Kind":"Go"}]}"#) {
                Err(cause) => format!("stopped: {cause}"),
                Ok(_) => format!("threw: {error}"),
            }
        }
        Err(cause) => format!("stopped: {cause}"),
    }
}

pub fn outcome(setup: &str, body: &str, files: &[(&str, &str)]) -> String {
    reduce(load(&place(&[files, &[(MAIN, &store(setup, body))]].concat()), ""))
}

#[track_caller]
pub fn assert_says(text: &str, start: &str, part: &str) {
    assert!(text.starts_with(start) && text.contains(part), "expected {start}...{part}..., got {text}");
}

pub struct Live {
    pub server: Server,
    pub runtime: Runtime,
    lines: Rc<RefCell<Vec<String>>>,
    folder: TempDir,
}

impl Live {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let (folder, runtime) = (place(files), Runtime::virtual_time(1_800_000_000.0));
        let lines = Rc::new(RefCell::new(Vec::new()));
        let sink = lines.clone();
        let output = Rc::new(move |_: Level, line: &str| sink.borrow_mut().push(line.to_owned()));
        let server =
            Server::live(folder.path(), &runtime, Options { output, seed: Some(7), ..Options::default() }).unwrap();
        Self { server, runtime, lines, folder }
    }

    /// What the script wrote, then its error if it had one.
    pub fn run(&self, script: &str) -> String {
        let file = self.folder.path().join("test.luau");
        fs::write(&file, script).unwrap();
        let error = self.server.run(&file).err().map(|error| error.to_string());
        self.lines.take().into_iter().chain(error).collect::<Vec<_>>().join("|")
    }
}

pub fn run(script: &str) -> String {
    Live::new(&[]).run(script)
}
