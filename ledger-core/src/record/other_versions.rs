//! The signs that a later Ledger wrote a value. Folding one by 4.0.6's rules would give a wrong state.

use alloc::format;

use super::{BuiltIn, ENVELOPE, Record};
use crate::Error;
use crate::value::{Packed, View};

fn refuse_if(found: bool, sign: &str, version: &str) -> Result<(), Error> {
    if found { Err(Error::Behind(format!("the record has {sign}, so Ledger {version} wrote it"))) } else { Ok(()) }
}

/// Looks at the top level of a stored table.
pub fn refuse_later_format(stored: View<'_>) -> Result<(), Error> {
    let [envelope, logless @ ..] = stored.get_all(["Envelope", "s", "b", "z"]);
    refuse_if(envelope.as_number().is_some_and(|format| format > ENVELOPE), "an Envelope above 1", "6 or later")?;
    refuse_if(logless.iter().any(|field| !field.is_nil()), "a field s, b or z", "7")
}

/// Looks inside a record whose format is ours.
pub fn refuse_later_contents(record: &Record) -> Result<(), Error> {
    let any_op_has = |kind, field| record.ops.iter().any(|op| op.built_in() == Some(kind) && !op.get(field).is_nil());
    let [held, tally] = View::from(record.snapshot.as_ref().map(Packed::view)).get_all(["_Held", "_Tally"]);
    let names_a_field = any_op_has(BuiltIn::TransferReserve, "Field")
        || any_op_has(BuiltIn::TransferDeliver, "Field")
        || held.as_table().is_some_and(|held| held.any_value(|hold| !hold.get("Field").is_nil()));
    refuse_if(names_a_field, "a transfer with a Field", "5")?;
    refuse_if(!tally.is_nil() || any_op_has(BuiltIn::Bump, "Base"), "a _Tally or a bump with a Base", "4.2 or later")
}
