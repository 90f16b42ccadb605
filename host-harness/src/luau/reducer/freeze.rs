//! Freezes what is new in a state.

use crate::luau::guard;
use crate::luau::vm::{Mark, RawTable, RawValue};

/// Freezes every table reachable from `value`, stopping at those frozen this way before.
pub fn freeze(value: RawValue<'_>) {
    value.as_table().into_iter().for_each(|table| _ = freeze_counting(table, None));
}

/// As [`freeze`], and counts the places in the new tables that hold a table whose address is in `watched`.
#[inline]
pub fn freeze_counting(table: RawTable<'_>, watched: Option<[usize; 4]>) -> usize {
    let mut walk = Walk { watched, found: 0, postponed: Vec::new() };
    if !table.has(Mark::DeeplyFrozen) {
        walk.enter(table, 0);
    }
    while let Some(table) = walk.postponed.pop() {
        walk.enter(table, 0);
    }
    walk.found
}

/// Whether `table.freeze` would throw. A game server then has no state at all.
#[cold]
fn is_unfreezable(table: RawTable<'_>) -> bool {
    let protects = |(key, _)| matches!(key, RawValue::String(key) if key.bytes() == b"__metatable");
    !table.is_frozen() && table.metatable().is_some_and(|metatable| metatable.entries_after(0).any(protects))
}

/// A reducer can nest tables deeper than the stack would bear.
const RECURSION_MAX: u32 = 32;

struct Walk<'vm> {
    watched: Option<[usize; 4]>,
    found: usize,
    postponed: Vec<RawTable<'vm>>,
}

impl<'vm> Walk<'vm> {
    fn enter(&mut self, table: RawTable<'vm>, depth: u32) {
        if table.has_metatable() && is_unfreezable(table) {
            return drop(guard::halt("the state holds a table with a protected metatable, which cannot be frozen"));
        }
        table.seal(Mark::DeeplyFrozen);
        if depth > RECURSION_MAX {
            return self.postponed.push(table);
        }
        let watched = self.watched;
        table.for_each_child(|child| {
            if !child.has(Mark::DeeplyFrozen) {
                self.enter(child, depth + 1);
            } else if let Some(watched) = watched {
                self.found += usize::from(watched.contains(&child.address()));
            }
        });
    }
}
