//! The support desk's commands, run as a user runs them, on a local store and through `ledger serve`.

mod arguments;
mod crowd;
mod history;
mod live;
mod support;
mod walk_through;
