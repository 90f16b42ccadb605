//! What we offer of Roblox's globals and services.
