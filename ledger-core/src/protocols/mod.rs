//! Every call of a store: what it sends to the datastore, and what it answers.

mod call;
mod marker;
mod options;
mod outcome;

pub use call::{Key, Leg, ReserveOptions, StoreCall};
pub use marker::{Marker, Status, marker_datastore};
pub use options::{LiveOptions, SUPPORTED_VERSIONS, ServerOptions};
pub use outcome::{Concern, Delivered, Delivery, Denial, LogSize, Notice, Outcome, Reason, Returned};
