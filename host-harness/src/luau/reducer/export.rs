//! Copies values out of the VM.

use ledger_core::limits::{PACKED_BYTES_MAX, TEXT_NESTING_MAX};
use ledger_core::value::{Packed, View, Writer};
use ledger_core::world::reducer::BookField;

use super::outline::{Changes, Keep, Outlining, get_named};
use crate::luau::vm::{RawTable, RawValue};

#[derive(Default)]
pub struct Export<'a> {
    writer: Writer,
    outlining: Option<Outlining<'a>>,
    /// Whether the value is a state, whose books the core has.
    without_books: bool,
    /// Whether the entries that an edit has lost are being written.
    is_lost: bool,
}

/// The export passed a limit.
struct Overflow;

/// A value, with any table as the empty one.
#[inline(always)]
pub fn shallow_view(value: RawValue<'_>) -> View<'_> {
    match value {
        RawValue::Nil => View::Nil,
        RawValue::Boolean(flag) => View::Boolean(flag),
        RawValue::Number(number) => View::Number(number),
        RawValue::String(text) => View::String(text.bytes()),
        RawValue::Buffer(contents) => View::Buffer(contents),
        RawValue::Table(_) => View::EMPTY_TABLE,
        RawValue::Other(what, _) => View::Unstorable(what.as_bytes()),
    }
}

impl<'a> Export<'a> {
    pub fn of_state(outlining: Option<Outlining<'a>>) -> Self {
        Self { outlining, without_books: true, ..Self::default() }
    }

    /// A copy of `value`, without what it shares with `other`: for an outline, the state that it was made from.
    pub fn finish<'vm>(mut self, value: RawValue<'vm>, other: RawValue<'vm>) -> Packed {
        self.writer = Writer::with_capacity(512);
        match self.value(value, other, 0) {
            Ok(()) => self.writer.finish(),
            Err(Overflow) => {
                View::Unstorable(b"a table that contains itself, or is too deep or too large to copy").into()
            }
        }
    }

    #[inline(always)]
    fn value<'vm>(&mut self, value: RawValue<'vm>, other: RawValue<'vm>, depth: u32) -> Result<(), Overflow> {
        match value {
            RawValue::Table(table) => self.table(table, other.as_table(), depth)?,
            scalar => self.writer.value(shallow_view(scalar)),
        }
        if self.writer.position() as u64 > PACKED_BYTES_MAX { Err(Overflow) } else { Ok(()) }
    }

    fn table<'vm>(&mut self, table: RawTable<'vm>, other: Option<RawTable<'vm>>, depth: u32) -> Result<(), Overflow> {
        if let Some(token) = self.outlining.as_ref().filter(|_| depth > 0).and_then(|outlining| outlining.token(table))
        {
            self.writer.value(View::Measured(token));
            return Ok(());
        }
        if table.has_metatable() {
            self.writer.value(View::Unstorable(b"a table with a metatable"));
            return Ok(());
        }
        if depth > TEXT_NESTING_MAX {
            return Err(Overflow);
        }
        let mut keep = if self.is_lost { Keep::Never } else { Keep::IfSeenBefore };
        match (other, &self.outlining) {
            (Some(other), None) => {
                let (open, entries) = (self.writer.open_table(), table.entries_after(0));
                let entries = entries.map(|(key, value)| (key, value, other.get(key)));
                let field_count = self.fields(entries.filter(|(_, value, other)| value != other), depth)?;
                self.writer.close_table(open, 0, field_count);
            }
            (Some(original), Some(outlining)) if original != table || depth == 0 => {
                keep = Keep::Now;
                let token = if depth == 0 { outlining.from_token } else { outlining.token(original) };
                match token.map(|token| (token, Changes::between(original, table))) {
                    Some((token, Some(changes))) => self.edit(token, &changes, depth)?,
                    Some((_, None)) => self.entries(table, None, depth)?,
                    None => self.entries(table, Some(original), depth)?,
                }
            }
            _ => self.entries(table, None, depth)?,
        }
        if let Some(outlining) = self.outlining.as_mut().filter(|_| depth > 0) {
            outlining.note_written(table, keep);
        }
        Ok(())
    }

    fn edit(&mut self, token: u64, changes: &Changes<'_>, depth: u32) -> Result<(), Overflow> {
        let edit = self.writer.open_edit(token);
        for is_lost in [true, false] {
            self.is_lost = is_lost;
            let sides = changes.entries.iter().map(|&(key, before, after)| match is_lost {
                true => (key, before, RawValue::Nil),
                false => (key, after, before),
            });
            let (open, present) = (self.writer.open_table(), sides.filter(|(_, value, _)| *value != RawValue::Nil));
            let (list_len, field_count) = match changes.is_list {
                true => (self.items(present.map(|(_, value, other)| (value, other)), depth)?, 0),
                false => (0, self.fields(present, depth)?),
            };
            self.writer.close_table(open, list_len, field_count);
        }
        self.writer.close_edit(edit);
        Ok(())
    }

    /// Writes all of `table`, each entry beside its counterpart in `original`.
    #[inline(always)]
    fn entries<'vm>(
        &mut self,
        table: RawTable<'vm>,
        original: Option<RawTable<'vm>>,
        depth: u32,
    ) -> Result<(), Overflow> {
        let (open, mut counterparts) = (self.writer.open_table(), original.map(RawTable::leading_items));
        let mut counterpart = || counterparts.as_mut().and_then(Iterator::next).unwrap_or(RawValue::Nil);
        let list_len = self.items(table.leading_items().map(|item| (item, counterpart())), depth)?;
        let rest = table.entries_after(list_len);
        if let Some((RawValue::Number(_), _)) = rest.clone().next()
            && let Some(items) = rest_of_list(rest.clone(), list_len)
        {
            let rest_len = self.items(items.into_iter().map(|item| (item, RawValue::Nil)), depth)?;
            self.writer.close_table(open, list_len + rest_len, 0);
            return Ok(());
        }
        let counterpart = |key| original.map_or(RawValue::Nil, |original| get_named(original, key));
        let field_count = self.fields(rest.map(|(key, value)| (key, value, counterpart(key))), depth)?;
        self.writer.close_table(open, list_len, field_count);
        Ok(())
    }

    #[inline(always)]
    fn items<'vm>(
        &mut self,
        mut items: impl Iterator<Item = (RawValue<'vm>, RawValue<'vm>)>,
        depth: u32,
    ) -> Result<usize, Overflow> {
        items.try_fold(0, |count, (item, other)| self.value(item, other, depth + 1).map(|()| count + 1))
    }

    #[inline(always)]
    fn fields<'vm>(
        &mut self,
        mut fields: impl Iterator<Item = (RawValue<'vm>, RawValue<'vm>, RawValue<'vm>)>,
        depth: u32,
    ) -> Result<usize, Overflow> {
        fields.try_fold(0, |count, (key, value, other)| {
            let key = shallow_view(key);
            if depth == 0 && self.without_books && key.as_bytes().and_then(BookField::named).is_some() {
                return Ok(count);
            }
            self.writer.value(key);
            self.value(value, other, depth + 1).map(|()| count + 1)
        })
    }
}

/// The values in order, if the keys are exactly those that follow `list_len`. A list that was not filled from its front
/// need not lie in the array part.
#[cold]
fn rest_of_list<'vm>(
    entries: impl Iterator<Item = (RawValue<'vm>, RawValue<'vm>)> + Clone,
    list_len: usize,
) -> Option<Vec<RawValue<'vm>>> {
    let mut items = vec![RawValue::Nil; entries.clone().count()];
    for (key, value) in entries {
        let position = shallow_view(key).as_number().filter(|position| position.fract() == 0.0)?;
        *items.get_mut((position as usize).checked_sub(list_len + 1)?)? = value;
    }
    Some(items)
}
