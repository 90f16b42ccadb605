//! Request budgets, per-key throughput, and the queue that waits for them.

use ledger_core::world::datastore::{DatastoreError, Place};

use super::{MockServer, State};

const REFILL_SECONDS: f64 = 60.0;
const QUEUE_MAX: u32 = 30;
const QUEUE_POLL_SECONDS: f64 = 0.05;
const KEY_READ_BYTES: f64 = 25.0 * 1024.0 * 1024.0;
const KEY_WRITE_BYTES: f64 = 4.0 * 1024.0 * 1024.0;

/// A kind of request with a budget of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    /// `GetAsync`.
    Get,
    /// `GetVersionAsync`.
    GetVersion,
    /// `UpdateAsync`.
    Update,
    /// `SetAsync` and `RemoveAsync`.
    Set,
    /// Listing keys or versions.
    List,
}

impl Pool {
    fn server_capacity(self, players: u32) -> f64 {
        match self {
            Self::List => 5.0 + 2.0 * f64::from(players),
            _ => 60.0 + 40.0 * f64::from(players),
        }
    }

    fn experience_capacity(self, users: u32) -> f64 {
        let each = match self {
            Self::Get | Self::GetVersion => 40.0,
            Self::Update | Self::Set => 20.0,
            Self::List => 2.0,
        };
        300.0 + each * f64::from(users)
    }
}

/// Holds what is missing rather than what is left, so that the default is full.
#[derive(Clone, Copy, Default)]
pub(super) struct Bucket {
    spent: f64,
    spent_at: f64,
}

impl Bucket {
    fn left(self, capacity: f64, now: f64) -> f64 {
        capacity - (self.spent - (now - self.spent_at) * capacity / REFILL_SECONDS).max(0.0)
    }

    /// The bucket once `cost` is taken, if it holds that much.
    fn after(self, cost: f64, capacity: f64, now: f64) -> Option<Self> {
        let left = self.left(capacity, now) - cost;
        (left >= 0.0).then_some(Self { spent: capacity - left, spent_at: now })
    }
}

/// One bucket for each [`Pool`].
pub(super) type Column = [Bucket; Pool::List as usize + 1];

/// One bucket for each [`Direction`].
pub(super) type Throughput = [Bucket; 2];

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Read,
    Write,
}

/// A place in a server's queue, given up even when the request is dropped.
struct Queued<'a>(&'a MockServer);

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.own_state().queued -= 1;
    }
}

impl MockServer {
    /// This server's budget for one kind of request, rounded down. The experience's may be lower.
    pub fn budget_for(&self, pool: Pool) -> u32 {
        let server = self.own_state();
        let now = self.mock.0.runtime.elapsed().as_secs_f64();
        server.budgets[pool as usize].left(pool.server_capacity(server.players), now) as u32
    }

    /// Takes one request from both the server's column and the experience's.
    pub(super) async fn spend_request(&self, pool: Pool) -> Result<(), DatastoreError> {
        let shared_capacity = pool.experience_capacity(self.mock.0.options.concurrent_users);
        self.queue_until(|state, now| {
            let server = &mut state.servers[self.number];
            let (own, shared) = (&mut server.budgets[pool as usize], &mut state.budgets[pool as usize]);
            (*own, *shared) =
                (own.after(1.0, pool.server_capacity(server.players), now)?, shared.after(1.0, shared_capacity, now)?);
            Some(())
        })
        .await
    }

    pub(super) async fn spend_bytes(&self, place: &Place, way: Direction, bytes: usize) -> Result<(), DatastoreError> {
        let capacity = match way {
            Direction::Read => KEY_READ_BYTES,
            Direction::Write => KEY_WRITE_BYTES,
        };
        self.queue_until(|state, now| {
            let bucket = &mut state.throughput.entry((self.scope, place.clone())).or_default()[way as usize];
            // A seeded value may be larger than a minute's worth, and must not wait for ever.
            *bucket = bucket.after((bytes as f64).min(capacity), capacity, now)?;
            Some(())
        })
        .await
    }

    async fn queue_until(&self, take: impl Fn(&mut State, f64) -> Option<()>) -> Result<(), DatastoreError> {
        let experience = &self.mock.0;
        let taken = || take(&mut experience.state.borrow_mut(), experience.runtime.elapsed().as_secs_f64()).is_some();
        if !experience.options.throttled || taken() {
            return Ok(());
        }
        if self.own_state().queued >= QUEUE_MAX {
            return Err(DatastoreError::Unavailable(format!("out of budget, with {QUEUE_MAX} requests queued")));
        }
        self.own_state().queued += 1;
        let _queued = Queued(self);
        loop {
            experience.runtime.sleep(QUEUE_POLL_SECONDS).await;
            if taken() {
                return Ok(());
            }
        }
    }
}
