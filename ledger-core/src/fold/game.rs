//! What a game gives `Ledger.New`.

use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::limits::{OP_BYTES_MAX, STORE_NAME_BYTES_MAX};
use crate::record::{BuiltIn, Op};
use crate::value::{Packed, Value};
use crate::world::reducer::Reducer;
use crate::world::slots::Slots;

/// A store's options, apart from its code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The store's name, which is its datastore's.
    pub name: String,
    /// What its keys are.
    pub keys: Keys,
    /// The state of a new key.
    pub default: Packed,
    /// The numeric field of `default` that transfers move.
    pub balance: Option<String>,
    /// Its migrations, oldest first.
    pub migrations: Vec<Migration>,
}

/// What a store's keys are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keys {
    /// User ids.
    #[default]
    Player,
    /// Any short text.
    String,
}

/// Whether a build that lacks a migration may still read what has been through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Migration {
    /// It may not.
    Breaking,
    /// It may.
    Compatible,
}

impl Definition {
    /// A player store with no balance and no migrations.
    pub fn new(name: impl Into<String>, default: impl Into<Value>) -> Self {
        let default = default.into().pack();
        Self { name: name.into(), keys: Keys::Player, default, balance: None, migrations: Vec::new() }
    }

    /// Checks the options as `Ledger.New` does.
    pub fn validate(&self) -> Result<(), Error> {
        let misuse = |message| Err(Error::Misuse(message));
        if !(1..=STORE_NAME_BYTES_MAX).contains(&self.name.len()) {
            return misuse(format!("Name must be 1 to {STORE_NAME_BYTES_MAX} bytes, and has {}", self.name.len()));
        }
        let bytes =
            self.default.view().measure().map_err(|flaw| Error::Misuse(format!("Default cannot be stored: {flaw}")))?;
        let Some(default) = self.default.view().as_table() else {
            return misuse(format!("Default must be a table, and is {}", self.default.view().describe()));
        };
        if bytes > OP_BYTES_MAX {
            return misuse(format!("Default is {bytes} bytes, and the limit is {OP_BYTES_MAX}"));
        }
        if let Some(key) = default.fields().filter_map(|(key, _)| key.as_str()).find(|key| key.starts_with('_')) {
            return misuse(format!("Default has the field {key:?}, and names that start with _ are Ledger's"));
        }
        match &self.balance {
            Some(field) if self.default_number(field).is_none() => {
                misuse(format!("Balance is {field:?}, which is not a number in Default"))
            }
            _ => Ok(()),
        }
    }

    /// The default of a numeric top-level field.
    pub fn default_number(&self, field: &str) -> Option<f64> {
        self.default.view().get(field).as_number()
    }

    /// The `Version` of a snapshot that this build writes.
    pub fn version(&self) -> f64 {
        self.migrations.len() as f64
    }

    /// The migrations that a reader of what this build writes must know.
    pub fn floor(&self) -> f64 {
        self.migrations.iter().rposition(|step| *step == Migration::Breaking).map_or(0, |index| index + 1) as f64
    }
}

/// A definition with its reducer: all that it takes to fold a record.
///
/// ```
/// use std::rc::Rc;
///
/// use futures_util::FutureExt;
/// use ledger_core::fold::{Definition, Game};
/// use ledger_core::record::Record;
/// use ledger_core::value::Table;
/// use ledger_core::world::rust_reducer::RustReducer;
///
/// fn earn(state: &Table, op: &Table) -> Option<Table> {
///     let mut next = state.clone();
///     next.set("Gold", state["Gold"].as_number()? + op["Amount"].as_number()?);
///     Some(next)
/// }
///
/// let definition = Definition::new("Heroes", Table::from_iter([("Gold", 100)]));
/// let game = Game::new(definition, Rc::new(RustReducer::new(Rc::new(earn))))?;
/// let record = Record::parse(r#"{"Ops": [{"Id": "a:1", "Kind": "Earn", "Amount": 5}]}"#)?;
/// let state = async { game.fold(&record).await?.state.pack().await };
/// // A Rust reducer never waits, so no executor is needed.
/// assert_eq!(state.now_or_never().unwrap()?.to_json().unwrap(), r#"{"Gold":105}"#);
/// # Ok::<(), ledger_core::Error>(())
/// ```
pub struct Game {
    pub(super) definition: Definition,
    pub(super) slots: Slots,
    /// Whether its host is worth offering sequels to.
    pub(super) takes_sequels: Cell<bool>,
}

impl Game {
    /// The game, if its definition is valid. `reducer` must serve no other game.
    pub fn new(definition: Definition, reducer: Rc<dyn Reducer>) -> Result<Self, Error> {
        definition.validate()?;
        Ok(Self { definition, slots: Slots::new(reducer), takes_sequels: true.into() })
    }

    /// Its options.
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    /// The built-in rule that runs `op` on this store. Every other op goes to the reducer.
    pub fn rule_for(&self, op: &Op) -> Option<BuiltIn> {
        op.built_in().filter(|rule| self.has_rule(*rule))
    }

    pub(super) fn has_rule(&self, rule: BuiltIn) -> bool {
        self.definition.balance.is_some() || !rule.is_transfer()
    }
}
