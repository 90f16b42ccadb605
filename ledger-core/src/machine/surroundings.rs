//! The host's datastore and clock, as requests.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use futures_util::FutureExt;

use super::port::Port;
use super::{Reply, Request};
use crate::world::Pending;
use crate::world::clock::{Clock, Wait};
use crate::world::datastore::{
    self, Budget, Datastore, DatastoreError, Entry, Intent, KeyPage, Place, Version, Written,
};

pub struct HostWorld {
    pub port: Rc<Port>,
    pub live: Cell<bool>,
}

/// Sends the request of this name, and takes the reply of the same name. Any other leaves its outcome unknown.
macro_rules! ask {
    ($world:ident, $name:ident $fields:tt) => {
        Box::pin($world.port.request(Request::$name $fields).map(|reply| match reply {
            Reply::$name(reply) => reply,
            _ => Err(DatastoreError::Unavailable("the host's reply does not fit the request".into())),
        }))
    };
}

impl Datastore for HostWorld {
    fn is_live(&self) -> bool {
        self.live.get()
    }

    fn read(&self, place: Place, intent: Intent) -> datastore::Reply<'_, Option<Entry>> {
        ask!(self, Read { place, intent })
    }

    fn write(&self, place: Place, text: String, expected: Option<String>) -> datastore::Reply<'_, Written> {
        ask!(self, Write { place, text, expected })
    }

    fn remove(&self, place: Place) -> datastore::Reply<'_, ()> {
        ask!(self, Remove { place })
    }

    fn read_version(&self, place: Place, version: String) -> datastore::Reply<'_, Option<String>> {
        ask!(self, ReadVersion { place, version })
    }

    fn list_versions(&self, place: Place, limit: u32) -> datastore::Reply<'_, Vec<Version>> {
        ask!(self, ListVersions { place, limit })
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> datastore::Reply<'_, KeyPage> {
        ask!(self, ListKeys { datastore, cursor, limit })
    }

    fn budget(&self) -> Pending<'_, Budget> {
        Box::pin(self.port.request(Request::Budget).map(|reply| match reply {
            Reply::Budget(budget) => budget,
            _ => Budget::UNLIMITED,
        }))
    }
}

impl Clock for HostWorld {
    /// A reply that is no time is given as not a number, with which nothing is written.
    fn now(&self) -> Pending<'_, f64> {
        Box::pin(self.port.request(Request::Now).map(|reply| if let Reply::Now(now) = reply { now } else { f64::NAN }))
    }

    fn sleep(&self, seconds: f64, wait: Wait) -> Pending<'_, ()> {
        Box::pin(self.port.request(Request::Sleep { seconds, wait }).map(drop))
    }
}
