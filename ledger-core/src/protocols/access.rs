//! Requests on one key: in turn, retried, and with a note of any write that may have landed unseen.

use alloc::format;
use alloc::string::String;

use super::queue::Ticket;
use super::{Reason, Server, Step, Stop, Witness, deny};
use crate::limits::{CLOCK_SKEW_MAX, CONFLICTS_PER_TRY, STORED_BYTES_MAX, TRIES, TRIES_CLOSING};
use crate::world::datastore::{Datastore, DatastoreError, Entry, Intent, Place, Reply, Stamp, Written};

/// The use of one key. No other request of this server reaches the key until it is dropped.
pub struct Access {
    server: Server,
    ticket: Ticket,
    tries: Tries,
    conflicts: u32,
    next_read: Intent,
    last_read: Option<Stamp>,
    /// Writes that failed in a way that does not say whether they landed.
    pub writes_in_doubt: u32,
    /// The record as it was before the first such write that carried the caller's change.
    pub witness: Option<Witness>,
}

/// The failures of one request.
#[derive(Default)]
pub struct Tries(u32);

impl Tries {
    /// Waits for the next try, or gives up.
    async fn failed(&mut self, server: &Server, error: DatastoreError) -> Step {
        self.0 += 1;
        let allowed = if server.0.closing.get() { TRIES_CLOSING } else { TRIES };
        if self.0 >= allowed || matches!(error, DatastoreError::Rejected(_)) {
            return Err(error.into());
        }
        let growth = (0..self.0).fold(1.0, |growth, _| growth * 1.5);
        server.sleep(1.0 + growth + server.jitter() / 2.0).await;
        Ok(())
    }

    /// Sends a request that changes nothing until it is answered.
    pub async fn send<T>(&mut self, server: &Server, request: impl Fn(&dyn Datastore) -> Reply<'_, T>) -> Step<T> {
        loop {
            match request(&*server.world().datastore).await {
                Ok(reply) => return Ok(reply),
                Err(error) => self.failed(server, error).await?,
            }
        }
    }
}

impl Server {
    /// Joins the line for `place` now. The wait comes with the first request.
    pub(crate) fn access(&self, place: Place, is_save: bool) -> Access {
        let (server, ticket, next_read) = (self.clone(), self.0.queues.join(place, is_save), Intent::Update);
        let (tries, conflicts, last_read, writes_in_doubt, witness) = Default::default();
        Access { server, ticket, tries, conflicts, next_read, last_read, writes_in_doubt, witness }
    }

    /// Reads a key without waiting in its line, for a caller that holds another key's turn and so could deadlock.
    pub(super) async fn read_out_of_turn(&self, place: &Place, intent: Intent) -> Step<Option<Entry>> {
        Tries::default().send(self, |datastore| datastore.read(place.clone(), intent)).await
    }
}

impl Access {
    pub fn key(&self) -> &str {
        &self.ticket.place.key
    }

    pub async fn turn(&mut self) -> Step {
        self.ticket.turn().await
    }

    /// Sends a request that changes nothing.
    pub async fn send<T>(&mut self, request: impl Fn(&dyn Datastore, Place) -> Reply<'_, T>) -> Step<T> {
        self.ticket.turn().await?;
        self.tries.send(&self.server, |datastore| request(datastore, self.ticket.place.clone())).await
    }

    /// A plain read, which a cache may answer.
    pub async fn get(&mut self) -> Step<Option<Entry>> {
        self.send(|datastore, place| datastore.read(place, Intent::Read)).await
    }

    /// The read of an update, which gives the key as it is now.
    pub async fn read(&mut self) -> Step<Option<Entry>> {
        let intent = core::mem::replace(&mut self.next_read, Intent::Update);
        let entry = self.send(move |datastore, place| datastore.read(place, intent)).await?;
        self.last_read = entry.as_ref().map(|entry| entry.stamp.clone());
        Ok(entry)
    }

    /// Stores `text` if the key is as it was last [`read`](Self::read). With `false`, read it and decide again.
    pub async fn write(&mut self, text: String) -> Step<bool> {
        if text.len() > STORED_BYTES_MAX {
            return deny(Reason::Full, format!("it would be {} bytes, and a key holds {STORED_BYTES_MAX}", text.len()));
        }
        let sent_at = self.require_clocks_agree().await?;
        let expected = self.last_read.take().map(|stamp| stamp.tag);
        let error = match self.server.world().datastore.write(self.ticket.place.clone(), text, expected).await {
            Ok(Written::Stored(stamp)) => {
                self.compare_clocks(sent_at, stamp.written_at).await;
                return Ok(true);
            }
            Ok(Written::Conflict) => {
                self.conflicts += 1;
                if !self.conflicts.is_multiple_of(CONFLICTS_PER_TRY) {
                    self.next_read = Intent::Reread;
                    return Ok(false);
                }
                DatastoreError::Unavailable("other servers kept changing the key".into())
            }
            Err(error) => {
                self.writes_in_doubt += u32::from(matches!(error, DatastoreError::Unavailable(_)));
                error
            }
        };
        self.tries.failed(&self.server, error).await.map(|()| false)
    }

    /// Removes the key, in one try: a removal is blind, and a second could take away what was written since the first.
    pub async fn remove(&mut self) -> Step {
        Ok(self.server.world().datastore.remove(self.ticket.place.clone()).await?)
    }

    /// `stop`, unless a write that carried the caller's change may have landed.
    pub fn honest(&self, stop: Stop) -> Stop {
        if self.witness.is_some() { stop.unresolved() } else { stop }
    }

    /// On a live datastore, gives the time unless it is known to be wrong.
    ///
    /// DIFFERS: Ledger 4.0.6 writes whatever its clock says, and a time far ahead expires other servers' reservations
    /// and names.
    async fn require_clocks_agree(&self) -> Step<Option<f64>> {
        if !self.server.is_live() {
            return Ok(None);
        }
        let now = self.server.now().await?;
        let behind = self.last_read.as_ref().map(|stamp| stamp.written_at - now).filter(|by| *by > CLOCK_SKEW_MAX);
        match behind.or(self.server.0.skew.get()) {
            Some(skew) => deny(Reason::Invalid, format!("our clock is {skew:.0} seconds from the datastore's")),
            None => Ok(Some(now)),
        }
    }

    async fn compare_clocks(&self, sent_at: Option<f64>, written_at: f64) {
        // A datastore that keeps no times gives 0.
        let Some(sent_at) = sent_at.filter(|_| written_at > 0.0) else { return };
        let gaps = [sent_at - written_at, written_at - self.server.now().await.unwrap_or(written_at)];
        if let Some(skew) = gaps.into_iter().find(|gap| *gap > CLOCK_SKEW_MAX) {
            self.server.0.skew.set(Some(skew));
        }
    }
}
