//! Our Ledger as a server's `require("@ledger")`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;
use ledger_core::Error;
use ledger_core::world::datastore::Datastore;
use ledger_core::world::reducer::ImmediateReducer;
use mlua::UserData;

use super::clock::ScriptClock;
use super::exports;
use crate::Engine;
use crate::luau::roblox::{Server, message_of};
use crate::store::{Builder, Ledger, Outcome, Session, Store};

/// Backs a server's Ledger with the core. Once it is dropped, every call of that Ledger throws.
///
/// An error that is no answer of Ledger's, such as a reducer that had to be stopped, joins [`Server::failures`]
/// whether or not the script catches it.
pub struct Binding(Rc<Shared>);

/// Luau holds this weakly and its contents by number, since they keep the VM alive.
pub struct Shared {
    pub server: Server,
    pub ledger: Ledger,
    /// Where `UseReal` goes back to.
    pub real: Rc<dyn Datastore>,
    pub is_mocked: Cell<bool>,
    /// Why the real datastore may not be written to, if it may not.
    pub write_ban: RefCell<Option<String>>,
    pub clock: Rc<ScriptClock>,
    pub stores: RefCell<Vec<Opened>>,
    /// Each write that is under way holds a clone.
    pub writing: Rc<()>,
    sessions: RefCell<HashMap<u32, Rc<Leased>>>,
    last_lease: Cell<u32>,
    lapsed_leases: Rc<RefCell<Vec<u32>>>,
}

#[derive(Clone)]
pub struct Opened {
    pub store: Store,
    pub host: Rc<dyn ImmediateReducer>,
}

pub struct Leased {
    pub session: Session,
    pub host: Rc<dyn ImmediateReducer>,
}

/// Keeps a session until Luau collects this.
pub struct Lease {
    pub handle: u32,
    lapsed: Rc<RefCell<Vec<u32>>>,
}

impl UserData for Lease {}

impl Drop for Lease {
    fn drop(&mut self) {
        // Letting go of a session calls the core, and through it the VM, which a collection does not allow.
        self.lapsed.borrow_mut().push(self.handle);
    }
}

/// An error of Luau's as a misuse.
pub fn thrown(error: mlua::Error) -> Error {
    Error::Misuse(message_of(&error))
}

impl Binding {
    /// Starts a Ledger on `engine` and `datastore`, with any other `settings`, and gives it to a live `server`.
    pub fn install(
        server: &Server,
        engine: &Engine,
        datastore: Rc<dyn Datastore>,
        settings: impl FnOnce(Builder) -> Builder,
    ) -> Result<Self, Error> {
        let (clock, warned) = (Rc::new(ScriptClock::new(server.runtime())), server.clone());
        let builder = Ledger::builder_sharing(&server.runtime(), datastore.clone())
            .clock(clock.clone())
            .on_notice(move |notice| warned.warn(&format!("Ledger: {notice}")));
        let (server, ledger) = (server.clone(), settings(builder).start(engine)?);
        let (is_mocked, write_ban, stores, writing, sessions, last_lease, lapsed_leases) = Default::default();
        let real = datastore;
        let shared = Rc::new(Shared {
            server,
            ledger,
            real,
            is_mocked,
            write_ban,
            clock,
            stores,
            writing,
            sessions,
            last_lease,
            lapsed_leases,
        });
        shared.clock.binding.replace(Rc::downgrade(&shared));
        exports::install(&shared).map_err(thrown)?;
        Ok(Self(shared))
    }

    /// The server behind the scripts' Ledger.
    pub fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }

    /// Waits for the writes that scripts left under way, and then saves and closes every session.
    pub async fn finish(&self) -> Result<Outcome<()>, Error> {
        const POLL_SECONDS: f64 = 0.01;
        while Rc::strong_count(&self.0.writing) > 1 {
            self.0.server.runtime().sleep(POLL_SECONDS).await;
        }
        self.0.ledger.close_all().await
    }

    /// Makes every call that may write throw `why`, except while the script is on a mock of its own.
    pub fn forbid_writes(&self, why: impl Into<String>) {
        self.0.write_ban.replace(Some(why.into()));
    }
}

impl Shared {
    pub fn store(&self, handle: usize) -> Result<Opened, Error> {
        self.stores.borrow().get(handle).cloned().ok_or_else(|| Error::Misuse("this is not a store".into()))
    }

    #[inline]
    pub fn session(&self, handle: u32) -> Result<Rc<Leased>, Error> {
        self.sessions.borrow().get(&handle).cloned().ok_or_else(|| Error::Misuse("this is not a session".into()))
    }

    pub fn lease(&self, leased: Leased) -> Lease {
        for handle in self.lapsed_leases.take() {
            let _dropped_after_the_borrow = self.sessions.borrow_mut().remove(&handle);
        }
        let handle = self.last_lease.replace(self.last_lease.get().wrapping_add(1));
        self.sessions.borrow_mut().insert(handle, Rc::new(leased));
        Lease { handle, lapsed: self.lapsed_leases.clone() }
    }

    #[inline]
    pub fn allow_write(&self) -> Result<(), Error> {
        match &*self.write_ban.borrow() {
            Some(why) if !self.is_mocked.get() => Err(Error::Misuse(why.clone())),
            _ => Ok(()),
        }
    }
}
