//! What an audit reports.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// What sort of thing.
    pub kind: Kind,
    /// The record's key, or for a marker its transaction's id.
    pub key: String,
    /// Whether `key` is a marker's.
    pub marker: bool,
    /// The particulars.
    pub detail: String,
    /// The call on `key` that mends it, where one does.
    pub mend: Option<Mend>,
}

/// A call that mends a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Mend {
    /// [`Store::resettle`](crate::store::Store::resettle).
    Resettle,
    /// [`Store::compact`](crate::store::Store::compact).
    Compact,
}

impl Finding {
    /// A finding on the record at `key`.
    pub(super) fn new(kind: Kind, key: &str, detail: String) -> Self {
        let is_unfinished = matches!(kind, Kind::StrandedTransfer | Kind::ParkedLeg | Kind::LapsedReservation);
        Self { kind, key: key.into(), marker: false, detail, mend: is_unfinished.then_some(Mend::Resettle) }
    }
}

/// What sort of thing is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The value is not Ledger's.
    ForeignValue,
    /// A newer Ledger, or a newer build of the game, owns it.
    Behind,
    /// It cannot be read, or a migration or a limit stopped its fold.
    Unreadable,
    /// It holds something that a write would drop.
    OddRecord,
    /// Money is still set aside for a transfer that should have finished.
    StrandedTransfer,
    /// A transaction's leg is still parked.
    ParkedLeg,
    /// Units are still reserved after their time.
    LapsedReservation,
    /// The log can only grow.
    CannotCompact,
    /// The state or the log is close to its cap, or over it.
    NearCap,
    /// A step of a transfer, a reservation or a tally is refused, so that value was made or lost.
    RefusedBuiltIn,
    /// A reservation was given back and also handed over.
    GrantedAndReturned,
    /// A migration or a reset drops entries of Ledger's own fields.
    DroppedBooks,
    /// A field that the game removed will come back from `Default`.
    DefaultReturns,
    /// The balance is not a number that transfers can move exactly.
    BadBalance,
    /// A writer's clock was ahead.
    FutureTime,
    /// An erased key has paid or been paid.
    MoneyOnTombstone,
    /// One op is stored twice.
    RepeatedOp,
    /// One item is on several keys.
    DuplicateItem,
    /// A transfer or a transaction reached only some of its keys.
    HalfApplied,
    /// No leg needs the marker.
    OrphanMarker,
    /// A marker still holds the fields of an erased key's leg.
    ErasedKeyInMarker,
}

/// Its name, as in `parked-leg`.
impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The store's money, over every record that folds. A tally's shards are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Supply {
    /// In balances.
    pub balance: f64,
    /// Set aside for transfers.
    pub held: f64,
    /// Reserved from balances.
    pub reserved: f64,
    /// The part of `held` and `reserved` that has reached its receiver, and so is in `balance` too.
    pub counted_twice: f64,
}

impl Supply {
    /// All the money there is, counted once.
    pub fn total(&self) -> f64 {
        self.balance + self.held + self.reserved - self.counted_twice
    }

    pub(super) fn add(&mut self, other: Self) {
        self.balance += other.balance;
        self.held += other.held;
        self.reserved += other.reserved;
        self.counted_twice += other.counted_twice;
    }
}

/// The outcome of a whole audit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The records read.
    pub records: u64,
    /// Those that gave no state, whose money is not counted.
    pub unfolded: u64,
    /// The markers read.
    pub markers: u64,
    /// How many findings there are of each kind.
    pub findings: BTreeMap<Kind, u64>,
    /// The money, if the store has a `Balance`.
    pub supply: Option<Supply>,
    /// The items found at each of the unique paths.
    pub items: Vec<u64>,
}
