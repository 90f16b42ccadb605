//! JSON text straight to a packed value, with no tree in between.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use hashbrown::HashSet;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::wrapper;
use crate::limits::{EXPANDED_BYTES_MAX, TEXT_BYTES_MAX, TEXT_NESTING_MAX};
use crate::value::{Packed, TableView, View, Writer};

/// Text that is not JSON, or is past a limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message} at line {line} column {column}")]
pub struct JsonError {
    /// What is wrong.
    pub message: String,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        let (text, place) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
        let message = match text.strip_suffix(&place).unwrap_or(&text) {
            "recursion limit exceeded" => format!("nested deeper than the limit of {TEXT_NESTING_MAX} levels"),
            message => message.into(),
        };
        Self { message, line: error.line().max(1) as u32, column: error.column().max(1) as u32 }
    }
}

impl Packed {
    /// Reads JSON as a game server does: `null` is absent, a repeated key keeps its last value, and wrapper objects
    /// become what they stand for.
    pub fn from_json(text: &str) -> Result<Self, JsonError> {
        read(text, None).map(|(value, _)| value)
    }

    /// As [`from_json`](Self::from_json), but the top-level field `skipped` is only checked, and given as text.
    pub(crate) fn from_json_skipping<'t>(
        text: &'t str,
        skipped: &'t str,
    ) -> Result<(Self, Option<&'t str>), JsonError> {
        read(text, Some(skipped))
    }
}

fn read<'t>(text: &'t str, skipped_key: Option<&'t str>) -> Result<(Packed, Option<&'t str>), JsonError> {
    if text.len() as u64 > TEXT_BYTES_MAX {
        let message = format!("longer than the limit of {} MB", TEXT_BYTES_MAX >> 20);
        return Err(JsonError { message, line: 1, column: 1 });
    }
    let writer = Writer::with_capacity(text.len() * 2);
    let mut reading = Reading { writer, expansion_left: EXPANDED_BYTES_MAX, skipped_key, skipped_text: None };
    let mut deserializer = serde_json::Deserializer::from_str(text);
    (&mut reading).deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok((reading.writer.finish(), reading.skipped_text))
}

struct Reading<'t> {
    writer: Writer,
    expansion_left: u64,
    /// Taken by the outermost array or object.
    skipped_key: Option<&'t str>,
    skipped_text: Option<&'t str>,
}

/// Whether the value just read was there, or was `null`.
type Present = bool;

impl Reading<'_> {
    #[inline(always)]
    fn scalar<E>(&mut self, value: View<'_>) -> Result<Present, E> {
        self.writer.value(value);
        Ok(!value.is_nil())
    }

    /// Writes the object at `start` again, as what it stands for or without its nulls and overridden keys.
    #[cold]
    fn tidy(&mut self, start: usize) -> Result<(), String> {
        let object = Packed::from(self.writer.written_at(start));
        self.writer.rewind(start);
        let mut fields: Vec<_> = object.as_table().fields().collect();
        let mut later_keys = HashSet::new();
        fields.reverse();
        fields.retain(|(key, _)| later_keys.insert(key.as_bytes()));
        if !wrapper::unwrap(&fields, &mut self.expansion_left, &mut self.writer)? {
            self.writer.table([], fields.into_iter().rev().filter(|(_, value)| !value.is_nil()));
        }
        Ok(())
    }
}

fn repeats_a_key(object: TableView<'_>) -> bool {
    const COMPARED_PAIRWISE_MAX: usize = 12;
    let mut keys = object.fields().map(|(key, _)| key.as_bytes().unwrap_or_default());
    if object.field_count() > COMPARED_PAIRWISE_MAX {
        let mut seen = HashSet::with_capacity(object.field_count());
        return !keys.all(|key| seen.insert(key));
    }
    let mut seen: [&[u8]; COMPARED_PAIRWISE_MAX] = Default::default();
    keys.enumerate().any(|(count, key)| {
        seen[count] = key;
        seen[..count].contains(&key)
    })
}

impl<'t> DeserializeSeed<'t> for &mut Reading<'t> {
    type Value = Present;

    #[inline]
    fn deserialize<D: de::Deserializer<'t>>(self, deserializer: D) -> Result<Present, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'t> Visitor<'t> for &mut Reading<'t> {
    type Value = Present;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Present, E> {
        self.scalar(View::Nil)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Present, E> {
        self.scalar(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Present, E> {
        self.scalar(View::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Present, E> {
        self.scalar(View::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Present, E> {
        self.scalar(number.into())
    }

    #[inline]
    fn visit_str<E>(self, text: &str) -> Result<Present, E> {
        self.scalar(text.into())
    }

    fn visit_seq<A: SeqAccess<'t>>(self, mut items: A) -> Result<Present, A::Error> {
        self.skipped_key = None;
        let table = self.writer.open_table();
        let (mut count, mut count_kept, mut end_kept) = (0, 0, self.writer.position());
        while let Some(present) = items.next_element_seed(&mut *self)? {
            count += 1;
            if present {
                (count_kept, end_kept) = (count, self.writer.position());
            }
        }
        self.writer.rewind(end_kept);
        self.writer.close_table(table, count_kept, 0);
        Ok(true)
    }

    fn visit_map<A: MapAccess<'t>>(self, mut members: A) -> Result<Present, A::Error> {
        let skipped_key = self.skipped_key.take();
        let start = self.writer.position();
        let table = self.writer.open_table();
        // Keys whose bits all differ cannot repeat, which spares most objects the real check.
        let (mut count, mut key_bits, mut may_repeat, mut has_null) = (0, 0, false, false);
        let mut key_start = self.writer.position();
        while let Some(key_bit) = members.next_key_seed(Key(&mut self.writer))? {
            if skipped_key.is_some() && self.writer.written_at(key_start).as_str() == skipped_key {
                self.writer.rewind(key_start);
                self.skipped_text = Some(members.next_value::<&RawValue>()?.get());
                continue;
            }
            has_null |= !members.next_value_seed(&mut *self)?;
            may_repeat |= key_bits & key_bit != 0;
            key_bits |= key_bit;
            count += 1;
            key_start = self.writer.position();
        }
        self.writer.close_table(table, 0, count);
        if has_null || may_repeat && self.writer.written_at(start).as_table().is_some_and(repeats_a_key) {
            self.tidy(start).map_err(de::Error::custom)?;
        }
        Ok(true)
    }
}

/// Writes an object's key, and gives one bit that equal keys share.
struct Key<'w>(&'w mut Writer);

impl<'t> DeserializeSeed<'t> for Key<'_> {
    type Value = u64;

    #[inline]
    fn deserialize<D: de::Deserializer<'t>>(self, deserializer: D) -> Result<u64, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = u64;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a key")
    }

    #[inline]
    fn visit_str<E>(self, key: &str) -> Result<u64, E> {
        self.0.value(key.into());
        let [first, last] = [key.bytes().next(), key.bytes().next_back()].map(|byte| usize::from(byte.unwrap_or(0)));
        Ok(1 << ((key.len() * 11 + first * 5 + last) % 64))
    }
}
