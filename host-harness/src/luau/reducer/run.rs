//! Runs the game's reducer and migrations, and notes what they did.

use std::ffi::c_int;

use ledger_core::value::{Packed, View};
use ledger_core::world::reducer::{Failure, Halt, Reduced, Slot, Stop};

use super::export::{Export, shallow_view};
use super::freeze::freeze_counting;
use super::serve::{pop_into_slot, push_slot};
use super::shelf;
use crate::luau::guard;
use crate::luau::vm::{Called, RawTable, RawValue, Stack};

fn push_from_shelf(stack: &mut Stack, index: c_int) -> c_int {
    stack.get_item(shelf::POSITION, index);
    stack.height()
}

/// Runs `work` with the position of the spare coroutine, which is off the shelf meanwhile.
fn with_coroutine<T>(stack: &mut Stack, work: impl FnOnce(&mut Stack, c_int) -> T) -> T {
    let coroutine = push_from_shelf(stack, shelf::COROUTINE);
    stack.push(View::Nil);
    stack.set_item(shelf::POSITION, shelf::COROUTINE);
    let output = work(stack, coroutine);
    stack.truncate(coroutine);
    stack.set_item(shelf::POSITION, shelf::COROUTINE);
    output
}

/// Calls a function that must give a table, and leaves that on top.
#[inline]
fn call(stack: &mut Stack, coroutine: c_int, function: c_int, arguments: &[c_int]) -> Result<(), Failure> {
    match stack.call(coroutine, function, arguments) {
        Called::Returned => match stack.peek(-1) {
            RawValue::Table(_) => Ok(()),
            RawValue::Nil => Err(Failure::ReturnedNil),
            other => Err(Failure::ReturnedOther(shallow_view(other).describe().into())),
        },
        Called::Yielded => Err(Failure::Yielded),
        Called::Threw(line) => Err(Failure::Threw(error_text(stack, coroutine, line))),
    }
}

/// Describes the error on top, with the `line` it came from unless it names one itself.
#[cold]
fn error_text(stack: &mut Stack, coroutine: c_int, line: Option<String>) -> String {
    const CHARACTERS_MAX: usize = 500;
    let error = stack.height();
    if let RawValue::Other("an engine value", _) = stack.peek(error) {
        // An error from Rust, whose text ends in a traceback.
        let tostring = push_from_shelf(stack, shelf::TOSTRING);
        stack.call(coroutine, tostring, &[error]);
    }
    let text = match shallow_view(stack.peek(-1)) {
        View::String(text) => String::from_utf8_lossy(text),
        other => other.describe().into(),
    };
    let text = text.split("\nstack traceback").next().unwrap_or_default();
    let names_a_line = text.split(':').nth(1).is_some_and(|number| number.parse::<u32>().is_ok());
    match line.filter(|_| !names_a_line) {
        Some(line) => format!("{line}: {text:.CHARACTERS_MAX$}"),
        None => format!("{text:.CHARACTERS_MAX$}"),
    }
}

pub fn migrate(stack: &mut Stack, slot: Slot, step: u32) -> Result<(), Failure> {
    with_coroutine(stack, |stack, coroutine| {
        let state = push_slot(stack, slot);
        let migrations = push_from_shelf(stack, shelf::MIGRATIONS);
        stack.get_item(migrations, step.try_into().unwrap_or(0));
        call(stack, coroutine, stack.height(), &[state]).map(|()| pop_into_slot(stack, slot))
    })
}

/// Changes when a field of `op` is added, removed or given another value.
#[inline]
fn signature(op: RawValue<'_>) -> u64 {
    let entries = op.as_table().into_iter().flat_map(|op| op.entries_after(0));
    let mix = |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    entries.fold(0, |hash, (key, value)| mix(mix(hash, key.identity()), value.identity()))
}

/// Freezes `after`. Gives which book fields differ from `before`, and whether a book or `before` is now held elsewhere.
#[inline]
fn take_result(before: RawTable<'_>, after: RawValue<'_>, book_names: [RawValue<'_>; 3]) -> ([bool; 3], bool) {
    let (mut changed, mut watched, mut in_own_field) = ([false; 3], [0; 4], 0);
    for (index, name) in book_names.into_iter().enumerate() {
        let book = before.get(name);
        changed[index] = after.as_table().map(|after| after.get(name).identity()) != Some(book.identity());
        if let RawValue::Table(book) = book {
            (watched[index], watched[3]) = (book.address(), before.address());
            in_own_field += usize::from(!changed[index]);
        }
    }
    (changed, freeze_counting(after, watched) > in_own_field)
}

pub fn reduce(stack: &mut Stack, from: Slot, ops: &Packed, into: Slot, meddled: Slot) -> Result<Reduced, Halt> {
    with_coroutine(stack, |stack, coroutine| {
        let reducer = push_from_shelf(stack, shelf::REDUCER);
        let book_names = shelf::BOOKS.map(|index| push_from_shelf(stack, index));
        let state = push_slot(stack, from);
        let op = state + 1;
        let as_left = |stack: &Stack| Export::default().finish(stack.peek(op), RawValue::Nil);
        let mut reduced = Reduced::default();
        for given in ops.as_table().list() {
            stack.truncate(state);
            stack.push(given);
            let signature_given = signature(stack.peek(op));
            guard::restart_clock();
            if let Err(failure) = call(stack, coroutine, reducer, &[state, op]) {
                reduced.stop = Some(Stop::Refused { failure, op: Some(as_left(stack)) });
                break;
            }
            let before = stack.table(state).ok_or("the state is not a table")?;
            let (books, aliased) = take_result(before, stack.peek(-1), book_names.map(|name| stack.peek(name)));
            reduced.aliased |= aliased;
            let edited = signature(stack.peek(op)) != signature_given;
            if edited || books.contains(&true) {
                reduced.stop = Some(Stop::Meddled { op: edited.then(|| as_left(stack)), books });
                pop_into_slot(stack, meddled);
                break;
            }
            stack.pop_into(state);
            reduced.plain += 1;
        }
        stack.truncate(state);
        pop_into_slot(stack, into);
        Ok(reduced)
    })
}
