//! Stores and sessions on the mock datastore.

mod limits;
mod live;
mod races;
mod requests;
mod sessions;
mod support;
mod traces;
mod transfer_faults;
mod tx_faults;
mod write_faults;
