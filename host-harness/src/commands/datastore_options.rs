//! Which datastore a command works on.
