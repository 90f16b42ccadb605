//! Reads a packed value in place.

use core::ops::Range;

use super::Edit;

/// The first byte of a packed value. Integers that follow it are little-endian.
pub(super) mod tag {
    pub const NIL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    /// Then an `f64`.
    pub const NUMBER: u8 = 3;
    /// Then a `u32` length and the bytes, as for the next two.
    pub const STRING: u8 = 4;
    pub const BUFFER: u8 = 5;
    pub const UNSTORABLE: u8 = 6;
    /// Then three `u32`: the bytes of the body, the list's length and the number of fields. The body is the list's
    /// items, then each field's key and value.
    pub const TABLE: u8 = 7;
    /// Then a `u64`.
    pub const MEASURED: u8 = 8;
    /// Then as for a table, whose list is a measured table, a table of entries it has lost, and one of those it has gained.
    pub const EDITED: u8 = 9;
}

pub(super) const NUMBER_BYTES: usize = 9;
pub const TABLE_HEADER_BYTES: usize = 13;

/// A borrowed value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum View<'a> {
    /// Absent.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// Luau has no integers.
    Number(f64),
    /// Bytes, which need not be UTF-8.
    String(&'a [u8]),
    /// A buffer's contents.
    Buffer(&'a [u8]),
    /// A table.
    Table(TableView<'a>),
    /// Something only a VM can hold, with a description such as "a function".
    Unstorable(&'a [u8]),
    /// In an outline, a table that was measured before: the token the core gave for it.
    Measured(u64),
    /// In an outline, a changed copy of such a table.
    Edited(Edit<'a>),
}

/// A borrowed table: a list at the keys 1 to n, and fields at any other keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TableView<'a> {
    /// The header and the body.
    pub(super) bytes: &'a [u8],
}

/// Takes one value off the front of `bytes`. Bytes that are not a value end the reading.
#[inline(always)]
pub(super) fn take<'a>(bytes: &mut &'a [u8]) -> Option<View<'a>> {
    let whole = *bytes;
    let (&tag, rest) = whole.split_first()?;
    let view;
    // With more arms this would be a jump table, which is slower than three tests.
    (view, *bytes) = match tag {
        tag::STRING => sized(rest).map(|(text, rest)| (View::String(text), rest))?,
        tag::NUMBER => rest.split_first_chunk().map(|(bits, rest)| (View::Number(f64::from_le_bytes(*bits)), rest))?,
        tag::TABLE => table(whole).map(|(table, rest)| (View::Table(table), rest))?,
        _ if tag.wrapping_sub(tag::FALSE) < 2 => (View::Boolean(tag == tag::TRUE), rest),
        _ => split_rare(whole)?,
    };
    Some(view)
}

#[cold]
#[inline(never)]
fn split_rare(whole: &[u8]) -> Option<(View<'_>, &[u8])> {
    let (&tag, rest) = whole.split_first()?;
    match tag {
        tag::NIL => Some((View::Nil, rest)),
        tag::BUFFER => sized(rest).map(|(contents, rest)| (View::Buffer(contents), rest)),
        tag::UNSTORABLE => sized(rest).map(|(what, rest)| (View::Unstorable(what), rest)),
        tag::MEASURED => {
            rest.split_first_chunk().map(|(token, rest)| (View::Measured(u64::from_le_bytes(*token)), rest))
        }
        tag::EDITED => table(whole).map(|(parts, rest)| (View::Edited(Edit(parts)), rest)),
        _ => None,
    }
}

/// As [`take`], for a key. Nearly all are strings, and code that knows it has one need not ask again.
#[inline(always)]
pub(super) fn take_key<'a>(bytes: &mut &'a [u8]) -> Option<View<'a>> {
    #[cold]
    #[inline(never)]
    fn take_other(mut bytes: &[u8]) -> Option<(View<'_>, &[u8])> {
        take(&mut bytes).map(|key| (key, bytes))
    }
    let key;
    (key, *bytes) = match bytes.split_first()? {
        (&tag::STRING, rest) => sized(rest).map(|(text, rest)| (View::String(text), rest))?,
        _ => take_other(bytes)?,
    };
    Some(key)
}

#[inline(always)]
fn table(whole: &[u8]) -> Option<(TableView<'_>, &[u8])> {
    let body_bytes = u32::from_le_bytes(*whole.get(1..)?.first_chunk()?) as usize;
    let (bytes, rest) = whole.split_at_checked(body_bytes.checked_add(TABLE_HEADER_BYTES)?)?;
    Some((TableView { bytes }, rest))
}

#[inline(always)]
pub(super) fn sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
}

impl<'a> View<'a> {
    /// A table with nothing in it.
    pub const EMPTY_TABLE: Self = Self::Table(TableView::EMPTY);

    /// Whether the value is absent.
    #[inline]
    pub fn is_nil(self) -> bool {
        matches!(self, Self::Nil)
    }

    /// Whether the value is neither absent nor `false`.
    #[inline]
    pub fn is_truthy(self) -> bool {
        !matches!(self, Self::Nil | Self::Boolean(false))
    }

    /// The number, if it is one.
    #[inline]
    pub fn as_number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The bytes, if it is a string.
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        if let Self::String(bytes) = self { Some(bytes) } else { None }
    }

    /// The text, if it is a string of valid UTF-8.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        simdutf8::basic::from_utf8(self.as_bytes()?).ok()
    }

    /// The table, if it is one.
    #[inline]
    pub fn as_table(self) -> Option<TableView<'a>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// The field `key`, which is absent in anything but a table.
    #[inline(always)]
    pub fn get(self, key: &str) -> View<'a> {
        for (found, value) in self.as_table().unwrap_or(TableView::EMPTY).fields() {
            if found.as_bytes() == Some(key.as_bytes()) {
                return value;
            }
        }
        View::Nil
    }

    /// Several fields, found in one pass.
    // Inlined, the keys are constants, and comparing one is a test of a length and a word or two.
    #[inline(always)]
    pub fn get_all<const N: usize>(self, keys: [&str; N]) -> [View<'a>; N] {
        let mut values = [View::Nil; N];
        for (key, value) in self.as_table().unwrap_or(TableView::EMPTY).fields() {
            let View::String(key) = key else { continue };
            for position in 0..N {
                if keys[position].as_bytes() == key {
                    values[position] = value;
                }
            }
        }
        values
    }

    /// What kind of value it is, for messages.
    pub fn describe(self) -> &'a str {
        match self {
            Self::Nil => "nothing",
            Self::Boolean(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Buffer(_) => "a buffer",
            Self::Table(_) | Self::Measured(_) | Self::Edited(_) => "a table",
            Self::Unstorable(what) => core::str::from_utf8(what).unwrap_or_default(),
        }
    }
}

impl<'a> TableView<'a> {
    /// A table with nothing in it.
    pub const EMPTY: Self = Self { bytes: &[tag::TABLE, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0] };

    #[inline]
    fn count_at(self, offset: usize) -> usize {
        self.bytes[offset..].first_chunk().map_or(0, |count| u32::from_le_bytes(*count) as usize)
    }

    /// The length of the list, gaps included.
    #[inline]
    pub fn list_len(self) -> usize {
        self.count_at(5)
    }

    /// The number of fields. A reducer's host may be given a larger one, as the room to make.
    #[inline]
    pub fn field_count(self) -> usize {
        self.count_at(9)
    }

    /// Whether it has no entries.
    pub fn is_empty(self) -> bool {
        self.bytes.len() == TABLE_HEADER_BYTES
    }

    #[inline]
    pub(super) fn body(self) -> &'a [u8] {
        &self.bytes[TABLE_HEADER_BYTES..]
    }

    /// Whether any item or field's value passes `test`.
    #[inline(always)]
    pub fn any_value(self, test: impl Fn(View<'a>) -> bool) -> bool {
        self.list().any(&test) || self.fields().any(|(_, value)| test(value))
    }

    /// The list's items. A gap is [`View::Nil`].
    #[inline]
    pub fn list(self) -> impl Iterator<Item = View<'a>> + Clone {
        Items { rest: self.body(), left: self.list_len() }
    }

    #[inline(always)]
    fn after_list(self) -> &'a [u8] {
        if self.field_count() == 0 {
            return &[];
        }
        let mut items = Items { rest: self.body(), left: self.list_len() };
        if items.left > 0 {
            items.by_ref().for_each(drop);
        }
        items.rest
    }

    /// The keys and values outside the list.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (View<'a>, View<'a>)> + Clone {
        Fields(self.after_list())
    }

    /// Every key and value, the list's under their positions.
    pub fn entries(self) -> impl Iterator<Item = (View<'a>, View<'a>)> + Clone {
        let items = (1u32..).zip(self.list()).filter(|(_, item)| !item.is_nil());
        items.map(|(position, item)| (View::Number(position.into()), item)).chain(self.fields())
    }

    /// The fields, each after an offset that [`field_at`](Self::field_at) finds it by.
    #[inline]
    pub(crate) fn located_fields(self) -> impl Iterator<Item = (u32, View<'a>, View<'a>)> {
        self.fields_in(self.field_offsets())
    }

    /// From the offset of the first field to the end of the last.
    #[inline]
    pub(super) fn field_offsets(self) -> Range<u32> {
        (self.bytes.len() - self.after_list().len()) as u32..self.bytes.len() as u32
    }

    /// Those of the [`located_fields`](Self::located_fields) that lie at `offsets`.
    #[inline]
    pub(crate) fn fields_in(self, offsets: Range<u32>) -> impl Iterator<Item = (u32, View<'a>, View<'a>)> {
        let end = offsets.end as usize;
        LocatedFields { end, fields: Fields(&self.bytes[offsets.start as usize..end]) }
    }

    #[inline]
    pub(crate) fn field_at(self, offset: u32) -> (View<'a>, View<'a>) {
        let mut rest = &self.bytes[offset as usize..];
        (take_key(&mut rest).unwrap_or_default(), take(&mut rest).unwrap_or_default())
    }
}

// These are the inner loop of everything, and the compiler will not inline them when they are closures.
#[derive(Clone)]
struct Items<'a> {
    rest: &'a [u8],
    left: usize,
}

impl<'a> Iterator for Items<'a> {
    type Item = View<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<View<'a>> {
        self.left = self.left.checked_sub(1)?;
        take(&mut self.rest)
    }
}

#[derive(Clone)]
struct Fields<'a>(&'a [u8]);

impl<'a> Iterator for Fields<'a> {
    type Item = (View<'a>, View<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        Some((take_key(&mut self.0)?, take(&mut self.0)?))
    }
}

struct LocatedFields<'a> {
    end: usize,
    fields: Fields<'a>,
}

impl<'a> Iterator for LocatedFields<'a> {
    type Item = (u32, View<'a>, View<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let offset = (self.end - self.fields.0.len()) as u32;
        self.fields.next().map(|(key, value)| (offset, key, value))
    }
}

impl From<bool> for View<'_> {
    fn from(flag: bool) -> Self {
        Self::Boolean(flag)
    }
}

impl From<f64> for View<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for View<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.as_bytes())
    }
}

impl<'a, T: Into<View<'a>>> From<Option<T>> for View<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}
