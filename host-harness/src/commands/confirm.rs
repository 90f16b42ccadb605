//! Asks before a write.
