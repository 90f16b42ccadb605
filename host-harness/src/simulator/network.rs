//! Chooses what becomes of each request, and keeps caches and removals inside what the guarantees assume.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use fastrand::Rng;
use futures_util::FutureExt;
use ledger_core::limits::MARKER_LIFE;

use super::call::is_marker;
use super::plan::{Plan, pick};
use super::trace::{Event, What};
use super::world::World;
use super::{DAY, SKEW_MAX, Side};
use crate::datastore::mock::{Fate, Kind, Request};

/// The most that a stall or a late write waits on timers. Jumps of the clock meanwhile make it days.
pub const DELAY_MAX: f64 = 300.0;
/// How far behind a cache may be.
const CACHE_LIFE: f64 = 3600.0;
const JITTER_MAX: f64 = 0.1;

type Choose = dyn FnMut(&Request) -> Fate;

pub struct Network {
    pub is_healed: Cell<bool>,
    world: Weak<World>,
    random: RefCell<Rng>,
    choose: RefCell<Box<Choose>>,
    crash: f64,
}

fn name_of(fate: &Fate) -> Option<&'static str> {
    Some(match fate {
        Fate::Deliver => return None,
        Fate::LoseRequest => "lost request",
        Fate::LoseReply => "lost reply",
        Fate::LandLate(_) | Fate::LandWhen(_) => "late write",
        Fate::Conflict => "conflict",
        Fate::Throttle => "throttled",
        Fate::Stale(_) => "stale read",
        Fate::Stall(_) | Fate::StallReply(_) => "stall",
        Fate::NeverAnswer { .. } => "crash",
    })
}

impl Network {
    pub fn install(world: &Rc<World>, plan: &Plan, random: &mut Rng) -> Rc<Self> {
        let network = Rc::new(Self {
            is_healed: Cell::new(false),
            world: Rc::downgrade(world),
            choose: RefCell::new(Box::new(plan.rates.seeded(random.u64(..)))),
            random: random.fork().into(),
            crash: plan.crash,
        });
        let gate = network.clone();
        world.mock.set_gate(move |request| Box::pin(gate.clone().carry(request.clone())));
        network
    }

    /// The fate of `request`, and how long it takes to arrive.
    fn draw(&self, request: &Request) -> (Fate, f64) {
        let random = &mut *self.random.borrow_mut();
        if self.is_healed.get() {
            return (Fate::Deliver, 0.0);
        }
        let (jitter, delay) = (JITTER_MAX * random.f64(), pick(random, &[3.0, 10.0, 70.0, DELAY_MAX]) * random.f64());
        if random.f64() < self.crash {
            return (Fate::NeverAnswer { acts: random.bool() }, pick(random, &[jitter, delay]));
        }
        match self.choose.borrow_mut()(request) {
            // Removals are few, and a slow one is the most dangerous request of all.
            Fate::Deliver if request.kind == Kind::Remove && random.bool() => (Fate::Stall(0.0), delay),
            Fate::Stall(_) => (Fate::Stall(0.0), delay),
            Fate::LandLate(_) => (Fate::LandLate(0.0), delay),
            Fate::StallReply(_) => (Fate::StallReply(delay), jitter),
            Fate::Stale(_) => (Fate::Stale(random.u8(1..=3).into()), jitter),
            fate => (fate, jitter),
        }
    }

    async fn carry(self: Rc<Self>, request: Request) -> Fate {
        let Some(world) = self.world.upgrade() else { return Fate::LoseRequest };
        let (fate, delay) = self.draw(&request);
        world.log(Some(request.server), What::Sent(request.clone(), name_of(&fate)));
        if let Fate::NeverAnswer { .. } = fate {
            world.halt(request.server);
        }
        let (sent, cached, step) = (request.clone(), world.clone(), world.events.borrow().len());
        let journey = async move {
            let sent_at = world.calendar.time();
            if delay > 0.0 {
                world.runtime.sleep(delay).await;
            }
            if world.calendar.time() - sent_at >= DAY {
                world.log(Some(request.server), What::Fault("stall of days"));
            }
            if request.kind == Kind::Remove && !may_remove(&world, &request, step) {
                world.log(Some(request.server), What::Fault("removal dropped as outside the assumptions"));
                return false;
            }
            if request.kind.changes() && outlived_its_key(&world, &request, step) {
                world.log(Some(request.server), What::Fault("write dropped as outside the assumptions"));
                return false;
            }
            world.arrive(&request);
            true
        };
        match fate {
            Fate::LandLate(_) => {
                let lands = journey.then(async |arrives| {
                    if !arrives {
                        std::future::pending().await
                    }
                });
                Fate::LandWhen(lands.boxed_local().shared())
            }
            _ if !journey.await => Fate::LoseRequest,
            Fate::Stall(_) => Fate::Deliver,
            Fate::Stale(back) => Fate::Stale(back.min(recent_writes(&cached, &sent))),
            fate => fate,
        }
    }
}

fn recent_writes(world: &World, request: &Request) -> usize {
    let (events, since) = (world.events.borrow(), world.calendar.time() - CACHE_LIFE);
    let recent = events.iter().rev().take_while(|event| event.time > since);
    recent.filter(|event| matches!(&event.what, What::Landed(write) if write.place == request.place)).count()
}

/// A write on condition that a record is missing would land again once that record has come and gone.
fn outlived_its_key(world: &World, request: &Request, step: usize) -> bool {
    let removes = |event: &Event| matches!(&event.what, What::Landed(change) if change.kind == Kind::Remove && change.place == request.place);
    !is_marker(&request.place) && world.events.borrow()[step..].iter().any(removes)
}

/// A removal has no condition, so no protocol can make a late one safe. It was sent after `step` events.
fn may_remove(world: &World, request: &Request, step: usize) -> bool {
    let (place, events) = (&request.place, world.events.borrow());
    let is_write = |event: &&Event| matches!(&event.what, What::Landed(write) if write.place == *place);
    let is_own = |event: &Event| event.server == Some(request.server);
    if !is_marker(place) {
        return events.iter().rfind(is_write).is_some_and(is_own) && world.oracle().may_remove(place);
    }
    let own = events[..step].iter().filter(is_write).rfind(|write| is_own(write));
    world.profile(request.server).side == Side::Original
        || own.is_none_or(|own| world.calendar.time() - own.time < MARKER_LIFE - SKEW_MAX - 1.0)
}
