//! The built-in ops that move a balance. Amounts are not validated, and the arithmetic is Luau's.

use alloc::format;

use super::State;
use super::naming::Naming;
use super::verdict::{Refusal, Ruling, require};
use crate::books::{Book, BookField, Books, Tag};
use crate::record::BuiltIn;
use crate::value::number::coerce;
use crate::value::{Packed, View};

pub async fn run(state: &mut State, rule: BuiltIn, op: View<'_>, balance: &str) -> Ruling {
    match rule {
        BuiltIn::TransferReserve => reserve(state, op, balance).await,
        BuiltIn::TransferDeliver => deliver(state, op, balance).await,
        BuiltIn::TransferSettle => settle(state, op),
        BuiltIn::TransferExpire => expire(state, op, balance).await,
        _ => prune(state, op),
    }
}

/// The key for a new entry of `book` under `id`. A book that is absent or `false` counts as empty.
pub fn vacant_key(book: &Book, field: BookField, id: View<'_>) -> Ruling<Packed> {
    require(book.is_table() || !book.shape().is_truthy(), || Refusal::FieldWrongType(field.name().into()))?;
    let key = match id {
        View::Nil => return Err(Refusal::BadName.into()),
        View::Number(number) if number.is_nan() => return Err(Refusal::BadName.into()),
        // The two zeros are one key.
        View::Number(number) => View::Number(number + 0.0).into(),
        // These are keys by identity, so no other op can name the entry.
        View::Table(_) | View::Buffer(_) => View::Unstorable(format!("key {}", book.len()).as_bytes()).into(),
        _ => Packed::from(id),
    };
    require(book.get(key.view()).is_nil(), || Refusal::AlreadyHeld)?;
    Ok(key)
}

/// The balance, which is 0 when the field is absent or `false`.
async fn read_balance(state: &State, field: &str) -> Ruling<Packed> {
    let value = state.field(field).await?;
    Ok(if value.view().is_truthy() { value } else { View::Number(0.0).into() })
}

fn wrong_type(field: &str) -> Refusal {
    Refusal::FieldWrongType(field.into())
}

fn bad_amount() -> Refusal {
    Refusal::BadField("Amount".into())
}

async fn reserve(state: &mut State, op: View<'_>, field: &str) -> Ruling {
    let [id, to, amount, at] = op.get_all(["Tid", "To", "Amount", "At"]);
    let key = vacant_key(&state.books[BookField::Held], BookField::Held, id)?;
    require(state.books.look_up(Tag::Sent, id)?.is_none(), || Refusal::NameKnown)?;
    let balance = read_balance(state, field).await?;
    // Luau orders two numbers or two strings, and nothing else.
    let too_much = match (amount, balance.view()) {
        (View::Number(amount), View::Number(balance)) => amount > balance,
        (View::String(amount), View::String(balance)) => amount > balance,
        (View::Number(_), _) => return Err(wrong_type(field).into()),
        _ => return Err(bad_amount().into()),
    };
    let left = coerce(balance.view()).ok_or_else(|| wrong_type(field))? - coerce(amount).ok_or_else(bad_amount)?;
    require(!(too_much || left < 0.0), || Refusal::NotEnough(field.into()))?;
    state.set_number(field, left);
    state.books[BookField::Held].set(key, Some(Packed::record([("To", to), ("Amount", amount), ("At", at)])));
    Ok(())
}

/// A delivery whose transfer is not known yet. Only the balance can still refuse it, or a bad amount.
pub struct Delivery<'a> {
    pub naming: Naming<'a>,
    pub amount: Option<f64>,
}

impl<'a> Delivery<'a> {
    pub fn of(books: &Books, op: View<'a>) -> Ruling<Self> {
        let naming = Naming::of_delivery(op)?;
        require(!naming.is_known(books), || Refusal::NameKnown)?;
        Ok(Self { naming, amount: coerce(op.get("Amount")) })
    }
}

async fn deliver(state: &mut State, op: View<'_>, field: &str) -> Ruling {
    let Delivery { naming, amount } = Delivery::of(&state.books, op)?;
    let balance = coerce(read_balance(state, field).await?.view()).ok_or_else(|| wrong_type(field))?;
    state.set_number(field, balance + amount.ok_or_else(bad_amount)?);
    naming.record(&mut state.books);
    Ok(())
}

/// The key and entry of the hold that `op` names.
fn find_hold(state: &State, op: View<'_>) -> Ruling<(Packed, Packed)> {
    let id = match op.get("Tid") {
        View::Number(number) => View::Number(number + 0.0),
        other => other,
    };
    let hold = state.books[BookField::Held].get(id);
    require(hold.is_truthy(), || Refusal::NotHeld)?;
    Ok((id.into(), hold.into()))
}

fn settle(state: &mut State, op: View<'_>) -> Ruling {
    let (id, _) = find_hold(state, op)?;
    let name = Tag::Sent.key(id.view())?;
    state.books[BookField::Held].set(id, None);
    state.books.record_name(name, op.get("At"), op.get("Print"));
    Ok(())
}

async fn expire(state: &mut State, op: View<'_>, field: &str) -> Ruling {
    let (id, hold) = find_hold(state, op)?;
    let before = read_balance(state, field).await?.view().as_number().ok_or_else(|| wrong_type(field))?;
    refund(state, field, before, coerce(hold.view().get("Amount")).ok_or_else(bad_amount)?)?;
    state.books[BookField::Held].set(id, None);
    Ok(())
}

/// Adds `amount` back to a field that holds `before`, unless that would lower it.
pub fn refund(state: &mut State, field: &str, before: f64, amount: f64) -> Ruling {
    if before + amount < before {
        return Err(Refusal::WouldLower(field.into()).into());
    }
    state.set_number(field, before + amount);
    Ok(())
}

fn prune(state: &mut State, op: View<'_>) -> Ruling {
    let at = op.get("At").as_number().ok_or_else(|| Refusal::BadField("At".into()))?;
    require(state.books.sweep_names(at) > 0, || Refusal::NothingToSweep)
}
