//! The stored record: a snapshot, the log of ops on top of it, and the ids of ops already compacted.

mod op;
mod other_versions;
mod read;
mod seen;

use alloc::string::String;
use alloc::vec::Vec;

use crate::limits::{COMPACT_BYTES, COMPACT_OPS_MAX, COMPACT_OPS_MIN, COMPACT_SHARE};
use crate::value::{Flaw, JsonWriter, Packed, Unstorable, View, WideTables, table_bytes};
pub use op::{BuiltIn, Op};
pub use read::Oddity;
pub use seen::Seen;

/// The record format that Ledger 4.0.6 writes.
const ENVELOPE: f64 = 1.0;

/// What is stored under one key. A missing key is the default record.
///
/// ```
/// use ledger_core::record::Record;
///
/// let record = Record::parse(r#"{"Ops": [{"Id": "a:2", "Kind": "Earn"}], "Seen": ["a:1"]}"#).unwrap();
/// assert!(record.carries("a:1") && record.carries("a:2") && !record.carries("a:3"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The state before `ops`. Always a table.
    pub snapshot: Option<Packed>,
    /// The well-formed ops, oldest first.
    pub ops: Vec<Op>,
    /// The ids of ops that were compacted away.
    pub seen: Seen,
    /// The migrations that the snapshot has been through.
    pub version: Option<f64>,
    /// The migrations that a reader must know.
    pub floor: Option<f64>,
    /// The size of the snapshot when it was written.
    pub bytes: Option<f64>,
    /// When the key was erased.
    pub erased: Option<f64>,
    /// What we do not understand in it. Such a record folds as it does in the game, but must not be written.
    pub oddities: Vec<Oddity>,
    /// What need not be indexed, measured or written again. It counts only for the snapshot that was read.
    pub wide_tables: WideTables,
}

impl Record {
    /// Whether `id` is in the log or was compacted from it lately.
    pub fn carries(&self, id: &str) -> bool {
        self.find(id).is_some() || self.seen.contains(id)
    }

    /// The op `id` in the log, and its position.
    pub fn find(&self, id: &str) -> Option<(usize, &Op)> {
        // Backwards, since the ids of one server start alike.
        let is_it = |found: &[u8]| found.iter().rev().copied().eq(id.bytes().rev());
        self.ops.iter().enumerate().find(|(_, op)| op.id_value().as_bytes().is_some_and(is_it))
    }

    /// The size of the log as an array.
    pub fn log_bytes(&self) -> u64 {
        table_bytes(self.ops.len(), self.ops.iter().map(Op::size).sum())
    }

    /// The size of the snapshot: as recorded, or else measured.
    pub fn snapshot_bytes(&self) -> f64 {
        self.bytes.unwrap_or_else(|| self.snapshot.as_ref().map_or(0, |snapshot| snapshot.view().size()) as f64)
    }

    /// Whether a writer would compact the record now.
    pub fn is_due_for_compaction(&self) -> bool {
        is_due_for_compaction(self.ops.len(), self.log_bytes(), || self.snapshot_bytes())
    }

    /// The text to store.
    pub fn to_json(&self) -> Result<String, Unstorable> {
        let flaw = |error| Flaw::Foreign(alloc::format!("an op or a snapshot with {error}"));
        let snapshot = self.snapshot.as_ref();
        let write = snapshot.map(|snapshot| |json: &mut JsonWriter<'_>| json.value(snapshot.view()));
        let text = self.write(snapshot.map_or(0, |snapshot| snapshot.as_bytes().len()), write);
        text.map_err(|error| Unstorable { path: Vec::new(), flaw: flaw(error) })
    }

    /// The text to store, with what `snapshot` writes, which is about `snapshot_bytes` long, in place of its own.
    pub(crate) fn write(
        &self,
        snapshot_bytes: usize,
        snapshot: Option<impl FnOnce(&mut JsonWriter<'_>) -> serde_json::Result<()>>,
    ) -> serde_json::Result<String> {
        let optional = [
            (r#"{"Envelope":"#, View::from(ENVELOPE)),
            (r#","Version":"#, self.version.into()),
            (r#","Floor":"#, self.floor.into()),
            (r#","Erased":"#, self.erased.into()),
            (r#","Bytes":"#, self.bytes.into()),
        ];
        // Text is seldom longer than the packed value.
        let op_bytes: usize = self.ops.iter().map(|op| op.fields().as_bytes().len()).sum();
        let json = JsonWriter::with_capacity(snapshot_bytes + op_bytes + self.seen.json().len() + 256);
        let mut json = json.copying(&self.wide_tables);
        for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_nil()) {
            json.raw(name);
            json.value(value)?;
        }
        if let Some(write) = snapshot {
            json.raw(r#","Snapshot":"#);
            write(&mut json)?;
        }
        json.raw(r#","Ops":"#);
        json.list(self.ops.iter().map(Op::view))?;
        [r#","Seen":"#, self.seen.json(), "}"].into_iter().for_each(|text| json.raw(text));
        Ok(json.finish())
    }
}

/// Whether a log of `op_count` ops and `log_bytes` is worth rewriting the record for.
pub fn is_due_for_compaction(op_count: usize, log_bytes: u64, snapshot_bytes: impl FnOnce() -> f64) -> bool {
    op_count >= COMPACT_OPS_MAX
        || log_bytes >= COMPACT_BYTES
        || op_count >= COMPACT_OPS_MIN && log_bytes as f64 >= snapshot_bytes() * COMPACT_SHARE
}
