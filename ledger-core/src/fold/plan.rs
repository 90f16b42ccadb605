//! How a stretch of the log crosses to the reducer in one request.

use alloc::vec::Vec;

use super::naming::{Naming, new_name};
use super::transfer_rules::Delivery;
use crate::books::{BadName, BookField, Books, Loan};
use crate::record::{BuiltIn, Op};
use crate::value::{Packed, TABLE_HEADER_BYTES, Writer};
use crate::world::reducer::{Additions, Reduced, Sequel};

/// The ops that go to the reducer's host in one request, if each applies.
///
/// The reducer must see what came of an op before it runs the next: its name, and the money that was delivered in
/// between. So the names are recorded ahead on a copy of the books, and the host is lent the mirror and given the
/// amounts, to bring the state up to date between ops.
pub struct Plan<'a> {
    /// The first and the last are the reducer's. One with a bad name goes alone.
    pub ops: &'a [Op],
    balance: Option<&'a str>,
    pauses: Vec<Pause>,
    loan: Option<Loan>,
    /// The books after the last pause.
    ahead: Option<Books>,
}

/// A place between two of the reducer's ops where the state changes.
struct Pause {
    /// How many ops come before it.
    start: usize,
    /// What the mirror must gain and lose.
    names: Packed,
    /// One for each delivery that it holds.
    amounts: Vec<f64>,
}

impl Pause {
    /// The position of the reducer's next op.
    fn end(&self) -> usize {
        self.start + self.amounts.len()
    }
}

/// Whether `op` is a delivery that can be part of a pause.
pub fn is_plain_delivery(op: &Op, balance: Option<&str>) -> bool {
    op.built_in() == Some(BuiltIn::TransferDeliver) && balance.is_some() && !op.is_named() && !op.is_parked()
}

impl<'a> Plan<'a> {
    /// A plan for the first of `ops`, whose name is not known, and as many more as can follow. Each is the reducer's or
    /// a plain delivery. Unless the host `takes_sequels`, there is no pause. The mirrors of `books` must be up to date.
    pub fn new(books: &Books, ops: &'a [Op], balance: Option<&'a str>, takes_sequels: bool) -> Self {
        let mut plan = Self { ops, balance, pauses: Vec::new(), loan: None, ahead: None };
        if ops.len() > 1 {
            plan.ops = &ops[..=plan.reach(books, takes_sequels)];
        }
        plan
    }

    /// Adds the pauses, and gives the position of the last op that can go.
    fn reach(&mut self, books: &Books, takes_sequels: bool) -> usize {
        let (ops, balance, mut last) = (self.ops, self.balance, 0);
        let Ok(mut naming) = Naming::of_op(&ops[0]) else { return last };
        for (next, op) in ops.iter().enumerate().skip(1).filter(|(_, op)| !is_plain_delivery(op, balance)) {
            let needs_pause = naming.is_some() || next > last + 1;
            if !needs_pause && !op.is_named() {
                last = next;
                continue;
            }
            let pause = if needs_pause {
                let Some(pause) = takes_sequels.then(|| self.pause(books, naming, last + 1, next)).flatten() else {
                    break;
                };
                Some(pause)
            } else {
                None
            };
            let Ok(named) = new_name(self.ahead.as_ref().unwrap_or(books), op) else {
                // A pause with no op after it would patch the mirror for nothing.
                self.ahead.take_if(|_| pause.is_some());
                break;
            };
            self.pauses.extend(pause);
            (last, naming) = (next, named);
        }
        last
    }

    /// Records `naming`, and then the deliveries from `start` up to `end`, unless one would be refused.
    fn pause(&mut self, books: &Books, naming: Option<Naming<'_>>, start: usize, end: usize) -> Option<Pause> {
        self.loan = self.loan.take().or_else(|| books[BookField::Received].lend_mirror());
        let (loan, mut ahead) = (self.loan.as_mut()?, self.ahead.take().unwrap_or_else(|| books.clone()));
        naming.into_iter().for_each(|naming| naming.record(&mut ahead));
        let mut amounts = Vec::with_capacity(end - start);
        for op in &self.ops[start..end] {
            let delivery = Delivery::of(&ahead, op.view()).ok()?;
            amounts.push(delivery.amount?);
            delivery.naming.record(&mut ahead);
        }
        let names = loan.catch_up(&ahead[BookField::Received])?;
        self.ahead = Some(ahead);
        Some(Pause { start, names, amounts })
    }

    /// The numbers of ops after which a host may end the run.
    pub fn ends(&self) -> impl Iterator<Item = usize> {
        self.pauses.iter().map(|pause| pause.start).chain([self.ops.len()])
    }

    /// Whether the op at `position` is one of the reducer's.
    pub fn is_reducers(&self, position: usize) -> bool {
        self.ops.get(position).is_some_and(|op| !is_plain_delivery(op, self.balance))
    }

    /// The ops up to the first pause, and the rest.
    pub fn lists(&self) -> (Packed, Vec<Sequel>) {
        let sequels = self.pauses.iter().zip(self.ends().skip(1)).map(|(pause, end)| {
            let field = self.balance.filter(|_| !pause.amounts.is_empty());
            let additions = field.map(|field| Additions { field: field.into(), amounts: pause.amounts.clone() });
            Sequel { additions, names: pause.names.clone(), ops: list_of(&self.ops[pause.end()..end]) }
        });
        (list_of(&self.ops[..self.ends().next().unwrap_or_default()]), sequels.collect())
    }

    /// Brings `books` past the plain ops, takes the mirror back, and pins the mirrors if the reducer aliased one.
    pub fn settle(mut self, books: &mut Books, reduced: &Reduced) -> Result<(), BadName> {
        let applied = reduced.plain as usize;
        let began = applied + usize::from(reduced.stop.is_some());
        let passed = self.pauses.iter().map(Pause::end).take_while(|end| *end < began);
        let (mirrored, rest) = self.ops[..applied].split_at(passed.last().unwrap_or(0));
        match self.ahead.take().filter(|_| self.pauses.last().is_some_and(|last| last.end() == mirrored.len())) {
            Some(ahead) => *books = ahead,
            None => self.record_names(books, mirrored)?,
        }
        self.loan.take().into_iter().for_each(|loan| loan.end(&books[BookField::Received]));
        // Before the last name, whose sweep may start a new book and leave the mirror to other states.
        if reduced.aliased {
            books.pin_mirrors();
        }
        self.record_names(books, rest)
    }

    /// Records the names of `ops`, which have applied.
    #[inline]
    fn record_names(&self, books: &mut Books, ops: &[Op]) -> Result<(), BadName> {
        for op in ops {
            let is_delivery = is_plain_delivery(op, self.balance);
            let naming = if is_delivery { Some(Naming::of_delivery(op.view())?) } else { Naming::of_op(op)? };
            naming.into_iter().for_each(|naming| naming.record(books));
        }
        Ok(())
    }
}

fn list_of(ops: &[Op]) -> Packed {
    let bytes: usize = ops.iter().map(|op| op.fields().as_bytes().len()).sum();
    // With no room to spare, finishing allocates nothing more.
    let mut list = Writer::with_capacity(TABLE_HEADER_BYTES + bytes);
    list.table(ops.iter().map(Op::view), []);
    list.finish()
}
