//! Every call of a store: what it sends to the datastore, and what it answers.
//!
//! A [`Server`] owns all that one game server keeps, and opens [`Store`]s. Three rules hold throughout:
//!
//! - A write is decided on the record that it replaces, and stored only if the key has not changed since.
//! - Once a write may have landed, or may yet, the answer is never a definite refusal.
//! - An op is stored only if it applies whichever way a parked leg is decided, so every key can compact.
//!
//! ```
//! # use std::rc::Rc;
//! # use ledger_core::{Error, fold::Game};
//! use ledger_core::protocols::{Key, LiveOptions, Server, ServerOptions, StoreCall, World};
//!
//! async fn pay(world: World, game: Rc<Game>, random: u64) -> Result<bool, Error> {
//!     let options = ServerOptions { node: format!("{random:x}"), seed: random, live: LiveOptions::default() };
//!     let store = Server::new(options, world)?.open(game)?;
//!     let call = StoreCall::Transfer { from: Key::from(1), to: Key::from(2), amount: 5.0, id: Some("tip:1".into()) };
//!     Ok(store.call(call)?.await?.result.is_ok())
//! }
//! ```

mod access;
pub(crate) mod arguments;
mod call;
mod draft;
mod edit;
mod erase;
mod grant;
mod marker;
mod options;
mod outcome;
mod outlook;
mod proof;
mod queue;
mod read;
mod reap;
mod recovery;
mod reserve;
mod server;
mod settle;
mod stop;
mod store;
mod sweep;
mod tally;
mod transfer;
mod tx;
mod witness;
mod work;
mod write;

pub(crate) use access::Access;
pub use call::{Key, Leg, ReserveOptions, StoreCall};
pub(crate) use draft::{Draft, Room};
pub use grant::grant_print;
pub use marker::{Marker, Status, leg_op_id, marker_datastore, marker_store};
pub use options::{LiveOptions, SUPPORTED_VERSIONS, ServerOptions};
pub use outcome::{Concern, Delivered, Delivery, Denial, LogSize, Notice, Outcome, Reason, Returned};
pub(crate) use outlook::{Outlook, Trial};
pub use server::{Server, World};
pub(crate) use stop::{Step, Stop, deny};
pub use store::{Answering, Store};
pub use transfer::transfer_prints;
pub(crate) use witness::Witness;
pub(crate) use work::Work;
pub(crate) use write::parse;
