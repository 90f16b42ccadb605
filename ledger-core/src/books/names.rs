//! `_Received`: the names under which something has applied on this key.

use super::{BookField, Books};
use crate::limits::NAME_LIFE;
use crate::value::number::{self, NumberText};
use crate::value::{Packed, View, fingerprint};

/// What a name was used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// An op's `Once`.
    Once,
    /// A transaction.
    Transaction,
    /// A transfer delivered here.
    Delivered,
    /// A transfer sent from here and finished.
    Sent,
    /// A booking granted to here.
    Granted,
}

impl Tag {
    /// Every tag.
    pub const ALL: [Self; 5] = [Self::Once, Self::Transaction, Self::Delivered, Self::Sent, Self::Granted];

    /// What goes before the name in `_Received`.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Once => "o:",
            Self::Transaction => "x:",
            Self::Delivered => "t:",
            Self::Sent => "s:",
            Self::Granted => "g:",
        }
    }

    /// The key of `name` under this tag.
    pub fn key(self, name: View<'_>) -> Result<Packed, BadName> {
        let name = name.as_bytes().filter(|name| !name.is_empty()).ok_or(BadName)?;
        Ok(Packed::joined([self.prefix().as_bytes(), name]))
    }
}

/// A name that is not a string, or is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadName;

/// What `_Received` holds for a name: `true`, a time, or a time and a fingerprint joined by `#`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NameEntry<'a>(pub View<'a>);

impl<'a> NameEntry<'a> {
    fn halves(self) -> Option<(&'a [u8], &'a [u8])> {
        let text = self.0.as_bytes()?;
        let mark = text.iter().position(|&byte| byte == b'#')?;
        Some((&text[..mark], &text[mark + 1..]))
    }

    /// When the name applied. An entry with no time is never swept.
    #[inline]
    pub fn time(self) -> Option<f64> {
        self.plain_time().or_else(|| number::parse(self.halves()?.0))
    }

    /// The time, if the entry is a number or has only digits before its `#`, as Ledger's do. A book has tens of thousands.
    #[inline(always)]
    pub(super) fn plain_time(self) -> Option<f64> {
        match self.0.as_bytes().and_then(number::leading_digits) {
            Some((time, [b'#', ..])) => Some(time),
            _ => self.0.as_number(),
        }
    }

    /// The fingerprint of what the name meant.
    pub fn fingerprint(self) -> Option<&'a [u8]> {
        self.halves().map(|(_, fingerprint)| fingerprint)
    }

    /// Whether the name may have meant `fingerprint`. An entry without one matches any.
    pub fn matches(self, fingerprint: &str) -> bool {
        self.fingerprint().is_none_or(|stored| stored == fingerprint.as_bytes())
    }
}

impl Books {
    /// The entry that makes `name` known under `tag`, however old it is. An untagged entry answers for every tag.
    pub fn name(&self, tag: Tag, name: &str) -> Option<NameEntry<'_>> {
        self.look_up(tag, name.into()).ok().flatten()
    }

    /// As [`name`](Self::name), for a name taken from a stored op.
    pub(crate) fn look_up(&self, tag: Tag, name: View<'_>) -> Result<Option<NameEntry<'_>>, BadName> {
        if self[BookField::Received].is_table() { Ok(self.look_up_key(&tag.key(name)?)) } else { Ok(None) }
    }

    /// As [`name`](Self::name), for a `key` that [`Tag::key`] made.
    pub(crate) fn look_up_key(&self, key: &Packed) -> Option<NameEntry<'_>> {
        let tagged = key.view().as_bytes()?;
        let name = tagged.splitn(2, |byte| *byte == b':').nth(1)?;
        let entries = [tagged, name].into_iter().map(|key| self[BookField::Received].get(View::String(key)));
        entries.map(NameEntry).find(|entry| !entry.0.is_nil())
    }

    /// Sweeps at `time`, and then sets the entry for `key`, which [`Tag::key`] made.
    pub(crate) fn record_name(&mut self, key: Packed, time: View<'_>, fingerprint: View<'_>) {
        let entry = match time.as_number() {
            None => View::Boolean(true).into(),
            Some(_) if fingerprint.is_nil() => time.into(),
            Some(time) => Packed::joined([NumberText::of(time).as_bytes(), b"#", &fingerprint::to_string(fingerprint)]),
        };
        if let Some(time) = time.as_number() {
            self.sweep_names(time);
        }
        self[BookField::Received].set(key, Some(entry));
    }

    /// Removes the names that are too old at `time`, and gives how many there were.
    pub(crate) fn sweep_names(&mut self, time: f64) -> usize {
        let names = &mut self[BookField::Received];
        let old = names.due_before(time - NAME_LIFE);
        let count = old.len();
        old.into_iter().for_each(|key| names.set(key, None));
        count
    }
}
