//! What reading some JSON found out about its widest tables. It only saves time.

use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::{KeyIndex, Packed, TableView};

/// The fewest fields of a wide table.
pub(super) const WIDE_FIELDS_MIN: usize = 256;

/// The fields of a stretch that has text. A change to one of them has the others written anew.
pub(super) const EXCERPT_FIELDS: usize = 16;

/// Some fields of a table, one after another.
#[derive(Clone, Debug)]
pub struct Stretch {
    /// Their offsets in the table.
    pub fields: Range<u32>,
    /// Where the JSON has them, if that text is exactly what would be written for them.
    pub text: Option<Range<u32>>,
}

impl Stretch {
    /// What the fields add to their table's size, apart from commas, if their text tells.
    pub fn known_bytes(&self) -> Option<u32> {
        self.text.as_ref().map(|text| (text.len() - (EXCERPT_FIELDS - 1)) as u32)
    }
}

/// What is known of one wide table.
#[derive(Debug)]
pub struct WideTable {
    pub index: KeyIndex,
    /// The stretches that have text, in order.
    pub(super) excerpts: Vec<Stretch>,
}

impl WideTable {
    /// What can be found out from `table` alone.
    pub fn of(table: TableView<'_>) -> Self {
        Self { index: KeyIndex::of(table), excerpts: Vec::new() }
    }

    /// All the fields of `table`, which is the one that this is about. A stretch may be empty.
    pub fn stretches(&self, table: TableView<'_>) -> impl Iterator<Item = Stretch> {
        let Range { start, end } = table.field_offsets();
        let gap_starts = [start].into_iter().chain(self.excerpts.iter().map(|excerpt| excerpt.fields.end));
        let excerpts = self.excerpts.iter().cloned().chain([Stretch { fields: end..end, text: None }]);
        let with_gap = |(start, next): (u32, Stretch)| [Stretch { fields: start..next.fields.start, text: None }, next];
        gap_starts.zip(excerpts).flat_map(with_gap)
    }
}

/// The widest tables of some JSON: the indexes that were built to look for repeated keys, and where their plain text is.
#[derive(Clone, Debug, Default)]
pub struct WideTables {
    /// In the order they closed.
    tables: Vec<(Packed, Rc<WideTable>)>,
    /// The JSON, if it is kept.
    text: Option<Rc<String>>,
}

impl WideTables {
    pub(super) const NONE: &Self = &Self { tables: Vec::new(), text: None };

    pub(super) fn new(tables: Vec<(Packed, Rc<WideTable>)>) -> Self {
        Self { tables, text: None }
    }

    /// Keeps `text`, which is the JSON that was read, if any of it can be written again as it is.
    pub(crate) fn keep_text(&mut self, text: String) {
        self.text = self.tables.iter().any(|(_, wide)| !wide.excerpts.is_empty()).then(|| text.into());
    }

    /// What is known of `table`, if it shares the very bytes that were read.
    pub(crate) fn of(&self, table: TableView<'_>) -> Option<&Rc<WideTable>> {
        let closing = |bytes: &[u8]| (bytes.as_ptr_range().end, bytes.len());
        let found = self.tables.binary_search_by_key(&closing(table.bytes), |(known, _)| closing(known.as_bytes()));
        found.ok().map(|position| &self.tables[position].1)
    }

    /// The same, with the JSON that its stretches point into.
    #[inline]
    pub(super) fn with_text(&self, table: TableView<'_>) -> Option<(&WideTable, &str)> {
        let text = self.text.as_ref()?;
        Some((self.of(table)?, text))
    }

    /// Whether any value in `table` is a table.
    pub(crate) fn holds_a_table(&self, table: TableView<'_>) -> bool {
        let look = || table.any_value(|value| value.as_table().is_some());
        self.of(table).map_or_else(look, |wide| wide.index.holds_a_table)
    }
}
