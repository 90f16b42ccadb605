//! Keys and amounts as they are typed. Each is taken exactly, or refused.

use anyhow::{Result, ensure};
use host_harness::store::Key;
use ledger_core::fold::{Definition, Keys};

use crate::commands::fields::plain_number;

#[derive(clap::Args)]
pub struct KeyArgument {
    /// A user id, or the key of a string store. Put -- before one that starts with -
    #[arg(id = "key", value_name = "KEY", allow_hyphen_values = true, value_parser = not_a_flag)]
    pub text: String,
}

/// Without this, clap would read the key `-hero` as `-h`, and exit with 0.
pub fn not_a_flag(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !std::env::args_os().any(|word| word == "--") {
        return Err("there is no such flag; if it is a key, give the flags first and then -- before it");
    }
    Ok(text.into())
}

/// The key that `text` names in `store`.
pub fn key_in(store: &Definition, text: &str) -> Result<Key> {
    let key = Key::typed(text, store.keys);
    let is_exact = matches!(key, Key::Player(_));
    ensure!(
        store.keys == Keys::String || is_exact,
        "the keys of {:?} are user ids, and {text:?} is not one: write every digit, with no sign, separator, \
         exponent or leading zero",
        store.name
    );
    Ok(key)
}

pub fn amount(text: &str) -> Result<f64, String> {
    plain_number(text).map_err(|error| error.to_string())
}
