//! A file of entries as a job's source.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use ledger_core::world::datastore::{Entry, Place, Stamp};
use tempfile::NamedTempFile;

use super::remote::Reading;
use super::scratch::Scratch;
use super::source::{NOT_COPIED, Stored, Values};
use super::{JobError, Progress, Source};
use crate::input::{Item, Items};

fn open(path: &Path) -> Result<Box<dyn Read + Send>, JobError> {
    let cannot = |cause: &dyn std::fmt::Display| JobError::Misuse(format!("cannot open {path:?}: {cause}"));
    match path {
        _ if path == "-" => Ok(Box::new(io::stdin())),
        _ if path.is_dir() => Err(cannot(&"it is a folder")),
        _ if path.extension().is_some_and(|extension| extension == "db") => Err(cannot(&"a local store follows --db")),
        _ => Ok(Box::new(File::open(path).map_err(|error| cannot(&error))?)),
    }
}

/// The values of a dump. One that has no key of its own is named by its place, as in `#12:1`, which no key can be.
pub(super) fn scan<'a>(path: &Path, stage: &str, progress: &'a dyn Progress) -> Result<Values<'a>, JobError> {
    // In a dump, an array with nothing in it is a list of no entries, and not an empty record.
    let is_empty_list = |item: &Item| item.origin.id.is_none() && serde_json::from_str::<[(); 0]>(&item.text).is_ok();
    let items = Items::new(open(path)?).filter(move |item| !item.as_ref().is_ok_and(is_empty_list));
    let file_bytes = path.metadata().ok().filter(Metadata::is_file).map(|file| file.len());
    progress.begin(stage, file_bytes);
    let keys = Scratch::new()?;
    Ok(Box::new(items.map(move |item| {
        let (id, position, text) = match item {
            Ok(item) => (item.origin.id, item.origin.position, Ok(item.text)),
            Err(problem) => {
                (problem.id, problem.position, Err(format!("line {}: {}", problem.position.line, problem.message)))
            }
        };
        progress.advance(if file_bytes.is_some() { text.as_ref().map_or(0, String::len) as u64 } else { 1 });
        let (key, text) = match id.filter(|id| !id.is_empty()) {
            Some(key) if keys.insert(&key, "")? => (key, text),
            Some(key) => (format!("#{position}"), Err(format!("line {} repeats the key {key:?}", position.line))),
            None => (format!("#{position}"), text),
        };
        Ok(Stored { key, text, written_at: None })
    })))
}

/// A copy of the dump, if it is one that can be read only once, such as a pipe.
pub(super) fn spool(path: &Path) -> Result<Option<NamedTempFile>, JobError> {
    if path != "-" && path.is_file() {
        return Ok(None);
    }
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut open(path)?, &mut copy)?;
    Ok(Some(copy))
}

/// Some values of a dump, to be read by key.
pub(super) struct Excerpt<'a> {
    store: &'a str,
    texts: Scratch,
    problems: Scratch,
}

impl<'a> Excerpt<'a> {
    pub(super) fn gather(
        dump: &Source,
        store: &'a str,
        keys: &Scratch,
        progress: &dyn Progress,
    ) -> Result<Self, JobError> {
        let excerpt = Self { store, texts: Scratch::new()?, problems: Scratch::new()? };
        if keys.count_after("")? == 0 {
            return Ok(excerpt);
        }
        for stored in dump.scan(store, "gathering", progress)? {
            match stored? {
                Stored { key, .. } if !keys.contains(&key, "")? => false,
                Stored { key, text: Ok(text), .. } => excerpt.texts.insert(&key, &text)?,
                Stored { key, text: Err(cause), .. } => excerpt.problems.insert(&key, &cause)?,
            };
        }
        Ok(excerpt)
    }

    /// A key that the dump lacks is not known to be missing, since a dump may be part of a store.
    pub(super) fn read(&self, places: &[Place]) -> Result<Vec<Reading>, JobError> {
        let read = |place: &Place| {
            Ok(match self.texts.members(&place.key)?.pop().filter(|_| place.datastore == self.store) {
                Some(text) => Ok(Some(Entry { text, stamp: Stamp { tag: String::new(), written_at: 0.0 } })),
                None => Err(self.problems.members(&place.key)?.pop().unwrap_or(NOT_COPIED.into())),
            })
        };
        places.iter().map(read).collect()
    }
}
