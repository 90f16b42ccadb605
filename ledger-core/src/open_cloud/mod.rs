//! Roblox's Open Cloud v2 as a datastore: every request and the reading of every reply, with no I/O.
//!
//! A host supplies an [`Http`] transport, which alone knows the API key, and a real clock.

mod base_url;
mod entries;
mod exchange;
mod http;
mod lists;
mod machine;
mod missing;
mod pace;
mod wire;

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::num::NonZeroU32;

use serde::{Deserialize, Serialize};

pub use base_url::{BaseUrl, BaseUrlError};
pub use http::{Http, HttpRequest, HttpResponse, Method, RESPONSE_BYTES_MAX};
pub use machine::{CloudInput, CloudMachine, CloudOutput};

use crate::world::Pending;
use crate::world::clock::Clock;
use crate::world::datastore::{Budget, Datastore, Entry, Intent, KeyPage, Place, Reply, Version, Written};

/// Which experience to reach, and how carefully.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenCloudOptions {
    /// The experience's universe id, which is not a place id.
    pub universe: u64,
    /// The most HTTP requests in any minute. They spend the live game's budget.
    pub requests_per_minute: NonZeroU32,
    /// Takes a datastore that does not exist, or that the key may not list, as empty, so that a write can create it.
    /// Off by default, since a mistyped name would then read as a new player.
    pub allow_new_datastore: bool,
}

impl OpenCloudOptions {
    /// A third of the least budget an experience has.
    pub const REQUESTS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(100).unwrap();

    /// The defaults for `universe`.
    pub fn new(universe: u64) -> Self {
        Self { universe, requests_per_minute: Self::REQUESTS_PER_MINUTE, allow_new_datastore: false }
    }
}

/// A live experience's datastores, in the default scope.
///
/// A write is sent again only after a 429. After a timeout or a 5xx it may have landed, and the caller must look.
pub struct OpenCloud {
    http: Rc<dyn Http>,
    clock: Rc<dyn Clock>,
    options: OpenCloudOptions,
    pace: RefCell<pace::Pace>,
    /// Seconds that our clock is ahead of the server's, as of the last reply.
    clock_lead: Cell<Option<f64>>,
    /// Datastores in which a 404 is known to mean a missing key.
    trusted: RefCell<BTreeSet<String>>,
    lookups: missing::Lookups,
}

impl OpenCloud {
    /// A client that has sent nothing yet. `clock` paces it and is compared with the server's, so it must be real.
    pub fn new(http: Rc<dyn Http>, clock: Rc<dyn Clock>, options: OpenCloudOptions) -> Self {
        let pace = RefCell::new(pace::Pace::new(options.requests_per_minute));
        let (clock_lead, trusted, lookups) = Default::default();
        Self { http, clock, options, pace, clock_lead, trusted, lookups }
    }
}

impl Datastore for OpenCloud {
    fn read(&self, place: Place, _: Intent) -> Reply<'_, Option<Entry>> {
        Box::pin(async move { self.read_entry(&place).await })
    }

    fn write(&self, place: Place, text: String, expected: Option<String>) -> Reply<'_, Written> {
        Box::pin(async move { self.write_entry(&place, &text, expected.as_deref()).await })
    }

    fn remove(&self, place: Place) -> Reply<'_, ()> {
        Box::pin(async move { self.remove_entry(&place).await })
    }

    fn read_version(&self, place: Place, version: String) -> Reply<'_, Option<String>> {
        Box::pin(async move { self.read_revision(&place, &version).await })
    }

    fn list_versions(&self, place: Place, limit: u32) -> Reply<'_, Vec<Version>> {
        Box::pin(async move {
            let revisions = self.revisions(&place).await?;
            Ok(revisions.into_iter().take(limit as usize).map(|revision| revision.version).collect())
        })
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> Reply<'_, KeyPage> {
        Box::pin(async move { self.key_page(&datastore, cursor.as_deref(), limit).await })
    }

    fn budget(&self) -> Pending<'_, Budget> {
        Box::pin(async move {
            let now = self.clock.now().await;
            let left = self.pace.borrow_mut().left(now);
            Budget { read: left, update: left / 2, list: left }
        })
    }
}
