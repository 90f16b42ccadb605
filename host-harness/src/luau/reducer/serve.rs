//! Carries out the core's orders and answers its questions. The shelf is at the bottom of the stack throughout.

use std::ffi::c_int;

use ledger_core::value::{Packed, View, Writer};
use ledger_core::world::reducer::{BookField, Failure, Form, Halt, Order, Question, Reply, Slot};

use super::export::{Export, shallow_view};
use super::freeze::freeze;
use super::outline::Outlining;
use super::{LuauReducer, run, shelf, shelf_index};
use crate::luau::guard;
use crate::luau::vm::{Mark, RawValue, Stack};

/// Pushes an item of the shelf, and gives its position.
#[inline]
pub fn push_from_shelf(stack: &mut Stack, index: c_int) -> c_int {
    stack.get_item(shelf::POSITION, index);
    stack.height()
}

pub fn push_slot(stack: &mut Stack, slot: Slot) -> c_int {
    push_from_shelf(stack, shelf_index(slot))
}

pub fn pop_into_slot(stack: &mut Stack, slot: Slot) {
    stack.set_item(shelf::POSITION, shelf_index(slot));
}

/// Pushes the field `key` of what is at `position`, or nil if that is not a table.
fn push_field(stack: &mut Stack, position: c_int, key: &str) -> c_int {
    if stack.table(position).is_some() {
        stack.push(key.into());
        stack.get(position);
    } else {
        stack.push(View::Nil);
    }
    stack.height()
}

fn push_path(stack: &mut Stack, slot: Slot, path: &[String]) -> c_int {
    path.iter().fold(push_slot(stack, slot), |table, key| push_field(stack, table, key))
}

impl LuauReducer {
    /// `flat` is the slot that the order just before loaded, if its table holds no other.
    pub(super) fn obey(&self, stack: &mut Stack, order: Order, flat: &mut Option<Slot>) -> Result<(), Halt> {
        let just_loaded_flat = flat.take();
        match order {
            Order::Load { into, value } => {
                let templates = push_from_shelf(stack, shelf::TEMPLATES);
                let table_count = stack.push_shaped(value.view(), &mut self.shapes.borrow_mut(), templates);
                *flat = (table_count == 1).then_some(into);
                pop_into_slot(stack, into);
            }
            // A mirror of names has thousands of entries, which need not be looked at again.
            Order::Freeze { slot } if just_loaded_flat == Some(slot) => {
                let position = push_slot(stack, slot);
                stack.table(position).into_iter().for_each(|table| table.seal(Mark::DeeplyFrozen));
            }
            Order::Freeze { slot } => {
                push_slot(stack, slot);
                guard::guarded(guard::TIME_MAX, || freeze(stack.peek(-1)))?;
            }
            Order::Patch { from, into, entries, links, in_place } => {
                let source = push_slot(stack, from);
                if stack.table(source).is_some() {
                    if in_place {
                        stack.thaw(source)
                    } else {
                        stack.push_clone(source)
                    }
                    patch(stack, &entries, &links);
                }
                pop_into_slot(stack, into);
            }
            Order::Remember { slot, tokens } => {
                let tables = self.outlined.borrow_mut().remove(&slot).unwrap_or_default();
                let wanted = tables.into_iter().zip(tokens).filter_map(|(table, token)| Some((table?, token)));
                self.tokens.borrow_mut().0.extend(wanted);
            }
            Order::Release { slot } => {
                stack.push(View::Nil);
                pop_into_slot(stack, slot);
            }
        }
        Ok(())
    }

    pub(super) fn answer(&self, stack: &mut Stack, question: Question) -> Result<Reply, Halt> {
        Ok(match question {
            Question::Nothing => Reply::Done,
            Question::Read { slot, path, keys } => {
                let table = push_path(stack, slot, &path);
                let mut values = Writer::with_capacity(64);
                let list = values.open_table();
                for key in &keys {
                    push_field(stack, table, key);
                    values.value(shallow_view(stack.peek(-1)));
                    stack.truncate(table);
                }
                values.close_table(list, keys.len(), 0);
                Reply::Value(values.finish())
            }
            Question::Fill { slot, path, entries } => {
                let table = push_path(stack, slot, &path);
                if stack.table(table).is_none_or(|table| table.is_frozen()) {
                    return Ok(Reply::Failed(Failure::Frozen));
                }
                for (key, value) in entries.as_table().fields() {
                    stack.push(key);
                    stack.push(value);
                    stack.set(table);
                }
                Reply::Done
            }
            Question::Migrate { slot, step } => {
                run::migrate(stack, slot, step).map_or_else(Reply::Failed, |()| Reply::Done)
            }
            Question::Reduce { from, ops, into, meddled, shortcuts } => {
                let mut reduced = run::reduce(stack, &self.shapes, [from, into, meddled], &ops, &shortcuts)?;
                if shortcuts.outline && reduced.stop.is_none() {
                    reduced.outline = Some(self.outline(stack, into, Some(from), shortcuts.from_token));
                }
                Reply::Reduced(reduced)
            }
            Question::Export { slot, form } => Reply::Value(self.export(stack, slot, form)),
            Question::Pick { from, field, into } => {
                let state = push_slot(stack, from);
                push_field(stack, state, field.name());
                let book = Export::default().finish(stack.peek(-1), RawValue::Nil);
                pop_into_slot(stack, into);
                Reply::Value(book)
            }
        })
    }

    /// With the slot that the state was made `from`, its changed copies are given as edits where they can be.
    fn outline(&self, stack: &mut Stack, slot: Slot, from: Option<Slot>, from_token: Option<u64>) -> Packed {
        let (state, original) = (push_slot(stack, slot), from.map(|from| push_slot(stack, from)));
        let mut outlined = self.outlined.borrow_mut();
        let written = outlined.entry(slot).or_default();
        written.clear();
        let outlining = Outlining { tokens: &mut self.tokens.borrow_mut(), written, from_token };
        let original = original.map_or(RawValue::Nil, |original| stack.peek(original));
        Export::of_state(Some(outlining)).finish(stack.peek(state), original)
    }

    fn export(&self, stack: &mut Stack, slot: Slot, form: Form) -> Packed {
        let state = push_slot(stack, slot);
        match form {
            Form::Whole => Export::of_state(None).finish(stack.peek(state), RawValue::Nil),
            Form::Outline => self.outline(stack, slot, None, None),
            Form::Unlike(other) => {
                let other = push_slot(stack, other);
                Export::of_state(None).finish(stack.peek(state), stack.peek(other))
            }
        }
    }
}

/// Changes the table on top, all of whose entries are deeply frozen, and freezes it without walking them.
pub fn patch(stack: &mut Stack, entries: &Packed, links: &[(BookField, Option<Slot>)]) {
    let table = stack.height();
    for (key, value) in entries.as_table().fields() {
        stack.push(key);
        stack.push(value);
        freeze(stack.peek(-1));
        stack.set(table);
    }
    for (field, link) in links {
        stack.get_item(shelf::POSITION, shelf::BOOKS[*field as usize]);
        match link {
            Some(slot) => _ = push_slot(stack, *slot),
            None => stack.push(View::Nil),
        }
        stack.set(table);
    }
    stack.table(table).into_iter().for_each(|table| table.seal(Mark::DeeplyFrozen));
}
