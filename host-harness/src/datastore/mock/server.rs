//! One game server's handle, and the way of a request from it to the keys and back.

use std::cell::RefMut;
use std::future::pending;
use std::rc::Rc;

use ledger_core::world::Pending;
use ledger_core::world::datastore::{DatastoreError, Place, Written, check_name, check_size};

use super::budget::Direction;
use super::storage::{Revision, Scope};
use super::{Counts, Fate, Kind, Mock, Request, ServerState};

/// A game server's view of a [`Mock`], with its own budgets and queue. Clones are the same server.
#[derive(Clone)]
pub struct MockServer {
    pub(super) mock: Mock,
    pub(super) number: usize,
    pub(super) scope: Scope,
}

/// When a change may land.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Always,
    Present,
    /// The key has this revision, or no value.
    Holds(Option<u64>),
}

fn unavailable<T>(cause: &str) -> Result<T, DatastoreError> {
    Err(DatastoreError::Unavailable(cause.into()))
}

impl MockServer {
    /// The experience it belongs to.
    pub fn mock(&self) -> &Mock {
        &self.mock
    }

    /// Which server this is, counting from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// What this server has sent.
    pub fn counts(&self) -> Counts {
        self.own_state().counts
    }

    /// Begins or ends an outage, during which this server's requests fail without acting.
    pub fn set_down(&self, down: bool) {
        self.own_state().down = down;
    }

    /// The same server, addressing another scope. The default one is `global`.
    pub fn scoped(&self, scope: &str) -> Result<Self, DatastoreError> {
        check_name("scope", scope)?;
        let scope = self.mock.0.state.borrow_mut().storage.scope(scope);
        Ok(Self { scope, ..self.clone() })
    }

    pub(super) fn own_state(&self) -> RefMut<'_, ServerState> {
        RefMut::map(self.mock.0.state.borrow_mut(), |state| &mut state.servers[self.number])
    }

    pub(super) fn revision(&self, place: &Place, back: usize) -> Option<Revision> {
        self.mock.0.state.borrow().storage.revision(self.scope, place, back).cloned()
    }

    /// Takes a request up to the moment it acts.
    pub(super) async fn send(
        &self,
        kind: Kind,
        place: &Place,
        text: Option<&Rc<String>>,
    ) -> Result<Fate, DatastoreError> {
        let (runtime, options) = (&self.mock.0.runtime, &self.mock.0.options);
        let sent_at = runtime.elapsed().as_secs_f64();
        let request = || Request { server: self.number, kind, place: place.clone(), text: text.cloned(), sent_at };
        self.own_state().counts.count(kind);
        if let Some(log) = &mut self.mock.0.state.borrow_mut().log {
            log.push(request());
        }
        if let Some(pool) = kind.pool() {
            self.spend_request(pool).await?;
        }
        let latency = if kind.is_request() { options.latency } else { options.update_gap };
        if latency > 0.0 {
            runtime.sleep(latency).await;
        }
        if self.own_state().down {
            return unavailable("this server cannot reach the datastore");
        }
        let Some(hook) = self.mock.0.state.borrow().hook.clone() else { return Ok(Fate::Deliver) };
        let fate = hook(&request()).await;
        match fate {
            Fate::LoseRequest => return unavailable("the request timed out"),
            Fate::Throttle => return unavailable("the request was throttled"),
            Fate::NeverAnswer { acts: false } => pending().await,
            Fate::Stall(seconds) => runtime.sleep(seconds).await,
            _ => {}
        }
        Ok(fate)
    }

    /// Takes the reply of a request that has acted back to the server.
    pub(super) async fn reply(&self, fate: Fate) -> Result<(), DatastoreError> {
        match fate {
            Fate::LoseReply | Fate::LandLate(_) | Fate::LandWhen(_) => return unavailable("the request timed out"),
            Fate::NeverAnswer { .. } => pending().await,
            Fate::StallReply(seconds) => self.mock.0.runtime.sleep(seconds).await,
            _ => {}
        }
        Ok(())
    }

    /// A request that reads the key's value.
    pub(super) async fn fetch(&self, kind: Kind, place: &Place) -> Result<Option<Revision>, DatastoreError> {
        place.check()?;
        let fate = self.send(kind, place, None).await?;
        let revision = self.revision(place, if let Fate::Stale(back) = fate { back } else { 0 });
        if let Some(Revision { text: Some(text), .. }) = &revision {
            self.spend_bytes(place, Direction::Read, text.len()).await?;
        }
        self.reply(fate).await?;
        Ok(revision)
    }

    /// A request that writes `text`, or with none removes the key. Also gives what the key held before.
    pub(super) async fn change(
        &self,
        kind: Kind,
        place: &Place,
        text: Option<String>,
        condition: Condition,
    ) -> Result<(Written, Option<Revision>), DatastoreError> {
        place.check()?;
        text.as_deref().map_or(Ok(()), check_size)?;
        let text = text.map(Rc::new);
        let fate = self.send(kind, place, text.as_ref()).await?;
        if let Some(text) = &text {
            self.spend_bytes(place, Direction::Write, text.len()).await?;
        }
        let outcome = match (&fate, condition) {
            (Fate::Conflict, Condition::Holds(_)) => (Written::Conflict, None),
            (Fate::LandLate(seconds), _) => {
                return self.land_after(Box::pin(self.mock.0.runtime.sleep(*seconds)), place, text, condition);
            }
            (Fate::LandWhen(due), _) => return self.land_after(Box::pin(due.clone()), place, text, condition),
            _ => self.land(place, text, condition),
        };
        self.reply(fate).await?;
        Ok(outcome)
    }

    fn land_after<T>(
        &self,
        due: Pending<'static, ()>,
        place: &Place,
        text: Option<Rc<String>>,
        condition: Condition,
    ) -> Result<T, DatastoreError> {
        let (server, place) = (self.clone(), place.clone());
        self.mock.0.runtime.spawn(async move {
            due.await;
            server.land(&place, text, condition);
        });
        unavailable("the request timed out")
    }

    fn land(&self, place: &Place, text: Option<Rc<String>>, condition: Condition) -> (Written, Option<Revision>) {
        // First, since the clock is the user's and might itself change the key.
        let at = self.mock.write_time();
        let before = self.revision(place, 0);
        let live = before.as_ref().and_then(Revision::live_number);
        let holds = match condition {
            Condition::Always => true,
            Condition::Present => live.is_some(),
            Condition::Holds(expected) => live == expected,
        };
        if !holds {
            return (Written::Conflict, before);
        }
        let (stamp, watcher) = {
            let mut state = self.mock.0.state.borrow_mut();
            (state.storage.push(self.scope, place, text.clone(), at), state.watcher.clone())
        };
        if let Some(watcher) = watcher {
            watcher(place, text.as_deref().map(String::as_str));
        }
        (Written::Stored(stamp), before)
    }
}
