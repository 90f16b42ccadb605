//! Hosts a reducer written in Rust.

use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;

use super::reducer::{
    Batch, BookField, Failure, Form, Halt, ImmediateReducer, Order, Question, Reduced, Reply, Slot, Stop,
};
use crate::value::{Packed, Table, Value, View, Writer};

/// A game's rules in Rust. They must agree with the Luau that the game's own servers run.
pub trait Reduce {
    /// The state after `op`, or `None` to refuse it. Cloning `state` is cheap.
    fn reduce(&self, state: &Table, op: &Table) -> Option<Table>;

    /// Runs migration `step`, from 1, of those that the game's definition lists.
    fn migrate(&self, step: u32, _state: Table) -> Result<Table, String> {
        Err(alloc::format!("the reducer has no migration {step}"))
    }
}

impl<F: Fn(&Table, &Table) -> Option<Table>> Reduce for F {
    fn reduce(&self, state: &Table, op: &Table) -> Option<Table> {
        self(state, op)
    }
}

/// Keeps the states of a [`Reduce`].
pub struct RustReducer {
    rules: Rc<dyn Reduce>,
    slots: RefCell<Vec<Kept>>,
}

#[derive(Clone, Default)]
struct Kept {
    value: Value,
    /// Where a state's books are. They are put into it only while the reducer runs, which leaves each with one owner,
    /// so that a patch does not copy it.
    links: [Option<Slot>; 3],
    /// The tables of the last outline, until their tokens come.
    unmeasured: Vec<Table>,
}

impl RustReducer {
    /// A host with no states yet.
    pub fn new(rules: Rc<dyn Reduce>) -> Self {
        Self { rules, slots: RefCell::default() }
    }

    fn with_slot<T>(&self, slot: Slot, work: impl FnOnce(&mut Kept) -> T) -> T {
        let mut slots = self.slots.borrow_mut();
        let count = slots.len().max(slot as usize + 1);
        slots.resize_with(count, Kept::default);
        work(&mut slots[slot as usize])
    }

    fn put(&self, slot: Slot, value: Value, links: [Option<Slot>; 3]) {
        self.with_slot(slot, |kept| *kept = Kept { value, links, unmeasured: Vec::new() });
    }

    fn table(&self, slot: Slot) -> Table {
        self.with_slot(slot, |kept| kept.value.as_table().cloned().unwrap_or_default())
    }

    fn obey(&self, order: Order) {
        match order {
            Order::Load { into, value } => self.put(into, Value::from(&value), [None; 3]),
            // A shared table is copied when it is changed, so every table is as good as frozen.
            Order::Freeze { .. } => {}
            Order::Patch { from, into, entries, links, in_place } => {
                let mut kept = self.with_slot(from, |kept| if in_place { core::mem::take(kept) } else { kept.clone() });
                if let Some(table) = kept.value.as_table_mut() {
                    set_all(table, &entries);
                    for (field, link) in links {
                        table.set(field.name(), Value::Nil);
                        kept.links[field as usize] = link;
                    }
                }
                self.put(into, kept.value, kept.links);
            }
            Order::Remember { slot, tokens } => {
                let tables = self.with_slot(slot, |kept| core::mem::take(&mut kept.unmeasured));
                tables.iter().zip(tokens).for_each(|(table, token)| table.remember(token));
            }
            Order::Release { slot } => self.put(slot, Value::Nil, [None; 3]),
        }
    }

    fn answer(&self, question: Question) -> Reply {
        match question {
            Question::Nothing => Reply::Done,
            Question::Read { slot, path, keys } => self.with_slot(slot, |kept| {
                let table = path.iter().fold(&kept.value, |table, key| &table[key]);
                Reply::Value(Packed::table(keys.iter().map(|key| table[key].shallow_view()), []))
            }),
            Question::Fill { slot, path, entries } => self.with_slot(slot, |kept| {
                let value = path.iter().try_fold(&mut kept.value, |table, key| table.as_table_mut()?.get_mut(key));
                value.and_then(Value::as_table_mut).into_iter().for_each(|table| set_all(table, &entries));
                Reply::Done
            }),
            Question::Migrate { slot, step } => match self.rules.migrate(step, self.table(slot)) {
                Ok(migrated) => {
                    self.put(slot, migrated.into(), [None; 3]);
                    Reply::Done
                }
                Err(message) => Reply::Failed(Failure::Threw(message)),
            },
            Question::Reduce { from, ops, into, meddled, .. } => Reply::Reduced(self.reduce(from, &ops, into, meddled)),
            Question::Export { slot, form } => Reply::Value(self.export(slot, form)),
            Question::Pick { from, field, into } => {
                let book = self.table(from)[field.name()].clone();
                self.put(into, book.clone(), [None; 3]);
                Reply::Value(book.pack())
            }
        }
    }

    fn reduce(&self, from: Slot, ops: &Packed, into: Slot, meddled: Slot) -> Reduced {
        let (mut state, links) = (self.table(from), self.with_slot(from, |kept| kept.links));
        let books =
            links.map(|link| link.map(|slot| self.with_slot(slot, |kept| kept.value.clone())).unwrap_or_default());
        for field in BookField::ALL {
            state.set(field.name(), books[field as usize].clone());
        }
        let mut reduced = Reduced::default();
        for op in ops.as_table().list() {
            let Value::Table(op) = Value::from_part(ops, op) else { break };
            let Some(next) = self.rules.reduce(&state, &op) else {
                reduced.stop = Some(Stop::Refused { failure: Failure::ReturnedNil, op: None });
                break;
            };
            let changed = BookField::ALL.map(|field| !is_same(&next[field.name()], &books[field as usize]));
            if changed.contains(&true) {
                self.put(meddled, next.into(), [None; 3]);
                reduced.stop = Some(Stop::Meddled { op: None, books: changed });
                break;
            }
            state = next;
            reduced.plain += 1;
        }
        self.put(into, without_books(state).into(), links);
        reduced
    }

    fn export(&self, slot: Slot, form: Form) -> Packed {
        let state = without_books(self.table(slot));
        match form {
            Form::Whole => Value::Table(state).pack(),
            Form::Outline => self.with_slot(slot, |kept| {
                kept.unmeasured.clear();
                Value::Table(state).pack_outline(Some(&mut kept.unmeasured))
            }),
            Form::Unlike(other) => {
                let mut writer = Writer::default();
                write_unlike(&state, &self.table(other), &mut writer);
                writer.finish()
            }
        }
    }
}

impl ImmediateReducer for RustReducer {
    fn serve_now(&self, batch: Batch) -> Result<Reply, Halt> {
        batch.orders.into_iter().for_each(|order| self.obey(order));
        Ok(self.answer(batch.question))
    }
}

fn set_all(table: &mut Table, entries: &Packed) {
    for (key, value) in entries.as_table().fields() {
        table.set(&key.path_step(), Value::from_part(entries, value));
    }
}

fn without_books(mut state: Table) -> Table {
    BookField::ALL.into_iter().for_each(|field| _ = state.set(field.name(), Value::Nil));
    state
}

fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Table(left), Value::Table(right)) => left.is(right),
        _ => left == right,
    }
}

fn write_unlike(table: &Table, other: &Table, writer: &mut Writer) {
    let items =
        table.list().iter().enumerate().map(|(index, item)| {
            (View::Number(index as f64 + 1.0), item, other.list().get(index).unwrap_or(&Value::Nil))
        });
    let entries = items.chain(table.fields().map(|(key, value)| (key.into(), value, &other[key])));
    let (open, mut count) = (writer.open_table(), 0);
    for (key, value, other) in entries.filter(|(_, value, other)| **value != Value::Nil && !is_same(value, other)) {
        writer.value(key);
        match (value, other) {
            (Value::Table(value), Value::Table(other)) => write_unlike(value, other, writer),
            _ => writer.value(value.pack().view()),
        }
        count += 1;
    }
    writer.close_table(open, 0, count);
}
