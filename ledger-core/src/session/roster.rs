//! Which players have sessions on one server.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use futures_channel::oneshot;
use futures_util::future::join_all;

use super::{Presence, Push, Session, SessionId};
use crate::Error;
use crate::fold::Keys;
use crate::protocols::{Answering, Key, Reason, Returned, Server, Step, Stop, Store, Work, deny};
use crate::world::datastore::Place;

/// The sessions of one server. Clones are the same.
///
/// ```
/// # use ledger_core::{Error, protocols::{Key, Store}, value::Packed};
/// use ledger_core::session::{SessionCall, Sessions};
///
/// async fn visit(sessions: &Sessions, store: &Store, player: Key) -> Result<(), Error> {
///     if let Ok(session) = sessions.load(store, player.clone())?.await?.result {
///         let fields = Packed::record([("Amount", 5.0.into())]);
///         session.call(SessionCall::Apply { kind: "Earn".into(), fields }).await?;
///         sessions.unload(store, player)?.await?;
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Sessions(Rc<Shared>);

struct Shared {
    server: Server,
    push: Push,
    seats: RefCell<BTreeMap<Place, Seat>>,
    /// Every session whose autosave runs, unloaded ones too.
    running: RefCell<BTreeMap<SessionId, Session>>,
    last_id: Cell<SessionId>,
}

#[derive(Default)]
struct Seat {
    /// The session's number, from the start of its load.
    id: Option<SessionId>,
    session: Option<Session>,
    waiters: Vec<oneshot::Sender<Step<Session>>>,
}

fn unloaded<T>() -> Step<T> {
    deny(Reason::Closed, "the player was unloaded")
}

impl Sessions {
    /// No sessions yet. `push` hears those that are observed.
    pub fn new(server: Server, push: Push) -> Self {
        let (seats, running, last_id) = Default::default();
        Self(Rc::new(Shared { server, push, seats, running, last_id }))
    }

    /// The server they are on.
    pub fn server(&self) -> &Server {
        &self.0.server
    }

    fn place(store: &Store, player: Key) -> Result<Place, Error> {
        store.require_open()?;
        store.require_keys(Keys::Player, "sessions")?;
        Ok(Place::new(store.name(), store.stored_key(player)?))
    }

    /// Whether `player` has a session now.
    pub fn find(&self, store: &Store, player: Key) -> Result<Presence<Session>, Error> {
        Ok(match self.0.seats.borrow().get(&Self::place(store, player)?) {
            Some(Seat { session: Some(session), .. }) => Presence::Loaded(session.clone()),
            Some(Seat { id: Some(_), .. }) => Presence::Loading,
            _ => Presence::Absent,
        })
    }

    /// Waits until `player` is loaded. It is denied as the load is, or with `Closed` if the player is unloaded.
    pub fn wait_for_loaded(&self, store: &Store, player: Key) -> Result<Answering<Session>, Error> {
        let mut seats = self.0.seats.borrow_mut();
        let seat = seats.entry(Self::place(store, player)?).or_default();
        let (waiter, woken) = oneshot::channel();
        match &seat.session {
            Some(session) => drop(waiter.send(Ok(session.clone()))),
            None => seat.waiters.push(waiter),
        }
        Ok(Box::pin(async { Stop::answer(woken.await.unwrap_or_else(|_| unloaded())) }))
    }

    /// Loads the session of `player`, or gives the one that is loaded or loading.
    pub fn load(&self, store: &Store, player: Key) -> Result<Answering<Session>, Error> {
        if !matches!(self.find(store, player.clone())?, Presence::Absent) {
            return self.wait_for_loaded(store, player);
        }
        let (place, id) = (Self::place(store, player)?, self.0.last_id.get().wrapping_add(1));
        self.0.last_id.set(id);
        self.0.seats.borrow_mut().entry(place.clone()).or_default().id = Some(id);
        let sessions = self.clone();
        Ok(Work::new(store, false).run(async move |work| {
            let loaded = Session::load(work, place.key.clone(), id, sessions.0.push.clone()).await;
            sessions.seat(place, id, loaded)
        }))
    }

    /// Ends the load `id`, unless the player was unloaded meanwhile.
    fn seat(&self, place: Place, id: SessionId, loaded: Step<Session>) -> Step<Session> {
        let mut seats = self.0.seats.borrow_mut();
        let Some(seat) = seats.get_mut(&place).filter(|seat| seat.id == Some(id)) else { return unloaded() };
        seat.waiters.drain(..).for_each(|waiter| drop(waiter.send(loaded.clone())));
        seat.session = loaded.as_ref().ok().cloned();
        let session = loaded.inspect_err(|_| drop(seats.remove(&place)))?;
        self.0.running.borrow_mut().insert(id, session.clone());
        let (sessions, running) = (self.clone(), session.clone());
        self.0.server.world().spawner.spawn(async move {
            running.autosave().await;
            sessions.0.running.borrow_mut().remove(&id);
        });
        session.recover_holds();
        Ok(session)
    }

    /// Forgets the session of `player` now, and saves it.
    pub fn unload(&self, store: &Store, player: Key) -> Result<Answering, Error> {
        let Place { key, .. } = Self::place(store, player)?;
        let name = String::from(store.name());
        self.0.seats.borrow_mut().remove(&Place::new(name, &key));
        Ok(self.release(|session| session.0.key == key && session.0.store.is(store)))
    }

    /// Frees the store's name now, and saves its sessions. A second call does nothing.
    pub fn destroy(&self, store: &Store) -> Answering {
        if store.is_open() {
            self.0.seats.borrow_mut().retain(|place, _| place.datastore != store.name());
        }
        store.mark_destroyed();
        self.release(|session| session.0.store.is(store))
    }

    /// Stops the sweep for good, and saves every session, those of earlier unloads too. Stores stay usable.
    pub fn close_all(&self) -> Answering {
        self.0.server.begin_closing();
        self.0.seats.take();
        self.release(|_| true)
    }

    /// Closes the `chosen` sessions now, and saves them side by side. The answer is that of the first that fails.
    fn release(&self, chosen: impl Fn(&Session) -> bool) -> Answering {
        let running = self.0.running.borrow();
        let saves = running.values().filter(|session| chosen(session) && !session.is_over()).cloned().map(|session| {
            session.0.listed.set(false);
            session.0.closed.set(true);
            session.saving_work().run(async move |work| {
                let released = session.release(work).await;
                session.wake_if_over();
                released
            })
        });
        let saves = join_all(saves.collect::<Vec<_>>());
        Box::pin(async move {
            let mut all = Stop::answer(Ok(Returned::Done))?;
            for outcome in saves.await {
                let outcome = outcome?;
                all.result = all.result.and_then(|done| outcome.result.map(|()| done));
                all.warnings.extend(outcome.warnings);
            }
            Ok(all)
        })
    }
}
