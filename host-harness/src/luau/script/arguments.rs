//! Reads a Luau call's arguments as the core's types. The core checks what they hold.

use ledger_core::Error;
use ledger_core::fold::Keys;
use ledger_core::value::{Packed, View};
use mlua::{ObjectLike, Table, Value};

use super::binding::{Shared, thrown};
use crate::luau::options::wrong_type;
use crate::luau::to_packed;
use crate::store::{Delivery, Key, Leg, ReserveOptions, SessionCall, StoreCall};

fn text(what: &str, value: &Value) -> Result<String, Error> {
    let text = value.as_string().ok_or_else(|| wrong_type(what, "a string", value))?;
    Ok(text.to_str().map_err(|_| Error::Misuse(format!("{what} must be valid UTF-8")))?.to_owned())
}

fn number(what: &str, value: &Value) -> Result<f64, Error> {
    let whole = || value.as_integer().map(|whole| whole as f64);
    value.as_number().or_else(whole).ok_or_else(|| wrong_type(what, "a number", value))
}

pub fn key(value: &Value) -> Result<Key, Error> {
    match value {
        Value::String(_) => text("a key", value).map(Key::String),
        _ => number("", value).map(Key::Player).map_err(|_| wrong_type("a key", "a user id or a string", value)),
    }
}

fn has_unstorable(value: View<'_>) -> bool {
    matches!(value, View::Unstorable(_)) || value.as_table().is_some_and(|table| table.any_value(has_unstorable))
}

/// A copy of an op or its fields, which as in Ledger leaves metatables behind.
#[inline]
fn packed(binding: &Shared, value: &Value) -> Result<Packed, Error> {
    let (server, lua) = (&binding.server, binding.server.lua());
    let packed = to_packed(lua, value).map_err(thrown)?;
    if !has_unstorable(packed.view()) {
        return Ok(packed);
    }
    let plain = server.part("capture").and_then(|capture| capture.call_function("withoutMetatables", value));
    Ok(plain.and_then(|plain| to_packed(lua, &plain)).unwrap_or(packed))
}

/// An op's kind and fields. A kind that is not UTF-8 is no misuse: it makes an op that cannot be stored.
#[inline]
pub fn op(binding: &Shared, kind: &Value, fields: &Value) -> Result<(String, Packed), Error> {
    let bytes = kind.as_string().ok_or_else(|| wrong_type("the kind", "a string", kind))?.as_bytes();
    Ok(match str::from_utf8(&bytes) {
        Ok(kind) => (kind.into(), packed(binding, fields)?),
        Err(_) => (String::from_utf8_lossy(&bytes).into(), View::Unstorable(b"of a kind that is not UTF-8").into()),
    })
}

fn optional<T>(value: &Value, read: impl FnOnce(&Value) -> Result<T, Error>) -> Result<Option<T>, Error> {
    if value.is_nil() { Ok(None) } else { read(value).map(Some) }
}

pub fn table<'a>(what: &str, value: &'a Value) -> Result<&'a Table, Error> {
    value.as_table().ok_or_else(|| wrong_type(what, "a table", value))
}

fn field(table: &Table, name: &str) -> Result<Value, Error> {
    table.get(name).map_err(thrown)
}

fn reserve_options(options: &Value) -> Result<ReserveOptions, Error> {
    if options.as_boolean() == Some(false) {
        return Ok(ReserveOptions::default());
    }
    let options = table("the options", options)?;
    let hold = optional(&field(options, "Hold")?, |hold| number("Hold", hold))?;
    Ok(ReserveOptions { hold, to: optional(&field(options, "To")?, key)? })
}

fn leg(binding: &Shared, leg: &Table) -> Result<Leg, Error> {
    let store = binding.store(leg.get("Store").map_err(thrown)?)?.store;
    let definition = store.definition();
    let key_field = if definition.keys == Keys::Player { "UserId" } else { "Key" };
    let missing = || Error::Misuse(format!("a leg on the store {:?} needs a {key_field}", definition.name));
    let (kind, fields) = op(binding, &field(leg, "Kind")?, &field(leg, "Fields")?)?;
    Ok(Leg {
        store: Some(definition.name.clone()),
        key: optional(&field(leg, key_field)?, key)?.ok_or_else(missing)?,
        kind,
        fields,
    })
}

pub fn store_call(binding: &Shared, method: &str, given: &[Value]) -> Result<StoreCall, Error> {
    let at = |position: usize| given.get(position).unwrap_or(&Value::Nil);
    let (first_key, id) = (|| key(at(0)), |position| text("the id", at(position)));
    let (name, field) = (|position| text("the name", at(position)), || text("the field", at(1)));
    let (amount, delivery) = (|| number("the amount", at(2)), Delivery::Shown);
    Ok(match method {
        "Peek" => StoreCall::Peek { key: first_key()?, delivery },
        "PeekVersion" => StoreCall::PeekVersion { key: first_key()?, version: text("the version", at(1))?, delivery },
        "DidApply" => StoreCall::DidApply { key: first_key()?, name: name(1)? },
        "Inspect" => StoreCall::Inspect { key: first_key()? },
        "History" => StoreCall::History { key: first_key()?, limit: number("the limit", at(1)).ok() },
        "Total" => StoreCall::Total { name: name(0)?, field: field()? },
        "Edit" => {
            let (kind, fields) = op(binding, at(1), at(2))?;
            StoreCall::Edit { key: first_key()?, kind, fields }
        }
        "Transfer" => {
            let id = optional(at(3), |_| id(3))?;
            StoreCall::Transfer { from: first_key()?, to: key(at(1))?, amount: amount()?, id }
        }
        "Reserve" => {
            let options = optional(at(4), reserve_options)?.unwrap_or_default();
            StoreCall::Reserve { key: first_key()?, field: field()?, amount: amount()?, id: id(3)?, options }
        }
        "Confirm" => StoreCall::Confirm { key: first_key()?, id: id(1)? },
        "Release" => StoreCall::Release { key: first_key()?, id: id(1)? },
        "Grant" => StoreCall::Grant { key: first_key()?, id: id(1)? },
        "Bump" => StoreCall::Bump { name: name(0)?, field: field()?, amount: amount()?, op_id: None },
        "Tx" => {
            let legs = table("the legs", at(1))?.sequence_values().map(|each| leg(binding, &each.map_err(thrown)?));
            StoreCall::Tx { id: id(0)?, legs: legs.collect::<Result<_, _>>()? }
        }
        "Reset" => StoreCall::Reset { key: first_key()?, op_id: None },
        "Erase" => StoreCall::Erase { key: first_key()? },
        "Resettle" => StoreCall::Resettle { key: first_key()? },
        "RecoverTransfers" => StoreCall::RecoverTransfers { key: first_key()? },
        "ClearDelivered" => StoreCall::ClearDelivered { key: first_key()? },
        _ => return Err(Error::Misuse(format!("a store has no {method}"))),
    })
}

pub fn session_call(binding: &Shared, method: &str, first: &Value, second: &Value) -> Result<SessionCall, Error> {
    Ok(match method {
        "Get" => SessionCall::Get { delivery: Delivery::Shown },
        "DidApply" => SessionCall::DidApply { name: text("the name", first)? },
        "Log" => SessionCall::Log,
        "Commit" => op(binding, first, second).map(|(kind, fields)| SessionCall::Commit { kind, fields })?,
        // What is no table has no Id either, which is an answer and not a misuse.
        "CommitOp" if !first.is_table() => SessionCall::CommitOp { op: View::EMPTY_TABLE.into() },
        "CommitOp" => SessionCall::CommitOp { op: packed(binding, first)? },
        "Flush" => SessionCall::Flush,
        "Compact" => SessionCall::Compact,
        "Release" => SessionCall::Release,
        _ => return Err(Error::Misuse(format!("a session has no {method}"))),
    })
}
