//! Which call a request is, whether its key may make it, and how it is refused.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::SystemTime;

use hyper::{Method, Uri};
use jiff::Timestamp;
use ledger_core::world::datastore::{DatastoreError, Place};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{EmulatorOptions, Permissions};
use crate::datastore::Sqlite;
use crate::datastore::open_cloud::ApiKey;

/// The body of a 200, or a refusal.
pub(super) type Answer = Result<String, Refusal>;
pub(super) type Query = BTreeMap<String, String>;

pub(super) struct Refusal {
    pub(super) status: u16,
    message: String,
    from_gateway: bool,
}

impl Refusal {
    pub(super) fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), from_gateway: false }
    }

    pub(super) fn gateway(status: u16, message: &str) -> Self {
        Self { from_gateway: true, ..Self::new(status, message) }
    }

    pub(super) fn body(&self, named_code: bool) -> String {
        if self.from_gateway {
            return json!({ "errors": [{ "code": 0, "message": self.message }] }).to_string();
        }
        let (number, name) = match self.status {
            400 => (3, "INVALID_ARGUMENT"),
            403 => (7, "PERMISSION_DENIED"),
            404 => (5, "NOT_FOUND"),
            409 => (10, "ABORTED"),
            412 => (9, "FAILED_PRECONDITION"),
            429 => (8, "RESOURCE_EXHAUSTED"),
            501 => (12, "NOT_IMPLEMENTED"),
            503 => (14, "UNAVAILABLE"),
            _ => (13, "INTERNAL"),
        };
        json!({ "code": if named_code { json!(name) } else { json!(number) }, "message": self.message }).to_string()
    }
}

impl From<DatastoreError> for Refusal {
    fn from(error: DatastoreError) -> Self {
        match error {
            DatastoreError::Unavailable(cause) => Self::new(503, cause),
            DatastoreError::Rejected(cause) => Self::new(400, cause),
        }
    }
}

pub(super) fn timestamp(seconds: f64) -> Timestamp {
    Timestamp::from_microsecond((seconds * 1e6).round() as i64).unwrap_or_default()
}

fn clock(offset: f64) -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() + offset
}

fn decode(segment: &str) -> Result<String, Refusal> {
    Ok(percent_decode_str(segment).decode_utf8().map_err(|_| Refusal::new(400, "The path is not UTF-8."))?.into())
}

fn require(allowed: bool) -> Result<(), Refusal> {
    allowed.ok_or_else(|| Refusal::new(403, "The API key lacks a permission that this call needs."))
}

pub(super) struct Service {
    pub(super) store: Sqlite,
    pub(super) options: EmulatorOptions,
    pub(super) random: RefCell<fastrand::Rng>,
    /// Hashes compare in constant time.
    keys: Vec<(blake3::Hash, Permissions)>,
}

impl Service {
    pub(super) fn new(store: Sqlite, key: ApiKey, options: EmulatorOptions) -> Self {
        let keys = options.limited_keys.iter().cloned().chain([(key, Permissions::ALL)]);
        let keys = keys.map(|(key, permissions)| (blake3::hash(key.expose().as_bytes()), permissions)).collect();
        let offset = options.clock_offset;
        let random = RefCell::new(fastrand::Rng::with_seed(options.faults.seed));
        Self { store: store.with_clock(move || clock(offset)), options, random, keys }
    }

    pub(super) fn now(&self) -> f64 {
        clock(self.options.clock_offset)
    }

    pub(super) fn permissions(&self, key: &[u8]) -> Option<Permissions> {
        let hash = blake3::hash(key);
        self.keys.iter().find(|(known, _)| *known == hash).map(|(_, permissions)| *permissions)
    }

    pub(super) fn route(&self, method: &Method, uri: &Uri, body: &[u8], may: Permissions) -> Answer {
        let unknown = || Err(Refusal::gateway(404, "No such route."));
        let segments: Vec<&str> = uri.path().split('/').collect();
        let ["", "cloud", "v2", "universes", universe, "data-stores", rest @ ..] = &segments[..] else {
            return unknown();
        };
        if universe.parse() != Ok(self.options.universe) {
            return Err(Refusal::new(403, format!("This emulator serves universe {}.", self.options.universe)));
        }
        let query: Query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let (datastore, rest) = match rest {
            [] if method == Method::GET => {
                return require(may.list_datastores).and_then(|()| self.list_datastores(&query));
            }
            [datastore, "scopes", "global", "entries", rest @ ..] | [datastore, "entries", rest @ ..] => {
                (decode(datastore)?, rest)
            }
            [_, "scopes", ..] => return Err(Refusal::new(501, "The emulator has only the scope global.")),
            _ => return unknown(),
        };
        require(method == Method::GET || may.write)?;
        match (method.as_str(), rest) {
            ("GET", []) => require(may.list_keys).and_then(|()| self.list_keys(&datastore, &query)),
            ("POST", []) => self.create(&Place::new(datastore, query.get("id").cloned().unwrap_or_default()), body),
            ("GET", [id]) => match id.strip_suffix(":listRevisions") {
                Some(id) => self.list_revisions(&self.place(datastore, &decode(id)?), &query),
                None => {
                    let id = decode(id)?;
                    let (key, revision) = id.rsplit_once('@').unwrap_or((&id, "latest"));
                    self.get(&self.place(datastore, key), revision)
                }
            },
            ("PATCH", [id]) => {
                let allow_missing = query.get("allowMissing").is_some_and(|value| value == "true");
                self.update(&self.place(datastore, &decode(id)?), body, allow_missing)
            }
            ("DELETE", [id]) => self.delete(&self.place(datastore, &decode(id)?)),
            _ => unknown(),
        }
    }

    fn place(&self, datastore: String, key: &str) -> Place {
        let cut = key.split_once('/').filter(|_| self.options.quirks.slash_ends_key);
        Place::new(datastore, cut.map_or(key, |(before, _)| before))
    }
}
