//! Ops that apply once: the name that each is recorded under, and how several cross to the reducer together.

use alloc::vec::Vec;

use super::verdict::{Refusal, Ruling, require};
use crate::books::{BadName, BookField, Books, Loan, Tag};
use crate::record::Op;
use crate::value::{Packed, TABLE_HEADER_BYTES, View, Writer};
use crate::world::reducer::{Reduced, Sequel};

/// The name that an applied op is recorded under.
pub struct Naming<'a> {
    key: Packed,
    time: View<'a>,
    fingerprint: View<'a>,
}

impl<'a> Naming<'a> {
    pub fn of(op: View<'a>) -> Result<Option<Self>, BadName> {
        let [sticky, tx_at, terms, once, once_at] = op.get_all(["TxSticky", "TxAt", "TxTerms", "Once", "OnceAt"]);
        Ok(match (sticky, once) {
            (View::String(_), _) => Some(Self { key: Tag::Transaction.key(sticky)?, time: tx_at, fingerprint: terms }),
            (_, View::String(_)) => Some(Self { key: Tag::Once.key(once)?, time: once_at, fingerprint: View::Nil }),
            _ => None,
        })
    }

    pub fn record(self, books: &mut Books) {
        books.record_name(self.key, self.time, self.fingerprint);
    }
}

/// A `TxSticky` is not checked in this way: writers look for it before they park a leg.
pub fn refuse_known_once(books: &Books, op: &Op) -> Ruling {
    let once = if op.is_named() { op.get("Once") } else { View::Nil };
    require(once.as_bytes().is_none() || books.look_up(Tag::Once, once)?.is_none(), || Refusal::NameKnown)
}

/// Records the names of `ops`, which have applied.
#[inline]
fn record_names(books: &mut Books, ops: &[Op]) -> Result<(), BadName> {
    for op in ops.iter().filter(|op| op.is_named()) {
        Naming::of(op.view())?.into_iter().for_each(|naming| naming.record(books));
    }
    Ok(())
}

/// The ops that go to the reducer in one request, if each applies.
///
/// The reducer must see an op's name before it runs the next op. So the names are recorded ahead on a copy of the books,
/// and the host is lent the mirror, to patch between ops.
#[derive(Default)]
pub struct Plan<'a> {
    /// One with a bad name goes alone.
    pub ops: &'a [Op],
    /// The positions that follow a named op, each with what the mirror must gain and lose first.
    breaks: Vec<(usize, Packed)>,
    loan: Option<Loan>,
    /// The books at the last break.
    ahead: Option<Books>,
}

impl<'a> Plan<'a> {
    /// A plan for the first of `ops`, whose name is not known, and as many more as can follow. Unless the host
    /// `takes_sequels`, a named op is the last. The mirrors of `books` must be up to date.
    pub fn new(books: &Books, ops: &'a [Op], takes_sequels: bool) -> Self {
        let mut plan = Self { ops, ..Self::default() };
        if ops.len() == 1 {
            return plan;
        }
        for (position, op) in ops.iter().enumerate().filter(|(_, op)| op.is_named()) {
            let is_new = position == 0 || refuse_known_once(plan.ahead.as_ref().unwrap_or(books), op).is_ok();
            let Some(naming) = Naming::of(op.view()).ok().flatten().filter(|_| is_new) else {
                // A break with no op after it would patch the mirror for nothing.
                if plan.breaks.pop_if(|(last, _)| *last == position).is_some() {
                    plan.ahead = None;
                }
                return Self { ops: &ops[..position.max(1)], ..plan };
            };
            let is_followed = takes_sequels && position + 1 < ops.len();
            let Some(entries) = is_followed.then(|| plan.record_ahead(books, naming)).flatten() else {
                return Self { ops: &ops[..=position], ..plan };
            };
            plan.breaks.push((position + 1, entries));
        }
        plan
    }

    fn record_ahead(&mut self, books: &Books, naming: Naming<'_>) -> Option<Packed> {
        self.loan = self.loan.take().or_else(|| books[BookField::Received].lend_mirror());
        let (loan, mut ahead) = (self.loan.as_mut()?, self.ahead.take().unwrap_or_else(|| books.clone()));
        naming.record(&mut ahead);
        let entries = loan.catch_up(&ahead[BookField::Received])?;
        self.ahead = Some(ahead);
        Some(entries)
    }

    /// The numbers of ops after which a host may end the run.
    pub fn ends(&self) -> impl Iterator<Item = usize> {
        self.breaks.iter().map(|(position, _)| *position).chain([self.ops.len()])
    }

    /// The ops up to the first break, and the rest.
    pub fn lists(&self) -> (Packed, Vec<Sequel>) {
        let sequels = self.breaks.iter().zip(self.ends().skip(1));
        let sequels =
            sequels.map(|((start, names), end)| Sequel { names: names.clone(), ops: list_of(&self.ops[*start..end]) });
        (list_of(&self.ops[..self.ends().next().unwrap_or_default()]), sequels.collect())
    }

    /// Brings `books` past the plain ops, takes the mirror back, and pins the mirrors if the reducer aliased one.
    pub fn settle(self, books: &mut Books, reduced: &Reduced) -> Result<(), BadName> {
        let applied = reduced.plain as usize;
        let began = applied + usize::from(reduced.stop.is_some());
        let passed = self.breaks.iter().map(|(position, _)| *position).take_while(|position| *position < began);
        let (mirrored, rest) = self.ops[..applied].split_at(passed.last().unwrap_or(0));
        match self.ahead.filter(|_| self.breaks.last().is_some_and(|(last, _)| *last == mirrored.len())) {
            Some(ahead) => *books = ahead,
            None => record_names(books, mirrored)?,
        }
        self.loan.into_iter().for_each(|loan| loan.end(&books[BookField::Received]));
        // Before the last name, whose sweep may start a new book and leave the mirror to other states.
        if reduced.aliased {
            books.pin_mirrors();
        }
        record_names(books, rest)
    }
}

fn list_of(ops: &[Op]) -> Packed {
    let bytes: usize = ops.iter().map(|op| op.fields().as_bytes().len()).sum();
    // With no room to spare, finishing allocates nothing more.
    let mut list = Writer::with_capacity(TABLE_HEADER_BYTES + bytes);
    list.table(ops.iter().map(Op::view), []);
    list.finish()
}
