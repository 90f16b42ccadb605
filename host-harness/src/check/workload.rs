//! Runs every call on two engines against the mock, and compares all that they do.

use std::fmt::Debug;

use ledger_core::Error;
use ledger_core::fold::{Definition, Keys};
use ledger_core::value::{Table, Value};

use crate::datastore::mock::{Fate, FaultRates};
use crate::datastore::{Mock, MockOptions};
use crate::runtime::Runtime;
use crate::store::{Job, Ledger, ReserveOptions, Store, leg};
use crate::{Engine, Game};

const DAY: f64 = 86_400.0;
const ROUNDS: u32 = 8;

/// How two engines compared on the built-in workload.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The answers that the first engine gave.
    pub answers: usize,
    /// The messages that it sent to the datastore.
    pub requests: usize,
    /// The keys that it left.
    pub keys: usize,
    /// The first request, answer or stored value that differs, in words.
    pub difference: Option<String>,
}

/// Runs a workload of every call on each engine, part of it under seeded faults, and compares their requests, answers
/// and stored bytes.
pub fn compare_engines(first: &Engine, second: &Engine) -> Result<Comparison, Error> {
    let (left, right) = (Run::on(first)?, Run::on(second)?);
    let sides = ["request", "answer", "stored value"].into_iter().zip(left.iter().zip(&right));
    let difference = sides.into_iter().find_map(|(what, (left, right))| {
        let position = (0..left.len().max(right.len())).find(|at| left.get(*at) != right.get(*at))?;
        let [left, right] = [left, right].map(|lines| lines.get(position).map_or("nothing", String::as_str));
        Some(format!("{what} {}: {} has {left}, and {} has {right}", position + 1, first.name(), second.name()))
    });
    let [requests, answers, keys] = left.map(|lines| lines.len());
    Ok(Comparison { answers, requests, keys, difference })
}

fn reduce(state: &Table, op: &Table) -> Option<Table> {
    let gold = state["Gold"].as_number()? + op["Amount"].as_number()?;
    let mut next = state.clone();
    next.set("Gold", gold);
    (gold >= 0.0).then_some(next)
}

fn game(name: &str, keys: Keys) -> Result<Game, Error> {
    let definition = Definition::new(name, Table::from_iter([("Gold", 100), ("Stock", 50)]));
    Game::rust(Definition { keys, balance: Some("Gold".into()), ..definition }, reduce)
}

fn amount(amount: f64) -> Table {
    Table::from_iter([("Amount", amount)])
}

struct Run {
    runtime: Runtime,
    mock: Mock,
    heroes: Store,
    guilds: Store,
    answers: Vec<String>,
}

impl Run {
    /// The requests, the answers and the stored values.
    fn on(engine: &Engine) -> Result<[Vec<String>; 3], Error> {
        let runtime = Runtime::virtual_time(1_800_000_000.0);
        let mock = Mock::new(&runtime, MockOptions::UNTHROTTLED);
        mock.start_log();
        let ledger = Ledger::builder(&runtime, mock.server(0)).node("check").seed(1).on_notice(drop).start(engine)?;
        let (heroes, guilds) =
            (ledger.open(&game("Heroes", Keys::Player)?)?, ledger.open(&game("Guilds", Keys::String)?)?);
        let mut run = Self { runtime, mock, heroes, guilds, answers: Vec::new() };
        let rates = FaultRates { lose_request: 0.1, lose_reply: 0.1, conflict: 0.1, ..FaultRates::default() };
        for round in 0..ROUNDS {
            if round == ROUNDS / 2 {
                run.mock.set_faults(rates.seeded(1));
            }
            run.writes(round);
            run.session(round)?;
            run.reads()?;
        }
        run.mock.set_faults(|_| Fate::Deliver);
        run.recoveries(&ledger)?;
        run.runtime.shut_down();
        let requests = run.mock.take_log().iter().map(|request| format!("{request:?}")).collect();
        Ok([requests, run.answers, run.mock.dump().iter().map(|stored| format!("{stored:?}")).collect()])
    }

    fn ask<T: Debug>(&mut self, call: &str, job: Job<T>) {
        self.answers.push(format!("{call} = {:?}", self.runtime.block_on(job)));
    }

    fn writes(&mut self, round: u32) {
        let (heroes, guilds) = (self.heroes.clone(), self.guilds.clone());
        let name = |prefix: &str| format!("{prefix}{}", round / 2);
        let once = Table::from_iter([("Amount", Value::from(0.1)), ("Once", name("gift").into())]);
        self.ask("Edit", heroes.edit(1, "Add", once));
        self.ask("Edit", heroes.edit(1, "Add", amount(-1e6)));
        self.ask("Transfer", heroes.transfer(1, 2, 7.0, Some(&name("pay"))));
        self.ask("Transfer", heroes.transfer(2, 1, 2.5, None));
        for id in ["buy", "drop", "send"].map(name) {
            let options = ReserveOptions { to: Some("elm".into()), hold: None };
            self.ask("Reserve", guilds.reserve("oak", "Stock", 2.0, &id, options));
        }
        self.ask("Confirm", guilds.confirm("oak", &name("buy")));
        self.ask("Release", guilds.release("oak", &name("drop")));
        self.ask("Grant", guilds.grant("oak", &name("send")));
        self.ask("Bump", guilds.bump("pot", "Gold", 3.0, None));
        let legs = [leg(&heroes, 3, "Add", amount(-40.0)), leg(&guilds, "oak", "Add", amount(40.0))];
        self.ask("Tx", heroes.tx(&name("trade"), legs));
    }

    fn session(&mut self, round: u32) -> Result<(), Error> {
        let Ok(session) = self.runtime.block_on(self.heroes.load(2))?.result else { return Ok(()) };
        for step in 0..40 {
            self.answers.push(format!("Apply = {:?}", session.apply("Add", amount(f64::from(step) - 19.0))));
        }
        self.ask("Commit", session.commit("Add", amount(1.0)));
        self.ask("CommitOp", session.commit_op(Value::from_json(r#"{"Id": "own", "Kind": "Add", "Amount": 2}"#)?));
        self.ask("Flush", if round % 4 == 3 { session.compact() } else { session.flush() });
        self.answers.push(format!("Get = {:?} {:?} {:?}", session.get(), session.log(), session.did_apply("gift0")));
        self.ask("Release", session.release());
        self.ask("Unload", self.heroes.unload(2));
        Ok(())
    }

    fn reads(&mut self) -> Result<(), Error> {
        self.ask("Peek", self.heroes.peek(1));
        self.ask("DidApply", self.heroes.did_apply(1, "gift0"));
        self.ask("Inspect", self.guilds.inspect("oak"));
        self.ask("Total", self.guilds.total("pot", "Gold"));
        let history = self.runtime.block_on(self.heroes.history(1, Some(2)))?.result;
        self.answers.push(format!("History = {history:?}"));
        for version in history.unwrap_or_default() {
            self.ask("PeekVersion", self.heroes.peek_version(1, &version.id));
        }
        Ok(())
    }

    /// Strands a transfer and a reservation, and lets time and recovery deal with them.
    fn recoveries(&mut self, ledger: &Ledger) -> Result<(), Error> {
        self.ask("Erase", self.heroes.erase(4));
        self.ask("Transfer", self.heroes.transfer(1, 4, 5.0, Some("stranded")));
        self.ask("Reserve", self.guilds.reserve("ash", "Stock", 1.0, "forgotten", ReserveOptions::default()));
        self.ask("Sweep", ledger.sweep());
        self.runtime.block_on(self.runtime.sleep(31.0 * DAY));
        self.ask("RecoverTransfers", self.heroes.recover_transfers(1));
        self.ask("Resettle", self.guilds.resettle("ash"));
        self.ask("ClearDelivered", self.heroes.clear_delivered(2));
        self.ask("Reset", self.heroes.reset(3, None));
        self.ask("Compact", self.heroes.compact(1));
        self.ask("Erase", self.heroes.erase(4));
        self.reads()?;
        self.ask("Destroy", self.guilds.destroy());
        self.ask("CloseAll", ledger.close_all());
        Ok(())
    }
}
