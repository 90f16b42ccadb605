//! JSON text straight to a packed value, with no tree in between.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashSet;
use hifijson::token::Lex as _;
use hifijson::{Expect, Read, SliceLexer};

use super::error::{Fault, JsonError};
use super::plain::{self, Progress};
use super::{scalar, wrapper};
use crate::limits::{EXPANDED_BYTES_MAX, TEXT_BYTES_MAX, TEXT_NESTING_MAX};
use crate::value::wide::{EXCERPT_FIELDS, Stretch, WIDE_FIELDS_MIN};
use crate::value::{Packed, TableView, WideTable, WideTables, Writer};

/// A top-level field to give as text, and leave out of the value.
#[derive(Clone, Copy)]
pub struct Skip {
    pub key: &'static str,
    /// The length of the JSON value at the start of some text, where that is known without reading it.
    pub known_len: fn(&[u8]) -> Option<usize>,
}

/// The text of a field that was skipped.
pub struct Skipped<'t> {
    pub text: &'t str,
    /// Whether [`Skip::known_len`] knew it.
    pub is_known: bool,
}

/// All that reading some JSON gives.
pub struct Parsed<'t> {
    pub value: Packed,
    pub skipped: Option<Skipped<'t>>,
    pub wide_tables: WideTables,
}

impl Packed {
    /// Reads JSON as a game server does: `null` is absent, a repeated key keeps its last value, and wrapper objects
    /// become what they stand for.
    pub fn from_json(text: &str) -> Result<Self, JsonError> {
        Self::from_json_skipping(text, None).map(|parsed| parsed.value)
    }

    pub(crate) fn from_json_skipping(text: &str, skip: Option<Skip>) -> Result<Parsed<'_>, JsonError> {
        if text.len() as u64 > TEXT_BYTES_MAX {
            let message = format!("longer than the limit of {} MB", TEXT_BYTES_MAX >> 20);
            return Err(JsonError { message, line: 1, column: 1 });
        }
        let (mut lexer, writer) = (SliceLexer::new(text.as_bytes()), Writer::with_capacity(text.len() * 2));
        let (unescaped, skipped, wide_tables) = Default::default();
        let mut reading =
            Reading { text, writer, unescaped, expansion_left: EXPANDED_BYTES_MAX, skip, skipped, wide_tables };
        let read = lexer.exactly_one(peek, |first, lexer| reading.value(first, lexer, 0));
        read.map_err(|fault| fault.placed(text, lexer.as_slice().len()))?;
        let value = reading.writer.finish();
        let located = reading.wide_tables.into_iter().map(|(bytes, wide)| (value.slice(bytes), wide.into()));
        let wide_tables = WideTables::new(located.collect());
        Ok(Parsed { value, skipped: reading.skipped, wide_tables })
    }
}

struct Reading<'t> {
    text: &'t str,
    writer: Writer,
    /// The last string that had an escape.
    unescaped: Vec<u8>,
    expansion_left: u64,
    skip: Option<Skip>,
    skipped: Option<Skipped<'t>>,
    /// Where each of the widest tables was written, in the order they closed.
    wide_tables: Vec<(Range<usize>, WideTable)>,
}

impl<'t> Reading<'t> {
    /// Writes the value that starts with the byte `first`, inside `depth` others.
    #[inline(always)]
    fn value(&mut self, first: u8, lexer: &mut SliceLexer<'t>, depth: u32) -> Result<(), Fault> {
        match first {
            b'"' => _ = scalar::string(lexer.discarded(), &mut self.writer, &mut self.unescaped)?,
            b'0'..=b'9' | b'-' => self.writer.value(scalar::number(lexer)?.into()),
            b'{' | b'[' if depth >= TEXT_NESTING_MAX => return Err(too_deep(lexer)),
            b'{' => self.object(lexer.discarded(), depth + 1)?,
            b'[' => self.array(lexer.discarded(), depth + 1)?,
            _ => self.writer.value(scalar::word(lexer)?),
        }
        Ok(())
    }

    fn array(&mut self, lexer: &mut SliceLexer<'t>, depth: u32) -> Result<(), Fault> {
        let table = self.writer.open_table();
        let (mut count, mut count_kept, mut end_kept) = (0, 0, self.writer.position());
        lexer.seq(b']', peek, |first, lexer| {
            self.value(first, lexer, depth)?;
            count += 1;
            if first != NULL {
                (count_kept, end_kept) = (count, self.writer.position());
            }
            Ok::<_, Fault>(())
        })?;
        self.writer.rewind(end_kept);
        self.writer.close_table(table, count_kept, 0);
        Ok(())
    }

    fn object(&mut self, lexer: &mut SliceLexer<'t>, depth: u32) -> Result<(), Fault> {
        let start = self.writer.position();
        let table = self.writer.open_table();
        let (mut progress, mut has_null, mut excerpts) = (Progress::default(), false, Vec::new());
        lexer.seq(b'}', peek, |_, lexer| {
            let (text, run_start, keys_before) = (lexer.as_slice(), self.writer.position(), progress.key_count);
            // The field to skip is at the top, and may be plain.
            let taken = if depth > 1 { plain::run(text, &mut self.writer, &mut progress) } else { 0 };
            *lexer = SliceLexer::new(&text[taken..]);
            if taken == 0 {
                self.key(lexer, &mut progress, depth)?;
            }
            if core::mem::take(&mut progress.wants_value) {
                let first = peek(lexer).ok_or(Expect::Value)?;
                self.value(first, lexer, depth)?;
                has_null |= first == NULL;
            } else if progress.key_count - keys_before == EXCERPT_FIELDS {
                let (fields, at) = (run_start - start..self.writer.position() - start, self.text.len() - text.len());
                excerpts.push(Stretch { fields: narrow(fields), text: Some(narrow(at..at + taken)) });
            }
            Ok::<_, Fault>(())
        })?;
        self.writer.close_table(table, 0, progress.key_count);
        if has_null || progress.may_repeat_a_key() && self.repeats_a_key(start, excerpts) {
            self.tidy(start)?;
        }
        Ok(())
    }

    /// Writes any key and takes its colon, unless its whole field is to be skipped.
    #[inline(never)]
    fn key(&mut self, lexer: &mut SliceLexer<'t>, progress: &mut Progress, depth: u32) -> Result<(), Fault> {
        let (key_start, before) = (self.writer.position(), *progress);
        lexer.expect(peek, b'"').ok_or(Expect::String)?;
        progress.note_key(scalar::string(lexer, &mut self.writer, &mut self.unescaped)?);
        lexer.expect(peek, b':').ok_or(Expect::Colon)?;
        if depth == 1 && self.pass_over(key_start, lexer)? {
            *progress = before;
        }
        Ok(())
    }

    /// Whether the object just written at `start` does. Of a wide one, the index that shows this is kept with `excerpts`.
    fn repeats_a_key(&mut self, start: usize, excerpts: Vec<Stretch>) -> bool {
        let Some(object) = self.writer.written_at(start).as_table() else { return false };
        if object.field_count() <= COMPARED_PAIRWISE_MAX {
            return repeats_one_of_few_keys(object);
        }
        let wide = WideTable { excerpts, ..WideTable::of(object) };
        let repeats = wide.index.key_count() < object.field_count();
        if wide.index.key_count() >= WIDE_FIELDS_MIN {
            self.wide_tables.push((start..self.writer.position(), wide));
        }
        repeats
    }

    /// Takes back what was written since `position`, and what is known of its tables.
    fn rewind(&mut self, position: usize) {
        self.writer.rewind(position);
        while self.wide_tables.pop_if(|(table, _)| table.end > position).is_some() {}
    }

    /// Takes the field whose key was written at `key_start`, if it is the one to skip.
    #[cold]
    fn pass_over(&mut self, key_start: usize, lexer: &mut SliceLexer<'t>) -> Result<bool, Fault> {
        let key = self.writer.written_at(key_start);
        let Some(skip) = self.skip.filter(|skip| key == skip.key.into()) else { return Ok(false) };
        let first = peek(lexer).ok_or(Expect::Value)?;
        let rest = &self.text[self.text.len() - lexer.as_slice().len()..];
        let known_len = (skip.known_len)(rest.as_bytes());
        match known_len {
            Some(len) => *lexer = SliceLexer::new(&rest.as_bytes()[len..]),
            None => self.value(first, lexer, 1)?,
        }
        self.rewind(key_start);
        let text = &rest[..rest.len() - lexer.as_slice().len()];
        self.skipped = Some(Skipped { text, is_known: known_len.is_some() });
        Ok(true)
    }

    /// Writes the object at `start` again, as what it stands for or without its nulls and overridden keys.
    #[cold]
    fn tidy(&mut self, start: usize) -> Result<(), Fault> {
        let object = Packed::from(self.writer.written_at(start));
        self.rewind(start);
        let mut fields: Vec<_> = object.as_table().fields().collect();
        let mut later_keys = HashSet::new();
        fields.reverse();
        fields.retain(|(key, _)| later_keys.insert(key.as_bytes()));
        if !wrapper::unwrap(&fields, &mut self.expansion_left, &mut self.writer).map_err(Fault::found)? {
            self.writer.table([], fields.into_iter().rev().filter(|(_, value)| !value.is_nil()));
        }
        Ok(())
    }
}

/// The next byte that is not white space, of which a stored record has none.
#[inline(always)]
fn peek(lexer: &mut SliceLexer<'_>) -> Option<u8> {
    lexer.peek_next().filter(|byte| *byte > b' ').or_else(|| peek_past_space(lexer))
}

#[cold]
fn peek_past_space(lexer: &mut SliceLexer<'_>) -> Option<u8> {
    lexer.ws_peek()
}

/// The limit on a text's length keeps every offset small enough.
fn narrow(range: Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

/// The first byte of `null`.
const NULL: u8 = b'n';

#[cold]
fn too_deep(lexer: &mut SliceLexer<'_>) -> Fault {
    lexer.take_next();
    Fault::found(format_args!("nested deeper than the limit of {TEXT_NESTING_MAX} levels"))
}

const COMPARED_PAIRWISE_MAX: usize = 12;

fn repeats_one_of_few_keys(object: TableView<'_>) -> bool {
    let mut seen: [&[u8]; COMPARED_PAIRWISE_MAX] = Default::default();
    object.fields().map(|(key, _)| key.as_bytes().unwrap_or_default()).enumerate().any(|(count, key)| {
        seen[count] = key;
        seen[..count].contains(&key)
    })
}
