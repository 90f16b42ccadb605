//! Luau's values as Ledger stores them: what is storable, how big it is, its JSON and its fingerprint.
//!
//! A value has two forms. [`Packed`] is one flat run of bytes, read in place through a [`View`]: the rules work on it,
//! and it crosses to hosts as it is. [`Value`] is a tree that is easy to build and change, for Rust callers.

mod diff;
pub mod fingerprint;
mod index;
mod json;
pub mod number;
mod outline;
mod packed;
mod size;
mod skim;
mod tree;
mod view;
mod wide;
mod writer;

pub use diff::{Change, diff};
pub(crate) use index::KeyIndex;
pub use json::JsonError;
pub(crate) use json::{JsonWriter, Parsed, Skip, Skipped};
pub use outline::Edit;
pub(crate) use outline::measure_outline;
pub use packed::Packed;
pub use size::{Flaw, Unstorable};
pub(crate) use size::{Measure, field_bytes, table_bytes};
pub use tree::{Table, Value};
pub(crate) use view::TABLE_HEADER_BYTES;
pub use view::{TableView, View};
pub(crate) use wide::WideTable;
pub use wide::WideTables;
use writer::WINDOW_BYTES;
pub use writer::{OpenTable, Writer};
