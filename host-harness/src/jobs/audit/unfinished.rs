//! Holds, reservations and parked legs, judged with the receivers and markers that they refer to.

use hashbrown::HashMap;
use ledger_core::books::Tag;
use ledger_core::fold::{BookingSummary, Explanation, HoldSummary};
use ledger_core::limits::{HOLD_DELIVERY, HOLD_REFUND, NAME_LIFE};
use ledger_core::protocols::{Marker, Status, grant_print, marker_datastore, transfer_prints};
use ledger_core::record::{Op, Record};
use ledger_core::value::{Packed, Value, View, number};
use ledger_core::world::datastore::Place;

use super::record::{Examination, known};
use super::wording::{listed, span};
use super::{Kind, UNDER_WAY};
use crate::jobs::remote::Reading;
use crate::jobs::source::NOT_COPIED;

/// The folded state of each receiver, if it could be had.
type Receivers = HashMap<String, Option<Packed>>;

impl Examination<'_, '_> {
    pub(super) fn check_unfinished(&mut self, record: &Record, explanation: &Explanation) {
        record.ops.iter().filter(|op| op.is_parked()).for_each(|leg| self.check_leg(leg));
        let mut receivers = Receivers::new();
        explanation.holds.iter().for_each(|hold| self.check_hold(hold, &mut receivers));
        for booking in &explanation.bookings {
            self.count_booking(booking, explanation.state.view(), &mut receivers);
        }
        let is_lapsed = |booking: &&BookingSummary| booking.lapses_at.is_some_and(|time| time < self.now);
        let lapsed: Vec<_> = explanation.bookings.iter().filter(is_lapsed).collect();
        if let Some(first) = lapsed.iter().filter_map(|booking| booking.lapses_at).reduce(f64::min) {
            let ids: Vec<_> = lapsed.iter().map(|booking| &booking.id).collect();
            let at_risk = lapsed
                .iter()
                .any(|booking| booking.to.is_some() && booking.late_at.is_some_and(|late| self.now - late > NAME_LIFE));
            let risk = if at_risk { "; a game server would write off those meant for another key" } else { "" };
            let detail = format!("{} lapsed, the oldest {} ago{risk}", listed(&ids), span(self.now - first));
            self.find(Kind::LapsedReservation, detail);
        }
    }

    /// What `place` holds. On a first pass it is not known, and is asked for.
    fn consult(&mut self, place: Place) -> Reading {
        self.related.get(&place).cloned().unwrap_or_else(|| {
            self.survey.links.push(place);
            Err(NOT_COPIED.into())
        })
    }

    /// Whether the key `to` has taken in `id` with one of these `prints`, if that can be told.
    fn has_received(
        &mut self,
        receivers: &mut Receivers,
        to: &str,
        tag: Tag,
        id: &str,
        prints: &[String],
    ) -> Option<bool> {
        let state = receivers.entry_ref(to).or_insert_with(|| {
            let text =
                self.consult(Place::new(&self.definition.name, to)).ok()?.map_or("{}".into(), |entry| entry.text);
            self.folder.run(|folder| folder.fold(text)?.state()).ok()
        });
        let entry = known(state.as_ref()?.view(), tag, id);
        Some(entry.is_some_and(|entry| prints.iter().any(|print| entry.matches(print))))
    }

    fn check_hold(&mut self, hold: &HoldSummary, receivers: &mut Receivers) {
        let prints = transfer_prints(&self.survey.key, &hold.to, hold.amount.view());
        let delivered = self.has_received(receivers, &hold.to, Tag::Delivered, &hold.id, &prints);
        let amount = number::coerce(hold.amount.view()).filter(|amount| amount.is_finite()).unwrap_or(0.0);
        self.survey.supply.held += amount;
        self.survey.supply.counted_twice += if delivered == Some(true) { amount } else { 0.0 };

        let age = hold.delivered_until.map(|until| self.now - (until - HOLD_DELIVERY));
        let outlook = match (delivered, age) {
            (_, Some(age)) if age <= UNDER_WAY => return,
            (Some(true), _) => "it has arrived, and only the hold is left",
            (None, _) => "whether it has arrived cannot be told from here",
            (_, Some(age)) if age <= HOLD_DELIVERY => "it has not arrived, and can still be delivered",
            (_, Some(age)) if age <= HOLD_REFUND => "it has not arrived, and can be refunded once it is 8 days old",
            (_, Some(age)) if age > NAME_LIFE => {
                "the receiver shows no sign of it, and a game server would write it off"
            }
            _ => "it has not arrived, and is due a refund",
        };
        let (amount, age) = (Value::from(&hold.amount), age.map_or("an unknown time".into(), span));
        let detail = format!("transfer {:?} of {amount} to {:?} was set aside {age} ago: {outlook}", hold.id, hold.to);
        self.find(Kind::StrandedTransfer, detail);
    }

    fn count_booking(&mut self, booking: &BookingSummary, state: View<'_>, receivers: &mut Receivers) {
        if self.definition.balance.as_ref() != Some(&booking.field) || !booking.amount.is_finite() {
            return;
        }
        self.survey.supply.reserved += booking.amount;
        let Some(to) = booking.to.as_ref().filter(|_| booking.handing) else { return };
        let at = state.get("_Booked").get(&booking.id).get("At").as_number();
        let print = grant_print(&self.survey.key, &booking.id, &booking.field, booking.amount, at);
        if self.has_received(receivers, to, Tag::Granted, &booking.id, &[print]) == Some(true) {
            self.survey.supply.counted_twice += booking.amount;
        }
    }

    fn check_leg(&mut self, leg: &Op) {
        let [name, home, generation, at] = leg.view().get_all(["Tx", "TxHome", "TxGen", "TxAt"]);
        let name = name.as_str().unwrap_or_default();
        let home = home.as_str().map_or_else(|| marker_datastore(&self.definition.name), Into::into);
        let marker = self
            .consult(Place::new(home, name))
            .and_then(|entry| entry.map(|entry| Marker::parse(&entry).map_err(|error| error.to_string())).transpose());
        let age = at.as_number().map(|at| self.now - at);
        let outlook = match marker.map(|marker| marker.filter(|marker| marker.decides(generation.as_str()))) {
            Ok(Some(marker)) if marker.status == Status::Pending && self.now < marker.dead_at() => return,
            Ok(Some(marker)) if marker.status == Status::Pending => "its server died, so it will be aborted".into(),
            Ok(Some(marker)) if marker.written_at > self.now => return,
            _ if age.is_some_and(|age| age <= UNDER_WAY) => return,
            Ok(Some(marker)) if marker.status == Status::Committed => "it committed, and reads show half of it".into(),
            Ok(Some(_)) => "it was aborted".into(),
            Ok(None) => "its marker is gone, so it counts as aborted".into(),
            Err(cause) => format!("its marker cannot be read: {cause}"),
        };
        let age = age.map_or("an unknown time".into(), span);
        self.find(Kind::ParkedLeg, format!("the {:?} leg of {name:?} was parked {age} ago: {outlook}", leg.kind()));
    }
}
