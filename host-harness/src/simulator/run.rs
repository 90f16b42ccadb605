//! One seeded run: a fleet under load and faults, and then the calm in which all must settle.

use std::rc::Rc;

use fastrand::Rng;
use futures_util::future::{join_all, select};
use ledger_core::Error;
use ledger_core::world::datastore::Place;

use super::call::{Call, KeyCall, ServerCall};
use super::game::LAST_BUILD;
use super::network::{DELAY_MAX, Network};
use super::plan::{Plan, pick};
use super::recovery::recover;
use super::servers::{Manner, Profile};
use super::trace::What;
use super::workload::Workload;
use super::world::World;
use super::{CALLS, Side, Simulator};

/// What Roblox gives a server to close in.
const SHUTDOWN_SECONDS: f64 = 30.0;
/// By this long after the last fault, every call must have its answer.
const PATIENCE: f64 = 20.0 * DELAY_MAX;
/// Each copy of the original takes longer to load than a whole run of ours.
const ORIGINALS_MAX: usize = 4;

struct Run {
    world: Rc<World>,
    plan: Plan,
    random: Rng,
    /// The servers that take calls.
    fleet: Vec<usize>,
    /// The servers on which each player has been loaded.
    seats: Vec<(usize, Place)>,
    build: u32,
    is_mixed: bool,
    originals: usize,
}

pub fn run(simulator: &Simulator, seed: u64) -> Result<Rc<World>, Error> {
    let mut random = Rng::with_seed(seed);
    let plan = Plan::draw(&mut random);
    let world = World::new(simulator, plan.mock, plan.in_luau);
    world.oracle().stale_reads = plan.rates.stale_read > 0.0;
    let (network, workload) = (Network::install(&world, &plan, &mut random), Workload::new(&plan, random.fork()));
    let (fleet, seats, build, originals) = Default::default();
    let is_mixed = simulator.against.is_some();
    let mut run = Run { world: world.clone(), plan, random, fleet, seats, build, is_mixed, originals };
    let ended = world.runtime.block_on(async {
        run.load(workload).await?;
        network.is_healed.set(true);
        run.wind_down().await;
        recover(&world).await
    });
    world.end();
    ended.map(|()| world)
}

impl Run {
    async fn load(&mut self, mut workload: Workload) -> Result<(), Error> {
        for _ in 0..CALLS {
            self.disturb();
            self.fleet.retain(|server| self.world.server(*server).is_some());
            while self.fleet.len() < self.plan.servers {
                self.start_server()?;
            }
            self.dispatch(workload.next());
            self.world.runtime.sleep(self.plan.pause * self.random.f64().powi(2)).await;
        }
        Ok(())
    }

    fn start_server(&mut self) -> Result<(), Error> {
        let has = |side| self.fleet.iter().any(|server| self.world.profile(*server).side == side);
        let wants_original = !has(Side::Original) || has(Side::Ours) && self.random.bool();
        let side =
            if self.is_mixed && wants_original && self.originals < ORIGINALS_MAX { Side::Original } else { Side::Ours };
        self.originals += usize::from(side == Side::Original);
        // A datastore that game servers use is a live one.
        let is_live = side == Side::Ours && (self.is_mixed || self.random.f64() < self.plan.live);
        let manner = match is_live.then(|| self.random.bool()) {
            None => Manner::Local,
            Some(false) => Manner::Live,
            Some(true) => Manner::LiveAndCompacting,
        };
        let skew = self.plan.skew * (2.0 * self.random.f64() - 1.0);
        self.fleet.push(self.world.start(Profile { side, build: self.build, skew, manner })?);
        Ok(())
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.random.f64() < chance
    }

    /// Brings on the faults that are not one request's.
    fn disturb(&mut self) {
        let world = self.world.clone();
        if self.chance(self.plan.jump) && !self.plan.jumps.is_empty() {
            world.jump(pick(&mut self.random, &self.plan.jumps));
            // A sweep would have come round in that time, and must race with the calls that the jump has stalled.
            if self.random.bool() && !self.fleet.is_empty() {
                drop(world.ask(pick(&mut self.random, &self.fleet), Call::OnServer(ServerCall::Sweep)));
            }
        }
        if self.chance(self.plan.deploy) && self.build < LAST_BUILD {
            self.build += 1;
            world.log(None, What::Fault("deploy"));
        }
        if self.fleet.is_empty() {
            return;
        }
        let server = pick(&mut self.random, &self.fleet);
        let is_outdated = world.profile(server).build < self.build;
        if self.chance(self.plan.shutdown + if is_outdated { 0.15 } else { 0.0 }) {
            self.fleet.retain(|other| *other != server);
            world.log(Some(server), What::Fault("shutdown"));
            let closed =
                world.ask(server, Call::OnServer(pick(&mut self.random, &[ServerCall::CloseAll, ServerCall::Destroy])));
            self.world.runtime.spawn(async move {
                select(closed, world.runtime.sleep(SHUTDOWN_SECONDS)).await;
                world.halt(server);
            });
        } else if self.chance(self.plan.outage) {
            let (datastore, over) = (world.datastore(server), world.runtime.sleep(90.0 * self.random.f64()));
            world.log(Some(server), What::Fault("outage"));
            datastore.set_down(true);
            world.runtime.spawn(async move {
                over.await;
                datastore.set_down(false);
            });
        }
    }

    /// Gives `call` to a server. A session's call goes where the player is, most of the time, or waits for a load.
    fn dispatch(&mut self, mut call: Call) {
        let (world, mut server) = (self.world.clone(), pick(&mut self.random, &self.fleet));
        let player = if let Call::OnKey(KeyCall::Unload, player) = &call { Some(player) } else { call.session() };
        let seat = self.seats.iter().rfind(|(server, seated)| Some(seated) == player && self.fleet.contains(server));
        if let Some((seat, _)) = seat.filter(|_| self.random.u32(..8) > 0) {
            server = *seat;
        }
        // The original takes no op id for these, and compacts only through a session.
        if world.profile(server).side == Side::Original {
            call = match call {
                Call::Bump { named: true, .. } => Call::OnServer(ServerCall::Total),
                Call::OnKey(KeyCall::Compact, key) => Call::OnKey(KeyCall::Resettle, key),
                other => other,
            };
        }
        let is_loaded =
            move |world: &World, player: &Place| world.server(server).is_some_and(|server| server.has_session(player));
        let Some(player) = call.session().filter(|player| !is_loaded(&world, player)).cloned() else {
            return drop(world.ask(server, call));
        };
        self.seats.push((server, player.clone()));
        let loaded = world.ask(server, Call::OnKey(KeyCall::Load, player.clone()));
        self.world.runtime.spawn(async move {
            if loaded.await.is_some() && is_loaded(&world, &player) {
                drop(world.ask(server, call));
            }
        });
    }

    /// Lets every call end, and closes every server.
    async fn wind_down(&self) {
        let world = &self.world;
        self.await_answers().await;
        let closing = world.running().into_iter().map(|server| world.ask(server, Call::OnServer(ServerCall::CloseAll)));
        drop(join_all(closing));
        self.await_answers().await;
        world.running().into_iter().for_each(|server| world.halt(server));
        world.runtime.sleep(DELAY_MAX).await;
    }

    async fn await_answers(&self) {
        let (world, step) = (&self.world, 10.0);
        for _ in 0..(PATIENCE / step) as u32 {
            if world.waiting.borrow().is_empty() {
                return;
            }
            world.runtime.sleep(step).await;
        }
        for (server, call) in world.waiting.take().into_values() {
            world.oracle().never_answered(world.profile(server).side, &call.keys(), call.to_string());
        }
    }
}
