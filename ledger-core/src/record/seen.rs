//! The ids of compacted ops. They are most of a small record and a fold never reads them, so they stay as text.

use alloc::borrow::Cow;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::OnceCell;

use memchr::{memchr, memchr_iter, memmem};
use serde_json::value::RawValue;

use crate::limits::SEEN_IDS;
use crate::value::{JsonWriter, Skip, Skipped, View};

/// The ids of ops that were compacted away, oldest first.
#[derive(Clone, Debug)]
pub struct Seen {
    /// A JSON array. Items that are not strings are ignored.
    json: Rc<str>,
    is_plain: OnceCell<bool>,
}

impl Default for Seen {
    fn default() -> Self {
        Self::from_array("[]")
    }
}

/// Whether `array` is `["…","…"]`, with no space between items and no escape, comma or square bracket in one. Nearly
/// every `Seen` is, and its text can then be searched and cut unread.
fn is_plain(array: &[u8]) -> bool {
    let [b'[', b'"', .., b'"', b']'] = array else { return false };
    let is_border = |byte: u8| u8::from((byte == b',') | (byte == b'[') | (byte == b']'));
    let neighbours = array[1..].iter().zip(array).zip(&array[2..]);
    // A byte is a quote exactly where it touches one border. With no branch, this compiles to vector instructions.
    let flaws = neighbours.fold(0, |flaws, ((&byte, &before), &after)| {
        let is_misplaced = (is_border(before) + is_border(after)) ^ u8::from(byte == b'"');
        flaws | is_misplaced | u8::from((byte < b' ') | (byte == b'\\') | (byte == b'[') | (byte == b']'))
    });
    flaws == 0
}

/// The length of the plain array that `text` starts with, if it does.
fn plain_len(text: &[u8]) -> Option<usize> {
    // Only an array is searched. Any other value may have no bracket before the record's end, and a key can repeat.
    let len = memchr(b']', text.strip_prefix(b"[")?)? + 2;
    is_plain(&text[..len]).then_some(len)
}

impl Seen {
    /// Even reading past these ids would be a third of a small load.
    pub(super) const UNREAD: Skip = Skip { key: "Seen", known_len: plain_len };

    fn from_array(json: &str) -> Self {
        Self { json: json.into(), is_plain: OnceCell::new() }
    }

    /// Takes the array that [`UNREAD`](Self::UNREAD) left.
    pub(super) fn from_skipped(array: Skipped<'_>) -> Self {
        Self { json: array.text.into(), is_plain: array.is_known.into() }
    }

    pub(super) fn json(&self) -> &str {
        &self.json
    }

    /// The text between the brackets, if it is plain.
    fn plain_items(&self) -> Option<&str> {
        self.is_plain.get_or_init(|| is_plain(self.json.as_bytes())).then(|| &self.json[1..self.json.len() - 1])
    }

    fn quoted_ids(&self) -> impl Iterator<Item = &str> {
        let items: Vec<&RawValue> = serde_json::from_str(&self.json).unwrap_or_default();
        items.into_iter().map(RawValue::get).filter(|item| item.starts_with('"'))
    }

    /// The ids.
    pub fn ids(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.quoted_ids().filter_map(|quoted| match quoted {
            escaped if escaped.contains('\\') => serde_json::from_str(escaped).ok().map(Cow::Owned),
            plain => Some(Cow::Borrowed(&plain[1..plain.len() - 1])),
        })
    }

    /// How many ids there are.
    pub fn count(&self) -> usize {
        self.plain_items().map_or_else(|| self.ids().count(), |items| memchr_iter(b',', items.as_bytes()).count() + 1)
    }

    /// The id that was compacted last.
    pub fn newest(&self) -> Option<Cow<'_, str>> {
        match self.plain_items() {
            Some(items) => items.rsplit('"').nth(1).map(Cow::Borrowed),
            None => self.ids().last(),
        }
    }

    /// Whether `id` is among them. To ask about many ids, collect [`ids`](Self::ids) into a set.
    pub fn contains(&self, id: &str) -> bool {
        match self.plain_items() {
            Some(items) => {
                !id.contains(',') && memmem::find(items.as_bytes(), format!("\"{id}\"").as_bytes()).is_some()
            }
            None => self.ids().any(|seen| seen == id),
        }
    }

    /// The last `count` ids as they are stored, with commas between.
    fn last(&self, count: usize) -> Cow<'_, str> {
        if let Some(items) = self.plain_items().filter(|_| count > 0) {
            let cut = self.count().checked_sub(count + 1).and_then(|nth| memchr_iter(b',', items.as_bytes()).nth(nth));
            return items[cut.map_or(0, |comma| comma + 1)..].into();
        }
        let ids: Vec<_> = self.quoted_ids().collect();
        ids[ids.len().saturating_sub(count)..].join(",").into()
    }

    /// These ids and then `absorbed`, less the oldest beyond the limit. `None` if one of `absorbed` cannot be stored.
    pub(crate) fn after(&self, absorbed: &[View<'_>]) -> Option<Self> {
        let mut new = JsonWriter::with_capacity(32 * absorbed.len());
        new.list(absorbed.iter().copied()).ok()?;
        let (old, new) = (self.last(SEEN_IDS.saturating_sub(absorbed.len())), new.finish());
        let comma = if old.is_empty() || absorbed.is_empty() { "" } else { "," };
        Some(Self::from_array(&["[", &old, comma, &new[1..]].concat()))
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::String;

    use super::*;

    /// Every text of up to eight of the bytes that matter, between square brackets.
    fn arrays() -> impl Iterator<Item = String> {
        let byte = |number: u32, place| b"\",a]\\"[(number / 5u32.pow(place) % 5) as usize] as char;
        let inside =
            move |len| (0..5u32.pow(len)).map(move |number| String::from_iter((0..len).map(|at| byte(number, at))));
        (0..=8).flat_map(inside).map(|inside| format!("[{inside}]"))
    }

    #[test]
    fn what_passes_for_plain_is_json_and_answers_as_its_parsed_ids_do() {
        let plain: Vec<_> = arrays().filter(|array| is_plain(array.as_bytes())).collect();
        assert!(plain.iter().any(|array| array == r#"["a","aa"]"#));
        for array in plain {
            let (ids, seen) = (serde_json::from_str::<Vec<&str>>(&array).expect(&array), Seen::from_array(&array));
            assert_eq!((seen.count(), seen.newest().as_deref()), (ids.len(), ids.last().copied()), "{array}");
            for id in ["", "a", "aa", ",", "\"", "a\",\"a"] {
                assert_eq!(seen.contains(id), ids.contains(&id), "{id} in {array}");
            }
        }
    }
}
