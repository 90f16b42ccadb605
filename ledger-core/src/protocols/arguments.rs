//! What a call may be given. A mistake in the calling code is [`Error::Misuse`]; an op that cannot be stored is
//! `Invalid`.

use alloc::format;
use alloc::string::String;

use super::marker::LEG_ID_PREFIX;
use super::{Key, Reason, Server, Step, Store, deny};
use crate::Error;
use crate::fold::Keys;
use crate::limits::{ID_BYTES_MAX, KEY_BYTES_MAX, OP_BYTES_MAX};
use crate::record::{BuiltIn, Op};
use crate::value::number::NumberText;
use crate::value::{Packed, View};

const LEG_FIELDS: [&str; 6] = ["Tx", "TxHome", "TxGen", "TxAt", "TxSticky", "TxTerms"];

pub fn require(condition: bool, message: impl FnOnce() -> String) -> Result<(), Error> {
    condition.ok_or_else(|| Error::Misuse(message()))
}

pub fn require_length(what: &str, text: &str, bytes_max: usize) -> Result<(), Error> {
    let bytes = text.len();
    require((1..=bytes_max).contains(&bytes), || format!("{what} must be 1 to {bytes_max} bytes, and has {bytes}"))
}

pub fn require_text(what: &str, text: &str) -> Result<(), Error> {
    require(!text.is_empty(), || format!("{what} must not be empty"))
}

pub fn require_positive(what: &str, number: f64) -> Result<(), Error> {
    let message = || format!("{what} must be a finite number above 0, and is {}", NumberText::of(number));
    require(number > 0.0 && number.is_finite(), message)
}

/// A table that cannot even be copied is let through, to be answered `Invalid`.
pub fn require_fields(fields: &Packed) -> Result<(), Error> {
    let fields = fields.view();
    let message = || format!("the fields must be a table, and are {}", fields.describe());
    require(matches!(fields, View::Nil | View::Table(_) | View::Unstorable(_)), message)
}

pub fn require_op(kind: &str, fields: &Packed) -> Result<(), Error> {
    require_text("an op's kind", kind).and_then(|()| require_fields(fields))
}

impl Server {
    /// The caller's op id, or a new one.
    pub(super) fn op_id(&self, chosen: Option<String>) -> Result<String, Error> {
        let Some(id) = chosen else { return Ok(self.new_op_id().as_str().into()) };
        require_length("an op id", &id, ID_BYTES_MAX)?;
        let mut reserved = BuiltIn::ALL.iter().map(|kind| kind.id_prefix()).chain([LEG_ID_PREFIX]);
        let is_free = !reserved.any(|prefix| !prefix.is_empty() && id.starts_with(prefix));
        require(is_free, || format!("the op id {id:?} starts as Ledger's own do"))?;
        Ok(id)
    }

    /// A game's new op, and its size. A named one is dated now, unless `dated` gives an earlier time.
    pub(crate) async fn new_op(&self, id: &str, kind: &str, fields: &Packed, dated: Option<f64>) -> Step<(Op, u64)> {
        let once_at = match fields.view().get("Once") {
            View::Nil => None,
            View::String([_, ..]) => {
                let now = self.now().await?;
                Some(dated.filter(|dated| *dated <= now).unwrap_or(now))
            }
            _ => return deny(Reason::Invalid, "Once must be a string that is not empty"),
        };
        game_op(kind, fields, &[("Id", id.into()), ("Kind", kind.into()), ("OnceAt", once_at.into())])
    }
}

/// `fields` with Ledger's `own` set, and its size, if a game may store that.
pub fn game_op(kind: &str, fields: &Packed, own: &[(&str, View<'_>)]) -> Step<(Op, u64)> {
    let invalid = |flaw: &dyn core::fmt::Display| deny(Reason::Invalid, format!("the op cannot be stored: {flaw}"));
    if Op::is_reserved_kind(kind.as_bytes()) {
        return invalid(&"kinds that start with __ are Ledger's");
    }
    if let View::Unstorable(_) = fields.view() {
        return invalid(&format_args!("its fields are {}", fields.view().describe()));
    }
    if let Some(position) = fields.view().get_all(LEG_FIELDS).iter().position(|field| !field.is_nil()) {
        return invalid(&format_args!("the field {} is Ledger's", LEG_FIELDS[position]));
    }
    let whole = fields.with(own);
    match (whole.view().measure(), Op::new(whole)) {
        (Ok(bytes @ ..=OP_BYTES_MAX), Some(op)) => Ok((op, bytes)),
        (Ok(bytes), _) => invalid(&format_args!("it is {bytes} bytes, over {OP_BYTES_MAX}")),
        (Err(flaw), _) => invalid(&flaw),
    }
}

impl Store {
    /// `key` as it is stored.
    pub(crate) fn stored_key(&self, key: Key) -> Result<String, Error> {
        let name = self.name();
        match (self.game().definition().keys, key) {
            (Keys::Player, Key::Player(id)) if id > 0.0 && id.is_finite() && libm::trunc(id) == id => {
                Ok(NumberText::of(id).as_str().into())
            }
            (Keys::String, Key::String(key)) => {
                require_length("a key", &key, KEY_BYTES_MAX)?;
                require(!key.contains('#'), || format!("the key {key:?} has a #, which is kept for tallies"))?;
                Ok(key)
            }
            (Keys::Player, Key::Player(f64::INFINITY)) => {
                Err(Error::Misuse("the user id is past 2^53, where a number cannot hold it exactly".into()))
            }
            (Keys::Player, Key::Player(id)) => {
                Err(Error::Misuse(format!("a user id is a whole number above 0, not {}", NumberText::of(id))))
            }
            (Keys::Player, Key::String(key)) => {
                Err(Error::Misuse(format!("the keys of {name:?} are user ids, and {key:?} is not one")))
            }
            (Keys::String, Key::Player(_)) => Err(Error::Misuse(format!("the keys of {name:?} are strings"))),
        }
    }

    pub(crate) fn require_keys(&self, keys: Keys, what: &str) -> Result<(), Error> {
        let message = || format!("{what} need a store with {keys:?} keys, which {:?} is not", self.name());
        require(self.game().definition().keys == keys, message)
    }

    pub(super) fn require_balance(&self) -> Result<(), Error> {
        require(self.game().definition().balance.is_some(), || format!("the store {:?} has no Balance", self.name()))
    }

    /// The default of `field`, which must be a number.
    pub(super) fn require_number_field(&self, field: &str) -> Result<f64, Error> {
        let missing = || Error::Misuse(format!("{field:?} is not a number in the Default of {:?}", self.name()));
        self.game().definition().default_number(field).ok_or_else(missing)
    }
}
