//! What an emulator can be told to do.

use crate::datastore::open_cloud::ApiKey;

/// How an [`Emulator`](super::Emulator) is set up.
#[derive(Clone, Debug)]
pub struct EmulatorOptions {
    /// The port on 127.0.0.1. By default a free one.
    pub port: u16,
    /// The only universe it knows. By default 1.
    pub universe: u64,
    /// The key that may do everything. By default a random one.
    pub key: Option<ApiKey>,
    /// Further keys, such as a read-only one.
    pub limited_keys: Vec<(ApiKey, Permissions)>,
    /// Seconds added to its clock.
    pub clock_offset: f64,
    /// Its side of each behaviour that Roblox does not document.
    pub quirks: Quirks,
    /// What goes wrong, and how often.
    pub faults: Faults,
}

impl Default for EmulatorOptions {
    fn default() -> Self {
        let (key, limited_keys, quirks, faults) = Default::default();
        Self { port: 0, universe: 1, key, limited_keys, clock_offset: 0.0, quirks, faults }
    }
}

/// What a key may do beside reading entries and their versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permissions {
    /// Create, update and delete entries.
    pub write: bool,
    /// List a datastore's keys.
    pub list_keys: bool,
    /// List the datastores.
    pub list_datastores: bool,
}

impl Permissions {
    /// Everything.
    pub const ALL: Self = Self { write: true, list_keys: true, list_datastores: true };
    /// Everything but writing.
    pub const READ_ONLY: Self = Self { write: false, ..Self::ALL };
}

/// Each switch plays the less likely side of a behaviour that Roblox does not document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// Creating a removed entry fails as if it existed.
    pub removed_blocks_create: bool,
    /// Updating a removed entry is a 404 without `allowMissing`, whatever the etag.
    pub restore_needs_allow_missing: bool,
    /// A removed entry reads as a 200 with the state `DELETED`, not a 404.
    pub removed_is_readable: bool,
    /// A stale etag is a 412 and not a 409, and creating an entry that exists a 409 and not a 400.
    pub other_conflict_statuses: bool,
    /// An error's `code` is a name, not a number.
    pub named_error_codes: bool,
    /// Every page of a list comes after an empty one.
    pub empty_pages: bool,
    /// Revisions are listed oldest first.
    pub oldest_revision_first: bool,
    /// An escaped slash in a path ends the key.
    pub slash_ends_key: bool,
    /// Values come back with their fields reordered and their numbers spelled anew.
    pub respells_values: bool,
    /// A space after each `:` and `,` counts towards a value's size.
    pub size_counts_spaces: bool,
}

/// The chance of each fault, from 0 to 1. The same seed and order of requests give the same faults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Faults {
    /// Starts the choices.
    pub seed: u64,
    /// The connection closes before the request acts.
    pub drop_request: f64,
    /// The connection closes after the request acts.
    pub drop_reply: f64,
    /// A 429, and the request does not act.
    pub throttle: f64,
    /// A 503 before the request acts, or as often a 500 after.
    pub server_error: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault {
    DropRequest,
    DropReply,
    Throttle,
    ErrorBefore,
    ErrorAfter,
}

impl Faults {
    /// The fault that `roll`, between 0 and 1, falls on.
    pub(super) fn pick(&self, mut roll: f64) -> Option<Fault> {
        let chances = [
            (self.drop_request, Fault::DropRequest),
            (self.drop_reply, Fault::DropReply),
            (self.throttle, Fault::Throttle),
            (self.server_error / 2.0, Fault::ErrorBefore),
            (self.server_error / 2.0, Fault::ErrorAfter),
        ];
        chances.into_iter().find_map(|(chance, fault)| {
            roll -= chance;
            (roll < 0.0).then_some(fault)
        })
    }
}
