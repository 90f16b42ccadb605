//! Sets units of a field aside on one key, and spends them or gives them back.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use super::arguments::{require, require_length, require_positive};
use super::draft::built_in;
use super::proof::{Payment, key_text, require_exact};
use super::{Draft, Key, Reason, ReserveOptions, Room, Step, Store, Work, deny};
use crate::Error;
use crate::books::Booking;
use crate::limits::{CLOCKS_APART_MAX, ID_BYTES_MAX};
use crate::record::{BuiltIn, Op};
use crate::world::datastore::Intent;

/// The checked arguments of `Reserve`.
pub struct Reservation {
    key: String,
    id: String,
    field: String,
    amount: f64,
    hold: Option<f64>,
    to: Option<String>,
}

impl Reservation {
    pub fn new(
        store: &Store,
        key: Key,
        field: String,
        amount: f64,
        id: String,
        options: ReserveOptions,
    ) -> Result<Self, Error> {
        let (key, to) = (store.stored_key(key)?, options.to.map(|to| store.stored_key(to)).transpose()?);
        store.require_number_field(&field)?;
        require_positive("an amount", amount)?;
        require_length("a reservation's id", &id, ID_BYTES_MAX)?;
        options.hold.map_or(Ok(()), |hold| require_positive("Hold", hold))?;
        require(to.as_ref() != Some(&key), || format!("a reservation cannot be for its own key, {key:?}"))?;
        Ok(Self { key, id, field, amount, hold: options.hold, to })
    }

    fn is(&self, booking: &Booking<'_>) -> bool {
        booking.field() == self.field && booking.amount == self.amount && key_text(booking.to) == self.to
    }
}

/// A step that needs only the reservation's id.
pub fn booking_step(kind: BuiltIn, id: &str, now: f64) -> Op {
    built_in(kind, id, &[("Rid", id.into()), ("At", now.into())])
}

impl Work {
    /// DIFFERS: `true` means that these very units are held. Ledger 4.0.6 also answers it for an id that is open on
    /// other terms or is over, and answers `Unresolved` for an open one after a compaction.
    pub(super) async fn reserve(&self, wanted: &Reservation) -> Step {
        use BuiltIn::{Book, Free, Hand, Sent, Take, Unhand};
        let id = wanted.id.as_str();
        let reserve = async |draft: &mut Draft| {
            let spent = |why: &str| deny(Reason::Spent, format!("the reservation {id:?} {why}"));
            let if_committed = draft.outlook.if_committed.as_ref().map(|state| state.books().booking(id));
            match draft.books().booking(id) {
                booking if if_committed.is_some_and(|other| other != booking) => {
                    return deny(Reason::Unresolved, "the reservation depends on a transaction that is not decided");
                }
                Some(booking) if !wanted.is(&booking) => return spent("is open on other terms"),
                Some(booking) if booking.late_at().is_some_and(|late| late < draft.now) => return spent("has run out"),
                Some(_) => {
                    self.set_already_applied(!draft.is_retry);
                    return Ok(());
                }
                // Its later steps could not be written while the key remembers their ids.
                None if [Book, Take, Free, Hand, Sent, Unhand].into_iter().any(|step| draft.carries(step, id)) => {
                    return spent("is over");
                }
                None => {}
            }
            let fields = [
                ("Rid", id.into()),
                ("At", draft.now.into()),
                ("Field", (*wanted.field).into()),
                ("Amount", wanted.amount.into()),
                ("Hold", wanted.hold.into()),
                ("To", wanted.to.as_deref().into()),
            ];
            require_exact(&draft.outlook.state, &wanted.field, -wanted.amount).await?;
            let op = built_in(Book, id, &fields);
            if Box::pin(self.was_granted_before_erase(draft, wanted, &op)).await? {
                return spent("is over");
            }
            draft.push(&op, Room::Required).await
        };
        self.write(&mut self.access(&wanted.key), reserve).await
    }

    /// DIFFERS: an erase forgets op ids, and just after one the same reservation can get the same time, and so the same
    /// fingerprint. Ledger 4.0.6 makes it, and later takes the old grant for its own, which destroys the units.
    async fn was_granted_before_erase(&self, draft: &Draft, wanted: &Reservation, op: &Op) -> Step<bool> {
        if wanted.to.is_none() || draft.record.erased.is_none_or(|erased| draft.now - erased > CLOCKS_APART_MAX) {
            return Ok(false);
        }
        let after = draft.admit(op, Room::Required).await?;
        let booking = after.books().booking(wanted.id.as_str());
        let Some(payment) = booking.and_then(|booking| Payment::of_booking(&wanted.key, &booking)) else {
            return Ok(false);
        };
        let entry = self.server().read_out_of_turn(&self.place(&payment.to), Intent::Update).await?;
        Ok(matches!(self.ask_receiver(&payment, entry).await, Ok(true)))
    }

    /// Spends a booking, or gives it back.
    pub(super) async fn end_booking(&self, key: &str, id: &str, ending: BuiltIn) -> Step {
        let end = async |draft: &mut Draft| {
            match draft.books().booking(id) {
                Some(booking) if booking.handing => return deny(Reason::Held, "the reservation is being handed over"),
                Some(_) => {}
                // A game server's recovery spends a booking that was granted with the op of a `Confirm`.
                None if ending == BuiltIn::Take && draft.carries(BuiltIn::Hand, id) => {
                    return deny(Reason::Refused, "the reservation was being granted, and is over");
                }
                None => {
                    if let Some(fate) = self.repeat_of(draft, &ending.id(id)) {
                        return fate;
                    }
                }
            }
            draft.push(&booking_step(ending, id, draft.now), Room::Granted).await
        };
        self.write(&mut self.access(key), end).await
    }
}
