//! Hands a reservation to another key: mark it, pay it in there, let go of it.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use super::proof::{Payment, key_text};
use super::reserve::booking_step;
use super::{Draft, Reason, Room, Step, Stop, Work, deny};
use crate::books::Booking;
use crate::record::BuiltIn;
use crate::value::{Packed, fingerprint};
use crate::world::datastore::Intent;

/// The fingerprint by which a receiver knows the grant of the reservation `id`, made at `at` on the key `from`.
pub fn grant_print(from: &str, id: &str, field: &str, amount: f64, at: Option<f64>) -> String {
    let terms = [
        ("From", from.into()),
        ("Rid", id.into()),
        ("Field", field.into()),
        ("Amount", amount.into()),
        ("At", at.into()),
    ];
    fingerprint::of_value(Packed::record(terms).view())
}

impl Payment {
    /// The grant of `booking` on the key `from`, if it names a receiver.
    pub fn of_booking(from: &str, booking: &Booking<'_>) -> Option<Self> {
        let (id, field, amount, at) = (booking.id(), booking.field(), booking.amount, booking.at);
        Some(Self {
            kind: BuiltIn::Given,
            id: id.into(),
            from: from.into(),
            to: key_text(booking.to)?,
            field: field.into(),
            amount,
            at,
            deadline: booking.late_at().unwrap_or(f64::INFINITY),
            prints: [grant_print(from, id, field, amount, at)].into(),
        })
    }
}

impl Work {
    pub(super) async fn grant(&self, key: &str, id: &str) -> Step {
        let granted = async {
            let mut asked = None;
            let mark = async |draft: &mut Draft| self.mark_handing(draft, key, id, &mut asked).await;
            let payment = self.write(&mut self.access(key), mark).await?;
            self.pay_in(&payment).await.map_err(Stop::held)?;
            self.let_go(&payment).await.map_err(Stop::unresolved)
        };
        let granted = granted.await;
        if granted.as_ref().is_err_and(|stop| stop.reason() != Some(Reason::Refused)) {
            self.follow(key);
        }
        granted
    }

    /// `asked` keeps what the receiver said about a fingerprint, for later attempts.
    ///
    /// DIFFERS: Ledger 4.0.6 grants beside a parked leg, whose commit can undo the reservation after the receiver has
    /// its units. It also answers `Unresolved` for ever when there is no receiver.
    async fn mark_handing(&self, draft: &mut Draft, key: &str, id: &str, asked: &mut Option<Payment>) -> Step<Payment> {
        let Some(booking) = draft.books().booking(id) else {
            return deny(Reason::Refused, format!("there is no reservation {id:?}"));
        };
        let (handing, payment) = (booking.handing, Payment::of_booking(key, &booking));
        if !handing && booking.late_at().is_some_and(|late| late < draft.now) {
            return deny(Reason::Spent, format!("the reservation {id:?} has run out"));
        }
        let Some(payment) = payment else { return deny(Reason::Refused, "the reservation names no receiver") };
        draft.require_no_parked_leg().map_err(|stop| if handing { stop.held() } else { stop })?;
        if handing {
            return Ok(payment);
        }
        if asked.as_ref().is_none_or(|asked| (&asked.to, &asked.prints) != (&payment.to, &payment.prints)) {
            let entry = self.server().read_out_of_turn(&self.place(&payment.to), Intent::Read).await?;
            Box::pin(self.ask_receiver(&payment, entry)).await?;
            *asked = Some(payment.clone());
        }
        draft.push(&booking_step(BuiltIn::Hand, id, draft.now), Room::Granted).await?;
        Ok(payment)
    }

    async fn let_go(&self, payment: &Payment) -> Step {
        let id = payment.id.as_str();
        let let_go = async |draft: &mut Draft| {
            if draft.books().booking(id).is_some_and(|booking| booking.at == payment.at) {
                return draft.push(&booking_step(BuiltIn::Sent, id, draft.now), Room::Granted).await;
            }
            let applied = |step: BuiltIn| matches!(draft.fate_of(&step.id(id)), Some(Ok(())));
            if applied(BuiltIn::Free) || applied(BuiltIn::Unhand) {
                return deny(Reason::Unresolved, "the reservation was given back while it was being handed over");
            }
            Ok(())
        };
        self.write(&mut self.access(&payment.from), let_go).await
    }
}
