//! From a record to the game's state, and from a long log to a new snapshot. Nothing here reads a clock.

mod allowance;
mod booking_rules;
mod compact;
mod descent;
mod explain;
mod game;
mod naming;
mod plan;
mod run;
mod start;
mod state;
mod transfer_rules;
mod verdict;
mod warning;

pub use compact::{Compaction, Guards, HeldBack, Obstacle};
pub use explain::{BookingSummary, Explanation, HoldSummary, OpStory};
pub use game::{Definition, Game, Keys, Migration};
pub use run::Folded;
pub use state::{Shown, State};
pub use verdict::{Refusal, Verdict};
pub use warning::Warning;
