//! The emulator's calls on one entry.

use ledger_core::limits::STORED_BYTES_MAX;
use ledger_core::world::datastore::{Place, Version, Written};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::routes::{Answer, Refusal, Service, timestamp};
use crate::datastore::sqlite::Condition;

#[derive(Deserialize)]
struct Body {
    value: Box<RawValue>,
    etag: Option<String>,
    users: Option<Vec<String>>,
    attributes: Option<Map<String, Value>>,
}

#[derive(Serialize)]
struct EntryReply {
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
}

impl Body {
    /// Never `None`, since leaving users or attributes out clears them.
    fn metadata(&self) -> String {
        let users = self.users.as_ref().filter(|users| !users.is_empty()).map(|users| ("users", json!(users)));
        let attributes = self.attributes.as_ref().filter(|map| !map.is_empty()).map(|map| ("attributes", json!(map)));
        Value::from_iter(users.into_iter().chain(attributes)).to_string()
    }
}

fn not_found() -> Refusal {
    Refusal::new(404, "Entry not found.")
}

fn invalid(error: serde_json::Error) -> Refusal {
    Refusal::new(400, format!("Invalid JSON: {error}"))
}

/// Unlike the revision's id on purpose: a client must not take one for the other.
fn etag(revision_id: &str) -> String {
    format!("etag-{revision_id}")
}

/// The `:` and `,` outside strings.
fn separators(json: &str) -> usize {
    let (mut in_string, mut escaped) = (false, false);
    let is_separator = |byte: &u8| {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        !in_string && b":,".contains(byte)
    };
    json.bytes().filter(is_separator).count()
}

impl Service {
    pub(super) fn entry_path(&self, datastore: &str, id: &str) -> String {
        format!("universes/{}/data-stores/{datastore}/scopes/global/entries/{id}", self.options.universe)
    }

    /// The fields that an entry and a listed revision share.
    pub(super) fn describe(&self, datastore: &str, id: &str, version: &Version) -> Map<String, Value> {
        let fields = [
            ("path", self.entry_path(datastore, id)),
            ("id", id.into()),
            ("revisionId", version.id.clone()),
            ("revisionCreateTime", timestamp(version.at).to_string()),
            ("state", if version.deleted { "DELETED" } else { "ACTIVE" }.into()),
            ("etag", etag(&version.id)),
        ];
        fields.into_iter().map(|(name, text)| (name.into(), text.into())).collect()
    }

    pub(super) fn get(&self, place: &Place, revision: &str) -> Answer {
        if revision.starts_with("latest:") {
            return Err(Refusal::new(501, "The emulator does not read by time."));
        }
        let found = self.store.revision(place, Some(revision).filter(|revision| *revision != "latest"))?;
        let readable = found.filter(|found| !found.version.deleted || self.options.quirks.removed_is_readable);
        let found = readable.ok_or_else(not_found)?;
        let mut fields = self.describe(&place.datastore, &place.key, &found.version);
        fields.insert("createTime".into(), timestamp(found.created_at).to_string().into());
        fields.append(&mut serde_json::from_str(found.metadata.as_deref().unwrap_or("{}")).map_err(invalid)?);
        let value = found.text.map(|text| self.spell(text)).transpose().map_err(invalid)?;
        serde_json::to_string(&EntryReply { fields, value }).map_err(invalid)
    }

    fn spell(&self, text: String) -> serde_json::Result<Box<RawValue>> {
        if self.options.quirks.respells_values {
            return RawValue::from_string(serde_json::to_string_pretty(&serde_json::from_str::<Value>(&text)?)?);
        }
        RawValue::from_string(text)
    }

    pub(super) fn create(&self, place: &Place, body: &[u8]) -> Answer {
        let body = self.parse(body)?;
        let quirks = &self.options.quirks;
        let blocked = quirks.removed_blocks_create && !self.store.versions(place, 1)?.is_empty();
        let created = if blocked { None } else { self.put(place, &body, Condition::Missing)? };
        created.ok_or_else(|| {
            Refusal::new(if quirks.other_conflict_statuses { 409 } else { 400 }, "Entry already exists.")
        })
    }

    pub(super) fn update(&self, place: &Place, body: &[u8], allow_missing: bool) -> Answer {
        let body = self.parse(body)?;
        let quirks = &self.options.quirks;
        // Another process may write the file between the look and the write, which is then judged again.
        loop {
            let newest = self.store.versions(place, 1)?.pop();
            let exists = newest.as_ref().is_some_and(|newest| !(newest.deleted && quirks.restore_needs_allow_missing));
            if !exists && !allow_missing {
                return Err(not_found());
            }
            if let (Some(newest), Some(sent)) = (&newest, body.etag.as_deref().filter(|sent| !sent.is_empty()))
                && sent != etag(&newest.id)
            {
                return Err(Refusal::new(if quirks.other_conflict_statuses { 412 } else { 409 }, "The etag is stale."));
            }
            let condition = newest.as_ref().map_or(Condition::Missing, |newest| Condition::Version(&newest.id));
            if let Some(reply) = self.put(place, &body, condition)? {
                return Ok(reply);
            }
        }
    }

    pub(super) fn delete(&self, place: &Place) -> Answer {
        match self.store.put(place, None, None, Condition::Present)? {
            Written::Stored(_) => Ok(String::new()),
            Written::Conflict => Err(not_found()),
        }
    }

    fn parse(&self, body: &[u8]) -> Result<Body, Refusal> {
        let body: Body = serde_json::from_slice(body).map_err(invalid)?;
        let text = body.value.get();
        if self.options.quirks.size_counts_spaces && text.len() + separators(text) > STORED_BYTES_MAX {
            return Err(Refusal::new(400, "The value is too large."));
        }
        if text == "null" {
            return Err(Refusal::new(400, "The value must not be null."));
        }
        Ok(body)
    }

    /// The new entry, if `condition` held.
    fn put(&self, place: &Place, body: &Body, condition: Condition) -> Result<Option<String>, Refusal> {
        match self.store.put(place, Some(body.value.get()), Some(&body.metadata()), condition)? {
            // The write has landed, so no failure from here on may say that it has not.
            Written::Stored(stamp) => {
                self.get(place, &stamp.tag).map(Some).map_err(|_| Refusal::new(500, "Internal error."))
            }
            Written::Conflict => Ok(None),
        }
    }
}
