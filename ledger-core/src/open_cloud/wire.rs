//! The paths and JSON bodies of Open Cloud v2.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::OpenCloud;
use crate::world::datastore::{DatastoreError, Place, Stamp, check_name};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn escape(text: &str) -> impl Display {
    utf8_percent_encode(text, RESERVED)
}

fn segment(what: &str, name: &str) -> Result<impl Display, DatastoreError> {
    check_name(what, name)?;
    if matches!(name, "." | "..") {
        return Err(DatastoreError::Rejected(format!("Open Cloud cannot address the {what} {name:?}: URLs drop it")));
    }
    Ok(escape(name))
}

impl OpenCloud {
    pub(super) fn datastores_path(&self) -> String {
        format!("/cloud/v2/universes/{}/data-stores", self.options.universe)
    }

    pub(super) fn entries_path(&self, datastore: &str) -> Result<String, DatastoreError> {
        Ok(format!("{}/{}/scopes/global/entries", self.datastores_path(), segment("datastore name", datastore)?))
    }

    pub(super) fn entry_path(&self, place: &Place) -> Result<String, DatastoreError> {
        Ok(format!("{}/{}", self.entries_path(&place.datastore)?, segment("key", &place.key)?))
    }
}

/// An entry, a revision or a datastore. Which fields are filled depends on the call.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Resource {
    pub(super) id: String,
    pub(super) value: Option<Box<RawValue>>,
    pub(super) etag: String,
    pub(super) revision_id: String,
    pub(super) users: Option<Box<RawValue>>,
    pub(super) attributes: Option<Box<RawValue>>,
    revision_create_time: String,
    state: String,
}

impl Resource {
    pub(super) fn is_deleted(&self) -> bool {
        self.state == "DELETED"
    }

    /// A marker's age is counted from this time, so a reply without one is not guessed at.
    pub(super) fn written_at(&self) -> Result<f64, DatastoreError> {
        let time: jiff::Timestamp =
            self.revision_create_time.parse().map_err(|_| unreadable("it has no valid time"))?;
        Ok(time.as_duration().as_secs_f64())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Page {
    #[serde(rename = "dataStoreEntries", alias = "dataStores")]
    pub(super) rows: Vec<Resource>,
    pub(super) next_page_token: Option<String>,
}

/// What an update must send back beside the value, or Roblox clears it. As JSON it is a stamp's tag.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tag {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) etag: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) users: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) attributes: Option<Box<RawValue>>,
}

impl Tag {
    pub(super) fn stamp(&self, written_at: f64) -> Stamp {
        Stamp { tag: to_json(self), written_at }
    }

    pub(super) fn body(&self, value: &RawValue) -> String {
        #[derive(Serialize)]
        struct Body<'a> {
            value: &'a RawValue,
            #[serde(flatten)]
            tag: &'a Tag,
        }
        to_json(&Body { value, tag: self })
    }
}

/// An error from the datastore service, or with `errors` from the gateway before it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Failure {
    pub(super) message: String,
    pub(super) errors: Vec<Failure>,
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("strings, numbers and raw JSON always serialise")
}

pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a str) -> Result<T, DatastoreError> {
    // The parser's own message would quote the reply.
    serde_json::from_str(body).map_err(|_| unreadable("it is not the JSON expected"))
}

pub(super) fn unreadable(why: &str) -> DatastoreError {
    DatastoreError::Unavailable(format!("Open Cloud's reply cannot be read: {why}"))
}
