use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use host_harness::datastore::Sqlite;
use host_harness::runtime::Runtime;
use ledger_core::world::datastore::{Datastore, Intent, Place};
use serde_json::Value;

pub const LEDGER: &str = env!("CARGO_BIN_EXE_ledger");

pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name)
}

/// A folder with the shop in it, and perhaps a `ledger serve` that its commands go through.
pub struct Desk {
    pub folder: tempfile::TempDir,
    server: Option<Child>,
    /// What `ledger serve --json` printed.
    pub served: Value,
    pub key: String,
    pub engine: &'static str,
    pub ledger_version: Option<&'static str>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    pub fn ends(self, code: i32, parts: &[&str]) -> Self {
        let has = |part: &&str| self.out.contains(part) || self.err.contains(part);
        assert!(self.code == code && parts.iter().all(has), "wanted {code} and {parts:?}, and got {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON in {self:#?}"))
    }
}

impl Desk {
    pub fn local() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for file in ["game.luau", "ledger.toml"] {
            std::fs::copy(example("shop").join(file), folder.path().join(file)).unwrap();
        }
        let (server, served, key) = Default::default();
        Self { folder, server, served, key, engine: "native", ledger_version: Some("4.0.6") }
    }

    /// With one key stored, since a live datastore that does not exist is taken for a mistyped name.
    pub fn live(faults: &str) -> Self {
        let mut desk = Self::local();
        desk.put("other", "{}");
        let mut serve = Command::new(LEDGER);
        serve.args(["serve", "--json"]).args(faults.split_whitespace()).env_remove("LEDGER_SERVE_KEY");
        let server = desk.server.insert(serve.current_dir(&desk.folder).stdout(Stdio::piped()).spawn().unwrap());
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        desk.served = serde_json::from_str(&line).unwrap();
        desk.key = desk.served["key"].as_str().unwrap().into();
        desk
    }

    /// `ledger` with exactly these arguments.
    pub fn exactly(&self, words: &[String]) -> Command {
        let mut command = Command::new(LEDGER);
        command.args(words).current_dir(&self.folder).env("ROBLOX_API_KEY", &self.key).stdin(Stdio::null());
        command
    }

    /// The words of `line`, and the flags that reach this desk's datastore.
    pub fn words(&self, line: &str) -> Vec<String> {
        let mut words = shlex::split(line).unwrap();
        let mut flags = vec![format!("--engine={}", self.engine)];
        if let Some(url) = self.served["url"].as_str() {
            flags.extend(["--universe=1".into(), format!("--api-url={url}")]);
            let writes = !["peek", "inspect", "explain", "history", "did-apply", "total"].contains(&&*words[0]);
            flags.extend(self.ledger_version.filter(|_| writes).map(|version| format!("--ledger-version={version}")));
        }
        words.splice(1..1, flags);
        words
    }

    pub fn run(&self, line: &str) -> Ran {
        let ran = Ran::of(&mut self.exactly(&self.words(line)));
        assert!(self.key.is_empty() || !format!("{ran:?}").contains(&self.key), "the key is in {ran:?}");
        ran
    }

    #[track_caller]
    pub fn write(&self, line: &str) {
        self.run(&format!("{line} --yes")).ends(0, &["\napplied\n"]);
    }

    #[track_caller]
    pub fn state(&self, key: &str) -> Value {
        self.run(&format!("peek -- {key}")).ends(0, &[]).json()
    }

    fn file(&self) -> Sqlite {
        Sqlite::open(self.folder.path().join("ledger.db")).unwrap()
    }

    /// What the file holds, seen without the commands.
    pub fn stored(&self, key: &str) -> Option<String> {
        let entry = Runtime::real_time().block_on(self.file().read(Place::new("Shop", key), Intent::Read));
        entry.unwrap().map(|entry| entry.text)
    }

    pub fn put(&self, key: &str, text: impl ToString) {
        self.put_in("Shop", key, text);
    }

    pub fn put_in(&self, datastore: &str, key: &str, text: impl ToString) {
        let (file, place) = (self.file(), Place::new(datastore, key));
        Runtime::real_time().block_on(async {
            let tag = file.read(place.clone(), Intent::Read).await.unwrap().map(|entry| entry.stamp.tag);
            file.write(place, text.to_string(), tag).await.unwrap();
        });
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            let _ = server.kill().and_then(|()| server.wait());
        }
    }
}

pub fn earn(id: impl ToString, amount: u32) -> Value {
    serde_json::json!({ "Id": id.to_string(), "Kind": "Earn", "Amount": amount })
}
