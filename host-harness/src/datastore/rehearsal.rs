//! A datastore on which a write can be tried.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use ledger_core::world::datastore::{Datastore, Entry, Intent, KeyPage, Place, Reply, Stamp, Version, Written};

use crate::runtime::Runtime;

/// Reads each key of a real datastore once, and keeps every write to itself. A store on it gives the answers that it
/// would give on the real one, so a dry run needs no rules of its own.
///
/// ```
/// use std::rc::Rc;
///
/// use host_harness::datastore::{Mock, MockOptions, Rehearsal};
/// use host_harness::runtime::Runtime;
/// use ledger_core::world::datastore::{Datastore, Place};
///
/// let runtime = Runtime::real_time();
/// let (real, place) = (Mock::new(&runtime, MockOptions::INSTANT), Place::new("Players", "1"));
/// let rehearsal = Rehearsal::new(&runtime, Rc::new(real.server(0)));
/// runtime.block_on(rehearsal.write(place.clone(), "[1]".into(), None))?;
/// assert_eq!(real.get(&place), None);
/// assert_eq!(rehearsal.replaced(), [(place, None)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Rehearsal {
    runtime: Runtime,
    real: Rc<dyn Datastore>,
    values: RefCell<BTreeMap<Place, Option<Entry>>>,
    replaced: RefCell<Vec<(Place, Option<Entry>)>>,
}

impl Rehearsal {
    /// A rehearsal on `real`, which it never writes to.
    pub fn new(runtime: &Runtime, real: Rc<dyn Datastore>) -> Self {
        Self { runtime: runtime.clone(), real, values: RefCell::default(), replaced: RefCell::default() }
    }

    /// Forgets all that was read and written.
    pub fn clear(&self) {
        self.values.take();
        self.replaced.take();
    }

    /// Each key that was written or removed, in the order of its first change, with what it really holds.
    pub fn replaced(&self) -> Vec<(Place, Option<Entry>)> {
        self.replaced.borrow().clone()
    }

    /// Changes a key that has been read.
    fn replace(&self, place: Place, entry: Option<Entry>) {
        let before = self.values.borrow_mut().insert(place.clone(), entry).flatten();
        let mut replaced = self.replaced.borrow_mut();
        if replaced.iter().all(|(noted, _)| *noted != place) {
            replaced.push((place, before));
        }
    }
}

impl Datastore for Rehearsal {
    fn is_live(&self) -> bool {
        self.real.is_live()
    }

    fn read(&self, place: Place, _: Intent) -> Reply<'_, Option<Entry>> {
        Box::pin(async move {
            if let Some(known) = self.values.borrow().get(&place) {
                return Ok(known.clone());
            }
            let entry = self.real.read(place.clone(), Intent::Read).await?;
            Ok(self.values.borrow_mut().entry(place).or_insert(entry).clone())
        })
    }

    fn write(&self, place: Place, text: String, expected: Option<String>) -> Reply<'_, Written> {
        Box::pin(async move {
            let tag = self.read(place.clone(), Intent::Read).await?.map(|entry| entry.stamp.tag);
            if tag != expected {
                return Ok(Written::Conflict);
            }
            let stamp = Stamp { tag: tag.unwrap_or_default() + "+", written_at: self.runtime.unix_time() };
            self.replace(place, Some(Entry { text, stamp: stamp.clone() }));
            Ok(Written::Stored(stamp))
        })
    }

    fn remove(&self, place: Place) -> Reply<'_, ()> {
        Box::pin(async move {
            self.read(place.clone(), Intent::Read).await?;
            self.replace(place, None);
            Ok(())
        })
    }

    fn read_version(&self, place: Place, version: String) -> Reply<'_, Option<String>> {
        self.real.read_version(place, version)
    }

    fn list_versions(&self, place: Place, limit: u32) -> Reply<'_, Vec<Version>> {
        self.real.list_versions(place, limit)
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> Reply<'_, KeyPage> {
        self.real.list_keys(datastore, cursor, limit)
    }
}
