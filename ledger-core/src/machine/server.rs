//! Answers the calls on a machine's server.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use core::cell::{Cell, RefCell};

use hashbrown::HashMap;

use super::port::Port;
use super::surroundings::HostWorld;
use super::{Answer, Event, GameId, HostState, Output, ServerCall};
use crate::Error;
use crate::fold::{Game, Shown};
use crate::protocols::{Answering, Delivered, Outcome, Returned, Server, ServerOptions, Store, World};
use crate::session::{Session, SessionId, Sessions};
use crate::world::tasks::Spawner;

/// A server, and what of it the host refers to by number.
pub struct Hosted {
    world: Rc<HostWorld>,
    sessions: Sessions,
    stores: RefCell<HashMap<GameId, Store>>,
    /// Each with how many times the host has its number.
    lent: RefCell<HashMap<SessionId, (Session, u32)>>,
    on_show: Rc<OnShow>,
}

#[derive(Default)]
struct OnShow {
    states: RefCell<HashMap<u32, Shown>>,
    last_ticket: Cell<u32>,
}

impl OnShow {
    fn hand_over(&self, state: Delivered) -> HostState {
        match state {
            Delivered::Packed(packed) => HostState::Packed(packed),
            Delivered::Shown(shown) => {
                let (slot, ticket) = (shown.slot(), self.last_ticket.get().wrapping_add(1));
                self.last_ticket.set(ticket);
                self.states.borrow_mut().insert(ticket, shown);
                HostState::Shown { slot, ticket }
            }
        }
    }
}

impl Hosted {
    pub fn new(options: ServerOptions, live: bool, port: &Rc<Port>, spawner: Spawner) -> Result<Self, Error> {
        let (world, on_show) = (Rc::new(HostWorld { port: port.clone(), live: live.into() }), Rc::<OnShow>::default());
        let (notices, pushes, pushed) = (port.clone(), port.clone(), on_show.clone());
        let on_notice = Rc::new(move |notice| notices.send(Output::Event(Event::Notice(notice))));
        let push = Rc::new(move |session, state: Option<Delivered>| {
            let state = state.map(|state| pushed.hand_over(state));
            pushes
                .send(Output::Event(state.map_or(Event::Ended { session }, |state| Event::Pushed { session, state })));
        });
        let server =
            Server::new(options, World { datastore: world.clone(), clock: world.clone(), spawner, on_notice })?;
        let (stores, lent) = Default::default();
        Ok(Self { world, sessions: Sessions::new(server, push), stores, lent, on_show })
    }

    fn store(&self, game: GameId) -> Result<Store, Error> {
        self.stores.borrow().get(&game).cloned().ok_or_else(|| Error::Misuse(format!("game {game} has no store")))
    }

    fn session(&self, id: SessionId) -> Result<Session, Error> {
        let session = self.lent.borrow().get(&id).map(|(session, _)| session.clone());
        session.ok_or_else(|| Error::Misuse(format!("session {id} is not kept")))
    }

    fn lend(&self, session: Session) -> SessionId {
        let id = session.id();
        self.lent.borrow_mut().entry(id).or_insert((session, 0)).1 += 1;
        id
    }

    fn let_go(&self, id: SessionId) {
        let mut lent = self.lent.borrow_mut();
        match lent.get_mut(&id) {
            Some((_, count @ 2..)) => *count -= 1,
            _ => drop(lent.remove(&id)),
        }
    }

    fn outcome(&self, outcome: Outcome<Returned>) -> Result<Answer, Error> {
        outcome.try_map(|value| Ok(value.map_state(|state| self.on_show.hand_over(state)))).map(Answer::Outcome)
    }

    async fn loaded(&self, loading: Answering<Session>) -> Result<Answer, Error> {
        loading.await?.try_map(|session| Ok(self.lend(session))).map(Answer::Session)
    }

    pub async fn answer(
        &self,
        call: ServerCall,
        defined: impl Fn(GameId) -> Result<Rc<Game>, Error>,
    ) -> Result<Answer, Error> {
        let sessions = &self.sessions;
        match call {
            ServerCall::Session { session, call } => return self.outcome(self.session(session)?.call(call).await?),
            ServerCall::Store { game, call } => return self.outcome(self.store(game)?.call(call)?.await?),
            ServerCall::Destroy { game } => return self.outcome(sessions.destroy(&self.store(game)?).await?),
            ServerCall::CloseAll => return self.outcome(sessions.close_all().await?),
            ServerCall::Unload { game, player } => {
                return self.outcome(sessions.unload(&self.store(game)?, player)?.await?);
            }
            ServerCall::Load { game, player } => return self.loaded(sessions.load(&self.store(game)?, player)?).await,
            ServerCall::WaitForLoaded { game, player } => {
                return self.loaded(sessions.wait_for_loaded(&self.store(game)?, player)?).await;
            }
            ServerCall::Find { game, player } => {
                return Ok(Answer::Presence(sessions.find(&self.store(game)?, player)?.map(|found| self.lend(found))));
            }
            ServerCall::Open { game } => {
                let store = sessions.server().open(defined(game)?)?;
                self.stores.borrow_mut().insert(game, store);
            }
            ServerCall::SetLive { live } => self.world.live.set(live),
            ServerCall::LetGo { session } => self.let_go(session),
            ServerCall::Unshow { ticket } => drop(self.on_show.states.borrow_mut().remove(&ticket)),
            ServerCall::Sweep => Box::pin(sessions.server().sweep()).await,
        }
        Ok(Answer::Done)
    }
}
