//! Finishes what other calls, and other servers, left on a key.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::proof::Payment;
use super::reserve::booking_step;
use super::write::parse;
use super::{Concern, Draft, Reason, Room, Step, Stop, Work, deny};
use crate::books::{BookField, Booking, Books};
use crate::limits::{HOLD_REFUND, RECOVERED_PER_PASS};
use crate::record::BuiltIn;

/// How a recovery went.
#[derive(Default)]
pub struct Recovery {
    /// The first thing that is left, if any is.
    pub left: Option<String>,
    /// Whether something was finished, or only needs time to pass.
    pub progressed: bool,
}

impl Recovery {
    pub fn answer(self) -> Step {
        self.left.map_or(Ok(()), |left| deny(Reason::Busy, left))
    }

    fn wait_for(&mut self, what: &str) {
        self.left.get_or_insert_with(|| what.into());
        self.progressed = true;
    }
}

impl Work {
    pub(super) async fn resettle(&self, key: &str) -> Step<Recovery> {
        let record = self.settle_stored(&mut self.access(key)).await?;
        let state = self.store.fold(&record).await?.state;
        let mut recovery = Recovery::default();
        if record.has_parked_leg() {
            recovery.left = Some("a transaction that is not decided is parked on the key".into());
            return Ok(recovery);
        }
        Box::pin(self.recover_bookings(key, state.books(), &mut recovery)).await?;
        Box::pin(self.recover_holds(key, state.books(), &mut recovery)).await?;
        Ok(recovery)
    }

    pub async fn recover_transfers(&self, key: &str) -> Step<Recovery> {
        let record = parse(self.access(key).read().await?.as_ref())?;
        let (state, mut recovery) = (self.store.fold(&record).await?.state, Recovery::default());
        Box::pin(self.recover_holds(key, state.books(), &mut recovery)).await?;
        Ok(recovery)
    }

    /// Notes how one piece of recovery went. Only what is no answer at all ends the rest.
    fn note<T>(&self, key: &str, recovery: &mut Recovery, step: Step<T>) -> Step<Option<T>> {
        match step {
            Ok(value) => Ok(Some(value)),
            Err(stop @ Stop::Failed(_)) => Err(stop),
            Err(stop) => {
                recovery.left.get_or_insert_with(|| stop.to_string());
                self.warn(key, Concern::Unfinished(stop.to_string()));
                Ok(None)
            }
        }
    }

    async fn recover_holds(&self, key: &str, books: &Books, recovery: &mut Recovery) -> Step {
        if self.game().definition().balance.is_none() || books[BookField::Held].is_empty() {
            return Ok(());
        }
        let (now, mut taken) = (self.server().now().await?, 0);
        for hold in books.holds() {
            let Some(payment) = self.note(key, recovery, self.held_payment(key, &hold))? else { continue };
            if now > payment.deadline && hold.at.is_some_and(|at| now - at <= HOLD_REFUND) {
                recovery.wait_for("a hold is resting, so that its delivery cannot race its refund");
                continue;
            }
            if taken == RECOVERED_PER_PASS {
                recovery.left.get_or_insert_with(|| {
                    format!("holds are left for another pass, as one takes {RECOVERED_PER_PASS}")
                });
                break;
            }
            taken += 1;
            let finished =
                if now > payment.deadline { self.refund(&payment).await } else { self.deliver(&payment).await };
            recovery.progressed |= self.note(key, recovery, finished)?.is_some();
        }
        Ok(())
    }

    /// Gives back a hold that is too old to deliver, unless it was delivered.
    async fn refund(&self, payment: &Payment) -> Step {
        let arrived = self.close_receiver(payment).await?;
        self.end_hold(payment, if arrived { BuiltIn::TransferSettle } else { BuiltIn::TransferExpire }).await
    }

    async fn recover_bookings(&self, key: &str, books: &Books, recovery: &mut Recovery) -> Step {
        if books.bookings().next().is_none() {
            return Ok(());
        }
        let now = self.server().now().await?;
        let has_lapsed = |booking: &Booking<'_>| booking.lapses_at().is_some_and(|lapses| lapses < now);
        let mut endings = Vec::new();
        for booking in books.bookings().filter(has_lapsed).take(RECOVERED_PER_PASS) {
            let ending = self.ending_of(key, &booking).await;
            endings.extend(self.note(key, recovery, ending)?.map(|ending| (booking, ending)));
        }
        let end = async |draft: &mut Draft| {
            let mut ended = Ok(());
            for (booking, ending) in &endings {
                let found = draft.books().booking(booking.id());
                if found.is_some_and(|found| (found.at, found.handing) == (booking.at, booking.handing)) {
                    ended = ended.and(draft.push(&booking_step(*ending, booking.id(), now), Room::Granted).await);
                }
            }
            Ok((draft.added() > 0, ended))
        };
        if !endings.is_empty()
            && let Some((any, all)) = self.note(key, recovery, self.write(&mut self.access(key), end).await)?
        {
            recovery.progressed |= any;
            self.note(key, recovery, all)?;
        }
        let open = books.bookings().filter(|booking| !has_lapsed(booking)).count();
        recovery.progressed |= open > 0;
        recovery.left.get_or_insert_with(|| match open {
            0 => "reservations had lapsed, and another pass must find that none is left".into(),
            1 => "a reservation is open, until it is confirmed, released or granted, or lapses".into(),
            _ => format!("{open} reservations are open, until they are confirmed, released or granted, or lapse"),
        });
        Ok(())
    }

    /// DIFFERS: units that were never marked as handing never left, so they go back however old they are; Ledger 4.0.6
    /// writes them off after 30 days. Units that arrived end as a grant's do, and not as if confirmed.
    async fn ending_of(&self, key: &str, booking: &Booking<'_>) -> Step<BuiltIn> {
        let arrived = match Payment::of_booking(key, booking) {
            Some(payment) if booking.handing => self.close_receiver(&payment).await?,
            // Builds before the mark existed granted without it.
            Some(payment) => {
                let entry = self.access(&payment.to).get().await?;
                matches!(Box::pin(self.ask_receiver(&payment, entry)).await, Ok(true))
            }
            None => false,
        };
        Ok(if arrived { BuiltIn::Sent } else { BuiltIn::Unhand })
    }
}
