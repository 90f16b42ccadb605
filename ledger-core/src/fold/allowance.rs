//! Keeps an explanation from growing as its ops times its state. What it leaves out is described, with a digest.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::limits::{EXPLAINED_BYTES_MAX, EXPLAINED_WHOLE_BYTES};
use crate::value::{Change, Packed, View, fingerprint};

/// About what a change costs apart from its path and its values.
const CHANGE_BYTES: usize = 64;
/// A description of anything shorter would save little.
const WHOLE_BYTES_MIN: u64 = 256;
/// Once the allowance is spent: the most that one op's changes to one field may take, and to all fields.
const FIELD_BYTES_MAX: u64 = 1024;
const ALL_FIELDS_BYTES_MAX: u64 = 8 * FIELD_BYTES_MAX;
const SUMMARY: &str = "a value that changes in";

pub struct Allowance {
    /// It depends on the record alone, so that two runs or two builds shorten the same values.
    whole_bytes_max: u64,
    bytes_left: u64,
}

impl Allowance {
    pub fn new(op_count: usize) -> Self {
        let share = EXPLAINED_WHOLE_BYTES / op_count.max(1) as u64;
        Self { whole_bytes_max: share.max(WHOLE_BYTES_MIN), bytes_left: EXPLAINED_BYTES_MAX }
    }

    /// What to keep of one op's `changes`, which are in order of their paths.
    pub fn admit(&mut self, mut changes: Vec<Change>) -> Vec<Change> {
        changes
            .iter_mut()
            .flat_map(|change| [&mut change.before, &mut change.after])
            .for_each(|side| self.shorten(side));
        self.bytes_left = self.bytes_left.saturating_sub(bytes_of(&changes));
        if self.bytes_left == 0 {
            let by_field = changes.chunk_by(|left, right| left.path.first() == right.path.first());
            let fields: Vec<_> = by_field.flat_map(|field| summarise(field, 1, FIELD_BYTES_MAX)).collect();
            changes = summarise(&fields, 0, ALL_FIELDS_BYTES_MAX);
        }
        changes.shrink_to_fit();
        changes
    }

    /// Tables stay whole, since later changes can lie inside them.
    fn shorten(&self, value: &mut Packed) {
        if let View::String(contents) | View::Buffer(contents) = value.view()
            && contents.len() as u64 > self.whole_bytes_max
        {
            *value = described(&format!("{} of {} bytes", value.view().describe(), contents.len()), contents);
        }
    }
}

fn bytes_of(changes: &[Change]) -> u64 {
    let bytes = |Change { path, before, after }: &Change| {
        CHANGE_BYTES + path.iter().map(String::len).sum::<usize>() + before.as_bytes().len() + after.as_bytes().len()
    };
    changes.iter().map(|change| bytes(change) as u64).sum()
}

fn described(what: &str, contents: &[u8]) -> Packed {
    View::Unstorable(format!("{what}, digest {}", fingerprint::of_text(contents)).as_bytes()).into()
}

/// `changes`, or if they pass `bytes_max`, one change at the first `steps` of their paths, which they share.
fn summarise(changes: &[Change], steps: usize, bytes_max: u64) -> Vec<Change> {
    if bytes_of(changes) <= bytes_max {
        return changes.into();
    }
    let side = |value: fn(&Change) -> &Packed| {
        let mut places = Vec::new();
        for change in changes {
            places.extend(change.path.iter().flat_map(|step| step.bytes().chain(*b"/")));
            places.append(&mut fingerprint::canonical_text(value(change).view()));
        }
        let plural = if changes.len() == 1 { "" } else { "s" };
        described(&format!("{SUMMARY} {} place{plural}", changes.len()), &places)
    };
    let path = changes[0].path.iter().take(steps).cloned().collect();
    [Change { path, before: side(|change| &change.before), after: side(|change| &change.after) }].into()
}

impl Change {
    /// Whether it stands for changes anywhere below its path, which an explanation had no room for.
    pub fn is_summary(&self) -> bool {
        matches!(self.after.view(), View::Unstorable(what) if what.starts_with(SUMMARY.as_bytes()))
    }
}
