//! Draws calls: new ones, repeats of earlier ones, and old ids on other terms.

use fastrand::Rng;
use ledger_core::world::datastore::Place;

use super::call::{BookingStep, Call, KeyCall, Op, ServerCall, Write};
use super::game::{GOLD, GUILDS, HEROES, STOCK};
use super::plan::{Plan, Strain, pick};

type Draw = fn(&mut Workload) -> Call;

/// Each kind of call, and how often it comes in a run that has it at its usual rate.
const KINDS: [(u32, Draw); 16] = [
    (10, |load| Call::Write(Write::Edit, load.key(), load.op(true))),
    (12, Workload::transfer),
    (14, Workload::tx),
    (8, Workload::reserve),
    (9, Workload::end_booking),
    (18, Workload::repeat),
    (3, Workload::rival),
    (2, |load| Call::Bump { mark: load.mark(), named: load.random.bool() }),
    (7, Workload::read),
    (7, Workload::upkeep),
    (2, |_| Call::OnServer(ServerCall::Sweep)),
    (2, |load| Call::OnKey(KeyCall::Erase, load.key())),
    (1, |load| Call::Reset(load.key(), load.mark())),
    (8, |load| Call::Write(Write::Apply, load.hero(), load.op(false))),
    (7, |load| Call::Write(pick(&mut load.random, &[Write::Commit, Write::CommitOp]), load.hero(), load.op(true))),
    (6, Workload::session),
];

pub struct Workload {
    random: Rng,
    heroes: u32,
    guilds: u32,
    strain: Strain,
    weights: [u32; KINDS.len()],
    marks: u32,
    /// The calls that are safe to repeat.
    named: Vec<Call>,
    /// Calls that are already drawn, the next one last.
    next_up: Vec<Call>,
}

impl Workload {
    pub fn new(plan: &Plan, mut random: Rng) -> Self {
        let mut weights = KINDS.map(|(weight, _)| weight * pick(&mut random, &[0, 1, 1, 1, 1, 3]));
        weights[0] += 1;
        Self {
            random,
            heroes: plan.heroes,
            guilds: plan.guilds,
            strain: plan.strain,
            weights,
            marks: 0,
            named: Vec::new(),
            next_up: Vec::new(),
        }
    }

    pub fn next(&mut self) -> Call {
        if let Some(call) = self.next_up.pop() {
            return call;
        }
        if self.strain == Strain::Churn && self.random.u32(..25) == 0 {
            // A compaction keeps the ids of all that it absorbs, so it takes a second to forget a write just before.
            let key = self.hero();
            let compact = Call::OnKey(KeyCall::SessionCompact, key.clone());
            self.next_up = vec![compact.clone(), compact, Call::Write(Write::Edit, key.clone(), self.op(false))];
            return Call::Ticks(key, 2100);
        }
        let mut roll = self.random.u32(..self.weights.iter().sum::<u32>());
        let kind = self.weights.iter().position(|weight| roll.checked_sub(*weight).map(|rest| roll = rest).is_none());
        let call = KINDS[kind.expect("the roll is under the sum")].1(self);
        let is_named = match &call {
            Call::Write(write, _, op) => op.once || *write == Write::CommitOp,
            Call::Transfer { id, .. } => id.is_some(),
            Call::Bump { named, .. } => *named,
            Call::Reserve { .. } | Call::Booking(..) | Call::Tx(..) | Call::Reset(..) => true,
            _ => false,
        };
        self.named.extend(is_named.then(|| call.clone()));
        call
    }

    fn mark(&mut self) -> u32 {
        self.marks += 1;
        self.marks
    }

    fn hero(&mut self) -> Place {
        Place::new(HEROES, self.random.u32(1..=self.heroes).to_string())
    }

    fn guild(&mut self) -> Place {
        Place::new(GUILDS, format!("g{}", self.random.u32(1..=self.guilds)))
    }

    fn key(&mut self) -> Place {
        if self.random.bool() { self.hero() } else { self.guild() }
    }

    /// Another key of the same store.
    fn beside(&mut self, key: &Place) -> Place {
        let others = std::iter::repeat_with(|| self.key());
        others.into_iter().find(|other| other.datastore == key.datastore && other != key).expect("it never ends")
    }

    /// Large enough that a key can often afford one call and not two.
    fn amount(&mut self) -> i32 {
        let most = pick(&mut self.random, &[10, 60, 110]);
        self.random.i32(1..=most)
    }

    fn op(&mut self, may_be_named: bool) -> Op {
        let (field, sign) = (pick(&mut self.random, &[GOLD, GOLD, STOCK]), pick(&mut self.random, &[-1, 1]));
        let op = Op { field, once: may_be_named && self.random.bool(), ..Op::gold(self.mark(), sign * self.amount()) };
        match self.random.u32(..10) {
            0 if self.strain == Strain::Sizes => Op { fill: Some(pick(&mut self.random, &[0, 1000, 2_100_000])), ..op },
            1..=3 if self.strain == Strain::Sizes => {
                Op { ballast: pick(&mut self.random, &[600_000, 900_000, 1_100_000]), ..op }
            }
            _ => op,
        }
    }

    fn transfer(&mut self) -> Call {
        let (from, id) = (self.key(), (self.random.u32(..4) > 0).then(|| format!("pay{}", self.mark())));
        Call::Transfer { to: self.beside(&from), from, amount: self.amount(), id }
    }

    fn tx(&mut self) -> Call {
        let (count, mut keys) = (pick(&mut self.random, &[2, 2, 2, 3, 4]), Vec::new());
        while keys.len() < count {
            let key = self.key();
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        Call::Tx(format!("tx{}", self.mark()), self.legs(keys))
    }

    /// The first key pays all the others.
    fn legs(&mut self, keys: Vec<Place>) -> Vec<(Place, Op)> {
        let (field, others) = (pick(&mut self.random, &[GOLD, STOCK]), keys.len() as i32 - 1);
        let each = 1 + self.amount() / others;
        let amounts = [-each * others].into_iter().chain(std::iter::repeat(each));
        keys.into_iter()
            .zip(amounts)
            .map(|(key, amount)| (key, Op { field, ..Op::gold(self.mark(), amount) }))
            .collect()
    }

    fn reserve(&mut self) -> Call {
        let (key, hold) = (self.key(), pick(&mut self.random, &[None, None, Some(20), Some(4000)]));
        let to = (self.random.u32(..3) > 0).then(|| self.beside(&key));
        Call::Reserve { key, to, amount: self.amount(), id: format!("book{}", self.mark()), hold }
    }

    /// One of the earlier calls that `wanted` picks, most often a recent one.
    fn earlier(&mut self, wanted: fn(&Call) -> bool) -> Option<Call> {
        let reach = pick(&mut self.random, &[1, 3, 8, 100]);
        let found: Vec<_> = self.named.iter().rev().filter(|call| wanted(call)).take(reach).collect();
        (!found.is_empty()).then(|| pick(&mut self.random, &found).clone())
    }

    fn end_booking(&mut self) -> Call {
        use BookingStep::{Confirm, Grant, Release};
        match self.earlier(|call| matches!(call, Call::Reserve { .. })) {
            Some(Call::Reserve { key, id, .. }) => {
                Call::Booking(pick(&mut self.random, &[Confirm, Release, Grant, Grant, Grant]), key, id)
            }
            _ => self.reserve(),
        }
    }

    fn repeat(&mut self) -> Call {
        self.earlier(|_| true).unwrap_or_else(|| self.tx())
    }

    fn rival(&mut self) -> Call {
        match (self.repeat(), self.random.u32(..3)) {
            (Call::Tx(id, legs), _) => Call::Tx(id, self.legs(legs.into_iter().map(|(key, _)| key).collect())),
            (Call::Transfer { to, amount, id, .. }, 0) => Call::Transfer { from: self.beside(&to), to, amount, id },
            (Call::Transfer { from, id, .. }, _) => {
                Call::Transfer { to: self.beside(&from), from, amount: self.amount(), id }
            }
            (Call::Reserve { to: Some(to), amount, id, hold, .. }, 0) => {
                Call::Reserve { key: self.beside(&to), to: Some(to), amount, id, hold }
            }
            (Call::Reserve { key, to, id, hold, .. }, _) => Call::Reserve { key, to, amount: self.amount(), id, hold },
            (other, _) => other,
        }
    }

    fn read(&mut self) -> Call {
        use KeyCall::{History, Inspect, Peek, PeekVersion};
        match (self.random.u32(..12), self.earlier(|call| matches!(call, Call::Write(_, _, op) if op.once))) {
            (0, _) => Call::OnServer(ServerCall::Total),
            (1 | 2, Some(Call::Write(_, key, op))) => Call::DidApply(key, op.mark),
            (3 | 4, _) => Call::OnKey(pick(&mut self.random, &[Inspect, History, PeekVersion]), self.key()),
            _ => Call::OnKey(Peek, self.key()),
        }
    }

    fn upkeep(&mut self) -> Call {
        use KeyCall::{ClearDelivered, Compact, RecoverTransfers, Resettle};
        Call::OnKey(
            pick(&mut self.random, &[Resettle, Resettle, RecoverTransfers, ClearDelivered, Compact, Compact]),
            self.key(),
        )
    }

    fn session(&mut self) -> Call {
        use KeyCall::{Flush, SessionCompact, SessionRelease, Unload};
        match self.random.u32(..24) {
            0 => Call::Ticks(self.hero(), 126),
            _ => Call::OnKey(
                pick(&mut self.random, &[Flush, Flush, Flush, Unload, Unload, SessionCompact, SessionRelease]),
                self.hero(),
            ),
        }
    }
}
