//! The stored record: a snapshot, the log of ops on top of it, and the ids of ops already compacted.

mod op;
mod other_versions;
mod read;
mod seen;

use alloc::string::String;
use alloc::vec::Vec;

use crate::limits::{COMPACT_BYTES, COMPACT_OPS_MAX, COMPACT_OPS_MIN, COMPACT_SHARE};
use crate::value::{Flaw, Indexes, JsonWriter, Packed, Unstorable, View, table_bytes};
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
    /// What a fold need not index again. They count only for the snapshot that was read.
    pub indexes: Indexes,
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
        self.ops.iter().enumerate().find(|(_, op)| op.get("Id").as_bytes().is_some_and(is_it))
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
        self.write().map_err(|error| Unstorable { path: Vec::new(), flaw: flaw(error) })
    }

    fn write(&self) -> serde_json::Result<String> {
        let optional = [
            (r#"{"Envelope":"#, ENVELOPE.into()),
            (r#","Version":"#, self.version.into()),
            (r#","Floor":"#, self.floor.into()),
            (r#","Erased":"#, self.erased.into()),
            (r#","Bytes":"#, self.bytes.into()),
            (r#","Snapshot":"#, View::from(self.snapshot.as_ref().map(Packed::view))),
        ];
        // Text is seldom longer than the packed value.
        let packed = self.snapshot.iter().chain(self.ops.iter().map(Op::fields)).map(|part| part.as_bytes().len());
        let mut json = JsonWriter::with_capacity(packed.sum::<usize>() + self.seen.json().len() + 128);
        for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_nil()) {
            json.raw(name);
            json.value(value)?;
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
