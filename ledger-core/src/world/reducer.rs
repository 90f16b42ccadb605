//! The game's code and the states it works on, which stay with the host.
//!
//! The host keeps values in numbered slots. The core sends it [`Batch`]es, which it serves in the order they were sent:
//! orders, which have no reply, and then one question. No Ledger rule is on the host's side of this.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;

use serde::{Deserialize, Serialize};

use super::Pending;
use crate::value::Packed;

/// Where a host keeps one value. The core picks the numbers, and keeps them small.
pub type Slot = u32;

/// The state fields that hold Ledger's books.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BookField {
    /// Applied names.
    Received,
    /// Money set aside for transfers.
    Held,
    /// Reservations.
    Booked,
}

impl BookField {
    /// All three, in the order that arrays of them have.
    pub const ALL: [Self; 3] = [Self::Received, Self::Held, Self::Booked];

    /// The field's name in a state.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Received => "_Received",
            Self::Held => "_Held",
            Self::Booked => "_Booked",
        }
    }

    /// The book kept in the field `name`.
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.name().as_bytes() == name)
    }
}

/// Work for the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// Carried out first, in order.
    pub orders: Vec<Order>,
    /// Answered last.
    pub question: Question,
}

/// Work that runs none of the game's code, and has no answer. A state that cannot be frozen halts the batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Order {
    /// Builds `value` from new, writable tables and buffers.
    Load { into: Slot, value: Packed },
    /// Freezes every table reachable from the slot.
    Freeze { slot: Slot },
    /// Makes a shallow copy of a frozen table, sets each of `entries` in it (an absent value removes its key), points
    /// each field in `links` at a slot's value or removes it, and freezes the result. With `in_place`, nothing will
    /// read `from` again, so the host may change that table instead of copying it.
    Patch { from: Slot, into: Slot, entries: Packed, links: Vec<(BookField, Option<Slot>)>, in_place: bool },
    /// Gives a token for each table that the slot's last outline wrote out or edited below its top, in the order they
    /// closed. Later outlines write the token instead of the table.
    Remember { slot: Slot, tokens: Vec<u64> },
    /// Empties the slot. It may be left out when the slot is about to be filled again.
    Release { slot: Slot },
}

/// Work that has a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Question {
    /// Only carries the orders. The reply is [`Reply::Done`].
    Nothing,
    /// Reads `keys` of the table at `path`. The reply is a list of the values, with any table as the empty one.
    Read { slot: Slot, path: Vec<String>, keys: Vec<String> },
    /// Adds the fields of `entries` to the table at `path`, which fails if that is frozen. The reply is
    /// [`Reply::Done`] or [`Reply::Failed`].
    Fill { slot: Slot, path: Vec<String>, entries: Packed },
    /// Replaces the slot's value by what migration `step`, from 1, makes of it. The reply is as for `Fill`.
    Migrate { slot: Slot, step: u32 },
    /// Runs the reducer on the list `ops` in turn, starting with the state in `from`, until they end or one is not
    /// plain. Each op is built anew, and each result is frozen. The state after the last plain op goes `into`, and that
    /// of an op that [`Stop::Meddled`] goes to `meddled`. The reply is [`Reply::Reduced`].
    Reduce { from: Slot, ops: Packed, into: Slot, meddled: Slot, shortcuts: Shortcuts },
    /// Copies a state out, without its three book fields. The reply is the value.
    Export { slot: Slot, form: Form },
    /// Puts a state's book field `into` a slot, and copies it out. The reply is the value.
    Pick { from: Slot, field: BookField, into: Slot },
}

/// What a host may do in a run of ops to save round trips. It may also ignore these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shortcuts {
    /// The book fields that it may set back, in a copy of a result. An op that changed only those is then plain.
    pub set_back: [bool; 3],
    /// Whether to outline the last result, if every op was plain.
    pub outline: bool,
    /// The token of the state in `from`, less its book fields, if it is no list.
    ///
    /// That outline may give any table as a [`View::Edited`](crate::value::View::Edited) of the one with a token that was
    /// in its place, provided that both are lists or neither is. An edit may leave out a buffer that replaces one of the
    /// same length.
    pub from_token: Option<u64>,
    /// More of the run. It may go on to each in turn, while every op has been plain and none has aliased anything.
    pub sequels: Vec<Sequel>,
}

/// Ops that follow a named one or a delivery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sequel {
    /// What to add first, in a frozen copy of the state. If the field holds no number, the run ends before this sequel.
    pub additions: Option<Additions>,
    /// What to set next in the state's `_Received`, as for [`Order::Patch`], in that very table. A key may come
    /// more than once, and the last counts.
    pub names: Packed,
    /// A list of at least one op.
    pub ops: Packed,
}

/// Amounts to add to a number, one after another. Each counts as a plain op.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Additions {
    /// A top-level field of the state.
    pub field: String,
    /// There is at least one.
    pub amounts: Vec<f64>,
}

/// How much of a state to copy out.
///
/// A table with exactly the keys 1 to n is written as a list. What cannot be written is
/// [`View::Unstorable`](crate::value::View::Unstorable), and so is the whole value once it passes
/// [`TEXT_NESTING_MAX`](crate::limits::TEXT_NESTING_MAX) or [`PACKED_BYTES_MAX`](crate::limits::PACKED_BYTES_MAX).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// All of it.
    Whole,
    /// Tables that have a token are written as that token.
    Outline,
    /// Where the state in this slot has a table at the same path, entries that are the very same in both are left out,
    /// and the rest are written as fields.
    Unlike(Slot),
}

/// The reply to a [`Question`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// It was done.
    Done,
    /// The game's code failed, or had frozen the table.
    Failed(Failure),
    /// A value.
    Value(Packed),
    /// How a run of ops went.
    Reduced(Reduced),
}

/// How a run of ops went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reduced {
    /// How many ops were plain: accepted, with the op's own fields and the state's book fields left as they were.
    pub plain: u32,
    /// What became of the next op, if one was begun.
    pub stop: Option<Stop>,
    /// Whether a result was a book, or held a book or the state it was given anywhere but in that book's own field.
    pub aliased: bool,
    /// The [`Form::Outline`] of the last result, if that [shortcut](Shortcuts::outline) was taken.
    pub outline: Option<Packed>,
}

/// An op that was not plain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Stop {
    /// The reducer gave no table. `op` is as it left it, if it may have changed it at any depth.
    Refused { failure: Failure, op: Option<Packed> },
    /// The reducer gave a table, but changed the op's own fields, or the book fields flagged in `books`.
    Meddled { op: Option<Packed>, books: [bool; 3] },
}

/// How the game's code failed to give a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Failure {
    #[error("returned nil")]
    ReturnedNil,
    #[error("returned {0} instead of a table")]
    ReturnedOther(String),
    #[error("threw: {0}")]
    Threw(String),
    #[error("yielded")]
    Yielded,
    #[error("left a table frozen")]
    Frozen,
}

/// Why the host stopped the game's code: one of our limits, or something that only Roblox has.
pub type Halt = String;

/// The host of one game's reducer, migrations and states.
pub trait Reducer {
    /// Serves `batch`. It takes its place in line when this is called, not when the future is polled.
    fn serve(&self, batch: Batch) -> Pending<'_, Result<Reply, Halt>>;
}

/// A [`Reducer`] that never has to wait.
pub trait ImmediateReducer: Any {
    /// Serves `batch`.
    fn serve_now(&self, batch: Batch) -> Result<Reply, Halt>;
}

impl<R: ImmediateReducer + ?Sized> Reducer for R {
    fn serve(&self, batch: Batch) -> Pending<'_, Result<Reply, Halt>> {
        Box::pin(core::future::ready(self.serve_now(batch)))
    }
}
