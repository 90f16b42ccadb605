//! Tries every order in which the requests of a few calls can reach the datastore, and a crash after each request.
//!
//! A schedule is replayed from the start, then every server is killed, recovery runs, and the oracle judges the lot.
//! One server crashing is the schedule that never picks it again. Schedules that store the same, and in which each server
//! has heard the same of each key, are continued only once.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use futures_channel::oneshot;
use ledger_core::Error;
use ledger_core::world::datastore::Place;

use super::call::answer_name;
use super::game::LAST_BUILD;
use super::recovery::recover;
use super::servers::{Manner, Profile};
use super::trace::What;
use super::world::World;
use super::{Report, Scenario, Side, Simulator};
use crate::datastore::MockOptions;
use crate::datastore::mock::{Fate, Request};

/// What the search of one [`Scenario`] found.
#[derive(Debug, Default)]
pub struct Exploration {
    /// The schedules that were run.
    pub schedules: u64,
    /// The distinct states that they reached.
    pub states: u64,
    /// Whether the bound cut any schedule off.
    pub was_bounded: bool,
    /// The first schedule that broke a rule.
    pub failure: Option<Report>,
}

#[derive(Clone, Copy)]
enum Choice {
    /// The request at this position among those that wait.
    Deliver(usize),
    Jump,
}

#[derive(Default)]
struct Gate {
    waiting: VecDeque<(Request, oneshot::Sender<Fate>)>,
    is_open: bool,
}

/// Where a schedule has led.
#[derive(Default)]
struct Position {
    /// For each server and key, a hash of all that it has been told of it, in order, and when.
    histories: BTreeMap<(usize, Place), DefaultHasher>,
    /// For each server and key, the version that it last read there.
    versions: BTreeMap<(usize, Place), Option<String>>,
    jumps: usize,
    last_server: Option<usize>,
    /// The servers of the requests that wait.
    ready: Vec<usize>,
    state: u64,
    /// What is left of the state when every server dies: the time, the stored values and the answers.
    after_crash: u64,
}

impl Simulator {
    /// Runs every schedule of `scenario` that leaves a server in the middle of its call at most `switches` times.
    pub fn explore(&self, scenario: &Scenario, switches: u32) -> Result<Exploration, Error> {
        let (mut found, mut seen, mut recovered) = (Exploration::default(), HashSet::new(), HashSet::new());
        // Those with fewer switches go first, so that a state is first met with the most left to spend.
        let mut pending = BTreeMap::from([(0, vec![Vec::new()])]);
        while let Some(mut cheapest) = pending.first_entry() {
            let (spent, Some(schedule)) = (*cheapest.key(), cheapest.get_mut().pop()) else {
                cheapest.remove();
                continue;
            };
            let (world, gate) = (World::new(self, MockOptions::INSTANT, false), Rc::default());
            let replayed = world.runtime.block_on(async {
                let position = replay(&world, &gate, scenario, &schedule).await?;
                let is_new = seen.insert((position.state, position.busy_server()));
                if recovered.insert(position.after_crash) {
                    world.running().into_iter().for_each(|server| world.halt(server));
                    gate.borrow_mut().is_open = true;
                    recover(&world).await?;
                }
                Ok::<_, Error>(is_new.then_some(position))
            });
            world.end();
            found.schedules += 1;
            if !world.oracle().violations.is_empty() {
                found.failure = Some(Report::of(&world));
                break;
            }
            let Some(position) = replayed? else { continue };
            found.states += 1;
            let busy = position.busy_server();
            let deliveries = position.ready.iter().enumerate();
            let deliveries =
                deliveries.map(|(at, server)| (Choice::Deliver(at), busy.is_some_and(|last| last != *server)));
            for (choice, is_switch) in
                deliveries.chain((position.jumps < scenario.jumps.len()).then_some((Choice::Jump, false)))
            {
                match spent + u32::from(is_switch) {
                    cost if cost > switches => found.was_bounded = true,
                    cost => pending.entry(cost).or_default().push([&schedule[..], &[choice]].concat()),
                }
            }
        }
        Ok(found)
    }
}

async fn replay(
    world: &Rc<World>,
    gate: &Rc<RefCell<Gate>>,
    scenario: &Scenario,
    schedule: &[Choice],
) -> Result<Position, Error> {
    let (held, watcher) = (gate.clone(), Rc::downgrade(world));
    world.mock.set_gate(move |request| {
        let (decide, decided) = oneshot::channel();
        match watcher.upgrade().filter(|_| held.borrow().is_open) {
            Some(world) => deliver(&world, request, decide),
            None => held.borrow_mut().waiting.push_back((request.clone(), decide)),
        }
        Box::pin(async { decided.await.unwrap_or(Fate::LoseRequest) })
    });
    let start = || world.start(Profile { side: Side::Ours, build: LAST_BUILD, skew: 0.0, manner: Manner::Local });
    if let Some((call, requests)) = &scenario.before {
        let server = start()?;
        drop(world.ask(server, call.clone()));
        for _ in 0..*requests {
            world.runtime.sleep(0.0).await;
            let Some((request, decide)) = gate.borrow_mut().waiting.pop_front() else { break };
            deliver(world, &request, decide);
        }
        world.runtime.sleep(0.0).await;
        world.halt(server);
        gate.borrow_mut().waiting.clear();
    }
    for call in &scenario.calls {
        drop(world.ask(start()?, call.clone()));
    }
    let mut position = Position::default();
    for choice in schedule {
        world.runtime.sleep(0.0).await;
        match *choice {
            Choice::Jump => {
                world.jump(scenario.jumps[position.jumps]);
                position.jumps += 1;
            }
            Choice::Deliver(at) => {
                let (request, decide) = gate.borrow_mut().waiting.remove(at).expect("replays are the same");
                position.note(world, &request);
                deliver(world, &request, decide);
            }
        }
    }
    world.runtime.sleep(0.0).await;
    position.conclude(world, &gate.borrow());
    Ok(position)
}

fn deliver(world: &World, request: &Request, decide: oneshot::Sender<Fate>) {
    world.log(Some(request.server), What::Sent(request.clone(), None));
    world.arrive(request);
    drop(decide.send(Fate::Deliver));
}

impl Position {
    /// The server that was heard last, if it is still in the middle of its call.
    fn busy_server(&self) -> Option<usize> {
        self.last_server.filter(|last| self.ready.contains(last))
    }

    /// Whether the key is as the sender last read it. Version numbers themselves depend on the order of other keys' writes.
    fn is_current(&self, world: &World, request: &Request) -> bool {
        let read = self.versions.get(&(request.server, request.place.clone()));
        request.kind.changes() && read == Some(&world.mock.get(&request.place).map(|entry| entry.stamp.tag))
    }

    fn note(&mut self, world: &World, request: &Request) {
        let (is_current, entry) = (self.is_current(world, request), world.mock.get(&request.place));
        let told = entry
            .as_ref()
            .filter(|_| !request.kind.changes())
            .map(|entry| (&entry.text, entry.stamp.written_at as u64));
        let address = (request.server, request.place.clone());
        (request.kind, is_current, told, self.jumps).hash(self.histories.entry(address.clone()).or_default());
        self.versions.insert(address, entry.map(|entry| entry.stamp.tag));
        self.last_server = Some(request.server);
    }

    fn conclude(&mut self, world: &World, gate: &Gate) {
        let (mut state, mut answers) = (DefaultHasher::new(), BTreeMap::new());
        for event in world.events.borrow().iter() {
            if let What::Answered(_, reply) = &event.what {
                answers.insert(event.server, answer_name(reply));
            }
        }
        (self.jumps, answers).hash(&mut state);
        world
            .mock
            .dump()
            .iter()
            .for_each(|(place, entry)| (place, &entry.text, entry.stamp.written_at as u64).hash(&mut state));
        self.after_crash = state.finish();
        let mut waiting: Vec<_> = gate
            .waiting
            .iter()
            .map(|(request, _)| {
                (request.server, &request.place, request.kind, &request.text, self.is_current(world, request))
            })
            .collect();
        waiting.sort();
        waiting.hash(&mut state);
        self.histories.iter().for_each(|(server, history)| (server, history.finish()).hash(&mut state));
        (self.ready, self.state) = (gate.waiting.iter().map(|(request, _)| request.server).collect(), state.finish());
    }
}
