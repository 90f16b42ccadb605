//! What a session keeps, and the way from a call to its work.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use futures_util::future::AbortHandle;

use super::{SessionCall, SessionId};
use crate::Error;
use crate::fold::{Shown, State};
use crate::protocols::arguments::{require_fields, require_op, require_text};
use crate::protocols::{Delivered, Delivery, LogSize, Outcome, Outlook, Returned, Stop, Store, Witness, Work};
use crate::record::{Op, Record, is_due_for_compaction};

/// Hears an observed session's live state, and `None` once it is unloaded and saved.
pub type Push = Rc<dyn Fn(SessionId, Option<Delivered>)>;

/// One player's session. Clones are the same session.
#[derive(Clone)]
pub struct Session(pub(super) Rc<Shared>);

pub(super) struct Shared {
    pub id: SessionId,
    pub store: Store,
    pub key: String,
    /// The record's `Erased` at the load. Another erase ends the session.
    pub fence: Option<f64>,
    pub live: RefCell<Live>,
    /// Whether it takes no more ops.
    pub closed: Cell<bool>,
    /// Whether its store still lists it.
    pub listed: Cell<bool>,
    /// Whether a newer build has taken the record, so that the queue can never be saved.
    pub outranked: Cell<bool>,
    pub observed: Cell<Option<Delivery>>,
    pub push: Push,
    /// Cuts the wait for the next autosave short.
    pub alarm: Cell<Option<AbortHandle>>,
}

pub(super) struct Live {
    /// The stored fold, and then the queue.
    pub outlook: Outlook,
    /// Counts the changes of `outlook`, so that work which began on an older one can tell.
    pub revision: u64,
    shown: Option<Shown>,
    pub queue: Vec<Op>,
    pub queue_bytes: u64,
    pub stored: Stored,
    /// A save that may have landed: what it was written over, and how many ops from the front of the queue it had.
    pub doubt: Option<(Witness, usize)>,
}

/// What is known of the record.
pub(super) struct Stored {
    pub witness: Witness,
    log: LogSize,
    snapshot_bytes: f64,
}

impl Stored {
    pub fn of(record: &Record) -> Self {
        let log = LogSize { ops: record.ops.len() as u32, bytes: record.ops.iter().map(Op::size).sum() };
        Self { witness: Witness::of(record), log, snapshot_bytes: record.snapshot_bytes() }
    }
}

impl Live {
    pub fn new(outlook: Outlook, stored: Stored) -> Self {
        Self { outlook, revision: 0, shown: None, queue: Vec::new(), queue_bytes: 0, stored, doubt: None }
    }

    pub fn set_outlook(&mut self, outlook: Outlook) {
        (self.outlook, self.revision, self.shown) = (outlook, self.revision + 1, None);
    }

    pub fn log(&self) -> LogSize {
        LogSize { bytes: self.stored.log.bytes + self.queue_bytes, ..self.stored.log }
    }

    pub fn is_due_for_compaction(&self) -> bool {
        is_due_for_compaction(self.stored.log.ops as usize, self.log().bytes, || self.stored.snapshot_bytes)
    }

    /// Takes `count` ops off the front of the queue.
    pub fn dequeue(&mut self, count: usize) {
        self.queue.drain(..count);
        self.queue_bytes = self.queue.iter().map(Op::size).sum();
    }
}

impl Session {
    /// Its number.
    pub fn id(&self) -> SessionId {
        self.0.id
    }

    /// Makes `call`. A bad argument is an error before anything is awaited.
    pub async fn call(&self, call: SessionCall) -> Result<Outcome<Returned>, Error> {
        let server = self.0.store.server();
        let returned = |value| Ok(Ok(value).into());
        let (session, work) = (self.clone(), || Work::new(&self.0.store, true));
        let saving = match call {
            SessionCall::Apply { kind, fields } => {
                require_op(&kind, &fields).and_then(|()| server.require_writing_allowed())?;
                return self.apply(&kind, &fields).await;
            }
            SessionCall::Get { delivery } => return returned(Returned::State(self.get(delivery).await?)),
            SessionCall::DidApply { name } => {
                require_text("a name", &name)?;
                return Stop::answer(self.0.live.borrow().outlook.books().knows_once(&name).map(Returned::Flag));
            }
            SessionCall::Log => return returned(Returned::Log(self.0.live.borrow().log())),
            SessionCall::Observe { delivery } => {
                self.0.observed.set(delivery);
                return returned(Returned::Done);
            }
            SessionCall::Commit { kind, fields } => {
                require_op(&kind, &fields).and_then(|()| server.require_writing_allowed())?;
                let id = server.new_op_id();
                work().run_write(async move |work| session.commit(work, &id, &kind, &fields, None).await)
            }
            SessionCall::CommitOp { op } => {
                require_fields(&op).and_then(|()| server.require_writing_allowed())?;
                work().run_write(async move |work| session.commit_op(work, &op).await)
            }
            SessionCall::Compact => {
                server.require_writing_allowed()?;
                work().run_write(async move |work| session.compact(work).await)
            }
            SessionCall::Flush => self.saving_work().run_write(async move |work| session.flush(work).await),
            SessionCall::Release => self.saving_work().run_write(async move |work| session.release(work).await),
        };
        saving.await
    }

    /// Work that is only a read while nothing is queued.
    pub(super) fn saving_work(&self) -> Work {
        Work::new(&self.0.store, !self.0.live.borrow().queue.is_empty())
    }

    async fn get(&self, delivery: Delivery) -> Result<Delivered, Error> {
        let (mut state, revision) = match (&*self.0.live.borrow(), delivery) {
            (Live { shown: Some(shown), .. }, Delivery::Shown) => return Ok(Delivered::Shown(shown.clone())),
            (live, _) => (State::clone(&live.outlook.state), live.revision),
        };
        let delivered = delivery.deliver(&mut state).await?;
        let mut live = self.0.live.borrow_mut();
        if let (Delivered::Shown(shown), true) = (&delivered, live.revision == revision) {
            (live.outlook.state, live.shown) = (state.into(), Some(shown.clone()));
        }
        Ok(delivered)
    }

    /// Pushes the live state, if anyone listens. The change it tells of stands even if the state cannot be had.
    pub(super) async fn push(&self) {
        if let Some(delivery) = self.0.observed.get()
            && let Ok(state) = Box::pin(self.get(delivery)).await
        {
            (self.0.push)(self.0.id, Some(state));
        }
    }
}
