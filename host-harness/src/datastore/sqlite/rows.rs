//! Reading and writing one key's versions.

use ledger_core::world::datastore::{DatastoreError, Entry, KeyPage, Place, Stamp, Version, Written, check_size};
use rusqlite::{Params, Row, Transaction, TransactionBehavior};
use serde::de::IgnoredAny;

use super::{Sqlite, failed};

const VERSIONS_KEPT: u32 = 100;

/// One version of a key, whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    /// Its id and time.
    pub version: Version,
    /// Its value, which a removal lacks.
    pub text: Option<String>,
    /// The users and attributes that Open Cloud keeps beside the value.
    pub metadata: Option<String>,
    /// When the key was first written, in seconds since 1970.
    pub created_at: f64,
}

impl Revision {
    pub(super) fn into_entry(self) -> Option<Entry> {
        Some(Entry { text: self.text?, stamp: Stamp { tag: self.version.id, written_at: self.version.at } })
    }
}

/// What a key must hold for a change to be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition<'a> {
    /// No value: it was never written, or was removed.
    Missing,
    /// Any value.
    Present,
    /// The version with this id, as its newest.
    Version(&'a str),
}

pub(super) fn check_json(text: &str) -> Result<(), DatastoreError> {
    let parsed = serde_json::from_str::<IgnoredAny>(text);
    parsed.map(drop).map_err(|error| DatastoreError::Rejected(format!("the value is not JSON: {error}")))
}

fn version_of(row: &Row) -> rusqlite::Result<Version> {
    Ok(Version { id: row.get::<_, i64>(0)?.to_string(), at: row.get(1)?, deleted: row.get(2)? })
}

impl Sqlite {
    /// The version with this `id`, or with none the newest, which may be a removal.
    pub fn revision(&self, place: &Place, id: Option<&str>) -> Result<Option<Revision>, DatastoreError> {
        place.check()?;
        let query = "SELECT id, written_at, text IS NULL, text, metadata, created_at
                     FROM keys JOIN versions USING (datastore, key)
                     WHERE datastore = ?1 AND key = ?2 AND id = coalesce(?3, version)";
        // Ids count from 1, so one that is no number matches nothing.
        let id = id.map(|id| id.parse::<i64>().unwrap_or(0));
        let read = |row: &Row| {
            Ok(Revision {
                version: version_of(row)?,
                text: row.get(3)?,
                metadata: row.get(4)?,
                created_at: row.get(5)?,
            })
        };
        Ok(self.select(query, (&place.datastore, &place.key, id), read)?.pop())
    }

    /// The key's last `limit` versions, newest first.
    pub fn versions(&self, place: &Place, limit: u32) -> Result<Vec<Version>, DatastoreError> {
        place.check()?;
        let query = "SELECT id, written_at, text IS NULL FROM versions
                     WHERE datastore = ?1 AND key = ?2 ORDER BY id DESC LIMIT ?3";
        self.select(query, (&place.datastore, &place.key, limit), version_of)
    }

    /// At most `limit` keys that start with `prefix`'s key, in order of their bytes, after the key `cursor`.
    pub fn keys(
        &self,
        prefix: &Place,
        cursor: Option<&str>,
        limit: u32,
        with_removed: bool,
    ) -> Result<KeyPage, DatastoreError> {
        let limit = limit.max(1);
        let after = cursor.unwrap_or_default();
        let query = "SELECT key FROM keys WHERE datastore = ?1 AND key >= ?2 AND key != ?3 AND (?4 OR NOT removed)
                     ORDER BY key LIMIT ?5 + 1";
        let arguments = (&prefix.datastore, after.max(&prefix.key), after, with_removed, limit);
        let mut keys: Vec<String> = self.select(query, arguments, |row| row.get(0))?;
        keys.retain(|key| key.starts_with(&prefix.key));
        let more = keys.len() > limit as usize;
        keys.truncate(limit as usize);
        Ok(KeyPage { next: keys.last().filter(|_| more).cloned(), keys })
    }

    /// Stores `text`, or with none a removal, if `condition` holds. Without `metadata` a value keeps what it had.
    pub fn put(
        &self,
        place: &Place,
        text: Option<&str>,
        metadata: Option<&str>,
        condition: Condition,
    ) -> Result<Written, DatastoreError> {
        place.check()?;
        text.map_or(Ok(()), |text| check_size(text).and_then(|()| check_json(text)))?;
        let transaction = self.begin_writing()?;
        let query = "SELECT id, written_at, removed, metadata FROM keys JOIN versions ON id = version
                     WHERE keys.datastore = ?1 AND keys.key = ?2";
        let read = |row: &Row| Ok((version_of(row)?, row.get::<_, Option<String>>(3)?));
        let (newest, kept) = self.select(query, (&place.datastore, &place.key), read)?.pop().unzip();
        let present = newest.as_ref().is_some_and(|newest| !newest.deleted);
        let holds = match condition {
            Condition::Missing => !present,
            Condition::Present => present,
            Condition::Version(id) => newest.is_some_and(|newest| newest.id == id),
        };
        if !holds {
            return Ok(Written::Conflict);
        }
        let kept = kept.flatten();
        let stamp = self.append(place, text, text.and(metadata.or(kept.as_deref())), (self.now)())?;
        transaction.commit().map_err(failed)?;
        Ok(Written::Stored(stamp))
    }

    /// Takes the write lock at once, so that what is read next stays true until the commit.
    pub(super) fn begin_writing(&self) -> Result<Transaction<'_>, DatastoreError> {
        Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate).map_err(failed)
    }

    /// Adds a version inside the caller's transaction.
    pub(super) fn append(
        &self,
        Place { datastore, key }: &Place,
        text: Option<&str>,
        metadata: Option<&str>,
        written_at: f64,
    ) -> Result<Stamp, DatastoreError> {
        self.execute(
            "INSERT INTO versions (datastore, key, written_at, metadata, text) VALUES (?1, ?2, ?3, ?4, ?5)",
            (datastore, key, written_at, metadata, text),
        )?;
        let id = self.connection.last_insert_rowid();
        self.execute(
            "INSERT INTO keys VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET version = ?3, removed = ?4",
            (datastore, key, id, text.is_none(), written_at),
        )?;
        self.execute(
            "DELETE FROM versions WHERE id IN
             (SELECT id FROM versions WHERE datastore = ?1 AND key = ?2 ORDER BY id DESC LIMIT -1 OFFSET ?3)",
            (datastore, key, VERSIONS_KEPT),
        )?;
        Ok(Stamp { tag: id.to_string(), written_at })
    }

    pub(super) fn execute(&self, statement: &str, arguments: impl Params) -> Result<(), DatastoreError> {
        self.connection
            .prepare_cached(statement)
            .and_then(|mut ready| ready.execute(arguments))
            .map(drop)
            .map_err(failed)
    }

    pub(super) fn select<T>(
        &self,
        query: &str,
        arguments: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, DatastoreError> {
        let mut ready = self.connection.prepare_cached(query).map_err(failed)?;
        ready.query_map(arguments, read).and_then(Iterator::collect).map_err(failed)
    }
}
