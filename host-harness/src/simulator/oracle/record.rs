//! The oracle's own reading and fold of a record. It shares no code with the core, so that it cannot share a mistake.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::simulator::DAY;
use crate::simulator::game::{ENDOWMENT, GOLD};

pub const NAME_LIFE: f64 = 30.0 * DAY;
pub const SEEN_IDS: usize = 2048;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Record {
    pub snapshot: Option<State>,
    pub ops: Vec<Op>,
    pub seen: Vec<String>,
    pub version: u32,
    pub floor: u32,
    pub erased: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Op {
    pub id: String,
    pub kind: String,
    pub mark: String,
    pub tx: Option<String>,
    pub tx_home: String,
    pub tx_gen: String,
    #[serde(deserialize_with = "length")]
    pub ballast: usize,
    field: String,
    amount: i32,
    fill: Option<usize>,
    #[serde(alias = "Rid")]
    tid: String,
    #[serde(alias = "OnceAt", alias = "TxAt")]
    at: f64,
    #[serde(alias = "TxTerms")]
    print: String,
    to: Option<String>,
    hold: Option<f64>,
    once: Option<String>,
    tx_sticky: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct State {
    pub gold: i32,
    pub stock: i32,
    pub level: u32,
    #[serde(deserialize_with = "length")]
    pub pad: usize,
    #[serde(deserialize_with = "table")]
    pub marks: BTreeMap<String, u32>,
    #[serde(rename = "_Received", deserialize_with = "table")]
    pub names: BTreeMap<String, Name>,
    #[serde(rename = "_Held", deserialize_with = "table")]
    pub holds: BTreeMap<String, Aside>,
    #[serde(rename = "_Booked", deserialize_with = "table")]
    pub bookings: BTreeMap<String, Aside>,
}

/// A hold or a booking.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Aside {
    pub to: Option<String>,
    pub amount: i32,
    pub at: f64,
    pub handing: bool,
    hold: Option<f64>,
}

#[derive(Clone, Deserialize)]
#[serde(from = "serde_json::Value")]
pub struct Name {
    pub at: f64,
    pub print: String,
}

impl From<serde_json::Value> for Name {
    fn from(entry: serde_json::Value) -> Self {
        let (time, print) = entry.as_str().and_then(|text| text.split_once('#')).unwrap_or_default();
        Self { at: entry.as_f64().or(time.parse().ok()).unwrap_or(f64::INFINITY), print: print.into() }
    }
}

fn length<'de, D: Deserializer<'de>>(text: D) -> Result<usize, D::Error> {
    <&str>::deserialize(text).map(str::len)
}

/// An object, or the empty array that stands for an empty one.
fn table<'de, D: Deserializer<'de>, V: Deserialize<'de>>(table: D) -> Result<BTreeMap<String, V>, D::Error> {
    struct Entries<V>(PhantomData<V>);
    impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
        type Value = BTreeMap<String, V>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a table")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| entries.next_entry().transpose()).collect()
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let item = items.next_element::<IgnoredAny>()?;
            item.map_or(Ok(BTreeMap::new()), |_| Err(serde::de::Error::custom("a list where a table belongs")))
        }
    }
    table.deserialize_any(Entries(PhantomData))
}

impl Default for State {
    fn default() -> Self {
        let (level, pad, marks, names, holds, bookings) = Default::default();
        Self { gold: ENDOWMENT, stock: ENDOWMENT, level, pad, marks, names, holds, bookings }
    }
}

impl Record {
    /// The state, and whether each op applied. Parked legs are left out, or taken as committed.
    pub fn fold(&self, with_parked: bool) -> (State, Vec<bool>) {
        let mut state = self.snapshot.clone().unwrap_or_default();
        let applied = self.ops.iter().map(|op| (with_parked || op.tx.is_none()) && state.apply(op).is_some()).collect();
        (state, applied)
    }

    pub fn carries(&self, id: &str) -> bool {
        self.ops.iter().any(|op| op.id == id) || self.seen.iter().any(|seen| seen == id)
    }

    /// The ids of all but parked legs, oldest first.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.seen.iter().chain(self.ops.iter().filter(|op| op.tx.is_none()).map(|op| &op.id))
    }

    pub fn parked(&self) -> impl Iterator<Item = &Op> {
        self.ops.iter().filter(|op| op.tx.is_some())
    }
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl State {
    /// Gives nothing, and changes nothing, if `op` is refused.
    fn apply(&mut self, op: &Op) -> Option<()> {
        let id = &op.tid;
        let aside = || Aside { to: op.to.clone(), amount: op.amount, at: op.at, handing: false, hold: op.hold };
        match op.kind.as_str() {
            "Tick" => {}
            "Move" => self.apply_move(op)?,
            "__TransferReserve" => {
                require(!self.holds.contains_key(id) && !self.knows("s:", id) && op.amount <= self.gold)?;
                self.gold -= op.amount;
                self.holds.insert(id.clone(), aside());
            }
            "__TransferDeliver" => self.gold += self.learn_new("t:", id, op)?,
            "__TransferSettle" => self.holds.remove(id).map(|_| self.learn("s:", id, op))?,
            "__TransferExpire" => self.gold += self.holds.remove(id)?.amount,
            "__TransferPrune" => self.sweep(op.at),
            "__Book" => {
                let lapsed = |open: &Aside| !open.handing && open.at + open.hold.unwrap_or(900.0) + 600.0 < op.at;
                let returned: i32 = self.bookings.values().filter(|open| lapsed(open)).map(|open| open.amount).sum();
                require(!self.bookings.contains_key(id) && op.amount <= self.stock + returned)?;
                self.stock += returned - op.amount;
                self.bookings.retain(|_, open| !lapsed(open));
                self.bookings.insert(id.clone(), aside());
            }
            "__Take" | "__Sent" => drop(self.bookings.remove(id)?),
            "__Hand" => self.bookings.get_mut(id).filter(|open| !open.handing)?.handing = true,
            "__Free" if self.bookings.get(id)?.handing => return None,
            "__Free" | "__Unhand" => self.stock += self.bookings.remove(id)?.amount,
            "__Given" => self.stock += self.learn_new("g:", id, op)?,
            "__Bump" => self.stock += op.amount,
            "__Reset" => *self = Self { names: self.names.clone(), holds: self.holds.clone(), ..Self::default() },
            _ => return None,
        }
        Some(())
    }

    fn apply_move(&mut self, op: &Op) -> Option<()> {
        require(op.once.as_ref().is_none_or(|name| !self.knows("o:", name)))?;
        let field = if op.field == GOLD { &mut self.gold } else { &mut self.stock };
        *field = Some(*field + op.amount).filter(|left| *left >= 0)?;
        *self.marks.entry(op.mark.clone()).or_default() += 1;
        self.pad = op.fill.unwrap_or(self.pad);
        match (&op.tx_sticky, &op.once) {
            (Some(name), _) => self.learn("x:", name, op),
            (_, Some(name)) => self.learn("o:", name, op),
            _ => {}
        }
        Some(())
    }

    pub fn knows(&self, tag: &str, name: &str) -> bool {
        self.names.contains_key(&[tag, name].concat())
    }

    fn sweep(&mut self, at: f64) {
        self.names.retain(|_, name| name.at >= at - NAME_LIFE);
    }

    fn learn(&mut self, tag: &str, name: &str, op: &Op) {
        self.sweep(op.at);
        self.names.insert([tag, name].concat(), Name { at: op.at, print: op.print.clone() });
    }

    /// Gives the op's amount, unless the name is known.
    fn learn_new(&mut self, tag: &str, name: &str, op: &Op) -> Option<i32> {
        require(!self.knows(tag, name)).map(|()| self.learn(tag, name, op)).map(|()| op.amount)
    }
}
