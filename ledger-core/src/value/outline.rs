//! Outlines: a state as its host describes it to be measured, without the parts that were measured before.

use alloc::vec::Vec;

use super::size::{Measure, Walk};
use super::{TableView, Unstorable, View};

/// A table, told by how it differs from one that was measured before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edit<'a>(pub(super) TableView<'a>);

impl<'a> Edit<'a> {
    /// The measure of the earlier table, the entries that it has lost, and those that it has gained.
    pub(super) fn parts(self) -> Option<(Measure, TableView<'a>, TableView<'a>)> {
        let mut parts = self.0.list();
        let View::Measured(token) = parts.next()? else { return None };
        Some((Measure::from_token(token), parts.next()?.as_table()?, parts.next()?.as_table()?))
    }
}

/// What an outline comes to.
pub(crate) struct Outlined {
    /// Its height may be too great, if an edit took away the deepest entry.
    pub measure: Measure,
    pub is_list: bool,
    /// Of each table written out or edited below the top, in the order they close.
    pub tokens: Vec<u64>,
}

pub(crate) fn measure_outline(outline: View<'_>) -> Result<Outlined, Unstorable> {
    let mut walk = Walk::of_outline();
    let measure = walk.finish(outline)?;
    let entries =
        if let View::Edited(edit) = outline { edit.parts().map(|(.., gained)| gained) } else { outline.as_table() };
    Ok(Outlined { measure, is_list: entries.is_some_and(|entries| entries.list_len() > 0), tokens: walk.into_tokens() })
}
