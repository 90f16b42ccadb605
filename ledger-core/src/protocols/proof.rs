//! Paying value in on a receiver, and what its record proves about whether that has happened.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::draft::built_in;
use super::witness::has_forgotten_no_id;
use super::write::parse;
use super::{Draft, Reason, Room, Step, Work, deny};
use crate::books::{BookField, NameEntry, Tag};
use crate::fold::State;
use crate::limits::{CLOCKS_APART_MAX, NAME_LIFE};
use crate::record::{BuiltIn, Op, Record};
use crate::value::{Packed, View, fingerprint};
use crate::world::datastore::Entry;

/// A transfer's amount or a reservation's units, on the way to another key.
#[derive(Clone)]
pub struct Payment {
    /// [`BuiltIn::TransferDeliver`] or [`BuiltIn::Given`].
    pub kind: BuiltIn,
    pub id: String,
    pub from: String,
    pub to: String,
    pub field: String,
    pub amount: f64,
    /// When it was set aside.
    pub at: Option<f64>,
    /// The last time at which it may be paid in.
    pub deadline: f64,
    /// Its fingerprint, and then any form that older builds gave it.
    pub prints: Vec<String>,
}

/// What a receiver's record says about a payment.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    Arrived,
    /// Its id was used there for something else.
    Other,
    Absent,
}

/// A key as a hold or a booking has it, which is a string or a number.
pub fn key_text(key: View<'_>) -> Option<String> {
    matches!(key, View::String(_) | View::Number(_))
        .then(|| String::from_utf8(fingerprint::to_string(key).into()).ok())?
}

/// Requires that adding `change` to `field` of `state` changes it, and for whole numbers by exactly that.
///
/// DIFFERS: Ledger 4.0.6 moves an amount that a balance near 2^53 rounds away, which makes or destroys value.
pub async fn require_exact(state: &State, field: &str, change: f64) -> Step {
    let Some(before) = state.field(field).await?.view().as_number() else { return Ok(()) };
    let (moved, is_whole) = (before + change - before, |number: f64| libm::trunc(number) == number);
    if moved.is_finite() && (moved == 0.0 || moved != change && is_whole(before) && is_whole(change)) {
        return deny(Reason::Refused, format!("{field:?} is too large to change by exactly this amount"));
    }
    Ok(())
}

impl Payment {
    pub fn prints(&self) -> Vec<&str> {
        self.prints.iter().map(String::as_str).collect()
    }

    fn tag(&self) -> Tag {
        if self.kind == BuiltIn::Given { Tag::Granted } else { Tag::Delivered }
    }

    fn op(&self, now: f64) -> Op {
        let [id, from, field, print] =
            [&self.id, &self.from, &self.field, &self.prints[0]].map(|text| (&**text).into());
        let [named, detail] = match self.kind {
            BuiltIn::Given => [("Rid", id), ("Field", field)],
            _ => [("Tid", id), ("From", from)],
        };
        let fields = [named, detail, ("Amount", self.amount.into()), ("At", now.into()), ("Print", print)];
        built_in(self.kind, &self.id, &fields)
    }

    /// DIFFERS: only an op that applied is proof. Ledger 4.0.6 takes one that is in the log, even if the fold refuses
    /// it, and so settles the sender for money that never arrived.
    pub fn proof(&self, receiver: &Draft) -> Step<Proof> {
        let mut is_ours = receiver.books().recall(self.tag(), &self.id, &self.prints())?;
        if let Some((_, op)) = receiver.record.find(&self.kind.id(&self.id))
            && let Some(Ok(())) = receiver.fate_of(op.id())
        {
            let [from, print] = op.view().get_all(["From", "Print"]);
            let same_sender = from.is_nil() || key_text(from).is_some_and(|from| from == self.from);
            let same_print = print.as_str().map(|print| self.prints().contains(&print));
            is_ours = Some(same_sender && same_print.or(is_ours).unwrap_or(true));
        }
        Ok(is_ours.map_or(Proof::Absent, |is_ours| if is_ours { Proof::Arrived } else { Proof::Other }))
    }

    /// The op that pays it in, or nothing if it has arrived.
    async fn op_to_add(&self, receiver: &Draft) -> Step<Option<Op>> {
        match self.proof(receiver)? {
            Proof::Arrived => return Ok(None),
            Proof::Absent if !receiver.carries(self.kind, &self.id) => {}
            _ => return deny(Reason::Spent, format!("the receiver knows {:?} as something else", self.id)),
        }
        require_exact(&receiver.outlook.state, &self.field, self.amount).await?;
        Ok(Some(self.op(receiver.now)))
    }

    /// What `record`, whose fold shows no sign of the payment, proves of it, if anything.
    ///
    /// A sweep over 30 days after it takes its name. If that sweep is still in the log, the snapshot has the name. If it
    /// has reached the snapshot, it took every older name too, and left behind the name or the op that caused it.
    fn proof_past_sweeps(&self, record: &Record, now: f64) -> Option<Proof> {
        // The name is dated by a third clock.
        let earliest = self.at.map(|at| at - CLOCKS_APART_MAX);
        let Some(at) = earliest.filter(|at| now + CLOCKS_APART_MAX - at > NAME_LIFE) else {
            return Some(Proof::Absent);
        };
        let names = View::from(record.snapshot.as_ref().map(Packed::view)).get(BookField::Received.name());
        let own = names.get(&[self.tag().prefix(), &self.id].concat());
        if !own.is_nil() && self.prints.iter().any(|print| NameEntry(own).matches(print)) {
            return Some(Proof::Arrived);
        }
        let entries = || names.as_table().into_iter().flat_map(|names| names.entries());
        let times = || entries().filter_map(|(_, entry)| NameEntry(entry).time());
        let was_never_pruned = record.erased.is_none_or(|erased| erased - at <= NAME_LIFE)
            && has_forgotten_no_id(record)
            && !record.seen.ids().any(|id| id.starts_with(BuiltIn::TransferPrune.id_prefix()));
        let would_show = times().all(|time| time - at <= NAME_LIFE)
            && (times().any(|time| time < at) || was_never_pruned && !record.carries(&self.kind.id(&self.id)));
        would_show.then_some(Proof::Absent)
    }
}

impl Work {
    /// Whether `payment` has arrived on the receiver that holds `entry`, or why it could not be paid in there.
    ///
    /// DIFFERS: this is asked before anything is set aside. Ledger 4.0.6 strands value for a receiver that cannot take
    /// it, and pays into one that is full.
    pub(super) async fn ask_receiver(&self, payment: &Payment, entry: Option<Entry>) -> Step<bool> {
        let receiver = Draft::new(&self.store, parse(entry.as_ref())?, self.server().now().await?).await?;
        let Some(op) = payment.op_to_add(&receiver).await? else { return Ok(true) };
        receiver.admit(&op, Room::Required).await?;
        let can_make_room = self.server().compacts() && !receiver.outlook.has_parked_leg();
        if can_make_room { Ok(false) } else { receiver.require_log_room(&[op]).map(|()| false) }
    }

    /// Pays `payment` in, unless it has arrived.
    ///
    /// DIFFERS: the deadline is checked inside the write. Ledger 4.0.6 checks it first, so a write that stalls can land
    /// after recovery has given the value back.
    pub(super) async fn pay_in(&self, payment: &Payment) -> Step {
        let pay = async |receiver: &mut Draft| {
            let Some(op) = payment.op_to_add(receiver).await? else { return Ok(()) };
            if receiver.now > payment.deadline {
                return deny(Reason::Spent, "it is too late to deliver it");
            }
            receiver.require_no_tomb()?;
            receiver.push(&op, Room::Required).await
        };
        self.write(&mut self.access(&payment.to), pay).await
    }

    /// Whether `payment`, which is past its deadline, arrived. If not, it never will.
    ///
    /// DIFFERS: Ledger 4.0.6 writes value off once it is 30 days old. Here it goes back if the receiver's record proves
    /// that it never arrived, and otherwise stays set aside.
    pub(super) async fn close_receiver(&self, payment: &Payment) -> Step<bool> {
        let close = async |receiver: &mut Draft| {
            let mut proof = payment.proof(receiver)?;
            if proof == Proof::Absent {
                // A refused op that is still in the log may apply under another build.
                let is_logged = receiver.record.find(&payment.kind.id(&payment.id)).is_some();
                let Some(found) = payment.proof_past_sweeps(&receiver.record, receiver.now).filter(|_| !is_logged)
                else {
                    return deny(Reason::Busy, format!("the receiver cannot tell whether {:?} arrived", payment.id));
                };
                proof = found;
                // Writing the record back defeats any write of the payment that is still on its way.
                receiver.changed = true;
            }
            Ok(proof == Proof::Arrived)
        };
        self.write(&mut self.access(&payment.to), close).await
    }
}
