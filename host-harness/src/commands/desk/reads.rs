//! `ledger peek`, `inspect`, `did-apply` and `total`

use anyhow::Result;
use host_harness::history::erased_at;
use host_harness::store::{Job, Key, Outcome, Store};
use ledger_core::value::Value;
use serde_json::{Value as Json, json};

use super::arguments::KeyArgument;
use super::report;
use super::setup::Setup;
use crate::commands::describe::describe_time;
use crate::commands::status::Status;
use crate::commands::terminal::{note, print_json};

/// Print a key's state
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger peek alice")]
pub struct Peek {
    #[command(flatten)]
    key: KeyArgument,
    /// The state at this version, whose id `ledger history --json` gives
    #[arg(long, value_name = "ID")]
    version: Option<String>,
    #[command(flatten)]
    setup: Setup,
}

/// Print a key's record, unfolded
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger inspect alice > alice.json")]
pub struct Inspect {
    #[command(flatten)]
    key: KeyArgument,
    #[command(flatten)]
    setup: Setup,
}

/// Print true or false: whether an op with this Once name has applied on a key in the last 30 days
#[derive(clap::Args)]
#[command(after_help = "The exit code is 0 for either answer.\n\nExample:\n  ledger did-apply alice ticket-4411")]
pub struct DidApply {
    #[command(flatten)]
    key: KeyArgument,
    /// The op's Once name
    name: String,
    #[command(flatten)]
    setup: Setup,
}

/// Print what a tally has gained, over all its 16 keys
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger total donations Gold")]
pub struct Total {
    /// The tally's name
    name: String,
    /// A numeric field of the store's Default
    field: String,
    #[command(flatten)]
    setup: Setup,
}

impl Peek {
    pub fn run(self) -> Result<Status> {
        let missing = if self.version.is_none() { "this is the game's Default" } else { "only its versions remain" };
        let call = |store: &Store, key| match &self.version {
            None => store.peek(key),
            Some(version) => store.peek_version(key, version),
        };
        read_key(&self.setup, &self.key.text, ("state", missing), call)
    }
}

impl Inspect {
    pub fn run(self) -> Result<Status> {
        read_key(&self.setup, &self.key.text, ("record", "this is an empty record"), |store, key| store.inspect(key))
    }
}

impl DidApply {
    pub fn run(self) -> Result<Status> {
        let call = |store: &Store, key| store.did_apply(key, &self.name);
        read_key(&self.setup, &self.key.text, ("applied", "nothing has applied on it"), call)
    }
}

impl Total {
    pub fn run(self) -> Result<Status> {
        let (desk, store) = self.setup.reader()?;
        let outcome = desk.wait_for(store.total(&self.name, &self.field))?;
        let about = json!({ "store": desk.store_name(), "name": self.name, "field": self.field });
        print(outcome, &self.setup, "total", about)
    }
}

/// Prints what `call` gives, under `field` in JSON. `missing` is what follows if the key holds nothing.
fn read_key<T: Into<Value> + 'static>(
    setup: &Setup,
    text: &str,
    (field, missing): (&str, &str),
    call: impl FnOnce(&Store, Key) -> Job<T>,
) -> Result<Status> {
    let (desk, store) = setup.reader()?;
    let key = desk.key(text)?;
    let entry = match desk.wait_for(store.stored(key.clone()))?.result {
        Ok(entry) => entry,
        Err(denial) => return print(Outcome::<T>::from(Err(denial)), setup, field, Json::Null),
    };
    let outcome = desk.wait_for(call(&store, key))?;
    let erased = entry.as_ref().and_then(erased_at).map(describe_time);
    if entry.is_none() {
        report::note_missing(desk.store_name(), text, missing);
    } else if let Some(erased) = &erased {
        note(format_args!("note: the key was erased at {erased}"));
    }
    let about = json!({ "store": desk.store_name(), "key": text, "exists": entry.is_some(), "erased": erased });
    print(outcome, setup, field, about)
}

fn print(outcome: Outcome<impl Into<Value>>, setup: &Setup, field: &str, mut about: Json) -> Result<Status> {
    report::read(outcome, setup.json, |value, warnings| {
        let value = value.into().pack();
        if !setup.json {
            return Ok(print_json(&value.view().sorted())?);
        }
        about[field] = serde_json::to_value(value.view().sorted())?;
        about["warnings"] = warnings.into();
        Ok(print_json(&about)?)
    })
}
