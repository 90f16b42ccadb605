//! `ledger.toml` in the working directory, which holds the options that a team gives every time.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::Context;
use host_harness::input;

const FILE: &str = "ledger.toml";

/// Options on the command line take the place of these.
#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub game: Option<PathBuf>,
    pub store: Option<String>,
    pub universe: Option<u64>,
}

impl Config {
    pub fn load() -> anyhow::Result<Self> {
        let text = match std::fs::File::open(FILE) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            opened => opened.and_then(|file| std::io::read_to_string(input::as_utf8(file))),
        };
        toml::from_str(&text.context(FILE)?).context(FILE)
    }
}
