//! Listing keys, versions and datastores.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::exchange::is_not_found;
use super::wire::{Page, Resource, escape, parse, to_json, unreadable};
use super::{HttpResponse, Method, OpenCloud};
use crate::world::datastore::{DatastoreError, KeyPage, Place, Version};

pub(super) const KEYS_PER_PAGE: u32 = 256;
pub(super) const ROWS_PER_PAGE: u32 = 100;

pub(super) enum Listed {
    Rows(Page),
    Failed(HttpResponse),
}

pub(super) struct Revision {
    pub(super) version: Version,
    pub(super) etag: String,
}

/// A token is good only with the page size that it came from, which our caller is free to change.
#[derive(Serialize, Deserialize)]
struct Cursor {
    size: u32,
    token: Option<String>,
    /// The last key given out, when the page held more than was wanted.
    after: Option<String>,
}

/// A filter for ids that start like `name`. It stops at a character whose escape in a filter is not documented.
pub(super) fn starting_with(name: &str) -> String {
    let prefix = name.split(|c: char| c == '"' || c == '\\' || c.is_control()).next().unwrap_or_default();
    format!("&filter={}", escape(&format!("id.startsWith(\"{prefix}\")")))
}

impl OpenCloud {
    /// The names of the experience's datastores, in order.
    pub async fn datastores(&self) -> Result<Vec<String>, DatastoreError> {
        let target = format!("{}?maxPageSize={ROWS_PER_PAGE}", self.datastores_path());
        match self.pages(&target, None, |_| false).await? {
            Listed::Rows(page) => {
                let names: BTreeSet<_> =
                    page.rows.into_iter().filter(|row| !row.is_deleted()).map(|row| row.id).collect();
                Ok(names.into_iter().collect())
            }
            Listed::Failed(response) => Err(self.failure(&response, "control:list")),
        }
    }

    /// Joins pages until `enough` says so of one, or the list ends. An empty page does not end it.
    pub(super) async fn pages(
        &self,
        target: &str,
        token: Option<String>,
        enough: impl Fn(&[Resource]) -> bool,
    ) -> Result<Listed, DatastoreError> {
        let mut joined = Page { rows: Vec::new(), next_page_token: token };
        let mut followed = BTreeSet::new();
        loop {
            let token = joined.next_page_token.take();
            let query = token.as_ref().map(|token| format!("&pageToken={}", escape(token))).unwrap_or_default();
            followed.extend(token);
            let response = self.exchange(Method::Get, format!("{target}{query}"), None).await?;
            if response.status != 200 {
                return Ok(Listed::Failed(response));
            }
            let page: Page = parse(&response.body)?;
            joined.next_page_token = page.next_page_token.filter(|token| !token.is_empty());
            if joined.next_page_token.as_ref().is_some_and(|token| followed.contains(token)) {
                return Err(unreadable("its pages go round in a circle"));
            }
            let done = joined.next_page_token.is_none() || enough(&page.rows);
            joined.rows.extend(page.rows);
            if done {
                return Ok(Listed::Rows(joined));
            }
        }
    }

    /// A list of something that does not exist may be a 404 or may be empty.
    pub(super) fn or_empty(&self, listed: Listed, permission: &str) -> Result<Page, DatastoreError> {
        match listed {
            Listed::Rows(page) => Ok(page),
            Listed::Failed(response) if is_not_found(&response) => Ok(Page::default()),
            Listed::Failed(response) => Err(self.failure(&response, permission)),
        }
    }

    /// Newest first. The server's order is not documented, so every page is needed.
    pub(super) async fn revisions(&self, place: &Place) -> Result<Vec<Revision>, DatastoreError> {
        let target = format!("{}:listRevisions?maxPageSize={ROWS_PER_PAGE}", self.entry_path(place)?);
        if place.key.contains('/') {
            // Fails if the key would be taken for another.
            self.read_entry(place).await?;
        }
        let rows = self.or_empty(self.pages(&target, None, |_| false).await?, "versions:list")?.rows;
        if rows.is_empty() {
            self.require_datastore(&place.datastore).await?;
        }
        let mut revisions = Vec::with_capacity(rows.len());
        for row in rows {
            let version = Version { at: row.written_at()?, deleted: row.is_deleted(), id: row.revision_id };
            revisions.push(Revision { version, etag: row.etag });
        }
        revisions.sort_by(|a, b| b.version.at.total_cmp(&a.version.at));
        Ok(revisions)
    }

    pub(super) async fn key_page(
        &self,
        datastore: &str,
        cursor: Option<&str>,
        limit: u32,
    ) -> Result<KeyPage, DatastoreError> {
        let limit = limit.clamp(1, KEYS_PER_PAGE);
        let Cursor { size, token, after } = match cursor.map(serde_json::from_str) {
            None => Cursor { size: limit, token: None, after: None },
            Some(Ok(cursor)) => cursor,
            Some(Err(_)) => return Err(DatastoreError::Rejected("the cursor is not Open Cloud's".into())),
        };
        let target = format!("{}?maxPageSize={size}", self.entries_path(datastore)?);
        let page = match self.pages(&target, token.clone(), |rows| !rows.is_empty()).await? {
            // Part of the way through, a 404 must not pass for the end of the list.
            Listed::Failed(response) if token.is_some() => return Err(self.failure(&response, "objects:list")),
            listed => self.or_empty(listed, "objects:list")?,
        };
        if page.rows.is_empty() {
            self.require_datastore(datastore).await?;
        } else {
            self.trust(datastore);
        }
        let wanted = |row: &Resource| !row.is_deleted() && Some(&row.id) > after.as_ref();
        let mut keys: Vec<String> = page.rows.into_iter().filter(wanted).map(|row| row.id).collect();
        keys.sort_unstable();
        let next = if keys.len() > limit as usize {
            keys.truncate(limit as usize);
            Some(Cursor { size, token, after: keys.last().cloned() })
        } else {
            page.next_page_token.map(|token| Cursor { size, token: Some(token), after: None })
        };
        Ok(KeyPage { keys, next: next.as_ref().map(to_json) })
    }
}
