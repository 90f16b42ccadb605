//! Copies values out of the VM.

use hashbrown::HashMap;
use ledger_core::limits::{PACKED_BYTES_MAX, TEXT_NESTING_MAX};
use ledger_core::value::{Packed, View, Writer};
use ledger_core::world::reducer::BookField;

use crate::luau::vm::{Mark, RawTable, RawValue};

/// The core's token for each measured table of one VM, by address.
///
/// An entry outlives its table, but counts only for a table marked as remembered, and marking a table clears its entry.
#[derive(Default)]
pub struct Tokens(pub HashMap<usize, u64>);

/// Turns the export into an outline.
pub struct Outlining<'a> {
    pub tokens: &'a mut Tokens,
    /// The addresses of the tables written out, in the order they closed, if their tokens are wanted.
    pub written: &'a mut Vec<Option<usize>>,
}

#[derive(Default)]
pub struct Export<'a> {
    writer: Writer,
    outlining: Option<Outlining<'a>>,
    /// Whether the value is a state, whose books the core has.
    without_books: bool,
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

    /// A copy of `value`, without the entries that are the very same in `other`.
    pub fn finish(mut self, value: RawValue<'_>, other: RawValue<'_>) -> Packed {
        self.writer = Writer::with_capacity(512);
        match self.value(value, other, 0) {
            Ok(()) => self.writer.finish(),
            Err(Overflow) => {
                View::Unstorable(b"a table that contains itself, or is too deep or too large to copy").into()
            }
        }
    }

    #[inline(always)]
    fn value(&mut self, value: RawValue<'_>, other: RawValue<'_>, depth: u32) -> Result<(), Overflow> {
        match value {
            RawValue::Table(table) => self.table(table, other.as_table(), depth)?,
            scalar => self.writer.value(shallow_view(scalar)),
        }
        if self.writer.position() as u64 > PACKED_BYTES_MAX { Err(Overflow) } else { Ok(()) }
    }

    fn table(&mut self, table: RawTable<'_>, other: Option<RawTable<'_>>, depth: u32) -> Result<(), Overflow> {
        let outlining = self.outlining.as_ref().filter(|_| depth > 0 && table.has(Mark::Remembered));
        if let Some(token) = outlining.and_then(|outlining| outlining.tokens.0.get(&table.address())) {
            self.writer.value(View::Measured(*token));
            return Ok(());
        }
        if table.has_metatable() {
            self.writer.value(View::Unstorable(b"a table with a metatable"));
            return Ok(());
        }
        if depth > TEXT_NESTING_MAX {
            return Err(Overflow);
        }
        let open = self.writer.open_table();
        let (list_len, field_count) = match other {
            None => self.entries(table, depth)?,
            Some(other) => {
                let entries = table.entries_after(0).map(|(key, value)| (key, value, other.get(key)));
                (0, self.fields(entries.filter(|(_, value, other)| value != other), depth)?)
            }
        };
        self.writer.close_table(open, list_len, field_count);
        if let Some(outlining) = self.outlining.as_mut().filter(|_| depth > 0) {
            if table.has(Mark::Outlined) {
                table.seal(Mark::Remembered);
                outlining.tokens.0.remove(&table.address());
                outlining.written.push(Some(table.address()));
            } else {
                table.seal(Mark::Outlined);
                outlining.written.push(None);
            }
        }
        Ok(())
    }

    /// Gives the length of the list and the number of fields.
    #[inline(always)]
    fn entries(&mut self, table: RawTable<'_>, depth: u32) -> Result<(usize, usize), Overflow> {
        let mut list_len = 0;
        for item in table.leading_items() {
            self.value(item, RawValue::Nil, depth + 1)?;
            list_len += 1;
        }
        let rest = table.entries_after(list_len);
        if let Some((RawValue::Number(_), _)) = rest.clone().next()
            && let Some(items) = rest_of_list(rest.clone(), list_len)
        {
            items.iter().try_for_each(|item| self.value(*item, RawValue::Nil, depth + 1))?;
            return Ok((list_len + items.len(), 0));
        }
        Ok((list_len, self.fields(rest.map(|(key, value)| (key, value, RawValue::Nil)), depth)?))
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
