//! Work on a whole store.
