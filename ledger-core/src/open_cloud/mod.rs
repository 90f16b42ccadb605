//! Requests to Roblox's Open Cloud and the reading of its replies, with no I/O.
