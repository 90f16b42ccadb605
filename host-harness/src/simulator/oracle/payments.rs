//! Follows each amount from the key that set it aside to wherever it ends.

use base64::Engine;
use ledger_core::world::datastore::Place;

use super::Oracle;
use super::changes::Change;
use super::effects::{of_booking, of_terms};
use super::record::Aside;
use crate::simulator::{Rule, Side};

/// A transfer's hold or a reservation.
#[derive(Clone)]
pub struct Payment {
    pub is_transfer: bool,
    pub id: String,
    pub from: Place,
    pub to: Option<Place>,
    pub amount: i32,
    pub at: f64,
    pub arrived: bool,
    pub begun_by: Side,
    /// Who took it off the sender, and at which step.
    pub ended: Option<(Side, usize)>,
    /// Whether it went with an erased sender. Its units may still arrive, since nobody gets them back.
    is_orphan: bool,
    print: String,
}

impl Payment {
    fn new(is_transfer: bool, id: &str, from: &Place, aside: &Aside, begun_by: Side) -> Self {
        let (&Aside { amount, at, .. }, sender, receiver) = (aside, &from.key, aside.to.as_deref().unwrap_or_default());
        let terms = match is_transfer {
            true => format!("(Amount=number:{amount},From=string:{sender},To=string:{receiver})"),
            false => format!(
                "(Amount=number:{amount},At=number:{at},Field=string:Stock,From=string:{sender},Rid=string:{id})"
            ),
        };
        let print = base64::prelude::BASE64_STANDARD.encode(&blake3::hash(terms.as_bytes()).as_bytes()[..6]);
        let (id, to, from) = (id.into(), aside.to.as_ref().map(|to| Place::new(&from.datastore, to)), from.clone());
        Self { is_transfer, id, from, to, amount, at, arrived: false, begun_by, ended: None, is_orphan: false, print }
    }

    pub fn is_open(&self) -> bool {
        self.ended.is_none()
    }

    pub fn effect(&self, step: &str) -> String {
        of_terms(step, &self.from, &self.id, self.amount, self.to.as_ref().map(|to| to.key.as_str()))
    }

    pub fn keys(&self) -> Vec<&Place> {
        [&self.from].into_iter().chain(&self.to).collect()
    }
}

impl Change<'_> {
    fn account_for(&mut self, payment: &Payment, sign: i32) {
        *(if payment.is_transfer { &mut self.gold } else { &mut self.stock }) += sign * payment.amount;
    }
}

impl Oracle {
    pub(super) fn follow_payments(&mut self, change: &mut Change<'_>, is_wiped: bool) {
        let Change { place, before, state, side, .. } = *change;
        let books = [(true, &before.state.holds, &state.holds), (false, &before.state.bookings, &state.bookings)];
        for (is_transfer, old, new) in books {
            for id in old.keys().filter(|id| !new.contains_key(*id)) {
                let is_it = |open: &Payment| (open.is_transfer, &open.id, &open.from) == (is_transfer, id, place);
                let position = self.payments.iter().rposition(is_it).expect("it was noted when it was set aside");
                self.payments[position].ended = Some((side, self.step));
                self.payments[position].is_orphan = change.erases;
                self.ended(&self.payments[position].clone(), change, is_wiped);
            }
            for (id, aside) in new {
                if !old.contains_key(id) {
                    let payment = Payment::new(is_transfer, id, place, aside, side);
                    self.happen(
                        &payment.effect(if is_transfer { "sending" } else { "reserving" }),
                        place,
                        before,
                        side,
                    );
                    change.account_for(&payment, -1);
                    self.payments.push(payment);
                }
                if aside.handing && !old.get(id).is_some_and(|old| old.handing) {
                    self.happen(&of_booking("Grant", place, id), place, before, side);
                }
            }
        }
        for (name, entry) in &state.names {
            if (name.starts_with("t:") || name.starts_with("g:")) && !before.state.names.contains_key(name) {
                self.arrived(name, &entry.print, change);
            }
        }
    }

    fn arrived(&mut self, name: &str, print: &str, change: &mut Change<'_>) {
        let (place, side) = (change.place, change.side);
        let is_it =
            |sent: &&mut Payment| sent.id == name[2..] && sent.print == print && sent.to.as_ref() == Some(place);
        let Some(found) = self.payments.iter_mut().rfind(is_it) else {
            return self.spoil(Rule::Conservation, side, &[place], format!("{name} arrived, and was never set aside"));
        };
        let payment = found.clone();
        found.arrived = true;
        change.account_for(&payment, 1);
        self.note(&if payment.is_transfer {
            payment.effect("delivering")
        } else {
            of_booking("granting", &payment.from, &payment.id)
        });
        if payment.arrived {
            self.spoil(Rule::Once, side, &payment.keys(), format!("{name} arrived a second time"));
        } else if let Some((ender, _)) = payment.ended.filter(|_| !payment.is_orphan) {
            // The original gives value back without closing the receiver to a write that is on its way.
            let what = format!("{name} arrived after its sender had let go of it: {} created", payment.amount);
            self.spoil(Rule::Conservation, side.max(ender), &payment.keys(), what);
        }
    }

    fn ended(&mut self, payment: &Payment, change: &mut Change<'_>, is_wiped: bool) {
        let (&Change { place, before, side, .. }, id) = (&*change, &payment.id);
        self.hand_over(
            if payment.is_transfer { "transfers ended" } else { "reservations ended" },
            Some(payment.begun_by),
            side,
        );
        if change.erases && !payment.is_transfer {
            return;
        }
        let adds = |prefix: &str| change.adds(&[prefix, id].concat());
        let is_spent = is_wiped || if payment.is_transfer { adds("set:") } else { adds("tk:") || adds("sn:") };
        let flaw = match (is_spent, payment.arrived) {
            (true, true) => None,
            (true, false) if adds("tk:") => return self.happen(&of_booking("Confirm", place, id), place, before, side),
            (true, false) => Some("was let go of, and never arrived: destroyed"),
            (false, true) => Some("was given back, and had arrived: created"),
            (false, false) if adds("fr:") => {
                self.happen(&of_booking("Release", place, id), place, before, side);
                None
            }
            (false, false) => None,
        };
        if !is_spent {
            change.account_for(payment, 1);
        }
        if let Some(flaw) = flaw {
            self.spoil(Rule::Conservation, side, &payment.keys(), format!("{id:?} {flaw} {}", payment.amount));
        }
    }
}
