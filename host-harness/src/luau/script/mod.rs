//! Ledger's Luau API for scripts: ours, on either engine, or a user's own copy of the original.
//!
//! ```no_run
//! use std::rc::Rc;
//!
//! use host_harness::Engine;
//! use host_harness::datastore::{Mock, MockOptions};
//! use host_harness::luau::roblox::{Options, Server};
//! use host_harness::luau::script::Binding;
//! use host_harness::runtime::Runtime;
//!
//! let runtime = Runtime::virtual_time(1_800_000_000.0);
//! let datastore = Mock::new(&runtime, MockOptions::default()).server(0);
//! let server = Server::live("tests/shop.luau".as_ref(), &runtime, Options::default())?;
//! server.set_data_stores(&datastore)?;
//! let _binding = Binding::install(&server, &Engine::native(), Rc::new(datastore), |settings| settings)?;
//! server.run("tests/shop.luau".as_ref())?;
//! assert!(server.failures().is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answers;
mod arguments;
mod binding;
mod clock;
mod exports;
mod original;

pub use binding::Binding;
pub use original::Original;
