//! What can be stored, and how big Ledger takes it to be. Size is not always the length of the JSON.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::json::{first_to_escape, is_plain};
use super::number::{NumberText, as_whole};
use super::{Edit, TableView, Value, View};
use crate::limits::NESTING_MAX;

/// Why a value cannot be stored, and where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{}{}{flaw}", path.join("."), if path.is_empty() { "" } else { " is " })]
pub struct Unstorable {
    /// The keys that lead to the flaw.
    pub path: Vec<String>,
    /// What is there.
    pub flaw: Flaw,
}

/// Something that a datastore cannot hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Flaw {
    #[error("a number that is not finite")]
    NotFinite,
    #[error("text that is not valid UTF-8")]
    NotUtf8,
    #[error("a gap in an array")]
    Gap,
    #[error("a table whose keys are neither 1 to n nor all strings")]
    MixedKeys,
    #[error("a table nested more than {NESTING_MAX} deep")]
    TooDeep,
    #[error("{0}")]
    Foreign(String),
}

/// What is worth remembering about a storable table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measure {
    /// Its size.
    pub bytes: u64,
    /// The tables on its longest path, itself included.
    pub height: u8,
}

impl Measure {
    /// The form a host keeps, and hands back as [`View::Measured`].
    pub(crate) fn token(self) -> u64 {
        self.bytes.min(u64::MAX >> 8) << 8 | u64::from(self.height)
    }

    pub(super) fn from_token(token: u64) -> Self {
        Self { bytes: token >> 8, height: token as u8 }
    }

    /// The measure of a table whose only field is `name`, and holds a table with this measure.
    pub(crate) fn of_field(name: &str, value: Self) -> Self {
        let key_bytes = Walk::default().key(name.as_bytes());
        Self { bytes: table_bytes(1, key_bytes + value.bytes), height: value.height + 1 }
    }

    /// What its entries add to a table, with a comma each.
    fn contents(self) -> u64 {
        if self.bytes > 2 { self.bytes - 1 } else { 0 }
    }

    /// The measure of this table with the entries of `lost` taken out, and those of `gained` put in.
    pub(crate) fn edited(self, lost: Self, gained: Self) -> Self {
        let contents = self.contents().saturating_sub(lost.contents()).saturating_add(gained.contents());
        Self { bytes: contents.saturating_add(1).max(2), height: self.height.max(gained.height) }
    }
}

impl View<'_> {
    /// The size of the value, whether or not it can be stored.
    pub fn size(self) -> u64 {
        Walk::default().value(self, 0).bytes
    }

    /// The size of the value if it can be stored.
    ///
    /// ```
    /// use ledger_core::value::Packed;
    ///
    /// let size = |json| Packed::from_json(json).unwrap().view().measure();
    /// assert_eq!(size(r#"{"Gold": 100}"#), Ok(12));
    /// assert_eq!(size(r#"{"Bag": [1, null, 3]}"#).unwrap_err().to_string(), "Bag.2 is a gap in an array");
    /// ```
    pub fn measure(self) -> Result<u64, Unstorable> {
        self.full_measure().map(|measure| measure.bytes)
    }

    pub(crate) fn full_measure(self) -> Result<Measure, Unstorable> {
        Walk::default().finish(self)
    }
}

/// What one field adds to a table that lies `depth` tables deep, if it can be stored there.
pub(crate) fn field_bytes(key: View<'_>, value: View<'_>, depth: u32) -> Option<u64> {
    let mut walk = Walk::default();
    let bytes = walk.field(key, value, depth).bytes;
    walk.flaw.is_none().then_some(bytes)
}

/// The size of a table of `count` entries that add `entry_bytes` in all: two brackets, and a comma between entries.
pub(crate) fn table_bytes(count: usize, entry_bytes: u64) -> u64 {
    entry_bytes.saturating_add(2 + count.saturating_sub(1) as u64)
}

/// The bytes that each byte of a string costs beyond its own.
const ESCAPE_BYTES: [u8; 256] = {
    let mut extra = [0; 256];
    let mut byte = 0;
    while byte < extra.len() {
        extra[byte] = match byte as u8 {
            8 | 9 | 10 | 12 | 13 | b'"' | b'\\' => 1,
            0..32 => 5,
            _ => 0,
        };
        byte += 1;
    }
    extra
};

#[derive(Default)]
pub(super) struct Walk {
    /// The first one found. Its path grows backwards as the walk returns.
    flaw: Option<Unstorable>,
    tokens: Option<Vec<u64>>,
}

impl Walk {
    /// A walk that takes tokens, and gives them.
    pub fn of_outline() -> Self {
        Self { tokens: Some(Vec::new()), flaw: None }
    }

    pub fn into_tokens(self) -> Vec<u64> {
        self.tokens.unwrap_or_default()
    }

    pub fn finish(&mut self, value: View<'_>) -> Result<Measure, Unstorable> {
        let measure = self.value(value, 0);
        let Some(mut unstorable) = self.flaw.take() else { return Ok(measure) };
        unstorable.path.reverse();
        Err(unstorable)
    }

    #[cold]
    fn found(&mut self, flaw: Flaw) {
        self.flaw.get_or_insert(Unstorable { path: Vec::new(), flaw });
    }

    /// `depth` is the number of tables around `value`.
    #[inline(always)]
    fn value(&mut self, value: View<'_>, depth: u32) -> Measure {
        let bytes = match value {
            View::Table(table) => {
                let measure = self.table(table, depth + 1);
                return self.give_token(measure, depth);
            }
            View::Edited(edit) if self.tokens.is_some() => return self.edit(edit, depth),
            View::Measured(token) if self.tokens.is_some() => return self.recall(Measure::from_token(token), depth),
            View::Nil => 0,
            View::Boolean(flag) => 5 - u64::from(flag),
            View::Number(number) => self.number(number),
            View::String(text) => self.string(text),
            View::Buffer(contents) => 35 + 4 * (contents.len() as u64).div_ceil(3),
            View::Unstorable(_) | View::Measured(_) | View::Edited(_) => {
                self.found(Flaw::Foreign(value.describe().into()));
                0
            }
        };
        Measure { bytes, height: 0 }
    }

    #[inline]
    fn give_token(&mut self, measure: Measure, depth: u32) -> Measure {
        if let Some(tokens) = self.tokens.as_mut().filter(|_| depth > 0) {
            tokens.push(measure.token());
        }
        measure
    }

    fn recall(&mut self, measure: Measure, depth: u32) -> Measure {
        if depth + u32::from(measure.height) > NESTING_MAX {
            self.found(Flaw::TooDeep);
        }
        measure
    }

    fn edit(&mut self, edit: Edit<'_>, depth: u32) -> Measure {
        let Some((earlier, lost, gained)) = edit.parts().filter(|_| depth < NESTING_MAX) else {
            self.found(Flaw::TooDeep);
            return Measure::default();
        };
        let measure = self.recall(earlier, depth).edited(self.table(lost, depth + 1), self.table(gained, depth + 1));
        self.give_token(measure, depth)
    }

    #[inline]
    fn number(&mut self, number: f64) -> u64 {
        if let Some(whole) = as_whole(number) {
            return u64::from(whole.unsigned_abs().checked_ilog10().unwrap_or(0)) + 1 + u64::from(whole < 0);
        }
        if !number.is_finite() {
            self.found(Flaw::NotFinite);
        }
        NumberText::of(number).as_bytes().len() as u64 + 3
    }

    #[inline]
    fn string(&mut self, text: &[u8]) -> u64 {
        if is_plain(text) { 2 + text.len() as u64 } else { self.any_string(text) }
    }

    /// With its colon.
    #[inline]
    fn key(&mut self, text: &[u8]) -> u64 {
        self.string(text) + 1
    }

    #[inline(never)]
    fn any_string(&mut self, text: &[u8]) -> u64 {
        if View::String(text).as_str().is_none() {
            self.found(Flaw::NotUtf8);
        }
        let extra = |bytes: &[u8]| bytes.iter().map(|byte| u64::from(ESCAPE_BYTES[usize::from(*byte)])).sum::<u64>();
        let (words, tail) = text.as_chunks();
        let escaped = words.iter().filter(|word| first_to_escape(u64::from_le_bytes(**word)) != 0);
        2 + text.len() as u64 + escaped.map(|word| extra(word)).sum::<u64>() + extra(tail)
    }

    fn table(&mut self, table: TableView<'_>, depth: u32) -> Measure {
        if depth > NESTING_MAX {
            self.found(Flaw::TooDeep);
        } else if table.list_len() > 0 && table.field_count() > 0 {
            self.found(Flaw::MixedKeys);
        }
        let mut total = Measure::default();
        let mut add = |entry: Measure| {
            total = Measure { bytes: total.bytes.saturating_add(entry.bytes), height: total.height.max(entry.height) };
        };
        for (position, item) in (1u32..).zip(table.list()) {
            add(self.entry(View::Number(position.into()), item, depth));
        }
        for (key, value) in table.fields() {
            add(self.field(key, value, depth));
        }
        let bytes = table_bytes(table.list_len() + table.field_count(), total.bytes);
        Measure { bytes, height: total.height.saturating_add(1) }
    }

    #[inline(always)]
    fn field(&mut self, key: View<'_>, value: View<'_>, depth: u32) -> Measure {
        let key_bytes = key.as_bytes().map(|key| self.key(key));
        if key_bytes.is_none() {
            self.found(Flaw::MixedKeys);
        }
        let measure = self.entry(key, value, depth);
        Measure { bytes: measure.bytes + key_bytes.unwrap_or(0), ..measure }
    }

    #[inline(always)]
    fn entry(&mut self, key: View<'_>, value: View<'_>, depth: u32) -> Measure {
        let sound_before = self.flaw.is_none();
        if value.is_nil() {
            self.found(Flaw::Gap);
        }
        let measure = self.value(value, depth);
        if sound_before && let Some(unstorable) = &mut self.flaw {
            unstorable.path.push(key.path_step());
        }
        measure
    }
}

impl View<'_> {
    /// A key as it is written in a dotted path.
    #[cold]
    pub(crate) fn path_step(self) -> String {
        self.as_bytes().map_or_else(|| Value::from(self).to_string(), |text| String::from_utf8_lossy(text).into())
    }
}
