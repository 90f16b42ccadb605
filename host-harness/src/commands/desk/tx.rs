//! `ledger tx`

use anyhow::{Context, Result, anyhow, bail};
use host_harness::store::{Leg, StoreCall};
use ledger_core::value::Value;

use super::arguments::key_in;
use super::setup::Desk;
use super::writing::{Name, Writing};
use crate::commands::config::Config;
use crate::commands::fields;
use crate::commands::status::Status;

const SEPARATOR: &str = "and";

const HELP: &str = "\
The marker is kept by the chosen store, or else by the first leg's. To retry a transaction of the game's, choose the
store that it called Tx on, and give the legs in its order.

Example:
  ledger tx trade-19 Shop alice Take Item=Sword and Shop bob Give Item=Sword";

/// Apply 2 to 4 ops, on keys of any of the game's stores, all or none
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Tx {
    /// The name under which it happens once
    id: String,
    /// STORE KEY KIND [NAME=VALUE]..., with `and` between one leg and the next. Values are as for edit
    #[arg(value_name = "LEG", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    writing: Writing,
}

impl Tx {
    pub fn run(mut self) -> Result<Status> {
        if Config::load()?.store.is_none() {
            self.writing.setup.game.store.get_or_insert_with(|| self.words[0].clone());
        }
        let (mut desk, mut legs) = (self.writing.setup.load()?, Vec::new());
        let mut rest = Some(self.words.as_slice());
        while let Some(words) = rest {
            // A store, a key or a kind may itself be the separator.
            let end = (3..words.len()).find(|position| words[*position] == SEPARATOR);
            let leg = read_leg(&mut desk, &words[..end.unwrap_or(words.len())]);
            legs.push(leg.with_context(|| format!("leg {}", legs.len() + 1))?);
            rest = end.map(|end| &words[end + 1..]);
        }
        self.writing.run(&desk, StoreCall::Tx { id: self.id.clone(), legs }, &Name::given(&self.id))
    }
}

/// Adds the leg's store to `desk` if it is not there yet.
fn read_leg(desk: &mut Desk, words: &[String]) -> Result<Leg> {
    let [store, key, kind, pairs @ ..] = words else { bail!("a leg is STORE KEY KIND [NAME=VALUE]...") };
    let known = desk.game(store).cloned();
    let game = known.clone().map_or_else(|| desk.loaded.project.game(Some(store)), Ok)?;
    desk.others.extend(known.is_none().then(|| game.clone()));
    Ok(Leg {
        store: Some(store.clone()),
        key: key_in(game.definition(), key)?,
        kind: fields::kind(kind).map_err(|flaw| anyhow!("{kind:?}: {flaw}"))?,
        fields: Value::Table(fields::table(None, pairs)?).pack(),
    })
}
