//! Every limit and time window, with the reasons they depend on one another. Sizes are bytes and times are seconds.

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;
const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
pub(crate) const DAY: f64 = 24.0 * HOUR;

/// The JSON text that Roblox stores under one key.
pub const STORED_BYTES_MAX: usize = 4 * MIB as usize;
/// A state. An op may still shrink one that is over.
pub const STATE_BYTES_MAX: u64 = 2 * MIB;
/// One op, and a game's `Default`.
pub const OP_BYTES_MAX: u64 = MIB;
/// A log, when a game's op or a transaction leg is added.
pub const LOG_BYTES_MAX: u64 = 1536 * KIB;
/// A log, when only built-in ops are added.
pub const LOG_BYTES_BUILT_IN_MAX: u64 = LOG_BYTES_MAX + 256 * KIB;
/// Tables inside one another in a storable value, the outermost included.
pub const NESTING_MAX: u32 = 64;

// The largest state and the largest log must fit under one key together.
const _: () = assert!(STATE_BYTES_MAX + LOG_BYTES_BUILT_IN_MAX < STORED_BYTES_MAX as u64);
// Recovery must be able to land on a key that the game has filled.
const _: () = assert!(LOG_BYTES_MAX < LOG_BYTES_BUILT_IN_MAX);

/// JSON text that we read. Indenting a full record multiplies its length.
pub const TEXT_BYTES_MAX: u64 = 64 * MIB;
/// Arrays and objects inside one another in JSON text that we read.
pub const TEXT_NESTING_MAX: u32 = 127;
/// All the compressed buffers of one text, once expanded.
pub const EXPANDED_BYTES_MAX: u64 = 16 * MIB;
/// A value copied out of a reducer, where a table that is in many places counts each time.
pub const PACKED_BYTES_MAX: u64 = 128 * MIB;
/// An explanation gives a changed string or buffer whole if it is no longer than one op's share of this.
pub const EXPLAINED_WHOLE_BYTES: u64 = 16 * MIB;
/// The changes that one explanation gives in full. Later ones are summed up by field.
pub const EXPLAINED_BYTES_MAX: u64 = 64 * MIB;

// Ops that each change one long value must be explained in full, though each keeps its value from before and after.
const _: () = assert!(2 * EXPLAINED_WHOLE_BYTES < EXPLAINED_BYTES_MAX);
// Whatever a datastore can hold, we can read: a record adds two levels to an op, and an Open Cloud entry one more.
const _: () = assert!(TEXT_BYTES_MAX > STORED_BYTES_MAX as u64);
const _: () = assert!(EXPANDED_BYTES_MAX > STORED_BYTES_MAX as u64);
const _: () = assert!(NESTING_MAX + 3 < TEXT_NESTING_MAX);

/// Compacted op ids that a record remembers.
pub const SEEN_IDS: usize = 2048;
/// Ops at which a log is compacted if it is also [`COMPACT_SHARE`] of the snapshot.
pub const COMPACT_OPS_MIN: usize = 128;
/// Ops at which any log is compacted.
pub const COMPACT_OPS_MAX: usize = 512;
/// The size at which any log is compacted.
pub const COMPACT_BYTES: u64 = MIB;
/// See [`COMPACT_OPS_MIN`].
pub const COMPACT_SHARE: f64 = 0.2;

// A log must fall due before it is full, and a retry must find its id after several compactions.
const _: () = assert!(COMPACT_BYTES < LOG_BYTES_MAX && OP_BYTES_MAX < LOG_BYTES_MAX);
const _: () = assert!(COMPACT_OPS_MIN < COMPACT_OPS_MAX && COMPACT_OPS_MAX < SEEN_IDS);

/// A hold is delivered up to this age.
pub const HOLD_DELIVERY: f64 = 7.0 * DAY;
/// A hold is refunded past this age.
pub const HOLD_REFUND: f64 = HOLD_DELIVERY + DAY;
/// A tombstone turns deliveries away for this long.
pub const TOMB: f64 = 8.0 * DAY;
/// An applied name is kept for at least this long.
pub const NAME_LIFE: f64 = 30.0 * DAY;
/// A transfer sets value aside only this soon after it has read its receiver.
pub const RECEIVER_NEWS_LIFE: f64 = DAY;
/// A booking is held for this long, unless it says otherwise.
pub const BOOKING_HOLD: f64 = 15.0 * MINUTE;
/// A booking lapses this long after it is late, so that a hand-over cannot race its return.
pub const BOOKING_MARGIN: f64 = 10.0 * MINUTE;

// A hold rests between the two, so that a delivery cannot race a refund.
const _: () = assert!(HOLD_DELIVERY < HOLD_REFUND);
// An erased key must not be paid by a transfer that began before the erase.
const _: () = assert!(HOLD_REFUND <= TOMB);
// A sender must not have had time to forget a transfer that its receiver had not heard of.
const _: () = assert!(RECEIVER_NEWS_LIFE < TOMB && TOMB < NAME_LIFE);
// A refund asks the receiver, whose proof of delivery must still be there.
const _: () = assert!(HOLD_REFUND < NAME_LIFE && BOOKING_HOLD + BOOKING_MARGIN < NAME_LIFE);

/// A datastore's name, a key, and a transaction's id.
pub const KEY_BYTES_MAX: usize = 50;
/// What follows a store's name in that of its markers' datastore.
pub(crate) const MARKER_SUFFIX: &str = "_Tx";
/// A store's name, which leaves room for that.
pub const STORE_NAME_BYTES_MAX: usize = KEY_BYTES_MAX - MARKER_SUFFIX.len();
/// The id of a transfer or a reservation, and an op id that a caller chooses.
pub const ID_BYTES_MAX: usize = 64;
/// A tally's name, which leaves room for the `#15` of its last shard.
pub const TALLY_NAME_BYTES_MAX: usize = KEY_BYTES_MAX - "#15".len();
/// A server's node name.
pub const NODE_BYTES_MAX: usize = 16;
/// The keys that a tally is spread over.
pub const TALLY_SHARDS: u8 = 16;
/// The rows of a history, unless the caller says.
pub const HISTORY_ROWS: u32 = 25;
/// The most rows of a history.
pub const HISTORY_ROWS_MAX: u32 = 100;

/// The fewest legs of a transaction.
pub const LEGS_MIN: usize = 2;
/// The most legs of a transaction.
pub const LEGS_MAX: usize = 4;
/// A pending transaction is dead after this long for each of its legs.
pub const LEG_TIMEOUT: f64 = 30.0;
/// A marker may be removed this long after its last write.
pub const MARKER_LIFE: f64 = HOUR;
/// The times that one call runs its transaction, when it is cut short by anything but a refusal.
pub const TX_PASSES: u32 = 3;

// Only a dead transaction's marker is removed, and a retry after that finds the name on each key.
const _: () = assert!(LEG_TIMEOUT * (LEGS_MAX as f64) < MARKER_LIFE && MARKER_LIFE < TOMB);

/// The tries of one request.
pub const TRIES: u32 = 5;
/// The tries of one request, once the server is shutting down.
pub const TRIES_CLOSING: u32 = 2;
/// The conflicts in a row that count as one failed try.
pub const CONFLICTS_PER_TRY: u32 = 16;
/// The most that our clock may differ from a live datastore's.
pub const CLOCK_SKEW_MAX: f64 = 5.0 * MINUTE;
/// The most that two servers' clocks are taken to differ.
pub const CLOCKS_APART_MAX: f64 = 2.0 * CLOCK_SKEW_MAX;

// A writer's clock must not be able to lapse a booking that another may still hand over.
const _: () = assert!(CLOCKS_APART_MAX <= BOOKING_MARGIN);

/// The holds, and the bookings, that one recovery of a key takes on.
pub const RECOVERED_PER_PASS: usize = 32;
/// The time between passes of the sweep.
pub const SWEEP_INTERVAL: f64 = MINUTE;
/// The keys that the sweep follows.
pub const SWEEP_KEYS_MAX: usize = 256;
/// The passes in a row without progress after which the sweep gives a key up.
pub const SWEEP_PATIENCE: u32 = 5;
/// The reads, and the updates, that the sweep leaves in the budget.
pub const SWEEP_BUDGET_MIN: u32 = 8;
/// The sweep reaps markers once in this many passes.
pub const REAP_EVERY: u32 = 10;
/// The listings that reaping leaves in the budget.
pub const REAP_BUDGET_MIN: u32 = 2;
/// The markers on one page of a listing.
pub const REAP_PAGE_KEYS: u32 = 64;
/// The pages of one store that one pass reaps.
pub const REAP_PAGES: u32 = 8;

/// The unsaved ops of a session.
pub const QUEUED_OPS_MAX: usize = 4096;
/// The time between a session's autosaves.
pub const AUTOSAVE_INTERVAL: f64 = 30.0;
/// An idle session reads once in this many turns.
pub const AUTOSAVE_IDLE_TURNS: u32 = 4;
/// The budget that an autosave needs.
pub const AUTOSAVE_BUDGET_MIN: u32 = 4;
/// The queued ops at which an autosave takes the last request of the budget.
pub const AUTOSAVE_URGENT_OPS: usize = 256;
/// How long a commit waits for a parked leg to be decided.
pub const COMMIT_WAIT: f64 = 65.0;
/// How long a session's last save waits for a parked leg: until any transaction is dead.
pub const RELEASE_WAIT: f64 = LEG_TIMEOUT * LEGS_MAX as f64 + PARKED_POLL;
/// The time between looks at a parked leg.
pub const PARKED_POLL: f64 = 5.0;
