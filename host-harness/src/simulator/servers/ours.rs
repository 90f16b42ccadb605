//! A server that runs the production code, through its public API.

use std::rc::Rc;

use ledger_core::Error;
use ledger_core::limits::REAP_EVERY;
use ledger_core::value::Value;
use ledger_core::world::Pending;
use ledger_core::world::datastore::{self, Budget, Datastore, Entry, Intent, KeyPage, Place, Version, Written};

use super::{Calendar, Manner, Profile, Server};
use crate::datastore::MockServer;
use crate::simulator::call::{BookingStep, Call, KeyCall, Reply, ServerCall, Write, mark_name};
use crate::simulator::game::{HEROES, STOCK, TALLY};
use crate::store::{Key, Ledger, LiveOptions, Notice, Outcome, Presence, ReserveOptions, Session, Store, leg};
use crate::{Engine, Game};

pub struct OurServer {
    ledger: Ledger,
    heroes: Store,
    guilds: Store,
}

/// The mock, passing for a datastore that game servers use.
struct Live(MockServer);

impl Datastore for Live {
    fn read(&self, place: Place, intent: Intent) -> datastore::Reply<'_, Option<Entry>> {
        self.0.read(place, intent)
    }

    fn write(&self, place: Place, text: String, expected: Option<String>) -> datastore::Reply<'_, Written> {
        self.0.write(place, text, expected)
    }

    fn remove(&self, place: Place) -> datastore::Reply<'_, ()> {
        self.0.remove(place)
    }

    fn read_version(&self, place: Place, version: String) -> datastore::Reply<'_, Option<String>> {
        self.0.read_version(place, version)
    }

    fn list_versions(&self, place: Place, limit: u32) -> datastore::Reply<'_, Vec<Version>> {
        self.0.list_versions(place, limit)
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> datastore::Reply<'_, KeyPage> {
        self.0.list_keys(datastore, cursor, limit)
    }

    fn budget(&self) -> Pending<'_, Budget> {
        self.0.budget()
    }
}

fn key(place: &Place) -> Key {
    place.key.parse::<u64>().map_or_else(|_| place.key.as_str().into(), Key::from)
}

fn giving<T>(
    job: impl Future<Output = Result<Outcome<T>, Error>> + 'static,
    value: impl FnOnce(T) -> Value + 'static,
) -> Pending<'static, Reply> {
    Box::pin(async { job.await.map_err(|error| error.to_string())?.try_map(|returned| Ok(value(returned))) })
}

fn done<T>(job: impl Future<Output = Result<Outcome<T>, Error>> + 'static) -> Pending<'static, Reply> {
    giving(job, |_| Value::Nil)
}

impl OurServer {
    pub fn start(
        engine: &Engine,
        [heroes, guilds]: &[Game; 2],
        mock: MockServer,
        clock: Calendar,
        profile: Profile,
        on_notice: impl Fn(Notice) + 'static,
    ) -> Result<Self, Error> {
        let (number, compact) = (mock.number(), profile.manner == Manner::LiveAndCompacting);
        let datastore: Rc<dyn Datastore> =
            if profile.manner == Manner::Local { Rc::new(mock) } else { Rc::new(Live(mock)) };
        let live = LiveOptions { ledger_version: Some("4.0.6".into()), compact, allow_refused_ops: compact };
        let builder = Ledger::builder_sharing(&clock.runtime, datastore).clock(Rc::new(clock)).live(live);
        let ledger = builder.node(format!("s{number}")).seed(number as u64).on_notice(on_notice).start(engine)?;
        Ok(Self { heroes: ledger.open(heroes)?, guilds: ledger.open(guilds)?, ledger })
    }

    fn store(&self, place: &Place) -> &Store {
        if place.datastore == HEROES { &self.heroes } else { &self.guilds }
    }

    fn find(&self, player: &Place) -> Option<Session> {
        if let Ok(Presence::Loaded(session)) = self.heroes.find(key(player)) { Some(session) } else { None }
    }

    fn session(&self, player: &Place) -> Session {
        self.find(player).expect("the workload asked first")
    }

    fn on_key(&self, call: KeyCall, place: &Place) -> Pending<'static, Reply> {
        let (store, key) = (self.store(place).clone(), key(place));
        match call {
            KeyCall::Peek => giving(store.peek(key), Value::from),
            KeyCall::Inspect => giving(store.inspect(key), Value::from),
            KeyCall::History => giving(store.history(key, None), |versions| (versions.len() as f64).into()),
            KeyCall::PeekVersion => {
                let peek = async move {
                    let versions = store.history(key.clone(), Some(3)).await?;
                    match versions.result.as_ref().ok().and_then(|versions| versions.last()) {
                        Some(version) => store.peek_version(key, &version.id).await,
                        None => versions.try_map(|_| Ok(Value::Nil)),
                    }
                };
                giving(peek, Value::from)
            }
            KeyCall::Erase => done(store.erase(key)),
            KeyCall::Resettle => done(store.resettle(key)),
            KeyCall::RecoverTransfers => done(store.recover_transfers(key)),
            KeyCall::ClearDelivered => done(store.clear_delivered(key)),
            KeyCall::Compact => done(store.compact(key)),
            KeyCall::Load => giving(store.load(key), |session| session.get().unwrap_or_default()),
            KeyCall::Unload => done(store.unload(key)),
            KeyCall::Flush => done(self.session(place).flush()),
            KeyCall::SessionCompact => done(self.session(place).compact()),
            KeyCall::SessionRelease => done(self.session(place).release()),
        }
    }

    fn on_server(&self, call: ServerCall) -> Pending<'static, Reply> {
        let ledger = self.ledger.clone();
        match call {
            ServerCall::Total => giving(self.guilds.total(TALLY, STOCK), Value::from),
            ServerCall::CloseAll => done(ledger.close_all()),
            ServerCall::Destroy => done(self.heroes.destroy()),
            ServerCall::Sweep => done(async move {
                for _ in 1..REAP_EVERY {
                    let _ = ledger.sweep().await?;
                }
                ledger.sweep().await
            }),
        }
    }
}

impl Server for OurServer {
    fn call(&self, call: &Call) -> Pending<'static, Reply> {
        match call {
            Call::Write(Write::Edit, place, op) => done(self.store(place).edit(key(place), "Move", op.fields())),
            Call::Write(Write::Apply, place, op) => {
                done(std::future::ready(self.session(place).apply("Move", op.fields())))
            }
            Call::Write(Write::Commit, place, op) => done(self.session(place).commit("Move", op.fields())),
            Call::Write(Write::CommitOp, place, op) => done(self.session(place).commit_op(op.whole())),
            Call::Ticks(place, count) => {
                let session = self.session(place);
                (1..*count).for_each(|_| drop(session.apply("Tick", Value::Nil)));
                done(std::future::ready(session.apply("Tick", Value::Nil)))
            }
            Call::Transfer { from, to, amount, id } => {
                done(self.store(from).transfer(key(from), key(to), f64::from(*amount), id.as_deref()))
            }
            Call::Reserve { key: place, to, amount, id, hold } => {
                let options = ReserveOptions { hold: hold.map(f64::from), to: to.as_ref().map(key) };
                done(self.store(place).reserve(key(place), STOCK, f64::from(*amount), id, options))
            }
            Call::Booking(BookingStep::Confirm, place, id) => done(self.store(place).confirm(key(place), id)),
            Call::Booking(BookingStep::Release, place, id) => done(self.store(place).release(key(place), id)),
            Call::Booking(BookingStep::Grant, place, id) => done(self.store(place).grant(key(place), id)),
            Call::Tx(id, legs) => {
                let given = legs.iter().map(|(place, op)| leg(self.store(place), key(place), "Move", op.fields()));
                done(self.store(&legs[0].0).tx(id, given.collect::<Vec<_>>()))
            }
            Call::Bump { mark, named } => {
                done(self.guilds.bump(TALLY, STOCK, f64::from(*mark), named.then(|| mark_name(*mark)).as_deref()))
            }
            Call::Reset(place, mark) => done(self.store(place).reset(key(place), Some(&mark_name(*mark)))),
            Call::DidApply(place, mark) => {
                giving(self.store(place).did_apply(key(place), &mark_name(*mark)), Value::from)
            }
            Call::OnKey(call, place) => self.on_key(*call, place),
            Call::OnServer(call) => self.on_server(*call),
        }
    }

    fn has_session(&self, player: &Place) -> bool {
        self.find(player).is_some()
    }
}

impl Drop for OurServer {
    fn drop(&mut self) {
        self.ledger.halt();
    }
}
