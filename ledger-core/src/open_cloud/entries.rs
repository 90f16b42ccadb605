//! Reading, writing and removing one entry.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use super::exchange::{is_not_found, quote};
use super::missing::unaddressable;
use super::wire::{Resource, Tag, escape, parse, unreadable};
use super::{HttpResponse, Method, OpenCloud};
use crate::world::datastore::DatastoreError::{self, Rejected};
use crate::world::datastore::{Entry, Place, Written, check_size};

const CLOCK_DIFFERENCE_SECONDS_MAX: f64 = 300.0;

impl OpenCloud {
    pub(super) async fn read_entry(&self, place: &Place) -> Result<Option<Entry>, DatastoreError> {
        match self.get(place, "latest").await? {
            Some(resource) => entry_of(resource),
            None => self.confirm_missing(place).await?.map_or(Ok(None), entry_of),
        }
    }

    pub(super) async fn read_revision(&self, place: &Place, id: &str) -> Result<Option<String>, DatastoreError> {
        if let Some(resource) = self.get(place, id).await? {
            return Ok(entry_of(resource)?.map(|entry| entry.text));
        }
        // A removal and a version that is gone both read as 404.
        let revisions = self.revisions(place).await?;
        let is_removal = revisions.iter().any(|revision| revision.version.id == id && revision.version.deleted);
        if is_removal { Ok(None) } else { Err(place.no_version(id)) }
    }

    /// `None` is a bare 404. The revision is always named, or a key's own `@` would be taken for one.
    pub(super) async fn get(&self, place: &Place, revision: &str) -> Result<Option<Resource>, DatastoreError> {
        let target = format!("{}@{}", self.entry_path(place)?, escape(revision));
        let response = self.exchange(Method::Get, target, None).await?;
        if is_not_found(&response) {
            return Ok(None);
        }
        if response.status != 200 {
            let permission = if revision == "latest" { "objects:read" } else { "objects:read or versions:read" };
            return Err(self.failure(&response, permission));
        }
        let resource: Resource = parse(&response.body)?;
        let id = percent_decode_str(&resource.id).decode_utf8_lossy();
        if place.key.contains('/') && !resource.id.contains(&place.key) && !id.contains(&place.key) {
            return Err(unaddressable(place));
        }
        resource.written_at()?;
        self.trust(&place.datastore);
        Ok(Some(resource))
    }

    pub(super) async fn write_entry(
        &self,
        place: &Place,
        text: &str,
        expected: Option<&str>,
    ) -> Result<Written, DatastoreError> {
        self.entry_path(place)?;
        check_size(text)?;
        let value = serde_json::from_str(text).map_err(|error| Rejected(format!("the value is not JSON: {error}")))?;
        self.check_clock(place).await?;
        let Some(expected) = expected else { return self.create(place, value).await };
        let tag = serde_json::from_str(expected).map_err(|_| Rejected("the stamp is not Open Cloud's".into()))?;
        let response = self.update(place, value, &tag).await?;
        match response.status {
            200 => stored(&response, tag),
            409 | 412 => Ok(Written::Conflict),
            404 if is_not_found(&response) => Ok(Written::Conflict),
            // How an update of a removed entry is refused is not documented.
            400 if self.read_entry(place).await?.is_none() => Ok(Written::Conflict),
            _ => Err(self.failure(&response, "objects:update")),
        }
    }

    /// Never with `allowMissing` or without an etag: either would write over whoever came first.
    async fn update(&self, place: &Place, value: &RawValue, tag: &Tag) -> Result<HttpResponse, DatastoreError> {
        if tag.etag.is_empty() {
            return Err(Rejected(format!("Open Cloud gave no etag for key {:?}, so no write is safe", place.key)));
        }
        self.exchange(Method::Patch, self.entry_path(place)?, Some(tag.body(value))).await
    }

    async fn create(&self, place: &Place, value: &RawValue) -> Result<Written, DatastoreError> {
        self.require_datastore(&place.datastore).await?;
        let target = format!("{}?id={}", self.entries_path(&place.datastore)?, escape(&place.key));
        let response = self.exchange(Method::Post, target, Some(Tag::default().body(value))).await?;
        let permission = "objects:create (and control:create for a new datastore)";
        match response.status {
            200 | 201 => return stored(&response, Tag::default()),
            400 | 409 | 412 => {}
            _ => return Err(self.failure(&response, permission)),
        }
        // A lost race, a removed entry in the way and bad input all get the same status.
        let removal_etag = match self.get(place, "latest").await? {
            Some(current) if current.is_deleted() => current.etag,
            Some(_) => return Ok(Written::Conflict),
            None => match self.revisions(place).await?.into_iter().next() {
                Some(newest) if newest.version.deleted => newest.etag,
                Some(_) => return Ok(Written::Conflict),
                None if quote(&response).contains("already exists") => return Ok(Written::Conflict),
                None => return Err(self.failure(&response, permission)),
            },
        };
        self.restore(place, value, Tag { etag: removal_etag, ..Tag::default() }).await
    }

    /// Writes over a removal, by its etag.
    async fn restore(&self, place: &Place, value: &RawValue, tag: Tag) -> Result<Written, DatastoreError> {
        let response = self.update(place, value, &tag).await?;
        match response.status {
            200 => stored(&response, tag),
            409 | 412 => Ok(Written::Conflict),
            400 | 404 => Err(Rejected(format!(
                "key {:?} was removed, and Open Cloud will not write it again on the condition that nobody else has: \
                 a game server must write it first ({})",
                place.key,
                quote(&response)
            ))),
            _ => Err(self.failure(&response, "objects:update")),
        }
    }

    pub(super) async fn remove_entry(&self, place: &Place) -> Result<(), DatastoreError> {
        // A key with a slash might be taken for another, which a read notices and a removal would not.
        if place.key.contains('/') && self.read_entry(place).await?.is_none() {
            return Ok(());
        }
        self.check_clock(place).await?;
        let response = self.exchange(Method::Delete, self.entry_path(place)?, None).await?;
        match response.status {
            200 | 204 => Ok(()),
            404 if is_not_found(&response) => self.require_datastore(&place.datastore).await,
            _ => Err(self.failure(&response, "objects:delete")),
        }
    }

    /// DIFFERS: Ledger writes whatever its clock says. An op's time expires other servers' reservations and names,
    /// so a machine whose clock is wrong must not write.
    async fn check_clock(&self, place: &Place) -> Result<(), DatastoreError> {
        let agrees = |lead: f64| lead.abs() <= CLOCK_DIFFERENCE_SECONDS_MAX;
        if !self.clock_lead.get().is_some_and(agrees) {
            self.get(place, "latest").await?;
        }
        match self.clock_lead.get() {
            Some(lead) if !agrees(lead) => Err(Rejected(format!(
                "this machine's clock is {} seconds {} Open Cloud's, and writes need it within \
                 {CLOCK_DIFFERENCE_SECONDS_MAX}: set the clock",
                lead.abs() as u64,
                if lead > 0.0 { "ahead of" } else { "behind" }
            ))),
            _ => Ok(()),
        }
    }
}

fn entry_of(resource: Resource) -> Result<Option<Entry>, DatastoreError> {
    if resource.is_deleted() {
        return Ok(None);
    }
    let written_at = resource.written_at()?;
    let Resource { value, etag, users, attributes, .. } = resource;
    let text = Box::<str>::from(value.ok_or_else(|| unreadable("the entry has no value"))?).into();
    Ok(Some(Entry { text, stamp: Tag { etag, users, attributes }.stamp(written_at) }))
}

/// The users and attributes are those we sent, whether or not the reply repeats them.
fn stored(response: &HttpResponse, sent: Tag) -> Result<Written, DatastoreError> {
    let resource: Resource = parse(&response.body)?;
    let written_at = resource.written_at()?;
    Ok(Written::Stored(Tag { etag: resource.etag, ..sent }.stamp(written_at)))
}
