//! One run's mock, clock and servers, with the oracle watching them.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;
use ledger_core::Error;
use ledger_core::world::datastore::Place;

use super::call::{Call, Reply};
use super::game::{self, GUILDS, HEROES};
use super::oracle::Oracle;
use super::servers::{Calendar, OurServer, Profile, Server};
use super::trace::{Event, What};
use super::{START, Side, Simulator};
use crate::Game;
use crate::datastore::mock::Request;
use crate::datastore::{Mock, MockOptions, MockServer};
use crate::runtime::Runtime;

pub struct World {
    pub runtime: Runtime,
    pub mock: Mock,
    pub calendar: Calendar,
    pub events: RefCell<Vec<Event>>,
    /// The calls that have no answer, and their servers, by the step at which they began.
    pub waiting: RefCell<BTreeMap<usize, (usize, Rc<Call>)>>,
    simulator: Simulator,
    in_luau: bool,
    games: RefCell<BTreeMap<u32, [Game; 2]>>,
    members: RefCell<Vec<Member>>,
    oracle: RefCell<Oracle>,
    /// The changes that have reached the datastore, which does not say whose write it is that lands.
    arriving: RefCell<Vec<Request>>,
}

struct Member {
    profile: Profile,
    datastore: MockServer,
    /// Until it stops.
    server: Option<Rc<dyn Server>>,
}

impl World {
    pub fn new(simulator: &Simulator, options: MockOptions, in_luau: bool) -> Rc<Self> {
        let runtime = Runtime::virtual_time(START);
        let (mock, calendar, simulator) = (Mock::new(&runtime, options), Calendar::new(&runtime), simulator.clone());
        let (events, waiting, games, members, oracle, arriving) = Default::default();
        let world = Rc::new(Self {
            runtime,
            mock,
            calendar,
            events,
            waiting,
            simulator,
            in_luau,
            games,
            members,
            oracle,
            arriving,
        });
        let (watcher, calendar) = (Rc::downgrade(&world), world.calendar.clone());
        world.mock.set_clock(move || calendar.time());
        world.mock.watch(move |place, text| watcher.upgrade().into_iter().for_each(|world| world.landed(place, text)));
        world
    }

    pub fn oracle(&self) -> RefMut<'_, Oracle> {
        let mut oracle = self.oracle.borrow_mut();
        (oracle.now, oracle.step) = (self.calendar.time(), self.events.borrow().len());
        oracle
    }

    pub fn log(&self, server: Option<usize>, what: What) {
        self.events.borrow_mut().push(Event { time: self.calendar.time(), server, what });
    }

    pub fn jump(&self, seconds: f64) {
        self.log(None, What::Jumped(seconds));
        self.calendar.jump(seconds);
    }

    /// Says that `request` is about to act.
    pub fn arrive(&self, request: &Request) {
        if request.kind.changes() {
            self.arriving.borrow_mut().push(request.clone());
        }
    }

    fn landed(&self, place: &Place, text: Option<&str>) {
        let address = text.map(str::as_ptr);
        let is_it = |sent: &&Request| sent.place == *place && sent.text.as_ref().map(|text| text.as_ptr()) == address;
        let request = self.arriving.borrow().iter().rfind(is_it).cloned().expect("every change passes the gate");
        let server = request.server;
        self.log(Some(server), What::Landed(request));
        self.oracle().stored(place, text, server, self.profile(server));
    }

    /// Starts a server, and gives its number.
    pub fn start(self: &Rc<Self>, profile: Profile) -> Result<usize, Error> {
        let (datastore, clock) = (self.mock.server(1), self.calendar.skewed(profile.skew));
        let (number, world) = (datastore.number(), Rc::downgrade(self));
        let server: Rc<dyn Server> = match (&self.simulator.against, profile.side) {
            #[cfg(feature = "luau")]
            (Some(library), Side::Original) => {
                let started = super::servers::OriginalServer::start(library, &datastore, clock, profile.build);
                Rc::new(
                    started
                        .map_err(|error| Error::Misuse(format!("the package to run against (--against): {error}")))?,
                )
            }
            (_, Side::Original) => return Err(Error::Misuse("a mixed fleet needs the luau feature".into())),
            (_, Side::Ours) => {
                let on_notice = move |notice| {
                    let Some(world) = world.upgrade() else { return };
                    world.oracle().noticed(number, &notice);
                    world.log(Some(number), What::Noticed(notice));
                };
                let (engine, games) = (&self.simulator.engine, self.games(profile.build)?);
                Rc::new(OurServer::start(engine, &games, datastore.clone(), clock, profile, on_notice)?)
            }
        };
        self.members.borrow_mut().push(Member { profile, datastore, server: Some(server) });
        self.log(Some(number), What::Started(profile));
        Ok(number)
    }

    fn games(&self, build: u32) -> Result<[Game; 2], Error> {
        let (mut games, make) = (self.games.borrow_mut(), if self.in_luau { game::in_luau } else { game::in_rust });
        if let std::collections::btree_map::Entry::Vacant(slot) = games.entry(build) {
            slot.insert([make(HEROES, build)?, make(GUILDS, build)?]);
        }
        Ok(games[&build].clone())
    }

    /// Stops a server dead. What it has sent may still land.
    pub fn halt(&self, number: usize) {
        let server = self.members.borrow_mut()[number].server.take();
        drop(server);
        self.waiting.borrow_mut().retain(|_, (server, _)| *server != number);
    }

    pub fn running(&self) -> Vec<usize> {
        self.members
            .borrow()
            .iter()
            .enumerate()
            .filter(|(_, member)| member.server.is_some())
            .map(|(at, _)| at)
            .collect()
    }

    pub fn server(&self, number: usize) -> Option<Rc<dyn Server>> {
        self.members.borrow()[number].server.clone()
    }

    pub fn profile(&self, number: usize) -> Profile {
        self.members.borrow()[number].profile
    }

    pub fn datastore(&self, number: usize) -> MockServer {
        self.members.borrow()[number].datastore.clone()
    }

    /// Has a server start `call`, and the oracle judge its answer. There is none if the server stops first.
    pub fn ask(self: &Rc<Self>, number: usize, call: Call) -> impl Future<Output = Option<Reply>> + use<> {
        let (tell, told) = oneshot::channel();
        if let Some(server) = self.server(number) {
            let (world, call) = (self.clone(), Rc::new(call));
            self.log(Some(number), What::Called(call.clone()));
            let (ticket, step) = (self.oracle().asked(number, self.profile(number), &call), self.events.borrow().len());
            self.waiting.borrow_mut().insert(step, (number, call.clone()));
            let reply = server.call(&call);
            self.runtime.spawn(async move {
                let reply = reply.await;
                if world.waiting.borrow_mut().remove(&step).is_some() {
                    world.log(Some(number), What::Answered(call.clone(), reply.clone()));
                    world.oracle().answered(ticket, &call, &reply);
                    drop(tell.send(reply));
                }
            });
        }
        told.map(Result::ok)
    }

    /// Stops every server and task, which would otherwise keep the world alive.
    pub fn end(&self) {
        self.running().into_iter().for_each(|number| self.halt(number));
        self.runtime.shut_down();
        self.mock.heal();
    }
}
