//! A fold taken one op at a time, for a person to read.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::allowance::Allowance;
use super::{Game, Guards, HeldBack, Obstacle, State, Verdict, Warning};
use crate::Error;
use crate::limits::{HOLD_DELIVERY, HOLD_REFUND};
use crate::record::Record;
use crate::value::{Change, Packed, Unstorable, diff};

/// All that there is to say about a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// The record's `Version`, if it has a snapshot.
    pub snapshot_version: Option<f64>,
    /// When the key was erased.
    pub erased: Option<f64>,
    /// The state before the ops.
    pub start: Packed,
    /// The well-formed ops, oldest first.
    pub ops: Vec<OpStory>,
    /// The state after them.
    pub state: Packed,
    /// Its size.
    pub bytes: Result<u64, Unstorable>,
    /// The size of each of its fields, largest first.
    pub field_bytes: Vec<(String, u64)>,
    /// The size of the log.
    pub log_bytes: u64,
    /// Transfers that have not finished, by id.
    pub holds: Vec<HoldSummary>,
    /// Open reservations, by id.
    pub bookings: Vec<BookingSummary>,
    /// Whether a writer would try to compact the record now.
    pub compaction_due: bool,
    /// What a compaction would come to: the op that would stay in the log with all after it, or why there can be none.
    pub compaction: Result<Option<HeldBack>, Obstacle>,
    /// The warnings that a plain fold gives.
    pub warnings: Vec<Warning>,
}

/// One op and what it did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpStory {
    /// The op as stored.
    pub op: Packed,
    /// What became of it.
    pub verdict: Verdict,
    /// What it changed. Writes into a buffer of the state are not seen. A string or buffer that is too long to keep
    /// for every op is a [`View::Unstorable`](crate::value::View::Unstorable) that gives its length and digest. Once
    /// the ops have changed very much, a change may be a [summary](Change::is_summary).
    pub changes: Vec<Change>,
}

/// Money that is set aside for a transfer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldSummary {
    /// The transfer's id.
    pub id: String,
    /// The receiver's key.
    pub to: String,
    /// The amount.
    pub amount: Packed,
    /// The time up to which recovery delivers it.
    pub delivered_until: Option<f64>,
    /// The time after which recovery refunds it.
    pub refunded_after: Option<f64>,
}

/// Units that are reserved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BookingSummary {
    /// The reservation's id.
    pub id: String,
    /// The field they came from.
    pub field: String,
    /// How many.
    pub amount: f64,
    /// The key they may be granted to.
    pub to: Option<String>,
    /// Whether they may already have reached it.
    pub handing: bool,
    /// The time after which they cannot be granted.
    pub late_at: Option<f64>,
    /// The time after which they go back.
    pub lapses_at: Option<f64>,
}

impl Game {
    /// Folds `record`, noting what each op changes, and tries a compaction.
    pub async fn explain(&self, record: &Record) -> Result<Explanation, Error> {
        let mut folded = self.start(record).await?;
        let start = folded.state.pack().await?;
        let mut ops = Vec::with_capacity(record.ops.len());
        let mut allowance = Allowance::new(record.ops.len());
        for (position, op) in record.ops.iter().enumerate() {
            let before = folded.state.clone();
            self.advance(&mut folded, &record.ops[position..=position]).await?;
            let verdict = folded.verdicts[position].clone();
            let changes = if verdict.is_applied() { folded.state.changes_since(&before).await? } else { Vec::new() };
            ops.push(OpStory { op: op.fields().clone(), verdict, changes: allowance.admit(changes) });
        }
        let state = folded.state.pack().await?;
        let mut field_bytes: Vec<_> =
            state.as_table().entries().map(|(key, value)| (key.path_step(), value.size())).collect();
        field_bytes.sort_unstable_by(|left, right| right.1.cmp(&left.1).then(left.0.cmp(&right.0)));
        Ok(Explanation {
            snapshot_version: record.snapshot.as_ref().map(|_| record.version.unwrap_or(0.0)),
            erased: record.erased,
            start,
            ops,
            bytes: state.view().measure(),
            state,
            field_bytes,
            log_bytes: record.log_bytes(),
            holds: folded.state.hold_summaries(),
            bookings: folded.state.booking_summaries(),
            compaction_due: record.is_due_for_compaction(),
            compaction: self
                .compact_with(record, Some(&folded.state), Guards::On)
                .await?
                .map(|compaction| compaction.held_back),
            warnings: folded.warnings(record),
        })
    }
}

impl State {
    /// What differs from `before`, a state of the same game. It costs only what the two do not share.
    pub async fn changes_since(&self, before: &Self) -> Result<Vec<Change>, Error> {
        Ok(diff(before.unlike(self).await?.view(), self.unlike(before).await?.view()))
    }

    fn hold_summaries(&self) -> Vec<HoldSummary> {
        let summaries = self.books.holds().map(|hold| HoldSummary {
            id: hold.id.into(),
            to: hold.to.path_step(),
            amount: hold.amount.into(),
            delivered_until: hold.at.map(|at| at + HOLD_DELIVERY),
            refunded_after: hold.at.map(|at| at + HOLD_REFUND),
        });
        let mut summaries: Vec<_> = summaries.collect();
        summaries.sort_unstable_by(|left, right| left.id.cmp(&right.id));
        summaries
    }

    fn booking_summaries(&self) -> Vec<BookingSummary> {
        let summaries = self.books.bookings().map(|booking| BookingSummary {
            id: booking.id().into(),
            field: booking.field().into(),
            amount: booking.amount,
            to: (!booking.to.is_nil()).then(|| booking.to.path_step()),
            handing: booking.handing,
            late_at: booking.late_at(),
            lapses_at: booking.lapses_at(),
        });
        let mut summaries: Vec<_> = summaries.collect();
        summaries.sort_unstable_by(|left, right| left.id.cmp(&right.id));
        summaries
    }
}
