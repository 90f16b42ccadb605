//! A store's calls on its sessions.

use ledger_core::Error;
use ledger_core::machine::{Answer, ServerCall};
use ledger_core::protocols::Key;
use ledger_core::session::Presence;

use super::job::unexpected;
use super::{Job, Session, Store};

impl Store {
    /// Loads the player's session and starts its autosave, or gives the one that is loaded or loading. It is `Closed` if
    /// the player is unloaded meanwhile.
    pub fn load(&self, player: impl Into<Key>) -> Job<Session> {
        self.await_session(ServerCall::Load { game: self.id, player: player.into() })
    }

    /// As [`load`](Self::load), but leaves the loading to another caller.
    pub fn wait_for_loaded(&self, player: impl Into<Key>) -> Job<Session> {
        self.await_session(ServerCall::WaitForLoaded { game: self.id, player: player.into() })
    }

    /// The player's session, if there is one now.
    pub fn find(&self, player: impl Into<Key>) -> Result<Presence<Session>, Error> {
        match self.ledger.ask_now(ServerCall::Find { game: self.id, player: player.into() })? {
            Answer::Presence(presence) => Ok(presence.map(|id| Session::new(self.ledger.clone(), id))),
            _ => Err(unexpected()),
        }
    }

    /// Forgets the player's session at once, and saves it. If that fails, its autosave goes on trying.
    pub fn unload(&self, player: impl Into<Key>) -> Job<()> {
        self.ledger.start(ServerCall::Unload { game: self.id, player: player.into() }).done()
    }

    /// Frees the store's name at once, and saves its sessions. Any other call on it is then a misuse.
    pub fn destroy(&self) -> Job<()> {
        self.ledger.start(ServerCall::Destroy { game: self.id }).done()
    }

    fn await_session(&self, call: ServerCall) -> Job<Session> {
        let (ledger, answer) = (self.ledger.clone(), self.ledger.ask(call));
        Job::new(async move {
            let Answer::Session(outcome) = answer.await? else { return Err(unexpected()) };
            outcome.try_map(|id| Ok(Session::new(ledger, id)))
        })
    }
}
