//! Ledger's whole API for Rust callers, on either engine.
//!
//! A [`Ledger`] is one server. It opens [`Store`]s, and a player store loads [`Session`]s. Every call starts at once
//! and gives a [`Job`] to await on the server's [`Runtime`](crate::runtime::Runtime).
//!
//! ```
//! use host_harness::datastore::{Mock, MockOptions};
//! use host_harness::runtime::Runtime;
//! use host_harness::store::{Ledger, Reason};
//! use host_harness::{Engine, Game};
//! use ledger_core::fold::Definition;
//! use ledger_core::value::Table;
//!
//! fn spend(state: &Table, op: &Table) -> Option<Table> {
//!     let left = state["Gold"].as_number()? - op["Amount"].as_number()?;
//!     (left >= 0.0).then(|| Table::from_iter([("Gold", left)]))
//! }
//!
//! let runtime = Runtime::virtual_time(1_800_000_000.0);
//! let datastore = Mock::new(&runtime, MockOptions::default()).server(0);
//! let ledger = Ledger::builder(&runtime, datastore).start(&Engine::native())?;
//! let heroes = ledger.open(&Game::rust(Definition::new("Heroes", Table::from_iter([("Gold", 100)])), spend)?)?;
//! runtime.block_on(async {
//!     let sixty = Table::from_iter([("Amount", 60)]);
//!     heroes.edit(101, "Spend", sixty.clone()).await?.result?;
//!     assert_eq!(heroes.edit(101, "Spend", sixty).await?.reason(), Some(Reason::Refused));
//!     assert_eq!(heroes.peek(101).await?.result?["Gold"].as_number(), Some(40.0));
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calls;
mod job;
mod ledger;
mod players;
mod session;
mod state;

pub use calls::{Store, StoreLeg, leg};
pub use job::Job;
pub use ledger::{Builder, Ledger};
pub use ledger_core::protocols::{
    Concern, Delivery, Denial, Key, Leg, LiveOptions, LogSize, Notice, Outcome, Reason, ReserveOptions, Returned,
    StoreCall,
};
pub use ledger_core::session::{Presence, SessionCall, SessionId};
pub use session::Session;
pub use state::{Shown, State};
