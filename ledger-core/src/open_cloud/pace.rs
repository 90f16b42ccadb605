//! The cap on requests a minute, and the pause after a 429.

use alloc::collections::VecDeque;
use core::num::NonZeroU32;

/// A minute, and the second that a clock of whole seconds can hide.
const WINDOW_SECONDS: f64 = 61.0;

/// The longest pause that a 429 can ask for.
pub(super) const PAUSE_SECONDS_MAX: f64 = 60.0;

pub(super) struct Pace {
    per_minute: u32,
    /// When each request in the window was sent, oldest first.
    sent: VecDeque<f64>,
    paused_until: f64,
}

impl Pace {
    pub(super) fn new(per_minute: NonZeroU32) -> Self {
        Self { per_minute: per_minute.get(), sent: VecDeque::new(), paused_until: f64::NEG_INFINITY }
    }

    /// How many requests may be sent at `now`.
    pub(super) fn left(&mut self, now: f64) -> u32 {
        // A clock that was set back must not hold us until it catches up.
        self.paused_until = self.paused_until.min(now + PAUSE_SECONDS_MAX);
        self.sent.iter_mut().rev().take_while(|at| **at > now).for_each(|at| *at = now);
        while self.sent.pop_front_if(|at| *at + WINDOW_SECONDS <= now).is_some() {}
        if now < self.paused_until { 0 } else { self.per_minute - self.sent.len() as u32 }
    }

    /// Counts a request sent at `now`, or gives the seconds to wait before asking again.
    pub(super) fn admit(&mut self, now: f64) -> Result<(), f64> {
        if self.left(now) > 0 {
            self.sent.push_back(now);
            return Ok(());
        }
        Err(match self.sent.front() {
            Some(oldest) if now >= self.paused_until => oldest + WINDOW_SECONDS - now,
            _ => self.paused_until - now,
        })
    }

    /// Holds back every request, since they all share the budget that ran out.
    pub(super) fn pause_until(&mut self, time: f64) {
        self.paused_until = self.paused_until.max(time);
    }
}
