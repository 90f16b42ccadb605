//! What an instance needs to be a server: a datastore, a clock, and a runtime to wait for them on.

use std::cell::RefCell;
use std::rc::Rc;

use ledger_core::machine::{Event, Reply, Request};
use ledger_core::world::Pending;
use ledger_core::world::clock::Clock;
use ledger_core::world::datastore::Datastore;

use crate::runtime::Runtime;

pub(crate) struct Surroundings {
    pub runtime: Runtime,
    pub datastore: RefCell<Rc<dyn Datastore>>,
    pub clock: Rc<dyn Clock>,
    pub on_event: Box<dyn Fn(Event)>,
}

impl Surroundings {
    /// The reply to any request but the reducer's.
    pub fn serve(&self, request: Request) -> Pending<'static, Reply> {
        let (datastore, clock) = (self.datastore.borrow().clone(), self.clock.clone());
        Box::pin(async move {
            match request {
                Request::Reducer { game, .. } => Reply::Reducer(Err(format!("game {game} has no reducer"))),
                Request::Now => Reply::Now(clock.now().await),
                Request::Sleep { seconds, wait } => {
                    clock.sleep(seconds, wait).await;
                    Reply::Sleep
                }
                Request::Read { place, intent } => Reply::Read(datastore.read(place, intent).await),
                Request::Write { place, text, expected } => Reply::Write(datastore.write(place, text, expected).await),
                Request::Remove { place } => Reply::Remove(datastore.remove(place).await),
                Request::ReadVersion { place, version } => {
                    Reply::ReadVersion(datastore.read_version(place, version).await)
                }
                Request::ListVersions { place, limit } => {
                    Reply::ListVersions(datastore.list_versions(place, limit).await)
                }
                Request::ListKeys { datastore: name, cursor, limit } => {
                    Reply::ListKeys(datastore.list_keys(name, cursor, limit).await)
                }
                Request::Budget => Reply::Budget(datastore.budget().await),
            }
        })
    }
}
