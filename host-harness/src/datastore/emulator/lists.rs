//! The emulator's lists and their page tokens.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ledger_core::world::datastore::Place;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::routes::{Answer, Query, Refusal, Service};

const PAGE_ROWS_DEFAULT: u32 = 10;
const PAGE_KEYS_MAX: u32 = 256;
const PAGE_ROWS_MAX: u32 = 100;

#[derive(Default, Serialize, Deserialize)]
struct Token {
    /// The other parameters, which may not change between pages.
    query: Query,
    after: Option<String>,
    follows_empty_page: bool,
}

/// A page's rows, and where the next begins.
type Rows = (Vec<Value>, Option<String>);

fn prefix(query: &Query) -> Result<String, Refusal> {
    let Some(filter) = query.get("filter").filter(|filter| !filter.is_empty()) else { return Ok(String::new()) };
    let quoted = filter.strip_circumfix("id.startsWith(", ')');
    quoted.and_then(|quoted| serde_json::from_str(quoted).ok()).ok_or_else(|| Refusal::new(400, "Invalid filter."))
}

/// The first `size` of `rows`, each of which comes with the cursor that follows it.
fn first_rows(mut rows: impl Iterator<Item = (String, Value)>, size: u32) -> Rows {
    let (mut cursors, page): (Vec<_>, Vec<_>) = rows.by_ref().take(size as usize).unzip();
    (page, rows.next().and(cursors.pop()))
}

impl Service {
    pub(super) fn list_datastores(&self, query: &Query) -> Answer {
        let prefix = prefix(query)?;
        self.page("dataStores", query, PAGE_ROWS_MAX, |after, size| {
            let names = self.store.datastores()?.into_iter();
            let rows = names.filter(|name| name.starts_with(&prefix) && Some(name.as_str()) > after).map(|name| {
                let path = format!("universes/{}/data-stores/{name}", self.options.universe);
                (name.clone(), json!({ "path": path, "id": name, "state": "ACTIVE" }))
            });
            Ok(first_rows(rows, size))
        })
    }

    pub(super) fn list_keys(&self, datastore: &str, query: &Query) -> Answer {
        let prefix = Place::new(datastore, prefix(query)?);
        let with_removed = query.get("showDeleted").is_some_and(|value| value == "true");
        self.page("dataStoreEntries", query, PAGE_KEYS_MAX, |after, size| {
            let page = self.store.keys(&prefix, after, size, with_removed)?;
            let rows = page.keys.iter().map(|key| json!({ "path": self.entry_path(datastore, key), "id": key }));
            Ok((rows.collect(), page.next))
        })
    }

    pub(super) fn list_revisions(&self, place: &Place, query: &Query) -> Answer {
        if query.get("filter").is_some_and(|filter| !filter.is_empty()) {
            return Err(Refusal::new(501, "The emulator does not filter revisions."));
        }
        self.page("dataStoreEntries", query, PAGE_ROWS_MAX, |after, size| {
            let mut versions = self.store.versions(place, u32::MAX)?;
            if self.options.quirks.oldest_revision_first {
                versions.reverse();
            }
            let given = versions.iter().position(|version| Some(version.id.as_str()) == after).map_or(0, |at| at + 1);
            let rows = versions[given..].iter().map(|version| {
                let id = format!("{}@{}", place.key, version.id);
                (version.id.clone(), self.describe(&place.datastore, &id, version).into())
            });
            Ok(first_rows(rows, size))
        })
    }

    fn page(
        &self,
        field: &str,
        query: &Query,
        size_max: u32,
        rows: impl FnOnce(Option<&str>, u32) -> Result<Rows, Refusal>,
    ) -> Answer {
        let mut query = query.clone();
        let token = match query.remove("pageToken").filter(|token| !token.is_empty()) {
            None => Token::default(),
            Some(token) => (STANDARD.decode(token).ok())
                .and_then(|json| serde_json::from_slice::<Token>(&json).ok())
                .filter(|token| token.query == query)
                .ok_or_else(|| Refusal::new(400, "The page token does not belong to these parameters."))?,
        };
        let size = match query.get("maxPageSize").map(|size| size.parse::<u32>()) {
            None | Some(Ok(0)) => PAGE_ROWS_DEFAULT,
            Some(Ok(size)) => size.min(size_max),
            Some(Err(_)) => return Err(Refusal::new(400, "Invalid maxPageSize.")),
        };
        let mut page = json!({});
        let next = if self.options.quirks.empty_pages && !token.follows_empty_page {
            Some(Token { query, after: token.after, follows_empty_page: true })
        } else {
            let (rows, after) = rows(token.after.as_deref(), size)?;
            if !rows.is_empty() {
                page[field] = rows.into();
            }
            after.map(|after| Token { query, after: Some(after), follows_empty_page: false })
        };
        if let Some(next) = next {
            page["nextPageToken"] = STANDARD.encode(json!(next).to_string()).into();
        }
        Ok(page.to_string())
    }
}
