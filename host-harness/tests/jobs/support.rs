use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::rc::Rc;

use host_harness::datastore::Sqlite;
use host_harness::datastore::emulator::{Emulator, EmulatorOptions, Faults, Permissions};
use host_harness::datastore::sqlite::Imported;
use ledger_core::world::Pending;
use ledger_core::world::datastore::{Datastore, DatastoreError, Entry, Intent, KeyPage, Place, Version, Written};
use serde_json::Value;

pub const ADVENTURE: &str = include_str!("../../../benches/workloads/games/adventure.luau");
pub const READ_ONLY_KEY: &str = "only-reads";

/// A folder with the adventure game, whose default local store is `ledger.db`.
pub struct Desk {
    folder: tempfile::TempDir,
    pub api_key: String,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        let desk = Self { folder: tempfile::tempdir().unwrap(), api_key: READ_ONLY_KEY.into() };
        desk.write("game.luau", ADVENTURE);
        desk.write("ledger.toml", "game = 'game.luau'");
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn store(&self, name: &str) -> Sqlite {
        Sqlite::open(self.path(name)).unwrap()
    }

    pub fn seed(&self, records: &[(&str, Value)]) {
        let entry = |(key, value): &(&str, Value)| Imported {
            place: Place::new("Adventure", *key),
            text: value.to_string(),
            written_at: 0.0,
        };
        self.store("ledger.db").import(&records.iter().map(entry).collect::<Vec<_>>(), None).unwrap();
    }

    /// Every value of a store, with its time.
    pub fn contents(&self, name: &str) -> Vec<(String, String, String, f64)> {
        let store = self.store(name);
        let values = |datastore: &String| -> Vec<_> {
            let rows = store.scan(datastore).map(Result::unwrap);
            rows.map(|(key, entry)| (datastore.clone(), key, entry.text, entry.stamp.written_at)).collect()
        };
        store.datastores().unwrap().iter().flat_map(values).collect()
    }

    /// Writes the records of `ledger.db` to `dump.jsonl`.
    pub fn dump(&self) {
        let records = self.contents("ledger.db").into_iter().filter(|(datastore, ..)| datastore == "Adventure");
        self.write(
            "dump.jsonl",
            records.map(|(_, key, text, _)| format!("{{\"id\":\"{key}\",\"value\":{text}}}\n")).collect::<String>(),
        );
    }

    /// Serves `ledger.db` on loopback, and gives the flags that reach it.
    pub fn serve(&self, faults: Faults) -> (Emulator, String) {
        let limited_keys = vec![(READ_ONLY_KEY.parse().unwrap(), Permissions::READ_ONLY)];
        let options = EmulatorOptions { limited_keys, faults, ..EmulatorOptions::default() };
        let emulator = Emulator::start(self.path("ledger.db"), options).unwrap();
        let flags = format!("--universe 1 --api-url {} --rate 100000", emulator.url());
        (emulator, flags)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ledger"));
        command.args(shlex::split(line).unwrap()).current_dir(self.folder.path());
        command.env("ROBLOX_API_KEY", &self.api_key).stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in:\n{}\n{}", self.out, self.err);
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

type Reply<'a, T> = Pending<'a, Result<T, DatastoreError>>;

/// A live datastore that refuses writes, and calls `before_read` before each read, which that may fail.
pub struct Watched<F> {
    pub store: Rc<Sqlite>,
    pub before_read: F,
}

impl<F: Fn(&Place) -> Result<(), DatastoreError>> Datastore for Watched<F> {
    fn read(&self, place: Place, intent: Intent) -> Reply<'_, Option<Entry>> {
        Box::pin(async move {
            (self.before_read)(&place)?;
            self.store.read(place, intent).await
        })
    }

    fn write(&self, place: Place, _: String, _: Option<String>) -> Reply<'_, Written> {
        panic!("a job wrote {place:?}")
    }

    fn remove(&self, place: Place) -> Reply<'_, ()> {
        panic!("a job removed {place:?}")
    }

    fn read_version(&self, place: Place, version: String) -> Reply<'_, Option<String>> {
        self.store.read_version(place, version)
    }

    fn list_versions(&self, place: Place, limit: u32) -> Reply<'_, Vec<Version>> {
        self.store.list_versions(place, limit)
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> Reply<'_, KeyPage> {
        self.store.list_keys(datastore, cursor, limit)
    }
}
