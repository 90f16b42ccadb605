//! Where a job's records come from.

use std::collections::BTreeSet;
use std::iter;
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::FutureExt;
use ledger_core::protocols::marker_store;
use ledger_core::world::datastore::{Datastore, Intent, Place};

use super::remote::Reading;
use super::scratch::Scratch;
use super::{JobError, Progress, Remote, dump};
use crate::datastore::Sqlite;
use crate::datastore::sqlite::Snapshot;

pub(super) const NOT_COPIED: &str = "it is not in this copy";

/// The records of a store. A job never writes to its source.
#[derive(Clone)]
pub enum Source {
    /// A local store, read as of one moment and in order of its keys.
    Local(Rc<Sqlite>),
    /// Any other datastore, in order of its keys. Others may write to it while it is read.
    Remote(Remote),
    /// A file of entries `{"id", "value"}`, or `-` for standard input, in its own order. It has no markers.
    Dump(PathBuf),
}

/// One key's value.
pub(super) struct Stored {
    pub key: String,
    /// Its text, or why that cannot be had.
    pub text: Result<String, String>,
    /// When it was written, which a dump does not say.
    pub written_at: Option<f64>,
}

impl Stored {
    /// The value, unless the key is missing.
    pub fn of(key: String, reading: Reading) -> Option<Self> {
        let entry = reading.transpose()?;
        let written_at = entry.as_ref().ok().map(|entry| entry.stamp.written_at);
        Some(Self { key, text: entry.map(|entry| entry.text), written_at })
    }

    /// The value and its size, as workers take it.
    pub fn weighed(self) -> (Self, usize) {
        let bytes = self.text.as_ref().map_or(0, String::len);
        (self, bytes)
    }
}

pub(super) type Values<'a> = Box<dyn Iterator<Item = Result<Stored, JobError>> + 'a>;

impl Source {
    /// Holds a local store at one moment for as long as the result is kept.
    pub(super) fn hold_still(&self) -> Result<Option<Snapshot<'_>>, JobError> {
        Ok(if let Self::Local(local) = self { Some(local.snapshot()?) } else { None })
    }

    /// The records of `store`, with their sizes. Having none is an error, since a job on the wrong file must not pass.
    pub(super) fn records<'a>(
        &'a self,
        store: &'a str,
        progress: &'a dyn Progress,
    ) -> Result<impl Iterator<Item = Result<(Stored, usize), JobError>>, JobError> {
        let mut values = self.scan(store, "folding", progress)?.peekable();
        if values.peek().is_none() {
            let others = if let Self::Local(local) = self { local.datastores()? } else { Vec::new() };
            let hint = if others.is_empty() { String::new() } else { format!(": the file has {others:?}") };
            return Err(JobError::Misuse(format!("there is no record of the store {store:?}{hint}")));
        }
        Ok(values.map(|stored| Ok(stored?.weighed())))
    }

    /// The records at `keys`, which must all be there.
    pub(super) fn chosen(&self, store: &str, keys: &[String]) -> Result<Vec<Stored>, JobError> {
        let keys: BTreeSet<_> = keys.iter().collect();
        let found: Vec<_> = if let Self::Dump(_) = self {
            let is_chosen =
                |stored: &Result<Stored, _>| stored.as_ref().map_or(true, |found| keys.contains(&found.key));
            self.scan(store, "", &())?.filter(is_chosen).collect::<Result<_, _>>()?
        } else {
            let places: Vec<_> = keys.iter().map(|key| Place::new(store, *key)).collect();
            let readings = self.read(store, &places)?;
            places.into_iter().zip(readings).filter_map(|(place, reading)| Stored::of(place.key, reading)).collect()
        };
        let present: BTreeSet<_> = found.iter().map(|stored| &stored.key).collect();
        match keys.difference(&present).next() {
            Some(key) => Err(JobError::Misuse(format!("the store {store:?} has no key {key:?}"))),
            None => Ok(found),
        }
    }

    /// Every value of `datastore`.
    pub(super) fn scan<'a>(
        &'a self,
        datastore: &'a str,
        stage: &str,
        progress: &'a dyn Progress,
    ) -> Result<Values<'a>, JobError> {
        match self {
            Self::Local(local) => {
                progress.begin(stage, Some(local.count(datastore)?));
                Ok(Box::new(local.scan(datastore).filter_map(|row| {
                    progress.advance(1);
                    row.map(|(key, entry)| Stored::of(key, Ok(Some(entry)))).map_err(Into::into).transpose()
                })))
            }
            Self::Remote(remote) => {
                let keys = remote.list(datastore, progress)?;
                progress.begin(stage, Some(keys.count_after("")?));
                Ok(scan_remote(remote, datastore, keys, progress))
            }
            Self::Dump(path) => dump::scan(path, stage, progress),
        }
    }

    /// What `places` hold now. `home` is the job's own store. A place outside a local file's stores is not known.
    pub(super) fn read(&self, home: &str, places: &[Place]) -> Result<Vec<Reading>, JobError> {
        match self {
            Self::Remote(remote) => remote.read(home, places),
            Self::Dump(_) => Ok(places.iter().map(|_| Err(NOT_COPIED.into())).collect()),
            Self::Local(local) => {
                let stores = local.datastores()?;
                let read = |place: &Place| {
                    let owner = marker_store(&place.datastore).unwrap_or(&place.datastore);
                    if !stores.iter().any(|store| *store == place.datastore || store == owner) {
                        return Err(NOT_COPIED.into());
                    }
                    // SQLite never waits.
                    let reading = local.read(place.clone(), Intent::Read).now_or_never();
                    reading.ok_or(NOT_COPIED)?.map_err(|error| error.to_string())
                };
                Ok(places.iter().map(read).collect())
            }
        }
    }
}

fn scan_remote<'a>(remote: &'a Remote, datastore: &'a str, keys: Scratch, progress: &'a dyn Progress) -> Values<'a> {
    let mut after = Some(String::new());
    let batches = iter::from_fn(move || {
        Some(match remote.read_next(datastore, &keys, &after.take()?) {
            Err(error) => vec![Err(error)],
            Ok(readings) => {
                after = readings.last().map(|(key, _)| key.clone());
                progress.advance(readings.len() as u64);
                readings.into_iter().filter_map(|(key, reading)| Stored::of(key, reading)).map(Ok).collect()
            }
        })
    });
    Box::new(batches.flatten())
}
