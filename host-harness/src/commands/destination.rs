//! The datastore of a write, from its rehearsal to the write itself.

use std::rc::Rc;

use anyhow::Result;
use host_harness::datastore::{Mock, MockOptions};
use host_harness::runtime::Runtime;
use ledger_core::world::datastore::Datastore;

use super::datastore_options::{Access, DatastoreOptions, Opened};
use super::terminal::note;

/// Where a write will go. A local store that is not there yet is made only once there is consent.
pub struct Destination<'a> {
    options: &'a DatastoreOptions,
    runtime: &'a Runtime,
    opened: Option<Opened>,
}

impl<'a> Destination<'a> {
    /// The datastore that `options` choose, for a write to `store`.
    pub fn new(options: &'a DatastoreOptions, runtime: &'a Runtime, store: &str) -> Result<Self> {
        let opened = options.exists()?.then(|| options.open(runtime, Access::Read)).transpose()?;
        if let Some(opened) = &opened {
            opened.note_copy(store)?;
        }
        Ok(Self { options, runtime, opened })
    }

    /// What the datastore holds now, to rehearse a write on.
    pub fn as_it_is(&self) -> Rc<dyn Datastore> {
        let empty = || Rc::new(Mock::new(self.runtime, MockOptions::INSTANT).server(0)) as _;
        self.opened.as_ref().map_or_else(empty, Opened::datastore)
    }

    /// Opens the datastore. With [`Access::Read`], one that is not there yet is an error.
    pub fn open(&self, access: Access) -> Result<Opened> {
        self.opened.clone().map_or_else(|| self.options.open(self.runtime, access), Ok)
    }

    /// Opens or makes the datastore, and names it, since a forgotten flag chooses another.
    pub fn begin_writing(&self) -> Result<Opened> {
        note(format_args!("writing to {self}"));
        self.open(Access::Write)
    }
}

/// Its name in a sentence.
impl std::fmt::Display for Destination<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.opened {
            Some(opened) => opened.fmt(formatter),
            None => write!(formatter, "a new local store {:?}", self.options.file()),
        }
    }
}
