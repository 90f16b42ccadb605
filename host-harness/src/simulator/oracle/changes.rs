//! Explains each change of a record, down to the last unit.

use std::rc::Rc;

use ledger_core::world::datastore::Place;

use super::effects::of_erase;
use super::record::{NAME_LIFE, Name, Record, SEEN_IDS, State};
use super::{Key, Oracle};
use crate::simulator::call::{is_shard, mark_name};
use crate::simulator::game::GOLD;
use crate::simulator::servers::Profile;
use crate::simulator::{Rule, SKEW_MAX, Side};

const STATE_BYTES_MAX: usize = 2 << 20;
const LOG_BYTES_MAX: usize = 1536 << 10;

/// One write of a record.
pub struct Change<'a> {
    pub place: &'a Place,
    pub before: &'a Key,
    pub record: &'a Record,
    pub state: &'a State,
    pub side: Side,
    /// Whether it erased or removed the key.
    pub erases: bool,
    /// What its effects so far account for.
    pub gold: i32,
    pub stock: i32,
}

impl Change<'_> {
    pub fn adds(&self, id: &str) -> bool {
        self.record.carries(id) && !self.before.record.carries(id)
    }
}

impl Oracle {
    pub(super) fn record_changed(&mut self, place: &Place, record: Option<Record>, writer: Profile) {
        let (before, side, removes) = (self.key(place), writer.side, record.is_none());
        let record = record.unwrap_or_default();
        let (state, applied) = record.fold(false);
        let is_tombstone = record.erased.is_some() && record.ops.is_empty() && record.seen.is_empty();
        let buries = is_tombstone && (record.erased != before.record.erased || before.record.ids().next().is_some());
        let erases = removes || buries;
        let mut change =
            Change { place, before: &before, record: &record, state: &state, side, erases, gold: 0, stock: 0 };
        if buries {
            self.erased(&change);
        }
        let is_wiped = erases || self.find_reset(&change);
        self.check_log(&change, &applied, writer.build);
        self.check_memory(&change, removes);
        self.follow_legs(&change, is_wiped);
        self.follow_marks(&mut change, is_wiped);
        self.follow_payments(&mut change, is_wiped);
        let (gold, stock) = (state.gold - before.state.gold, state.stock - before.state.stock);
        if !is_wiped && (gold, stock) != (change.gold, change.stock) {
            let what = format!("Gold and Stock moved by {gold} and {stock}, not {} and {}", change.gold, change.stock);
            self.spoil(Rule::Conservation, side, &[place], what);
        }
        if record.floor > before.record.floor {
            self.outranked.insert(place.clone(), record.floor);
        }
        let compacts = record.seen.last() != before.record.seen.last() && !erases;
        self.hand_over(if compacts { "records compacted" } else { "records written" }, before.written_by, side);
        let (was_wiped, removed_by) = (before.was_wiped || is_wiped, removes.then_some(side).or(before.removed_by));
        self.keys.insert(place.clone(), Rc::new(Key { record, state, was_wiped, removed_by, written_by: Some(side) }));
    }

    fn erased(&mut self, change: &Change<'_>) {
        // Erasing twice is as good as once, so one call may do it again.
        if self.note(&of_erase(change.place)).allowed == 0 {
            self.spoil(Rule::Answers, change.side, &[change.place], "the key was erased, and no call may have".into());
        }
    }

    /// Ours names its resets, since one can be compacted in the write that adds it.
    fn find_reset(&mut self, change: &Change<'_>) -> bool {
        let logged = change.record.ops.last().filter(|op| op.kind == "__Reset").map(|op| &op.id);
        let compacted = change.record.seen.last().filter(|id| id.starts_with('m') && !self.ops.contains_key(*id));
        let is_new = |id: &&String| change.adds(id) && !is_shard(change.place);
        let Some(id) = logged.filter(is_new).or(compacted.filter(is_new)) else { return false };
        let name = if change.side == Side::Ours { id.clone() } else { format!("resetting {}", change.place.key) };
        self.happen(&name, change.place, change.before, change.side);
        true
    }

    /// Requires that the log fits, belongs to this build, and will compact whichever way a parked leg goes.
    fn check_log(&mut self, change: &Change<'_>, applied: &[bool], build: u32) {
        let Change { place, before, record, side, .. } = *change;
        let if_committed = record.parked().next().map(|_| record.fold(true).1);
        for (position, op) in record.ops.iter().enumerate() {
            let if_committed = if_committed.as_ref().map_or(applied[position], |applied| applied[position]);
            let if_aborted = applied[position] || op.tx.is_some();
            let is_harmless = !if_aborted && !if_committed && op.kind.starts_with("__");
            if !(if_aborted && if_committed || is_harmless) && change.adds(&op.id) {
                let what = format!("op {} was stored, and is refused or depends on a parked leg", op.id);
                self.spoil(Rule::Compaction, side, &[place], what);
            }
        }
        let log_bytes: usize = record.ops.iter().map(|op| op.ballast).sum();
        if log_bytes > LOG_BYTES_MAX || change.state.pad > STATE_BYTES_MAX.max(before.state.pad) {
            let what = format!("the state is over {} bytes and the log over {log_bytes}", change.state.pad);
            self.spoil(Rule::Caps, side, &[place], what);
        }
        if before.record.floor > build && (change.erases || record.ids().any(|id| change.adds(id))) {
            self.spoil(Rule::Format, side, &[place], format!("build {build} wrote to a newer build's record"));
        }
        let level = record.snapshot.as_ref().map_or(record.version, |snapshot| snapshot.level);
        if level != record.version && !before.was_wiped && self.resets_asked(place) == 0 {
            let what = format!("a snapshot of version {} has been through {level} migrations", record.version);
            self.spoil(Rule::Format, side, &[place], what);
        }
    }

    /// Whether no server's clock can be far enough on to sweep `name`.
    pub(super) fn must_keep(&self, name: &Name) -> bool {
        name.at > self.now + SKEW_MAX - NAME_LIFE
    }

    /// Requires that the key forgets a name or an op id only when it is due to.
    fn check_memory(&mut self, change: &Change<'_>, removes: bool) {
        let Change { place, before, record, state, side, .. } = *change;
        for (name, entry) in &before.state.names {
            if !removes && self.must_keep(entry) && !state.names.contains_key(name) {
                self.spoil(Rule::Once, side, &[place], format!("the name {name} was forgotten early"));
            }
        }
        let mut kept = record.ids();
        let forgotten = before.record.ids().find(|id| !kept.any(|kept| kept == *id));
        if let Some(id) = forgotten.filter(|_| !change.erases && record.seen.len() < SEEN_IDS) {
            self.spoil(Rule::Once, side, &[place], format!("the op id {id} was forgotten early"));
        }
    }

    fn follow_marks(&mut self, change: &mut Change<'_>, is_wiped: bool) {
        let Change { place, before, state, side, .. } = *change;
        if is_shard(place) && state.stock != before.state.stock {
            change.stock = state.stock - before.state.stock;
            self.happen(&mark_name(change.stock.unsigned_abs()), place, before, side);
        }
        for (mark, count) in &state.marks {
            for _ in before.state.marks.get(mark).copied().unwrap_or(0)..*count {
                self.check_leg_applies(mark, change);
                self.happen(mark, place, before, side);
                let Some(op) = self.ops.get(mark) else { continue };
                *(if op.field == GOLD { &mut change.gold } else { &mut change.stock }) += op.amount;
                if op.once && !state.knows("o:", mark) {
                    self.spoil(Rule::Once, side, &[place], format!("{mark} applied without leaving its name"));
                }
            }
        }
        let undone = before.state.marks.iter().find(|(mark, count)| state.marks.get(*mark) < Some(count));
        if let Some((mark, _)) = undone.filter(|_| !is_wiped) {
            self.spoil(Rule::Conservation, side, &[place], format!("{mark} had applied, and is undone"));
        }
    }

    /// An older build can compact a newer one's reset under its own version, which is how the record folds.
    fn resets_asked(&self, place: &Place) -> u32 {
        self.effects.get(&format!("resetting {}", place.key)).map_or(0, |effect| effect.allowed)
    }
}
