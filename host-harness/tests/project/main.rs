//! Loading real game projects, and the Roblox environment that they run in.

mod bundles;
mod example;
mod failures;
mod folder;
mod live;
mod requires;
mod stand_ins;
mod stores;
mod support;
mod values;
