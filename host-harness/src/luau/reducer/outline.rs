//! Which parts of a state an outline can leave out: tables that were measured, and what a copy shares with its original.

use hashbrown::HashMap;

use crate::luau::vm::{Mark, RawTable, RawValue};

/// The core's token for each measured table of one VM, by address.
///
/// An entry outlives its table, but counts only for a table marked as remembered, and marking a table clears its entry.
#[derive(Default)]
pub struct Tokens(pub HashMap<usize, u64>);

/// Turns an export into an outline.
pub struct Outlining<'a> {
    pub tokens: &'a mut Tokens,
    /// The addresses of the tables written out, in the order they closed, if their tokens are wanted.
    pub written: &'a mut Vec<Option<usize>>,
    /// The token of the state that this one was made from.
    pub from_token: Option<u64>,
}

/// Whether the size of a table that was written out is worth keeping.
#[derive(Clone, Copy)]
pub enum Keep {
    /// It is leaving the state.
    Never,
    /// A write measures its state only once.
    IfSeenBefore,
    /// It is a changed copy, and is likely to be copied again.
    Now,
}

impl Outlining<'_> {
    #[inline]
    pub fn token(&self, table: RawTable<'_>) -> Option<u64> {
        table.has(Mark::Remembered).then(|| self.tokens.0.get(&table.address()).copied())?
    }

    #[inline]
    pub fn note_written(&mut self, table: RawTable<'_>, keep: Keep) {
        let is_kept = matches!(keep, Keep::Now) || matches!(keep, Keep::IfSeenBefore) && table.has(Mark::Outlined);
        if is_kept {
            table.seal(Mark::Remembered);
            self.tokens.0.remove(&table.address());
        } else if !table.has(Mark::Outlined) {
            table.seal(Mark::Outlined);
        }
        self.written.push(is_kept.then(|| table.address()));
    }
}

/// A key unless it is in a list, its value in the original, and its value in the copy.
pub type Change<'vm> = (RawValue<'vm>, RawValue<'vm>, RawValue<'vm>);

/// How a copy differs from its original.
pub struct Changes<'vm> {
    pub is_list: bool,
    pub entries: Vec<Change<'vm>>,
}

impl<'vm> Changes<'vm> {
    /// `None` unless both are lists or both have names for keys, and they share most of their entries. The original must
    /// be storable.
    pub fn between(original: RawTable<'vm>, copy: RawTable<'vm>) -> Option<Self> {
        let is_list = original.is_dense_list() && copy.is_dense_list();
        let (mut entries, changes_max) = (Vec::new(), 8 + copy.capacity() / 4);
        let mut note = |key, before: RawValue<'vm>, after| {
            entries.extend((!is_alike(before, after)).then_some((key, before, after)));
            (entries.len() <= changes_max).then_some(())
        };
        if is_list {
            copy.items_unlike(original).try_for_each(|[before, after]| note(RawValue::Nil, before, after))?;
        } else if original.starts_with_a_name() && copy.starts_with_a_name() {
            for [earlier, later] in copy.nodes_unlike(original) {
                if let (Some((key, before)), Some((same_key, after))) = (earlier, later)
                    && key == same_key
                {
                    note(key, before, after)?;
                    continue;
                }
                // An entry moves when another takes its node, so each is looked for by its key.
                if let Some((key, after)) = later {
                    note(key, get_named(original, key), after)?;
                }
                if let Some((key, before)) = earlier.filter(|(key, _)| get_named(copy, *key) == RawValue::Nil) {
                    note(key, before, RawValue::Nil)?;
                }
            }
        } else {
            return None;
        }
        Some(Self { is_list, entries })
    }
}

/// Whether an edit may leave out that one value took the place of the other.
#[inline]
fn is_alike(before: RawValue<'_>, after: RawValue<'_>) -> bool {
    match (before, after) {
        (RawValue::Buffer(before), RawValue::Buffer(after)) => before.len() == after.len(),
        _ => before == after,
    }
}

/// The value at `key` if that is a name, which is found at once.
#[inline]
pub fn get_named<'vm>(table: RawTable<'vm>, key: RawValue<'_>) -> RawValue<'vm> {
    if let RawValue::String(_) = key { table.get(key) } else { RawValue::Nil }
}
