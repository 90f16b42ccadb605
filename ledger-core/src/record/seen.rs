//! The ids of compacted ops. They are most of a small record and a fold never reads them, so they stay as text.

use alloc::borrow::{Cow, ToOwned};
use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::limits::SEEN_IDS;
use crate::value::View;

/// The ids of ops that were compacted away, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// A JSON array, or `None` for an empty one. Items that are not strings are ignored.
    array: Option<Rc<RawValue>>,
}

impl Seen {
    pub(super) fn from_array(array: &RawValue) -> Self {
        Self { array: Some(array.to_owned().into()) }
    }

    pub(super) fn from_ids(ids: &[impl Serialize]) -> Option<Self> {
        Some(Self { array: Some(serde_json::value::to_raw_value(ids).ok()?.into()) })
    }

    fn text(&self) -> &str {
        self.array.as_deref().map_or("[]", RawValue::get)
    }

    fn quoted_ids(&self) -> Vec<&RawValue> {
        let mut items: Vec<&RawValue> = serde_json::from_str(self.text()).unwrap_or_default();
        items.retain(|item| item.get().starts_with('"'));
        items
    }

    /// The ids.
    pub fn ids(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.quoted_ids().into_iter().filter_map(|quoted| match quoted.get() {
            escaped if escaped.contains('\\') => serde_json::from_str(escaped).ok().map(Cow::Owned),
            plain => Some(Cow::Borrowed(&plain[1..plain.len() - 1])),
        })
    }

    /// Whether `id` is among them. To ask about many ids, collect [`ids`](Self::ids) into a set.
    pub fn contains(&self, id: &str) -> bool {
        let text = self.text().as_bytes();
        // Without escapes an id is spelled one way only, so a search of the text rules most out.
        let possible = memchr::memchr(b'\\', text).is_some()
            || memchr::memmem::find(text, format!("\"{id}\"").as_bytes()).is_some();
        possible && self.ids().any(|seen| seen == id)
    }

    /// These ids and then `absorbed`, less the oldest beyond the limit. `None` if one of `absorbed` cannot be stored.
    pub(crate) fn after(&self, absorbed: &[View<'_>]) -> Option<Self> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Id<'a> {
            Old(&'a RawValue),
            New(View<'a>),
        }
        let old = self.quoted_ids();
        let forgotten = (old.len() + absorbed.len()).saturating_sub(SEEN_IDS.max(absorbed.len()));
        let ids = old[forgotten..].iter().copied().map(Id::Old).chain(absorbed.iter().copied().map(Id::New));
        Self::from_ids(&ids.collect::<Box<[_]>>())
    }
}

impl Serialize for Seen {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.array {
            Some(array) => array.serialize(serializer),
            None => serializer.collect_seq([(); 0]),
        }
    }
}
