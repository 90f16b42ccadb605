//! The three datastores: what they all promise, and what is each one's own.
#![cfg(feature = "cli")]

mod cloud_replies;
mod cloud_sockets;
mod conformance;
mod mock;
mod mock_faults;
mod sqlite;
mod support;
mod transport;
