//! The calls of a store, as data.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::Delivery;
use crate::fold::Keys;
use crate::value::Packed;

/// Up to here, a Luau number holds every whole number.
const USER_ID_EXACT_MAX: u64 = 1 << 53;

/// A key as a caller gives it. The store checks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Key {
    /// For a player store: a whole number above 0.
    Player(f64),
    /// For a string store: 1 to 50 bytes, with no `#`.
    String(String),
}

impl Key {
    /// The key that `text` names in a store with these `keys`, as when a person types it or a datastore lists it.
    pub fn typed(text: &str, keys: Keys) -> Self {
        // With a sign or a leading zero, or past 2^53, the digits could name another player than the one meant.
        let is_plain = keys == Keys::Player && !text.starts_with(['0', '+']);
        let user_id = text.parse::<u64>().ok().filter(|id| is_plain && *id <= USER_ID_EXACT_MAX);
        user_id.map_or_else(|| text.into(), Self::from)
    }
}

/// An id past 2^53 would round to another player's. It becomes infinity, which every store refuses.
impl From<u64> for Key {
    fn from(user_id: u64) -> Self {
        Self::Player(if user_id <= USER_ID_EXACT_MAX { user_id as f64 } else { f64::INFINITY })
    }
}

impl From<&str> for Key {
    fn from(key: &str) -> Self {
        Self::String(key.into())
    }
}

impl From<String> for Key {
    fn from(key: String) -> Self {
        Self::String(key)
    }
}

/// One key's part in a transaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leg {
    /// The name of an open store. Without one, it is the store that was called.
    pub store: Option<String>,
    /// The key in that store.
    pub key: Key,
    /// The op's kind.
    pub kind: String,
    /// The op's fields: a table, or absent.
    pub fields: Packed,
}

/// What `Reserve` may also be told.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReserveOptions {
    /// Seconds to hold the units for, instead of 15 minutes.
    pub hold: Option<f64>,
    /// The key that `Grant` hands them to.
    pub to: Option<Key>,
}

/// A call on a store. Each names the [`Returned`](super::Returned) that it gives, unless that is `Done`.
///
/// `fields` is a table, or absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum StoreCall {
    /// The `State` of `key`.
    Peek { key: Key, delivery: Delivery },
    /// The `State` of one `version` from the key's history.
    PeekVersion { key: Key, version: String, delivery: Delivery },
    /// A `Flag`: whether an op with the `Once` `name` has applied.
    DidApply { key: Key, name: String },
    /// The `Record`, unfolded.
    Inspect { key: Key },
    /// The last `Versions`: 25, or `limit` brought within 1 to 100.
    History { key: Key, limit: Option<f64> },
    /// The `Entry` exactly as stored, whatever it holds.
    Stored { key: Key },
    /// The `Text` of one `version` exactly as stored.
    StoredVersion { key: Key, version: String },
    /// A `Number`: what the tally `name` has gained in `field`.
    Total { name: String, field: String },
    /// Appends one of the game's ops.
    Edit { key: Key, kind: String, fields: Packed },
    /// Moves `amount` of the balance, once for each `id`.
    Transfer { from: Key, to: Key, amount: f64, id: Option<String> },
    /// Sets `amount` of `field` aside under `id`.
    Reserve { key: Key, field: String, amount: f64, id: String, options: ReserveOptions },
    /// Spends the reservation `id`.
    Confirm { key: Key, id: String },
    /// Gives the reservation `id` back.
    Release { key: Key, id: String },
    /// Hands the reservation `id` to the key it names.
    Grant { key: Key, id: String },
    /// Adds `amount` to `field` of the tally `name`. An `op_id` makes it safe to repeat, from any server.
    Bump { name: String, field: String, amount: f64, op_id: Option<String> },
    /// Applies all of 2 to 4 `legs` or none, once for each `id`.
    Tx { id: String, legs: Vec<Leg> },
    /// Goes back to the default state, keeping names and holds. An `op_id` makes it safe to repeat.
    Reset { key: Key, op_id: Option<String> },
    /// Replaces the record by a tombstone, or removes a tombstone that has stood its time.
    Erase { key: Key },
    /// Finishes parked legs, lapsed reservations and stranded transfers.
    Resettle { key: Key },
    /// Finishes stranded transfers.
    RecoverTransfers { key: Key },
    /// Sweeps names that are over 30 days old.
    ClearDelivered { key: Key },
    /// Compacts the key now, due or not, live or not.
    Compact { key: Key },
}

impl StoreCall {
    /// Whether the call may change what is stored.
    pub fn writes(&self) -> bool {
        !matches!(
            self,
            Self::Peek { .. }
                | Self::PeekVersion { .. }
                | Self::DidApply { .. }
                | Self::Inspect { .. }
                | Self::History { .. }
                | Self::Stored { .. }
                | Self::StoredVersion { .. }
                | Self::Total { .. }
        )
    }
}
