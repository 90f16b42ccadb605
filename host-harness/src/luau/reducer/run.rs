//! Runs the game's reducer and migrations, and notes what they did.

use std::cell::RefCell;
use std::ffi::c_int;

use ledger_core::value::{Packed, View};
use ledger_core::world::reducer::{Additions, BookField, Failure, Halt, Reduced, Shortcuts, Slot, Stop};

use super::export::{Export, shallow_view};
use super::freeze::freeze_counting;
use super::serve::{patch, pop_into_slot, push_from_shelf, push_slot};
use super::shelf;
use crate::luau::guard;
use crate::luau::vm::{Called, Mark, RawTable, RawValue, Shapes, Stack};

const NOT_A_TABLE: &str = "the state is not a table";

/// Runs `work` with the position of the spare coroutine. A nested call finds that busy, and makes another.
fn with_coroutine<T>(stack: &mut Stack, work: impl FnOnce(&mut Stack, c_int) -> T) -> T {
    let coroutine = push_from_shelf(stack, shelf::COROUTINE);
    let output = work(stack, coroutine);
    stack.truncate(coroutine);
    stack.set_item(shelf::POSITION, shelf::COROUTINE);
    output
}

/// Calls a function that must give a table, and leaves that on top.
#[inline(always)]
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

/// What `state` holds in the field of the book with this `index`.
#[inline(always)]
fn book_of<'vm>(stack: &Stack, state: RawTable<'vm>, index: usize) -> RawValue<'vm> {
    let name = stack.table(shelf::POSITION).and_then(|shelf| shelf.string_at(shelf::BOOKS[index]));
    state.field(name.expect("the shelf has the books' names"))
}

/// The book fields of the state that a run starts from. Every plain op leaves them as they are.
struct BookFields {
    identities: [u64; 3],
    /// Of those that are tables, and otherwise 0.
    addresses: [usize; 3],
}

impl BookFields {
    fn of(stack: &Stack, state: RawTable<'_>) -> Self {
        let books = [book_of(stack, state, 0), book_of(stack, state, 1), book_of(stack, state, 2)];
        let addresses = books.map(|book| book.as_table().map_or(0, RawTable::address));
        Self { identities: books.map(RawValue::identity), addresses }
    }

    /// Pushes a frozen copy of the frozen result on top, with the book fields of the state at `before`.
    fn set_back(stack: &mut Stack, before: c_int) {
        stack.push_clone(-1);
        let copy = stack.height();
        for index in shelf::BOOKS {
            let name = push_from_shelf(stack, index);
            stack.push_copy(name);
            stack.get(before);
            // Setting an absent key to nil would still make room for it.
            if stack.table(copy).is_some_and(|copy| copy.get(stack.peek(name)) != stack.peek(-1)) {
                stack.set(copy);
            }
            stack.truncate(copy);
        }
        stack.table(copy).into_iter().for_each(|copy| copy.seal(Mark::DeeplyFrozen));
    }

    /// Changes the `_Received` of the state at `state`, in place.
    fn patch_names(stack: &mut Stack, state: c_int, entries: &Packed) {
        push_from_shelf(stack, shelf::BOOKS[BookField::Received as usize]);
        stack.get(state);
        stack.thaw(-1);
        patch(stack, entries, &[]);
    }

    /// Freezes `after`. Gives which book fields it changed, and whether it is a book, or holds one or `before` elsewhere.
    #[inline(always)]
    fn take_result(&self, stack: &Stack, before: RawTable<'_>, after: RawTable<'_>) -> ([bool; 3], bool) {
        let (mut changed, mut in_own_field) = ([false; 3], 0);
        for (index, changed) in changed.iter_mut().enumerate() {
            *changed = book_of(stack, after, index).identity() != self.identities[index];
            in_own_field += usize::from(!*changed && self.addresses[index] != 0);
        }
        let [received, held, booked] = self.addresses;
        let watched = (self.addresses != [0; 3]).then(|| [received, held, booked, before.address()]);
        (changed, freeze_counting(after, watched) > in_own_field || self.addresses.contains(&after.address()))
    }
}

/// Replaces the state at `state` by a frozen copy with `additions` made, if their field holds a number.
fn add(stack: &mut Stack, state: c_int, Additions { field, amounts }: &Additions) -> Option<()> {
    stack.push_clone(state);
    let copy = stack.height();
    stack.push(field.as_str().into());
    let RawValue::Number(before) = stack.table(copy)?.get(stack.peek(-1)) else { return None };
    stack.push(amounts.iter().fold(before, |sum, amount| sum + amount).into());
    stack.set(copy);
    stack.table(copy)?.seal(Mark::DeeplyFrozen);
    stack.pop_into(state);
    Some(())
}

pub fn reduce(
    stack: &mut Stack,
    shapes: &RefCell<Shapes>,
    [from, into, meddled]: [Slot; 3],
    ops: &Packed,
    shortcuts: &Shortcuts,
) -> Result<Reduced, Halt> {
    with_coroutine(stack, |stack, coroutine| {
        let reducer = push_from_shelf(stack, shelf::REDUCER);
        let templates = push_from_shelf(stack, shelf::TEMPLATES);
        let state = push_slot(stack, from);
        let book_fields = BookFields::of(stack, stack.table(state).ok_or(NOT_A_TABLE)?);
        let op = state + 1;
        let as_left = |stack: &Stack| Export::default().finish(stack.peek(op), RawValue::Nil);
        let mut reduced = Reduced::default();
        let (mut ops, mut sequels) = (ops.as_table().list(), shortcuts.sequels.iter());
        loop {
            stack.truncate(state);
            let Some(given) = ops.next() else {
                let Some(sequel) = sequels.next().filter(|_| !reduced.aliased) else { break };
                if let Some(additions) = &sequel.additions {
                    let Some(()) = add(stack, state, additions) else { break };
                    reduced.plain += additions.amounts.len() as u32;
                }
                BookFields::patch_names(stack, state, &sequel.names);
                ops = sequel.ops.as_table().list();
                continue;
            };
            stack.push_shaped(given, &mut shapes.borrow_mut(), templates);
            let signature = stack.table(op).map(RawTable::signature);
            guard::restart_clock();
            if let Err(failure) = call(stack, coroutine, reducer, &[state, op]) {
                reduced.stop = Some(Stop::Refused { failure, op: Some(as_left(stack)) });
                break;
            }
            let (before, after) = stack.table(state).zip(stack.table(-1)).ok_or(NOT_A_TABLE)?;
            let (books, aliased) = book_fields.take_result(stack, before, after);
            reduced.aliased |= aliased;
            let edited = stack.table(op).map(RawTable::signature) != signature;
            if edited
                || books.into_iter().zip(shortcuts.set_back).any(|(changed, may_set_back)| changed && !may_set_back)
            {
                reduced.stop = Some(Stop::Meddled { op: edited.then(|| as_left(stack)), books });
                pop_into_slot(stack, meddled);
                break;
            }
            if books.contains(&true) {
                BookFields::set_back(stack, state);
            }
            stack.pop_into(state);
            reduced.plain += 1;
        }
        stack.truncate(state);
        pop_into_slot(stack, into);
        Ok(reduced)
    })
}
