//! The calm after a run: one new server does the upkeep that a game would, and nothing may then be left.

use std::rc::Rc;

use ledger_core::Error;
use ledger_core::limits::{CLOCK_SKEW_MAX, HOLD_REFUND};

use super::call::{Call, KeyCall, ServerCall};
use super::game::LAST_BUILD;
use super::servers::{Manner, Profile};
use super::world::World;
use super::{Side, jumps};

/// The waits before each round of recovery: none, until every transaction is dead, and until every hold is refunded.
const ROUNDS: [f64; 4] = [0.0, jumps::LONGEST_TX_DEAD, HOLD_REFUND + CLOCK_SKEW_MAX, 0.0];
/// A throttled server can afford only so many markers a pass.
const REAPINGS_MAX: u32 = 8;

pub async fn recover(world: &Rc<World>) -> Result<(), Error> {
    let server = world.start(Profile { side: Side::Ours, build: LAST_BUILD, skew: 0.0, manner: Manner::Local })?;
    for wait in ROUNDS {
        world.calendar.jump(wait);
        let places = world.oracle().places();
        for place in places {
            if world.oracle().is_unsettled(&place) {
                world.ask(server, Call::OnKey(KeyCall::Resettle, place)).await;
            }
        }
    }
    // Reaping holds back while the budget is low.
    world.runtime.sleep(60.0).await;
    let places = world.oracle().places();
    for place in places {
        if let Some(Ok(outcome)) = world.ask(server, Call::OnKey(KeyCall::Peek, place.clone())).await {
            world.oracle().check_state(&place, &outcome.result.unwrap_or_default());
        }
        world.ask(server, Call::OnKey(KeyCall::Compact, place)).await;
    }
    for _ in 0..REAPINGS_MAX {
        if !world.oracle().has_markers() {
            break;
        }
        world.calendar.jump(jumps::MARKER_OLD);
        world.ask(server, Call::OnServer(ServerCall::Sweep)).await;
        world.runtime.sleep(60.0).await;
    }
    world.oracle().check_rest();
    Ok(())
}
