//! Reading a whole store in constant memory, and filling one in batches.

use ledger_core::world::datastore::{DatastoreError, Entry, Place, Stamp};
use rusqlite::{Row, Transaction};

use super::rows::check_json;
use super::{Sqlite, failed};

/// A value copied from another datastore.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported {
    /// Where it goes.
    pub place: Place,
    /// Its JSON text.
    pub text: String,
    /// When the source last wrote it, which decides when a transaction's marker is dead.
    pub written_at: f64,
}

/// While this lives, its handle reads the store as of one moment and cannot write. Other handles carry on.
pub struct Snapshot<'a> {
    _reading: Transaction<'a>,
}

impl Sqlite {
    /// The names of the datastores that were ever written, in order.
    pub fn datastores(&self) -> Result<Vec<String>, DatastoreError> {
        let query = "SELECT datastore FROM keys WHERE datastore > ?1 ORDER BY datastore LIMIT 1";
        let mut names: Vec<String> = Vec::new();
        // One seek for each name, where DISTINCT could walk every key.
        while let Some(name) = self.select(query, [names.last().map_or("", |last| last)], |row| row.get(0))?.pop() {
            names.push(name);
        }
        Ok(names)
    }

    /// How many keys of `datastore` hold a value.
    pub fn count(&self, datastore: &str) -> Result<u64, DatastoreError> {
        let query = "SELECT count(*) FROM keys WHERE datastore = ?1 AND NOT removed";
        Ok(self.select(query, [datastore], |row| row.get(0))?.pop().map_or(0, i64::unsigned_abs))
    }

    /// Each key of `datastore` that holds a value, in order of their bytes, one in memory at a time.
    pub fn scan<'a>(&'a self, datastore: &'a str) -> impl Iterator<Item = Result<(String, Entry), DatastoreError>> {
        let query = "SELECT keys.key, id, written_at, text FROM keys JOIN versions ON id = version
                     WHERE keys.datastore = ?1 AND keys.key > ?2 AND NOT removed ORDER BY keys.key LIMIT 1";
        let read = |row: &Row| {
            let stamp = Stamp { tag: row.get::<_, i64>(1)?.to_string(), written_at: row.get(2)? };
            Ok((row.get::<_, String>(0)?, Entry { text: row.get(3)?, stamp }))
        };
        let mut after = Some(String::new());
        std::iter::from_fn(move || {
            let next = self.select(query, (datastore, after.take()?), read).map(|mut rows| rows.pop()).transpose()?;
            after = next.as_ref().ok().map(|(key, _)| key.clone());
            Some(next)
        })
    }

    /// Fixes what this handle reads, so that money moving between keys is seen once.
    pub fn snapshot(&self) -> Result<Snapshot<'_>, DatastoreError> {
        let reading = self.connection.unchecked_transaction().map_err(failed)?;
        // The moment is that of the first read.
        self.select("SELECT 1 FROM keys LIMIT 1", [], |_| Ok(()))?;
        Ok(Snapshot { _reading: reading })
    }

    /// Stores all of `batch` or none, each as its key's newest version. A value already so stored is skipped.
    ///
    /// `bookmark` is a name and a value saved in the same step, so that a copy which was cut short can resume.
    pub fn import(&self, batch: &[Imported], bookmark: Option<(&str, &str)>) -> Result<(), DatastoreError> {
        let transaction = self.begin_writing()?;
        for Imported { place, text, written_at } in batch {
            check_json(text)?;
            let newest = self.revision(place, None)?;
            if !newest.is_some_and(|newest| newest.version.at == *written_at && newest.text.as_ref() == Some(text)) {
                self.append(place, Some(text), None, *written_at)?;
            }
        }
        if let Some(bookmark) = bookmark {
            self.execute("INSERT OR REPLACE INTO bookmarks VALUES (?1, ?2)", bookmark)?;
        }
        transaction.commit().map_err(failed)
    }

    /// What [`import`](Self::import) last saved under `name`.
    pub fn bookmark(&self, name: &str) -> Result<Option<String>, DatastoreError> {
        Ok(self.select("SELECT value FROM bookmarks WHERE name = ?1", [name], |row| row.get(0))?.pop())
    }
}
