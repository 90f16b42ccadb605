//! The built-in ops for reservations and tallies.

use alloc::string::String;
use alloc::vec::Vec;

use super::State;
use super::transfer_rules::{refund, vacant_key};
use super::verdict::{Refusal, Ruling, require};
use crate::books::{BookField, Booking, Tag};
use crate::record::BuiltIn;
use crate::value::{Packed, View};

pub async fn run(state: &mut State, rule: BuiltIn, op: View<'_>) -> Ruling {
    match rule {
        BuiltIn::Book => book(state, op).await,
        BuiltIn::Given | BuiltIn::Bump => credit(state, op, rule == BuiltIn::Given).await,
        _ => change_booking(state, rule, op.get("Rid")).await,
    }
}

async fn read_number(state: &State, field: &str) -> Ruling<f64> {
    match state.field(field).await?.view() {
        View::Number(number) => Ok(number),
        View::Nil => Err(Refusal::FieldMissing(field.into()).into()),
        _ => Err(Refusal::FieldWrongType(field.into()).into()),
    }
}

/// The op's field, what the state has of it, and the op's amount.
async fn field_and_amount<'a>(state: &State, op: View<'a>) -> Ruling<(&'a str, f64, f64)> {
    let [field, amount] = op.get_all(["Field", "Amount"]);
    let field = field.as_str().ok_or_else(|| Refusal::BadField("Field".into()))?;
    let amount = amount.as_number().filter(|amount| !(*amount <= 0.0 || *amount == f64::INFINITY));
    let amount = amount.ok_or_else(|| Refusal::BadField("Amount".into()))?;
    Ok((field, read_number(state, field).await?, amount))
}

/// The lapsed bookings that a new one sends back.
#[derive(Default)]
struct Returns {
    ids: Vec<Packed>,
    fields: Vec<Returned>,
}

struct Returned {
    field: String,
    /// `None` when the field is not a number. Its bookings then stay, since their units have nowhere to go.
    stock: Option<f64>,
    total: f64,
}

async fn find_returns(state: &mut State, time: f64) -> Ruling<Returns> {
    let mut returns = Returns::default();
    for id in state.books[BookField::Booked].due_before(time) {
        let Some(booking) = state.books.booking(id.view()) else { continue };
        let known = returns.fields.iter().position(|returned| returned.field == booking.field());
        if known.is_none() {
            let stock = state.field(booking.field()).await?.view().as_number();
            returns.fields.push(Returned { field: booking.field().into(), stock, total: 0.0 });
        }
        let index = known.unwrap_or(returns.fields.len() - 1);
        if returns.fields[index].stock.is_some() {
            returns.fields[index].total += booking.amount;
            returns.ids.push(id);
        }
    }
    Ok(returns)
}

async fn book(state: &mut State, op: View<'_>) -> Ruling {
    let (field, stock, amount) = field_and_amount(state, op).await?;
    let [id, at, hold, to] = op.get_all(["Rid", "At", "Hold", "To"]);
    let time = at.as_number().ok_or_else(|| Refusal::BadField("At".into()))?;
    let key = vacant_key(&state.books[BookField::Booked], BookField::Booked, id)?;
    let returns = find_returns(state, time).await?;
    let stock = returns.fields.iter().find(|returned| returned.field == field).map_or(stock, |back| stock + back.total);
    if stock < amount {
        return Err(Refusal::NotEnough(field.into()).into());
    }
    for Returned { field, stock, total } in returns.fields {
        stock.into_iter().for_each(|stock| state.set_number(&field, stock + total));
    }
    state.set_number(field, stock - amount);
    let booked = &mut state.books[BookField::Booked];
    let entry = [("Field", field.into()), ("Amount", amount.into()), ("At", at), ("Hold", hold), ("To", to)];
    booked.set(key, Some(Packed::record(entry)));
    returns.ids.into_iter().for_each(|id| booked.set(id, None));
    Ok(())
}

async fn change_booking(state: &mut State, rule: BuiltIn, id: View<'_>) -> Ruling {
    let entry = Packed::from(state.books[BookField::Booked].get(id));
    let booking = Booking::read(id, entry.view()).ok_or(Refusal::NotHeld)?;
    require(!(booking.handing && matches!(rule, BuiltIn::Hand | BuiltIn::Free)), || Refusal::Handing)?;
    if matches!(rule, BuiltIn::Unhand | BuiltIn::Free) {
        let stock = read_number(state, booking.field()).await?;
        refund(state, booking.field(), stock, booking.amount)?;
    }
    let marked = (rule == BuiltIn::Hand).then(|| entry.with(&[("Handing", true.into())]));
    state.books[BookField::Booked].set(id.into(), marked);
    Ok(())
}

/// Adds to a field. A `granted` amount does so once for its id.
async fn credit(state: &mut State, op: View<'_>, granted: bool) -> Ruling {
    let (field, stock, amount) = field_and_amount(state, op).await?;
    let [id, at, print] = op.get_all(["Rid", "At", "Print"]);
    let name = granted.then(|| Tag::Granted.key(id)).transpose()?;
    require(!granted || state.books.look_up(Tag::Granted, id)?.is_none(), || Refusal::NameKnown)?;
    state.set_number(field, stock + amount);
    name.into_iter().for_each(|name| state.books.record_name(name, at, print));
    Ok(())
}
