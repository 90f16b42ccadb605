//! An immutable value as one run of bytes.

use core::fmt;
use core::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::view::{NUMBER_BYTES, take};
use super::{TableView, View, Writer};

/// An immutable value. Cloning it, or taking a table out of it, copies nothing.
///
/// Equality and order are those of the bytes, so the order of fields counts. Convert to [`Value`](super::Value) to
/// compare tables by their contents.
///
/// ```
/// use ledger_core::value::Packed;
///
/// let op = Packed::record([("Kind", "Earn".into()), ("Amount", 5.0.into())]);
/// assert_eq!(op.view().get("Amount").as_number(), Some(5.0));
/// assert_eq!(op.to_json().unwrap(), r#"{"Kind":"Earn","Amount":5}"#);
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Packed(Bytes);

impl Packed {
    /// Takes bytes in the packed format. Whatever part of them is not in it reads as absent.
    pub fn from_bytes(bytes: Bytes) -> Self {
        Self(bytes)
    }

    /// A table of named fields, without those that are absent.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, View<'a>)>) -> Self {
        let present = fields.into_iter().filter(|(_, value)| !value.is_nil());
        Self::table([], present.map(|(key, value)| (key.into(), value)))
    }

    /// A table of exactly these items and fields.
    pub fn table<'a>(
        list: impl IntoIterator<Item = View<'a>>,
        fields: impl IntoIterator<Item = (View<'a>, View<'a>)>,
    ) -> Self {
        let mut writer = Writer::with_capacity(128);
        writer.table(list, fields);
        writer.finish()
    }

    /// The string of `parts`, one after another.
    #[inline(always)]
    pub(crate) fn joined<const N: usize>(parts: [&[u8]; N]) -> Self {
        Writer::joined(parts).finish()
    }

    /// A copy of this table with `changes` made to its fields. An absent value removes its field.
    pub fn with(&self, changes: &[(&str, View<'_>)]) -> Self {
        let table = self.as_table();
        let kept =
            table.fields().filter(|(key, _)| changes.iter().all(|(name, _)| key.as_bytes() != Some(name.as_bytes())));
        let set = changes.iter().filter(|(_, value)| !value.is_nil()).map(|&(key, value)| (key.into(), value));
        let mut writer = Writer::with_capacity(self.0.len() + 128);
        writer.table(table.list(), kept.chain(set));
        writer.finish()
    }

    /// The value.
    #[inline]
    pub fn view(&self) -> View<'_> {
        take(&mut &*self.0).unwrap_or_default()
    }

    /// The table, which is empty if the value is anything else.
    #[inline]
    pub fn as_table(&self) -> TableView<'_> {
        self.view().as_table().unwrap_or(TableView::EMPTY)
    }

    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The value that was written at `range` of these bytes, which it shares.
    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        Self(self.0.slice(range))
    }

    /// A part of this value as a value of its own. A table shares these bytes.
    #[inline]
    pub(crate) fn share(&self, part: View<'_>) -> Self {
        part.as_table().map_or_else(|| part.into(), |table| Self(self.0.slice_ref(table.bytes)))
    }
}

impl From<View<'_>> for Packed {
    fn from(value: View<'_>) -> Self {
        let mut writer = Writer::with_capacity(if let View::Number(_) = value { NUMBER_BYTES } else { 48 });
        writer.value(value);
        writer.finish()
    }
}

impl fmt::Debug for Packed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", super::Value::from(self.view()))
    }
}
