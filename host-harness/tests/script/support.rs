use std::path::Path;
use std::process::Command;

pub use crate::folder::folder;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The start of a script, on one line so that it adds none.
pub const WALLET: &str = "local Ledger = require('@ledger') \
    local function add(state, op) \
        if state.Gold + op.Amount < 0 then return nil end \
        local out = table.clone(state) out.Gold += op.Amount return out \
    end \
    local function open(name, options) \
        options = options or {} \
        options.Name, options.Default, options.Reducer = name, { Gold = 0, Bag = {} }, options.Reducer or add \
        return Ledger.New(options) \
    end \
    local ann = { UserId = 1, Name = 'Ann', Parent = true, Kick = function() print('kicked') end } ";

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn lines(&self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out.lines().collect::<Vec<_>>().join("|")
    }

    #[track_caller]
    pub fn fails_with(&self, code: i32, part: &str) {
        assert!(self.code == code && (self.err.contains(part) || self.out.contains(part)), "no {part}: {self:#?}");
    }
}

pub fn ledger(folder: impl AsRef<Path>, arguments: &[&str]) -> Ran {
    ledger_with_key(folder, "", arguments)
}

pub fn ledger_with_key(folder: impl AsRef<Path>, key: &str, arguments: &[&str]) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ledger"));
    let output = command.current_dir(folder).args(arguments).env("ROBLOX_API_KEY", key).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

/// Runs a script after [`WALLET`] on both engines, which must agree.
#[track_caller]
pub fn run(script: &str) -> Ran {
    let folder = folder(&[("test.luau", &format!("{WALLET}{script}"))]);
    let [native, wasm] =
        ["native", "wasm"].map(|engine| ledger(&folder, &["run", "test.luau", "--seed", "1", "--engine", engine]));
    assert_eq!(native, wasm);
    wasm
}
