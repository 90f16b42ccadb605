//! Versions that only add ops to one another. The newest of them shows all that the others do, so only it is folded.

use ledger_core::record::{Op, Record};
use ledger_core::world::datastore::Version;

use crate::Error;

pub struct Run {
    /// Oldest first, each with the number of its ops.
    pub versions: Vec<(Version, usize)>,
    /// What the newest holds, unless it is a removal.
    pub text: Option<String>,
    pub record: Result<Record, Error>,
}

impl Run {
    pub fn of(version: &Version, text: Option<String>) -> Self {
        let record = Record::parse(text.as_deref().unwrap_or("{}"));
        let op_count = record.as_ref().map_or(0, |record| record.ops.len());
        Self { versions: vec![(version.clone(), op_count)], text, record }
    }

    /// Whether `next` only appends ops that are new. A parked leg ends a run, since it is told by how it was decided.
    pub fn is_continued_by(&self, next: &Self, was_told: impl Fn(&str) -> bool) -> bool {
        let (Ok(old), Ok(new), Some(_), Some(_)) = (&self.record, &next.record, &self.text, &next.text) else {
            return false;
        };
        let Some((kept, added)) = new.ops.split_at_checked(old.ops.len()) else { return false };
        (old.version, old.floor, old.erased, &old.snapshot) == (new.version, new.floor, new.erased, &new.snapshot)
            && old.seen.ids().eq(new.seen.ids())
            && old.ops.iter().map(Op::fields).eq(kept.iter().map(Op::fields))
            && !old.ops.iter().any(Op::is_parked)
            && !added.iter().any(|op| was_told(op.id()))
    }

    /// The first version that has `op_count` ops, which the newest must have.
    pub fn first_with(&self, op_count: usize) -> &Version {
        &self.versions[self.versions.partition_point(|(_, count)| *count < op_count)].0
    }
}
