//! Freezes what is new in a state.

use crate::luau::vm::{Mark, RawTable, RawValue};

/// Freezes every table reachable from `value`, stopping at those frozen this way before.
pub fn freeze(value: RawValue<'_>) {
    freeze_counting(value, [0; 4]);
}

/// As [`freeze`], and counts the places in the new tables that hold a table whose address is in `watched`.
#[inline]
pub fn freeze_counting(value: RawValue<'_>, watched: [usize; 4]) -> usize {
    let mut walk = Walk { watched, found: 0, postponed: Vec::new() };
    if let Some(table) = value.as_table().filter(|table| !table.has(Mark::DeeplyFrozen)) {
        table.seal(Mark::DeeplyFrozen);
        walk.enter(table, 0);
    }
    while let Some(table) = walk.postponed.pop() {
        walk.enter(table, 0);
    }
    walk.found
}

/// A reducer can nest tables deeper than the stack would bear.
const RECURSION_MAX: u32 = 32;

struct Walk<'vm> {
    watched: [usize; 4],
    found: usize,
    postponed: Vec<RawTable<'vm>>,
}

impl<'vm> Walk<'vm> {
    fn enter(&mut self, table: RawTable<'vm>, depth: u32) {
        if depth > RECURSION_MAX {
            return self.postponed.push(table);
        }
        table.children().for_each(|child| {
            if child.has(Mark::DeeplyFrozen) {
                self.found += usize::from(self.watched.contains(&child.address()));
            } else {
                child.seal(Mark::DeeplyFrozen);
                self.enter(child, depth + 1);
            }
        });
    }
}
