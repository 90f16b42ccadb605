//! The mix of one run, drawn from its seed. Each fault is left out of about half the runs, so that none hides another.

use fastrand::Rng;

use super::{SKEW_MAX, jumps};
use crate::datastore::MockOptions;
use crate::datastore::mock::FaultRates;

const SHORT_JUMPS: [f64; 5] =
    [jumps::SHORTEST_TX_DEAD, jumps::LONGEST_TX_DEAD, jumps::BOOKING_LATE, jumps::BOOKING_LAPSED, jumps::MARKER_OLD];
const LONG_JUMPS: [f64; 4] = [jumps::HOLD_UNDELIVERABLE, jumps::THEN_REFUNDED, jumps::TOMB_GONE, jumps::NAME_GONE];

/// What a few runs do that is too slow for all.
#[derive(Clone, Copy, PartialEq)]
pub enum Strain {
    None,
    /// States and logs near their caps.
    Sizes,
    /// So many ops that keys forget their ids.
    Churn,
}

pub struct Plan {
    pub servers: usize,
    pub heroes: u32,
    pub guilds: u32,
    /// The longest wait between calls, in seconds.
    pub pause: f64,
    pub strain: Strain,
    pub in_luau: bool,
    pub mock: MockOptions,
    pub rates: FaultRates,
    /// The chance of a crash at each request.
    pub crash: f64,
    /// The chances, at each call, of a server's outage, of its shutdown, of a new build, and of a jump.
    pub outage: f64,
    pub shutdown: f64,
    pub deploy: f64,
    pub jump: f64,
    pub jumps: Vec<f64>,
    pub skew: f64,
    /// The share of our servers that take the datastore for a live one.
    pub live: f64,
}

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.u32(..choices.len() as u32) as usize].clone()
}

impl Plan {
    pub fn draw(random: &mut Rng) -> Self {
        let strain = match random.u32(..200) {
            0 => Strain::Sizes,
            1 | 2 => Strain::Churn,
            _ => Strain::None,
        };
        let mut sometimes = |most: f64| if random.bool() { most * random.f64() } else { 0.0 };
        let rates = FaultRates {
            lose_request: sometimes(0.2),
            lose_reply: sometimes(0.2),
            land_late: sometimes(0.2),
            conflict: sometimes(0.1),
            throttle: sometimes(0.1),
            stale_read: sometimes(0.3),
            stall: sometimes(0.1),
            delay_seconds_max: 1.0,
        };
        // Forgotten ids matter to a write whose reply is lost.
        let rates = if strain == Strain::Churn { FaultRates { lose_reply: 0.3, ..rates } } else { rates };
        let [crash, outage, shutdown, deploy, jump, live] = [0.02, 0.05, 0.05, 0.03, 0.1, 1.0].map(&mut sometimes);
        // Only a server that does not compact can fill a log.
        let live = if strain == Strain::Sizes { 0.8 } else { live };
        let skew = sometimes(2.0).min(1.0).powi(3) * SKEW_MAX;
        let throttled = strain == Strain::None && random.u32(..16) == 0;
        Self {
            servers: pick(random, &[2, 2, 3, 3, 4, 4, 5, 6, 8, 8, 12, 16, 32]),
            heroes: random.u32(2..=5),
            guilds: random.u32(2..=4),
            pause: pick(random, &[0.1, 0.5, 2.0, 2.0, 6.0]),
            in_luau: random.u32(..32) == 0,
            mock: MockOptions { concurrent_users: 8, throttled, latency: 0.02, update_gap: 0.02 },
            jumps: SHORT_JUMPS.into_iter().chain(LONG_JUMPS).filter(|_| random.bool()).collect(),
            strain,
            rates,
            crash,
            outage,
            shutdown,
            deploy,
            jump,
            skew,
            live,
        }
    }
}
