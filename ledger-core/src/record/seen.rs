//! The ids of compacted ops. They are most of a small record and a fold never reads them, so they stay as text.

use alloc::borrow::Cow;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::OnceCell;

use memchr::{memchr, memchr_iter, memchr3, memmem};
use serde_json::value::RawValue;

use crate::limits::SEEN_IDS;
use crate::value::View;

/// The ids of ops that were compacted away, oldest first.
#[derive(Clone, Debug)]
pub struct Seen {
    /// A JSON array. Items that are not strings are ignored.
    json: Rc<str>,
    has_escapes: OnceCell<bool>,
}

impl Default for Seen {
    fn default() -> Self {
        Self::from_array("[]")
    }
}

impl Seen {
    pub(super) fn from_array(json: &str) -> Self {
        Self { json: json.into(), has_escapes: OnceCell::new() }
    }

    pub(super) fn json(&self) -> &str {
        &self.json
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

    /// Whether `id` is among them. To ask about many ids, collect [`ids`](Self::ids) into a set.
    pub fn contains(&self, id: &str) -> bool {
        let text = self.json.as_bytes();
        // Without escapes an id is spelled one way only, so a search of the text rules most out.
        let possible = *self.has_escapes.get_or_init(|| memchr(b'\\', text).is_some())
            || memmem::find(text, format!("\"{id}\"").as_bytes()).is_some();
        possible && self.ids().any(|seen| seen == id)
    }

    /// The last `count` ids as they are stored, with commas between.
    fn last(&self, count: usize) -> Cow<'_, str> {
        let items = &self.json[1..self.json.len() - 1];
        let (commas, quotes) = (memchr_iter(b',', items.as_bytes()), memchr_iter(b'"', items.as_bytes()));
        let item_count = commas.clone().count() + 1;
        // When every comma stands between two strings, as it nearly always does, the text can be cut unread.
        if count > 0 && memchr3(b'\\', b'[', b'{', items.as_bytes()).is_none() && quotes.count() == 2 * item_count {
            let cut = item_count.checked_sub(count + 1).and_then(|comma| commas.clone().nth(comma));
            return items[cut.map_or(0, |comma| comma + 1)..].into();
        }
        let ids: Vec<_> = self.quoted_ids().collect();
        ids[ids.len().saturating_sub(count)..].join(",").into()
    }

    /// These ids and then `absorbed`, less the oldest beyond the limit. `None` if one of `absorbed` cannot be stored.
    pub(crate) fn after(&self, absorbed: &[View<'_>]) -> Option<Self> {
        let (old, new) = (self.last(SEEN_IDS.saturating_sub(absorbed.len())), serde_json::to_string(absorbed).ok()?);
        let comma = if old.is_empty() || absorbed.is_empty() { "" } else { "," };
        Some(Self::from_array(&["[", &old, comma, &new[1..]].concat()))
    }
}
