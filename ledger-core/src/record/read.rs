//! Stored text to a record, cleaned as a game server cleans it, with a note of all that the cleaning left out.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Op, Record, Seen, other_versions};
use crate::Error;
use crate::value::{Packed, Parsed, Skipped, View, WideTables};

const FIELDS: [&str; 7] = ["Envelope", "Snapshot", "Ops", "Version", "Floor", "Bytes", "Erased"];

/// Something in a record that a write would drop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Oddity {
    #[error("it has the unknown field {0:?}")]
    UnknownField(String),
    #[error("its {0} is of the wrong type")]
    WrongType(String),
    #[error("item {0} of its Ops is not a well-formed op")]
    MalformedOp(u32),
    #[error("it has an op of the unknown kind {0:?}")]
    UnknownKind(String),
    #[error("its _Received has a table for a value")]
    TableInNames,
}

impl Record {
    /// Reads stored text.
    ///
    /// DIFFERS: Ledger 4.0.6 reads any value it does not know as an empty record, and later writes over it. Here a
    /// foreign value is [`Error::NotARecord`], and one from a later Ledger is [`Error::Behind`].
    pub fn parse(text: &str) -> Result<Self, Error> {
        let Parsed { value: stored, skipped: seen, wide_tables } =
            Packed::from_json_skipping(text, Some(Seen::UNREAD))?;
        let seen = seen.filter(|seen| seen.text != "null");
        let mut record = Self::clean(&stored, wide_tables, seen.is_some())?;
        if let Some(seen) = seen {
            record.read_seen(seen)?;
        }
        Ok(record)
    }

    /// As [`parse`](Self::parse), for a record that will be written again, which is quicker with its `text` at hand.
    pub(crate) fn parse_to_rewrite(text: String) -> Result<Self, Error> {
        let mut record = Self::parse(&text)?;
        record.wide_tables.keep_text(text);
        Ok(record)
    }

    /// All but the `Seen`, which has been taken out of `stored`.
    fn clean(stored: &Packed, wide_tables: WideTables, had_seen: bool) -> Result<Self, Error> {
        let View::Table(table) = stored.view() else {
            return Err(Error::NotARecord(format!("it is {}", stored.view().describe())));
        };
        other_versions::refuse_later_format(stored.view())?;
        let known = stored.view().get_all(FIELDS);
        let is_known = |key: View<'_>| FIELDS.iter().any(|field| key == (*field).into());
        let mut unknown = table.entries().map(|(key, _)| key).filter(|key| !is_known(*key));
        if !had_seen && !table.is_empty() && known.iter().all(|field| field.is_nil()) {
            let names: Vec<_> = unknown.by_ref().take(5).map(|key| format!("{:.40}", key.path_step())).collect();
            let what =
                if table.list_len() > 0 { "an array".into() } else { format!("a table with the fields {names:?}") };
            return Err(Error::NotARecord(format!("it is {what}")));
        }

        let [_, snapshot, ops, version, floor, bytes, erased] = known;
        let mut record = Self {
            snapshot: snapshot.as_table().map(|_| stored.share(snapshot)),
            version: version.as_number(),
            floor: floor.as_number(),
            bytes: bytes.as_number().filter(|bytes| *bytes >= 0.0),
            erased: erased.as_number(),
            oddities: unknown.map(|key| Oddity::UnknownField(key.path_step())).collect(),
            wide_tables,
            ..Self::default()
        };
        record.check_snapshot(snapshot);
        record.read_ops(stored, ops);
        other_versions::refuse_later_contents(&record)?;
        Ok(record)
    }

    fn check_snapshot(&mut self, snapshot: View<'_>) {
        if !snapshot.is_nil() && self.snapshot.is_none() {
            self.oddities.push(Oddity::WrongType("Snapshot".into()));
        }
        let names = snapshot.get("_Received").as_table();
        if names.is_some_and(|names| self.wide_tables.holds_a_table(names)) {
            self.oddities.push(Oddity::TableInNames);
        }
    }

    /// The values of what should be an array.
    fn items<'a>(&mut self, name: &str, array: View<'a>) -> impl Iterator<Item = View<'a>> + use<'a> {
        if !array.is_nil() && array.as_table().is_none_or(|table| table.field_count() > 0) {
            self.oddities.push(Oddity::WrongType(name.into()));
        }
        array.as_table().into_iter().flat_map(|table| table.list().chain(table.fields().map(|(_, value)| value)))
    }

    #[inline(never)]
    fn read_ops(&mut self, stored: &Packed, ops: View<'_>) {
        self.ops.reserve(ops.as_table().map_or(0, |ops| ops.list_len()) + 1);
        for (position, item) in (1..).zip(self.items("Ops", ops)) {
            let Some(op) = Op::new(stored.share(item)) else {
                self.oddities.push(Oddity::MalformedOp(position));
                continue;
            };
            if op.is_reserved() && op.built_in().is_none() {
                self.oddities.push(Oddity::UnknownKind(op.kind().into()));
            }
            self.ops.push(op);
        }
    }

    fn read_seen(&mut self, seen: Skipped<'_>) -> Result<(), Error> {
        if seen.text.starts_with('[') {
            self.seen = Seen::from_skipped(seen);
        } else {
            let other = Packed::from_json(seen.text)?;
            let ids: Vec<_> = self.items("Seen", other.view()).filter(|id| id.as_bytes().is_some()).collect();
            self.seen = Seen::default().after(&ids).unwrap_or_default();
        }
        Ok(())
    }
}
