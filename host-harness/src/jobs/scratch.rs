//! A set that may be larger than memory.

use rusqlite::{Connection, OptionalExtension};

use super::JobError;

/// A sorted set of pairs of texts in a temporary file, which goes when this is dropped or the process is killed.
pub(super) struct Scratch(Connection);

impl Scratch {
    pub(super) fn new() -> Result<Self, JobError> {
        // SQLite takes an empty name to mean such a file. One open transaction spares a commit for each row.
        let connection = Connection::open("")?;
        connection.execute_batch(
            "PRAGMA journal_mode = OFF; BEGIN;
             CREATE TABLE pairs (name TEXT, member TEXT, PRIMARY KEY (name, member)) WITHOUT ROWID;",
        )?;
        Ok(Self(connection))
    }

    /// Adds `member` under `name`, and gives whether it is new there.
    pub(super) fn insert(&self, name: &str, member: &str) -> Result<bool, JobError> {
        Ok(self.0.prepare_cached("INSERT OR IGNORE INTO pairs VALUES (?1, ?2)")?.execute([name, member])? > 0)
    }

    pub(super) fn contains(&self, name: &str, member: &str) -> Result<bool, JobError> {
        Ok(self.0.prepare_cached("SELECT 1 FROM pairs WHERE name = ?1 AND member = ?2")?.exists([name, member])?)
    }

    /// How many names come after `after`.
    pub(super) fn count_after(&self, after: &str) -> Result<u64, JobError> {
        let query = "SELECT count(DISTINCT name) FROM pairs WHERE name > ?1";
        Ok(self.0.query_row(query, [after], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    pub(super) fn members(&self, name: &str) -> Result<Vec<String>, JobError> {
        let mut query = self.0.prepare_cached("SELECT member FROM pairs WHERE name = ?1 ORDER BY member")?;
        Ok(query.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The first name after `after` that has at least `members_min` members.
    pub(super) fn next_name(&self, after: &str, members_min: u32) -> Result<Option<String>, JobError> {
        let query = "SELECT name FROM pairs WHERE name > ?1 GROUP BY name HAVING count(*) >= ?2 ORDER BY name LIMIT 1";
        Ok(self.0.prepare_cached(query)?.query_row((after, members_min), |row| row.get(0)).optional()?)
    }

    /// The names that have at least `members_min` members, in order of their bytes.
    pub(super) fn names(&self, members_min: u32) -> impl Iterator<Item = Result<String, JobError>> {
        let mut after = Some(String::new());
        std::iter::from_fn(move || {
            let next = self.next_name(&after.take()?, members_min).transpose()?;
            after = next.as_ref().ok().cloned();
            Some(next)
        })
    }
}
