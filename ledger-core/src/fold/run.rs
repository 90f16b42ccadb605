//! Runs ops in order: names first, then a built-in rule or the game's reducer.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::naming::{Naming, refuse_known_once};
use super::plan::{Plan, is_plain_delivery};
use super::verdict::{Interruption, Refusal, Ruling, Verdict};
use super::{Game, State, booking_rules, transfer_rules};
use crate::Error;
use crate::books::BookField;
use crate::limits::COMPACT_OPS_MAX;
use crate::record::{BuiltIn, Op, Record};
use crate::value::{Packed, View};
use crate::world::reducer::{Question, Reduced, Shortcuts, Slot, Stop};
use crate::world::slots::{Handle, unexpected};

/// A fold, finished or under way.
#[derive(Clone)]
pub struct Folded {
    /// The state so far.
    pub state: State,
    /// What became of each op so far.
    pub verdicts: Vec<Verdict>,
    /// The books that lost entries to a migration. Writing such a record would make the loss permanent.
    pub dropped_books: Vec<BookField>,
    /// The ops that the reducer may have changed, by position, as it left them.
    pub(super) edited_ops: Vec<(usize, Packed)>,
    /// The most ops to send to the reducer at once. It shrinks after a run is cut short, so that a log full of
    /// refusals is not sent over and over.
    stride: usize,
    /// Whether the state will be measured next.
    wants_size: bool,
}

impl Folded {
    /// A fold that goes on from `state`.
    pub fn new(state: State) -> Self {
        let (verdicts, dropped_books, edited_ops) = Default::default();
        Self { state, verdicts, dropped_books, edited_ops, stride: COMPACT_OPS_MAX, wants_size: false }
    }

    /// The op at `position`, which is `op`, as the reducer left it.
    pub(super) fn op_as_left<'a>(&'a self, position: usize, op: &'a Op) -> &'a Packed {
        let found = self.edited_ops.binary_search_by_key(&position, |(position, _)| *position);
        found.map_or(op.fields(), |index| &self.edited_ops[index].1)
    }

    fn conclude(&mut self, ruling: Ruling) -> Result<(), Error> {
        let is_edited = self.edited_ops.last().is_some_and(|(position, _)| *position == self.verdicts.len());
        self.state.descent.note(1, usize::from(ruling.is_ok() && !is_edited));
        self.verdicts.push(match ruling {
            Ok(()) => Verdict::Applied,
            Err(Interruption::Refused(refusal)) => Verdict::Refused(refusal),
            Err(Interruption::Failed(error)) => return Err(error),
        });
        Ok(())
    }
}

impl Game {
    /// The state of `record`, and what became of each of its ops.
    pub async fn fold(&self, record: &Record) -> Result<Folded, Error> {
        let mut folded = self.start(record).await?;
        self.run(&mut folded, &record.ops).await?;
        Ok(folded)
    }

    /// Carries a fold on through `ops`. After an error the fold is unusable.
    pub async fn run(&self, folded: &mut Folded, mut ops: &[Op]) -> Result<(), Error> {
        folded.verdicts.reserve(ops.len());
        while !ops.is_empty() {
            ops = &ops[self.advance(folded, ops).await?..];
        }
        Ok(())
    }

    /// The state after `op`, or why it is refused. A parked leg runs as if it were committed.
    pub async fn try_op(&self, state: &State, op: &Op) -> Result<Result<State, Refusal>, Error> {
        let mut folded = Folded { wants_size: true, ..Folded::new(state.clone()) };
        self.step(&mut folded, core::slice::from_ref(op)).await?;
        Ok(if let Some(Verdict::Refused(refusal)) = folded.verdicts.pop() { Err(refusal) } else { Ok(folded.state) })
    }

    /// Runs at least the first of `ops`, and none after a refusal. Gives how many it ran.
    pub(super) async fn advance(&self, folded: &mut Folded, ops: &[Op]) -> Result<usize, Error> {
        let before = folded.verdicts.len();
        if ops[0].is_parked() {
            folded.verdicts.push(Verdict::Parked);
        } else {
            self.step(folded, self.stretch(ops, folded.stride)).await?;
        }
        Ok(folded.verdicts.len() - before)
    }

    /// The first of `ops`, and if it is the reducer's, those up to `stride` that may cross with it.
    fn stretch<'a>(&self, ops: &'a [Op], stride: usize) -> &'a [Op] {
        let is_reducers = |op: &Op| !op.is_parked() && self.rule_for(op).is_none();
        let may_cross = |op: &&Op| is_reducers(op) || is_plain_delivery(op, self.definition.balance.as_deref());
        let count = if is_reducers(&ops[0]) { ops.iter().take(stride).take_while(may_cross).count() } else { 1 };
        &ops[..count]
    }

    /// Runs one op of any kind, or a stretch that starts with one of the reducer's.
    async fn step(&self, folded: &mut Folded, ops: &[Op]) -> Result<(), Error> {
        let op = &ops[0];
        let from_token = folded.state.size.take().and_then(|size| size.token);
        let rule = self.rule_for(op);
        if rule == Some(BuiltIn::Reset) {
            // Boxed, like the other rare paths, since a future is moved about at the size of its largest.
            let ruling = Box::pin(self.reset(&mut folded.state, op)).await;
            return folded.conclude(ruling);
        }
        if let Err(refusal) = refuse_known_once(&folded.state.books, op) {
            return folded.conclude(Err(refusal));
        }
        match rule {
            Some(rule) => {
                let ruling = Box::pin(self.run_rule(&mut folded.state, rule, op)).await;
                folded.conclude(ruling)
            }
            None => self.run_reducer(folded, ops, from_token).await,
        }
    }

    async fn run_rule(&self, state: &mut State, rule: BuiltIn, op: &Op) -> Ruling {
        let naming = Naming::of_op(op)?.map(|naming| (naming, state.books[BookField::Received].clone()));
        match &self.definition.balance {
            Some(balance) if rule.is_transfer() => transfer_rules::run(state, rule, op.view(), balance).await?,
            _ => booking_rules::run(state, rule, op.view()).await?,
        }
        if let Some((naming, names_before)) = naming {
            // The op's name goes into the names from before it, which drops any that the rule itself recorded.
            state.books[BookField::Received] = names_before;
            naming.record(&mut state.books);
        }
        Ok(())
    }

    async fn run_reducer(&self, folded: &mut Folded, ops: &[Op], from_token: Option<u64>) -> Result<(), Error> {
        let from = folded.state.synchronise();
        let plan = Plan::new(&folded.state.books, ops, self.definition.balance.as_deref(), self.takes_sequels.get());
        let (ops, (first_run, sequels)) = (plan.ops, plan.lists());
        let may_be_reserved = ops.iter().any(Op::is_reserved);
        let set_back = BookField::ALL.map(|field| !self.lets_stand(&folded.state, field, may_be_reserved));
        let shortcuts = Shortcuts { set_back, outline: folded.wants_size, from_token, sequels };
        let (after, meddled) = (self.slots.allocate(), self.slots.reserve());
        let question = Question::Reduce { from, ops: first_run, into: after.slot(), meddled, shortcuts };
        let reduced = self.slots.ask_reduced(question).await.inspect_err(|_| {
            folded.state.descent.note(1, 0);
            drop(self.slots.own(meddled));
        })?;
        if !matches!(reduced.stop, Some(Stop::Meddled { .. })) {
            self.slots.unreserve(meddled);
        }
        let (plain, is_stopped) = (reduced.plain as usize, reduced.stop.is_some());
        let is_cut_short = plain < ops.len();
        let fits_the_plan = if is_stopped { plan.is_reducers(plain) } else { plan.ends().any(|end| end == plain) };
        if !fits_the_plan {
            return Err(unexpected("a verdict for each op"));
        }
        // An alias or a delivery can end a run at any host.
        if plan.is_reducers(plain) && !is_stopped && !reduced.aliased {
            self.takes_sequels.set(false);
        }
        folded.stride = if is_cut_short { plain + 1 } else { (folded.stride * 2).min(COMPACT_OPS_MAX) };
        if let Err(bad_name) = plan.settle(&mut folded.state.books, &reduced) {
            return folded.conclude(Err(bad_name.into()));
        }
        folded.state.set_root(after);
        folded.state.descent.note(plain, plain);
        folded.verdicts.extend(core::iter::repeat_n(Verdict::Applied, plain));
        self.take_ending(folded, ops, reduced, meddled).await
    }

    /// Takes what the host says of the state after the plain ones of `ops`, or of the op that stopped them.
    async fn take_ending(&self, folded: &mut Folded, ops: &[Op], reduced: Reduced, meddled: Slot) -> Result<(), Error> {
        let (ruling, edited) = match reduced.stop {
            None => {
                reduced.outline.into_iter().for_each(|outline| folded.state.measure_with(outline));
                return Ok(());
            }
            Some(Stop::Refused { failure, op }) => (Err(Refusal::Reducer(failure).into()), op),
            Some(Stop::Meddled { op, books }) => {
                let as_left = op.as_ref().unwrap_or(ops[reduced.plain as usize].fields());
                let result = self.slots.own(meddled);
                (Box::pin(self.accept_meddling(&mut folded.state, result, as_left.view(), books)).await, op)
            }
        };
        folded.edited_ops.extend(edited.map(|op| (folded.verdicts.len(), op)));
        folded.conclude(ruling)
    }

    /// Whether what the reducer makes of a book field in an op without a name stands, and is not set back.
    fn lets_stand(&self, before: &State, field: BookField, reserved_kind: bool) -> bool {
        self.definition.balance.is_none()
            && match field {
                BookField::Received => reserved_kind || before.books[field].shape().is_nil(),
                BookField::Held => true,
                BookField::Booked => false,
            }
    }

    /// The slow path, for a reducer that changed its op or a book field. Most such changes to a book are set back.
    async fn accept_meddling(&self, state: &mut State, result: Handle, op: View<'_>, changed: [bool; 3]) -> Ruling {
        if op.as_table().is_none() {
            return Err(Error::Halted(alloc::format!("the reducer made its op {}", op.describe())).into());
        }
        let naming = Naming::of(op)?;
        let reserved_kind = op.get("Kind").as_bytes().is_some_and(Op::is_reserved_kind);
        let is_replaced = |field| field == BookField::Received && naming.is_some();
        let stands = |&field: &BookField| {
            changed[field as usize] && !is_replaced(field) && self.lets_stand(state, field, reserved_kind)
        };
        let standing: Vec<_> = BookField::ALL.into_iter().filter(stands).collect();
        state.adopt(result, &standing).await?;
        naming.into_iter().for_each(|naming| naming.record(&mut state.books));
        Ok(())
    }
}
