//! Moves part of a balance: set it aside on the sender, pay it in on the receiver, let go of the hold.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use super::draft::built_in;
use super::proof::{Payment, key_text, require_exact};
use super::{Draft, Reason, Room, Step, Stop, Work, deny};
use crate::books::{Hold, Tag};
use crate::limits::{HOLD_DELIVERY, RECEIVER_NEWS_LIFE};
use crate::record::BuiltIn;
use crate::value::{Packed, View, fingerprint};

/// Where a transfer stands on its sender.
enum Sender {
    /// It is set aside, since this time.
    Holds(Option<f64>),
    Finished,
}

/// The fingerprints by which a transfer is known: its own, and then that of older builds, which left the sender out.
pub fn transfer_prints(from: &str, to: &str, amount: View<'_>) -> [String; 2] {
    let terms = [("From", from.into()), ("To", to.into()), ("Amount", amount)];
    [&terms[..], &terms[1..]].map(|terms| fingerprint::of_value(Packed::record(terms.to_vec()).view()))
}

impl Payment {
    fn set_aside_at(self, at: Option<f64>) -> Self {
        Self { at, deadline: at.map_or(f64::NEG_INFINITY, |at| at + HOLD_DELIVERY), ..self }
    }

    /// Whether `hold` is for the same receiver and amount.
    fn is_held_by(&self, hold: &Hold<'_>) -> bool {
        key_text(hold.to).is_some_and(|to| to == self.to) && hold.amount == self.amount.into()
    }
}

impl Work {
    fn payment(&self, id: String, from: String, to: String, amount: f64) -> Payment {
        let prints = transfer_prints(&from, &to, amount.into());
        let (kind, field) = (BuiltIn::TransferDeliver, self.game().definition().balance.clone().unwrap_or_default());
        Payment { kind, id, from, to, field, amount, at: None, deadline: f64::INFINITY, prints: prints.into() }
    }

    /// The transfer that `hold` on the key `from` is for.
    pub(super) fn held_payment(&self, from: &str, hold: &Hold<'_>) -> Step<Payment> {
        match (key_text(hold.to), hold.amount.as_number()) {
            (Some(to), Some(amount)) => Ok(self.payment(hold.id.into(), from.into(), to, amount).set_aside_at(hold.at)),
            _ => deny(Reason::Busy, format!("the hold {:?} has no usable receiver or amount", hold.id)),
        }
    }

    pub(super) async fn transfer(&self, id: String, from: String, to: String, amount: f64) -> Step {
        let payment = self.payment(id, from, to, amount);
        // Both lines are joined at once, so the call keeps its place on the sender and waits only for earlier calls.
        let (mut receiver, mut sender) = (self.access(&payment.to), self.access(&payment.from));
        let asked_at = self.server().now().await?;
        let entry = receiver.get().await?;
        drop(receiver);
        let arrived = Box::pin(self.ask_receiver(&payment, entry)).await;
        let set_aside = async |draft: &mut Draft| self.set_aside(draft, &payment, &arrived, asked_at).await;
        let found = self.write(&mut sender, set_aside).await;
        drop(sender);

        let from = payment.from.clone();
        let result = match (found, matches!(arrived, Ok(true))) {
            (Ok(Sender::Finished), _) => Ok(()),
            (Ok(Sender::Holds(at)), false) => self.deliver(&payment.set_aside_at(at)).await,
            (Ok(Sender::Holds(at)), true) => {
                self.set_already_applied(true);
                let let_go = self.let_go_of_arrived(&payment.set_aside_at(at)).await;
                if self.tolerate(&from, let_go) != Some(true) {
                    self.follow(&from);
                }
                Ok(())
            }
            (Err(_), true) => {
                self.set_already_applied(true);
                Ok(())
            }
            (Err(stop), false) => Err(stop),
        };
        // DIFFERS: the sender is also followed when the first write is in doubt, which Ledger 4.0.6 leaves to chance.
        if let Some(Reason::Busy | Reason::Held | Reason::Unresolved) = result.as_ref().err().and_then(Stop::reason) {
            self.follow(&from);
        }
        result
    }

    /// DIFFERS: an id that was used for another receiver or amount is `Spent`. Ledger 4.0.6 finishes the old transfer,
    /// or does nothing, and answers `true`.
    async fn set_aside(
        &self,
        sender: &mut Draft,
        payment: &Payment,
        arrived: &Step<bool>,
        asked_at: f64,
    ) -> Step<Sender> {
        let id = payment.id.as_str();
        let spent = || deny(Reason::Spent, format!("the id {id:?} was used for another transfer, or was refunded"));
        if let Some(hold) = sender.books().hold(id) {
            return if payment.is_held_by(&hold) { Ok(Sender::Holds(hold.at)) } else { spent() };
        }
        let was_sent = sender.books().recall(Tag::Sent, id, &payment.prints())?;
        if was_sent == Some(true) || matches!(arrived, Ok(true)) {
            self.set_already_applied(!sender.is_retry);
            return Ok(Sender::Finished);
        }
        let steps = [BuiltIn::TransferReserve, BuiltIn::TransferSettle, BuiltIn::TransferExpire];
        if was_sent.is_some() || steps.into_iter().any(|step| sender.carries(step, id)) {
            return spent();
        }
        arrived.clone()?;
        // DIFFERS: Ledger 4.0.6 goes on after any stall. If the transfer ran meanwhile and only the receiver still
        // knows its id, that would pass for proof of a second delivery.
        if sender.now - asked_at > RECEIVER_NEWS_LIFE {
            return deny(Reason::Busy, "the call stalled for too long after it read the receiver");
        }
        sender.require_no_parked_leg()?;
        let (to, amount, at) = (View::from(&*payment.to), payment.amount.into(), sender.now.into());
        let op = built_in(steps[0], id, &[("Tid", id.into()), ("To", to), ("Amount", amount), ("At", at)]);
        require_exact(&sender.outlook.state, &payment.field, -payment.amount).await?;
        sender.push(&op, Room::Required).await?;
        Ok(Sender::Holds(Some(sender.now)))
    }

    /// Pays in a transfer that is set aside, and lets go of its hold.
    pub(super) async fn deliver(&self, payment: &Payment) -> Step {
        self.pay_in(payment).await.map_err(Stop::held)?;
        self.end_hold(payment, BuiltIn::TransferSettle).await.map_err(Stop::unresolved)
    }

    /// Gives whether it did. A hold that is past its deadline is left to recovery.
    async fn let_go_of_arrived(&self, payment: &Payment) -> Step<bool> {
        if self.server().now().await? > payment.deadline {
            return Ok(false);
        }
        self.end_hold(payment, BuiltIn::TransferSettle).await.map(|()| true)
    }

    /// Settles or refunds the hold of `payment`.
    pub(super) async fn end_hold(&self, payment: &Payment, ending: BuiltIn) -> Step {
        let id = payment.id.as_str();
        let end = async |sender: &mut Draft| {
            let settles = ending == BuiltIn::TransferSettle;
            if !sender.books().hold(id).is_some_and(|hold| payment.is_held_by(&hold) && hold.at == payment.at) {
                let lost = settles && sender.books().name(Tag::Sent, id).is_none();
                return if lost {
                    deny(Reason::Unresolved, "the sender's hold went without being settled")
                } else {
                    Ok(())
                };
            }
            let fields = [("Tid", id.into()), ("At", sender.now.into()), ("Print", (*payment.prints[0]).into())];
            sender.push(&built_in(ending, id, &fields[..if settles { 3 } else { 1 }]), Room::Granted).await
        };
        self.write(&mut self.access(&payment.from), end).await
    }
}
