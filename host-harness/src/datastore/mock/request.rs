//! What the mock counts, logs and shows to a fault hook.

use std::iter::Sum;
use std::rc::Rc;

use ledger_core::world::datastore::Place;

use super::Pool;

/// What a server asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A plain read.
    Read,
    /// The read that begins an update.
    Update,
    /// An update reading again after a conflict. It is no new request.
    Reread,
    /// The conditional write that ends an update. It is no new request.
    Write,
    /// A conditional write that follows no update's read, and so costs what an update does.
    LoneWrite,
    /// An unconditional write.
    Set,
    /// A removal.
    Remove,
    /// A read of one version.
    ReadVersion,
    /// A listing of a key's versions.
    ListVersions,
    /// A page of keys.
    ListKeys,
}

impl Kind {
    /// Whether it counts as a request, and is not the rest of an update.
    pub fn is_request(self) -> bool {
        self.pool().is_some()
    }

    /// Whether it can change what is stored.
    pub fn changes(self) -> bool {
        matches!(self, Self::Write | Self::LoneWrite | Self::Set | Self::Remove)
    }

    pub(super) fn pool(self) -> Option<Pool> {
        match self {
            Self::Reread | Self::Write => None,
            Self::Read => Some(Pool::Get),
            Self::ReadVersion => Some(Pool::GetVersion),
            Self::Update | Self::LoneWrite => Some(Pool::Update),
            Self::Set | Self::Remove => Some(Pool::Set),
            Self::ListVersions | Self::ListKeys => Some(Pool::List),
        }
    }
}

/// One message from a server to the datastore.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The sender's [`number`](super::MockServer::number).
    pub server: usize,
    /// What it asks for.
    pub kind: Kind,
    /// The key, or for a listing of keys the prefix.
    pub place: Place,
    /// What a write carries.
    pub text: Option<Rc<String>>,
    /// When it was sent, in seconds since the runtime began.
    pub sent_at: f64,
}

/// How much was sent, whether or not it arrived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Plain reads, and reads of a version.
    pub reads: u64,
    /// Updates, each with its write if it has one.
    pub updates: u64,
    /// Unconditional writes.
    pub sets: u64,
    /// Removals.
    pub removes: u64,
    /// Listings.
    pub lists: u64,
    /// Reads that updates made again after a conflict.
    pub rereads: u64,
    /// Conditional writes, which are part of `updates`.
    pub writes: u64,
}

impl Counts {
    /// Requests as Roblox counts them: an update is one, however often it reads.
    pub fn requests(&self) -> u64 {
        self.reads + self.updates + self.sets + self.removes + self.lists
    }

    pub(super) fn count(&mut self, kind: Kind) {
        self.writes += u64::from(kind == Kind::LoneWrite);
        *match kind {
            Kind::Read | Kind::ReadVersion => &mut self.reads,
            Kind::Update | Kind::LoneWrite => &mut self.updates,
            Kind::Reread => &mut self.rereads,
            Kind::Write => &mut self.writes,
            Kind::Set => &mut self.sets,
            Kind::Remove => &mut self.removes,
            Kind::ListVersions | Kind::ListKeys => &mut self.lists,
        } += 1;
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |total, more| Self {
            reads: total.reads + more.reads,
            updates: total.updates + more.updates,
            sets: total.sets + more.sets,
            removes: total.removes + more.removes,
            lists: total.lists + more.lists,
            rereads: total.rereads + more.rereads,
            writes: total.writes + more.writes,
        })
    }
}
