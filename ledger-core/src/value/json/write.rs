//! A value as JSON text.
//!
//! `serde_json` looks at a string byte by byte, after a check of its UTF-8. So the punctuation, and the strings and
//! numbers that stand for themselves, are written here, and a wide table's stored text is copied where it
//! can be. Everything else is left to it.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use serde::Serialize;

use super::scalar::is_plain;
use super::serialize::Text;
use crate::value::number::NumberText;
use crate::value::wide::{Stretch, WIDE_FIELDS_MIN};
use crate::value::writer::append;
use crate::value::{Flaw, Packed, TableView, Unstorable, View, WideTables};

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
pub struct JsonWriter<'w> {
    bytes: Vec<u8>,
    wide_tables: &'w WideTables,
}

impl<'w> JsonWriter<'w> {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), wide_tables: WideTables::NONE }
    }

    /// This writer, which copies what text it can of `wide_tables`.
    pub fn copying(self, wide_tables: &'w WideTables) -> Self {
        Self { wide_tables, ..self }
    }

    /// Adds text that is JSON already.
    pub fn raw(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn value(&mut self, value: View<'_>) -> serde_json::Result<()> {
        match value {
            View::String(_) => return self.text(value),
            View::Boolean(true) => self.bytes.extend_from_slice(b"true"),
            View::Boolean(false) => self.bytes.extend_from_slice(b"false"),
            // In this range neither Luau nor JSON writes an exponent.
            View::Number(number) if (1e-4..1e15).contains(&number.abs()) || number.to_bits() == 0 => {
                append(&mut self.bytes, NumberText::of(number).as_bytes());
            }
            View::Table(table) if table.field_count() == 0 => return self.list(table.list()),
            View::Table(table) if table.list_len() == 0 => return self.map(table),
            other => return self.serialize(other),
        }
        Ok(())
    }

    #[inline(always)]
    fn text(&mut self, value: View<'_>) -> serde_json::Result<()> {
        let Some(text) = value.as_bytes().filter(|text| is_plain(text)) else { return self.serialize(Text(value)) };
        self.bytes.push(b'"');
        append(&mut self.bytes, text);
        self.bytes.push(b'"');
        Ok(())
    }

    #[inline(never)]
    pub fn list<'a>(&mut self, items: impl Iterator<Item = View<'a>>) -> serde_json::Result<()> {
        self.bytes.push(b'[');
        for item in items {
            self.value(item)?;
            self.bytes.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    #[inline(never)]
    fn map(&mut self, table: TableView<'_>) -> serde_json::Result<()> {
        if table.field_count() >= WIDE_FIELDS_MIN {
            return self.object(|json| json.fields_except(table, &[]));
        }
        // Most tables are small, and a loop that keeps no offsets writes a large record 2% sooner.
        self.object(|json| {
            table.fields().try_for_each(
                #[inline(always)]
                |(key, value)| json.field(key, |json| json.value(value)),
            )
        })
    }

    /// Adds an object of the `fields` that are then added, of which there must be some.
    #[inline(always)]
    pub fn object(&mut self, fields: impl FnOnce(&mut Self) -> serde_json::Result<()>) -> serde_json::Result<()> {
        self.bytes.push(b'{');
        fields(self).map(|()| self.close(b'}'))
    }

    #[inline(always)]
    pub fn field(
        &mut self,
        key: View<'_>,
        value: impl FnOnce(&mut Self) -> serde_json::Result<()>,
    ) -> serde_json::Result<()> {
        self.text(key)?;
        self.bytes.push(b':');
        value(self).map(|()| self.bytes.push(b','))
    }

    /// Adds the fields of `table`, but for those at the ascending `offsets`.
    pub fn fields_except(&mut self, table: TableView<'_>, mut offsets: &[u32]) -> serde_json::Result<()> {
        let Some((wide, text)) = self.wide_tables.with_text(table) else {
            return self.fields_in(table, table.field_offsets(), &mut offsets);
        };
        // Excerpts that follow one another are copied as one, since a copy is a call out of a WebAssembly module.
        let mut uncopied: Option<Range<u32>> = None;
        for Stretch { fields, text: excerpt } in wide.stretches(table).filter(|stretch| !stretch.fields.is_empty()) {
            match (&mut uncopied, excerpt.filter(|_| offsets.first().is_none_or(|offset| *offset >= fields.end))) {
                (Some(run), Some(next)) if next.start == run.end + 1 => run.end = next.end,
                (run, Some(next)) => self.copy_fields(text, run.replace(next)),
                (run, None) => {
                    self.copy_fields(text, run.take());
                    self.fields_in(table, fields, &mut offsets)?;
                }
            }
        }
        self.copy_fields(text, uncopied);
        Ok(())
    }

    fn copy_fields(&mut self, json: &str, range: Option<Range<u32>>) {
        if let Some(Range { start, end }) = range {
            self.raw(&json[start as usize..end as usize]);
            self.bytes.push(b',');
        }
    }

    /// Adds the fields of `table` in `range`, but for those at the first of the offsets `left_out`, which it takes.
    fn fields_in(&mut self, table: TableView<'_>, range: Range<u32>, left_out: &mut &[u32]) -> serde_json::Result<()> {
        for (offset, key, value) in table.fields_in(range) {
            match left_out {
                [first, later @ ..] if *first == offset => *left_out = later,
                _ => self.field(key, |json| json.value(value))?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self, bracket: u8) {
        self.bytes.pop_if(|last| *last == b',');
        self.bytes.push(bracket);
    }

    #[inline(never)]
    fn serialize(&mut self, value: impl Serialize) -> serde_json::Result<()> {
        serde_json::to_vec(&value).map(|text| self.bytes.extend_from_slice(&text))
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.bytes).expect("each part is ASCII, or came from a `str`")
    }
}
