//! The one key that decides a transaction, as it is stored.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::Error;
use crate::limits::{LEG_TIMEOUT, LEGS_MAX, MARKER_SUFFIX};
use crate::value::{Packed, View};
use crate::world::datastore::{Entry, Place};

/// The datastore that holds the markers of the store `name`.
pub fn marker_datastore(name: &str) -> String {
    [name, MARKER_SUFFIX].concat()
}

/// The store whose markers `datastore` would hold, if it is named as such a one.
pub fn marker_store(datastore: &str) -> Option<&str> {
    datastore.strip_suffix(MARKER_SUFFIX).filter(|store| !store.is_empty())
}

/// What the op id of every leg starts with.
pub(super) const LEG_ID_PREFIX: &str = "tx:";

/// The op id of a transaction's leg. The legs are numbered from 1.
pub fn leg_op_id(transaction: &str, number: u32) -> String {
    format!("{LEG_ID_PREFIX}{transaction}:{number}")
}

/// Where a transaction stands. It is decided once and for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Not decided yet.
    Pending,
    /// Every leg applies.
    Committed,
    /// No leg applies.
    Aborted,
}

impl Status {
    /// The stored `Status`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Committed => "Committed",
            Self::Aborted => "Aborted",
        }
    }
}

/// A transaction's marker. Its key is the transaction's id.
#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    /// Where the transaction stands.
    pub status: Status,
    /// When the datastore last wrote it.
    pub written_at: f64,
    /// All of its stored fields. `Terms` holds each leg's fields in plain text.
    pub fields: Packed,
}

impl Marker {
    /// Reads a stored marker. One from a later Ledger is [`Error::Behind`], and anything else [`Error::NotARecord`].
    pub fn parse(entry: &Entry) -> Result<Self, Error> {
        let fields = Packed::from_json(&entry.text)?;
        let [status, later @ ..] = fields.view().get_all(["Status", "Dead", "Condemned", "Name"]);
        if later.iter().any(|field| !field.is_nil()) {
            return Err(Error::Behind("the transaction's marker was written by Ledger 4.1 or later".into()));
        }
        let known = [Status::Pending, Status::Committed, Status::Aborted];
        let status = known.into_iter().find(|known| status == known.name().into());
        let status = status.ok_or_else(|| Error::NotARecord("it is not a transaction's marker".into()))?;
        Ok(Self { status, written_at: entry.stamp.written_at, fields })
    }

    /// Whether a key of a marker datastore, such as `__07:0029800000:001`, shows that Ledger 4.1 or later uses it.
    pub fn is_later_key(key: &str) -> bool {
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        key.strip_prefix("__").is_some_and(|rest| rest.split(':').count() == 3 && rest.split(':').all(is_number))
    }

    /// Which run of the transaction this is. Its legs carry the same `TxGen`.
    pub fn generation(&self) -> Option<&str> {
        self.fields.view().get("Gen").as_str()
    }

    /// When it was created.
    pub fn at(&self) -> Option<f64> {
        self.fields.view().get("At").as_number()
    }

    /// Whether it decides a leg of `generation`. A missing generation, on either side, matches any.
    pub fn decides(&self, generation: Option<&str>) -> bool {
        self.generation().zip(generation).is_none_or(|(own, other)| own == other)
    }

    /// The time from which anyone may abort it, if it is still pending.
    pub fn dead_at(&self) -> f64 {
        let legs = self.fields.view().get("Total").as_number().filter(|legs| *legs > 0.0);
        self.written_at + LEG_TIMEOUT * legs.unwrap_or(LEGS_MAX as f64)
    }

    /// The keys of its legs, unless it does not say or cannot be read.
    pub fn places(&self) -> Option<Vec<Place>> {
        let View::String(keys) = self.fields.view().get("Keys") else { return None };
        let items = unframe(keys).unwrap_or_else(|| keys.split(|byte| *byte == 1).collect());
        items.into_iter().map(read_place).collect()
    }
}

/// Splits off a length in decimal, the `separator`, and that many bytes.
fn take_counted(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let end = text.iter().position(|byte| *byte == separator)?;
    text[end + 1..].split_at_checked(str::from_utf8(&text[..end]).ok()?.parse().ok()?)
}

/// Each item after its length and byte 1.
pub(super) fn frame(items: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let framed = |item: &[u8]| [format!("{}\u{1}", item.len()).as_bytes(), item].concat();
    items.iter().flat_map(|item| framed(item.as_ref())).collect()
}

fn unframe(mut text: &[u8]) -> Option<Vec<&[u8]>> {
    let mut items = Vec::new();
    while !text.is_empty() {
        let (item, rest) = take_counted(text, 1)?;
        items.push(item);
        text = rest;
    }
    Some(items)
}

/// Older builds wrote a place with no length: the store, byte 0, the key.
fn read_place(text: &[u8]) -> Option<Place> {
    let uncounted = || text.iter().position(|byte| *byte == 0).map(|end| (&text[..end], &text[end + 1..]));
    let (store, key) = take_counted(text, 0).filter(|(_, key)| !key.is_empty()).or_else(uncounted)?;
    Some(Place::new(str::from_utf8(store).ok()?, str::from_utf8(key).ok()?))
}
