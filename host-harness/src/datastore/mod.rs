//! The datastores that come with the harness.
