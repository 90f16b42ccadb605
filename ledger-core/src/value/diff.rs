//! Where two values differ.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Packed, View};

/// One place where two values differ. An absent side is [`View::Nil`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// The keys that lead there. Array positions count from 1.
    pub path: Vec<String>,
    /// What the first value has there.
    pub before: Packed,
    /// What the second value has there.
    pub after: Packed,
}

/// Every place where the two differ, in order of their keys. Tables on both sides are entered, not reported.
///
/// ```
/// use ledger_core::value::{Packed, diff};
///
/// let [before, after] = [r#"{"Bag": [1, 2]}"#, r#"{"Bag": [1, 3]}"#].map(|json| Packed::from_json(json).unwrap());
/// assert_eq!(diff(before.view(), after.view())[0].path, ["Bag", "2"]);
/// ```
pub fn diff(before: View<'_>, after: View<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    compare(before, after, &mut Vec::new(), &mut changes);
    changes
}

/// The bits of positive numbers sort as the numbers do, and the two zeros are one key.
fn order(key: View<'_>) -> (Option<&[u8]>, Option<u64>, bool) {
    (key.as_bytes(), key.as_number().map(|number| (number + 0.0).to_bits()), key.is_truthy())
}

fn compare<'a>(before: View<'a>, after: View<'a>, path: &mut Vec<View<'a>>, changes: &mut Vec<Change>) {
    match (before, after) {
        _ if before == after => {}
        (View::Number(before), View::Number(after)) if before.is_nan() && after.is_nan() => {}
        (View::Table(before), View::Table(after)) => {
            let mut entries = Vec::new();
            for (side, table) in [before, after].into_iter().enumerate() {
                entries.extend(table.entries().map(|(key, value)| (key, side, value)));
            }
            entries.sort_by(|(left, ..), (right, ..)| order(*left).cmp(&order(*right)));
            for alike in entries.chunk_by(|(left, ..), (right, ..)| order(*left) == order(*right)) {
                let (key, mut sides) = (alike[0].0, [View::Nil; 2]);
                alike.iter().for_each(|&(_, side, value)| sides[side] = value);
                let [before, after] = sides;
                path.push(key);
                compare(before, after, path, changes);
                path.pop();
            }
        }
        _ => {
            let path = path.iter().map(|key| key.path_step()).collect();
            changes.push(Change { path, before: before.into(), after: after.into() });
        }
    }
}
