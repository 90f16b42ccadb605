//! What runs did, and what they broke.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ledger_core::world::datastore::Place;

use super::call::answer_name;
use super::trace::{Event, What, excerpt};
use super::world::World;

/// Which implementation a server runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// This one.
    Ours,
    /// The user's copy of the Luau package. It is the greater, since damage that takes both sides is put down to it.
    Original,
}

/// A guarantee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Rule {
    #[error("value is conserved")]
    Conservation,
    #[error("a transaction applies to all keys or none")]
    Atomicity,
    #[error("a name or a call applies once")]
    Once,
    #[error("answers are true")]
    Answers,
    #[error("no cap is passed")]
    Caps,
    #[error("every key can compact")]
    Compaction,
    #[error("records keep their format and version")]
    Format,
    #[error("everything settles")]
    Settling,
    #[error("both engines do the same")]
    Engines,
}

/// One breach of a [`Rule`].
#[derive(Clone, Debug)]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// Whose write or answer broke it.
    pub side: Side,
    /// What happened.
    pub what: String,
    pub(super) keys: Vec<Place>,
    /// How many events had happened.
    pub(super) step: usize,
}

/// All that one run did.
#[derive(Debug)]
pub struct Report {
    /// What it broke, in order.
    pub violations: Vec<Violation>,
    events: Vec<Event>,
    handovers: Vec<String>,
}

/// Counts over any number of runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The runs.
    pub seeds: u64,
    /// The calls that were made.
    pub calls: u64,
    /// The messages that reached the datastore or were lost on the way. An update is two or more.
    pub requests: u64,
    /// How often each fault struck.
    pub faults: BTreeMap<&'static str, u64>,
    /// How often each call of ours gave each answer.
    pub answers: BTreeMap<String, BTreeMap<String, u64>>,
    /// How often one side carried on with the other's work.
    pub handovers: BTreeMap<String, u64>,
    /// The runs in which each side broke each rule.
    pub violations: BTreeMap<(Side, Rule), u64>,
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Self::Ours { "ours" } else { "the original" })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} broke \"{}\": {}", self.side, self.rule, self.what)
    }
}

impl Report {
    pub(super) fn of(world: &World) -> Self {
        let (violations, handovers) = {
            let mut oracle = world.oracle();
            (std::mem::take(&mut oracle.violations), std::mem::take(&mut oracle.handovers))
        };
        Self { violations, events: world.events.take(), handovers }
    }

    /// The first violation that `side` caused.
    pub fn first_by(&self, side: Side) -> Option<&Violation> {
        self.violations.iter().find(|violation| violation.side == side)
    }

    /// The last events before `violation` that concern its keys, one a line.
    pub fn lead_up(&self, violation: &Violation) -> Vec<String> {
        excerpt(&self.events, violation)
    }

    /// Every event, one a line.
    pub fn trace(&self) -> impl Iterator<Item = String> {
        self.events.iter().map(ToString::to_string)
    }

    /// Adds a violation unless `other`, the same seed on another engine, has the very same requests, answers and bytes.
    pub fn compare(&mut self, other: &Self) {
        let longest = self.events.len().max(other.events.len());
        let Some(step) = (0..longest).find(|at| self.events.get(*at) != other.events.get(*at)) else { return };
        let what = format!("one has {:?}, and the other {:?}", self.events.get(step), other.events.get(step));
        self.violations.push(Violation { rule: Rule::Engines, side: Side::Ours, what, keys: Vec::new(), step });
    }
}

impl Summary {
    /// Counts one more run.
    pub fn add(&mut self, report: &Report) {
        self.seeds += 1;
        let mut sides = Vec::new();
        for event in &report.events {
            match &event.what {
                What::Started(profile) => sides.push(profile.side),
                What::Called(_) => self.calls += 1,
                What::Answered(call, reply) if event.server.is_some_and(|server| sides[server] == Side::Ours) => {
                    *self.answers.entry(call.name()).or_default().entry(answer_name(reply)).or_default() += 1;
                }
                What::Sent(_, fault) => {
                    self.requests += 1;
                    fault.iter().for_each(|fault| *self.faults.entry(fault).or_default() += 1);
                }
                What::Fault(fault) => *self.faults.entry(fault).or_default() += 1,
                What::Jumped(_) => *self.faults.entry("clock jump").or_default() += 1,
                _ => {}
            }
        }
        report.handovers.iter().for_each(|what| *self.handovers.entry(what.clone()).or_default() += 1);
        let broken: BTreeSet<_> = report.violations.iter().map(|found| (found.side, found.rule)).collect();
        broken.into_iter().for_each(|broken| *self.violations.entry(broken).or_default() += 1);
    }
}
