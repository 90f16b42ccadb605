//! A value as JSON text.
//!
//! `serde_json` looks at a string byte by byte, after a check of its UTF-8. So the punctuation, and the strings and
//! numbers that stand for themselves, are written here. Everything else is left to it.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use serde::Serialize;

use super::scalar::is_plain;
use super::serialize::Text;
use crate::value::number::NumberText;
use crate::value::writer::append;
use crate::value::{Flaw, Packed, Unstorable, View};

impl Packed {
    /// The value as JSON text, with its fields in their own order. Anything read from JSON can be written back.
    pub fn to_json(&self) -> Result<String, Unstorable> {
        self.view().to_json()
    }
}

impl View<'_> {
    /// See [`Packed::to_json`].
    pub fn to_json(self) -> Result<String, Unstorable> {
        let mut json = JsonWriter::with_capacity(self.as_table().map_or(0, |table| table.body().len()));
        json.value(self).map(|()| json.finish()).map_err(|error| {
            // Measuring finds where the flaw is.
            self.measure().err().unwrap_or(Unstorable { path: [].into(), flaw: Flaw::Foreign(error.to_string()) })
        })
    }
}

/// Builds JSON text front to back.
pub struct JsonWriter(Vec<u8>);

impl JsonWriter {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    /// Adds text that is JSON already.
    pub fn raw(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn value(&mut self, value: View<'_>) -> serde_json::Result<()> {
        match value {
            View::String(_) => return self.text(value),
            View::Boolean(true) => self.0.extend_from_slice(b"true"),
            View::Boolean(false) => self.0.extend_from_slice(b"false"),
            // In this range neither Luau nor JSON writes an exponent.
            View::Number(number) if (1e-4..1e15).contains(&number.abs()) || number.to_bits() == 0 => {
                append(&mut self.0, NumberText::of(number).as_bytes());
            }
            View::Table(table) if table.field_count() == 0 => return self.list(table.list()),
            View::Table(table) if table.list_len() == 0 => return self.map(table.fields()),
            other => return self.serialize(other),
        }
        Ok(())
    }

    #[inline(always)]
    fn text(&mut self, value: View<'_>) -> serde_json::Result<()> {
        let Some(text) = value.as_bytes().filter(|text| is_plain(text)) else { return self.serialize(Text(value)) };
        self.0.push(b'"');
        append(&mut self.0, text);
        self.0.push(b'"');
        Ok(())
    }

    #[inline(never)]
    pub fn list<'a>(&mut self, items: impl Iterator<Item = View<'a>>) -> serde_json::Result<()> {
        self.0.push(b'[');
        for item in items {
            self.value(item)?;
            self.0.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    #[inline(never)]
    fn map<'a>(&mut self, fields: impl Iterator<Item = (View<'a>, View<'a>)>) -> serde_json::Result<()> {
        self.0.push(b'{');
        for (key, value) in fields {
            self.text(key)?;
            self.0.push(b':');
            self.value(value)?;
            self.0.push(b',');
        }
        self.close(b'}');
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self, bracket: u8) {
        self.0.pop_if(|last| *last == b',');
        self.0.push(bracket);
    }

    #[inline(never)]
    fn serialize(&mut self, value: impl Serialize) -> serde_json::Result<()> {
        serde_json::to_vec(&value).map(|text| self.0.extend_from_slice(&text))
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.0).expect("plain text is ASCII, and serde_json wrote the rest")
    }
}
