//! Ledger's Luau API, over the core.
