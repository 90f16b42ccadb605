//! Values as a tree, for Rust reducers and callers.

use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::{Cell, OnceCell};
use core::{fmt, ops};

use super::number::NumberText;
use super::{Flaw, JsonError, Packed, View, Writer};
use crate::limits::{PACKED_BYTES_MAX, TEXT_NESTING_MAX};

/// A value that is easy to read and change. Clones share their tables until one is changed.
///
/// ```
/// use ledger_core::value::Value;
///
/// let state = Value::from_json(r#"{"Stats": {"Kills": 3}, "Gold": 100}"#).unwrap();
/// assert_eq!(state["Stats"]["Kills"].as_number(), Some(3.0));
/// assert_eq!(state.to_string(), r#"{"Gold":100,"Stats":{"Kills":3}}"#);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// Absent.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// A double.
    Number(f64),
    /// Text.
    String(Rc<str>),
    /// A buffer's contents.
    Buffer(Rc<[u8]>),
    /// A table.
    Table(Table),
    /// Something only a VM can hold, with a description such as "a function".
    Unstorable(Rc<str>),
}

/// A list, or fields sorted by name. A table with both cannot be stored.
#[derive(Clone, Default)]
pub struct Table(Rc<Node>);

#[derive(Clone, Default)]
struct Node {
    /// What the table was read from, until it is changed. Entries are unpacked from it when first asked for, so the
    /// parts of a state that a reducer never reads cost nothing.
    source: Option<Packed>,
    entries: OnceCell<Entries>,
    /// The core's token for this table's size, until it is changed.
    token: Cell<Option<u64>>,
}

#[derive(Clone, Default, PartialEq)]
struct Entries {
    list: Vec<Value>,
    fields: Vec<(Rc<str>, Value)>,
}

impl Value {
    /// Reads JSON, as [`Packed::from_json`] does.
    pub fn from_json(text: &str) -> Result<Self, JsonError> {
        Ok(Self::from(&Packed::from_json(text)?))
    }

    /// The number, if it is one.
    pub fn as_number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// The text, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The table, if it is one.
    pub fn as_table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// The table to change, if it is one.
    pub fn as_table_mut(&mut self) -> Option<&mut Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// The packed form, with fields sorted by name.
    pub fn pack(&self) -> Packed {
        self.pack_outline(None)
    }

    /// With `unmeasured`, a table that has a token is written as that, and each other one is added to the list.
    pub(crate) fn pack_outline(&self, mut unmeasured: Option<&mut Vec<Table>>) -> Packed {
        let mut writer = Writer::with_capacity(256);
        match self.write(&mut writer, 0, &mut unmeasured) {
            Some(()) => writer.finish(),
            None => View::Unstorable(b"a table too deep or too large to copy").into(),
        }
    }

    fn write(&self, writer: &mut Writer, depth: u32, unmeasured: &mut Option<&mut Vec<Table>>) -> Option<()> {
        let Self::Table(table) = self else {
            writer.value(self.shallow_view());
            return (writer.position() as u64 <= PACKED_BYTES_MAX).then_some(());
        };
        if let Some(token) = table.0.token.get().filter(|_| unmeasured.is_some() && depth > 0) {
            writer.value(View::Measured(token));
            return Some(());
        }
        if depth > TEXT_NESTING_MAX || writer.position() as u64 > PACKED_BYTES_MAX {
            return None;
        }
        let (open, Entries { list, fields }) = (writer.open_table(), table.entries());
        for item in list {
            item.write(writer, depth + 1, unmeasured)?;
        }
        for (key, value) in fields {
            writer.value((**key).into());
            value.write(writer, depth + 1, unmeasured)?;
        }
        writer.close_table(open, list.len(), fields.len());
        unmeasured.iter_mut().for_each(|tables| tables.push(table.clone()));
        Some(())
    }

    /// The value, with any table as the empty one.
    pub(crate) fn shallow_view(&self) -> View<'_> {
        match self {
            Self::Nil => View::Nil,
            Self::Boolean(flag) => View::Boolean(*flag),
            Self::Number(number) => View::Number(*number),
            Self::String(text) => (**text).into(),
            Self::Buffer(contents) => View::Buffer(contents),
            Self::Table(_) => View::EMPTY_TABLE,
            Self::Unstorable(what) => View::Unstorable(what.as_bytes()),
        }
    }

    /// Unpacks `part`, which lies inside `whole`.
    pub(crate) fn from_part(whole: &Packed, part: View<'_>) -> Self {
        let unstorable = |flaw: Flaw| Self::Unstorable(flaw.to_string().into());
        match part {
            View::Nil => Self::Nil,
            View::Boolean(flag) => Self::Boolean(flag),
            View::Number(number) => Self::Number(number),
            View::String(_) => part.as_str().map_or_else(|| unstorable(Flaw::NotUtf8), Self::from),
            View::Buffer(contents) => Self::Buffer(contents.into()),
            View::Table(_) => Self::Table(Table(Rc::new(Node { source: Some(whole.share(part)), ..Node::default() }))),
            View::Unstorable(_) | View::Measured(_) | View::Edited(_) => Self::Unstorable(part.describe().into()),
        }
    }
}

impl Table {
    fn entries(&self) -> &Entries {
        self.0.entries.get_or_init(|| self.0.source.as_ref().map(unpack).unwrap_or_default())
    }

    fn entries_mut(&mut self) -> &mut Entries {
        self.entries();
        let node = Rc::make_mut(&mut self.0);
        (node.source, node.token) = (None, Cell::new(None));
        node.entries.get_mut().expect("the entries were unpacked above")
    }

    fn find(&self, key: &str) -> Result<usize, usize> {
        // Most names differ in their first byte, where a call to compare them would cost more than the comparison.
        self.entries().fields.binary_search_by(|(name, _)| name.bytes().cmp(key.bytes()))
    }

    /// The field `key`, to change in place.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let position = self.find(key).ok()?;
        Some(&mut self.entries_mut().fields[position].1)
    }

    /// Sets the field `key`, or with [`Value::Nil`] removes it. Gives what was there.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Value {
        match (self.find(key), value.into()) {
            (Ok(position), Value::Nil) => self.entries_mut().fields.remove(position).1,
            (Ok(position), value) => core::mem::replace(&mut self.entries_mut().fields[position].1, value),
            (Err(_), Value::Nil) => Value::Nil,
            (Err(position), value) => {
                self.entries_mut().fields.insert(position, (key.into(), value));
                Value::Nil
            }
        }
    }

    /// The fields, sorted by name.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.entries().fields.iter().map(|(key, value)| (&**key, value))
    }

    /// The list.
    pub fn list(&self) -> &[Value] {
        &self.entries().list
    }

    /// The list, to change in place.
    pub fn list_mut(&mut self) -> &mut Vec<Value> {
        &mut self.entries_mut().list
    }

    /// Whether the two are one table, which is quicker to tell than whether they are equal.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn remember(&self, token: u64) {
        self.0.token.set(Some(token));
    }
}

fn unpack(source: &Packed) -> Entries {
    let table = source.as_table();
    let list = table.list().map(|item| Value::from_part(source, item)).collect();
    let field = |(key, value): (View<'_>, _)| match key.as_str() {
        Some(key) => (Rc::from(key), Value::from_part(source, value)),
        None => (key.path_step().into(), Value::Unstorable("under a key that cannot be stored".into())),
    };
    let mut fields: Vec<(Rc<str>, Value)> = Vec::with_capacity(table.field_count().min(source.as_bytes().len()));
    fields.extend(table.fields().map(field));
    fields.sort_unstable_by(|(left, _), (right, _)| left.bytes().cmp(right.bytes()));
    Entries { list, fields }
}

/// A missing field reads as [`Value::Nil`].
impl ops::Index<&str> for Table {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.find(key).map_or(&Value::Nil, |position| &self.entries().fields[position].1)
    }
}

/// A missing field, or any field of something that is not a table, reads as [`Value::Nil`].
impl ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.as_table().map_or(&Value::Nil, |table| &table[key])
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.entries() == other.entries()
    }
}

impl<K: AsRef<str>, V: Into<Value>> FromIterator<(K, V)> for Table {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(fields: I) -> Self {
        let mut table = Self::default();
        fields.into_iter().for_each(|(key, value)| _ = table.set(key.as_ref(), value));
        table
    }
}

impl From<Vec<Value>> for Table {
    fn from(list: Vec<Value>) -> Self {
        Self(Rc::new(Node { entries: Entries { list, fields: Vec::new() }.into(), ..Node::default() }))
    }
}

impl From<&Packed> for Value {
    fn from(packed: &Packed) -> Self {
        Self::from_part(packed, packed.view())
    }
}

impl From<View<'_>> for Value {
    fn from(view: View<'_>) -> Self {
        Self::from(&Packed::from(view))
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Boolean, f64 => Number, i32 => Number, u32 => Number, &str => String, String => String);
value_from!(Table => Table, Vec<Value> => Table);

/// JSON with sorted keys. What JSON cannot hold is described in angle brackets.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Number(number) = self {
            return NumberText::of(*number).fmt(formatter);
        }
        match self.pack().to_json() {
            Ok(json) => formatter.pad(&json),
            Err(unstorable) => write!(formatter, "<{unstorable}>"),
        }
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", Value::Table(self.clone()))
    }
}
