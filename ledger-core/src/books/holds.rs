//! `_Held`: money that has left this key's balance and is not yet known to have arrived.

use super::{BookField, Books};
use crate::value::View;

/// One transfer's hold. The fold copies its fields from the op unchecked, so each may be of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hold<'a> {
    /// The transfer's id.
    pub id: &'a str,
    /// The receiver's key, as a string or a number.
    pub to: View<'a>,
    /// The amount.
    pub amount: View<'a>,
    /// When it was set aside.
    pub at: Option<f64>,
}

impl<'a> Hold<'a> {
    fn read(id: View<'a>, entry: View<'a>) -> Option<Self> {
        entry.as_table()?;
        let [to, amount, at] = entry.get_all(["To", "Amount", "At"]);
        Some(Self { id: id.as_str()?, to, amount, at: at.as_number() })
    }
}

impl Books {
    /// The hold of transfer `id`.
    pub fn hold<'a>(&'a self, id: &'a str) -> Option<Hold<'a>> {
        Hold::read(id.into(), self[BookField::Held].get(id.into()))
    }

    /// Every hold.
    pub fn holds(&self) -> impl Iterator<Item = Hold<'_>> {
        self[BookField::Held].entries().filter_map(|(id, entry)| Hold::read(id, entry))
    }
}
