//! All of several ops or none: open a marker, park a leg on each key, decide the marker, unpark the legs.
//!
//! The legs go side by side, so a transaction takes four round trips however many it has. Its marker is left for
//! reaping, which also answers a retry.

mod decide;
mod legs;
mod terms;

use alloc::vec::Vec;

pub use decide::marker_text;
use futures_util::future::join_all;
use legs::Parking;
pub use terms::Transaction;

use super::{Marker, Reason, Status, Step, Stop, Work, deny};
use crate::limits::TX_PASSES;

/// How a pass ended without a commit.
enum Setback {
    Final(Stop),
    /// Another pass may do better.
    Passing(Stop),
}

impl From<Stop> for Setback {
    fn from(stop: Stop) -> Self {
        if stop.reason() == Some(Reason::Unresolved) { Self::Passing(stop) } else { Self::Final(stop) }
    }
}

impl Work {
    pub(super) async fn transact(&self, transaction: &Transaction) -> Step {
        let reaping = &self.store.0.reaping;
        reaping.require_our_version()?;
        if !self.server().is_live() {
            reaping.has_markers.set(true);
            self.server().start_sweep();
        }
        let (mut in_doubt, mut passes) = (false, 0);
        let stop = loop {
            passes += 1;
            match self.pass(transaction, &mut in_doubt).await {
                Ok(()) => return Ok(()),
                Err(Setback::Passing(_)) if passes < TX_PASSES => {}
                Err(Setback::Passing(stop) | Setback::Final(stop)) => break stop,
            }
        };
        if in_doubt || stop.reason() == Some(Reason::Unresolved) {
            transaction.parts.iter().for_each(|part| self.on(&part.store).follow(&part.key));
        }
        Err(if in_doubt { stop.unresolved() } else { stop })
    }

    /// `in_doubt` is set for good once a marker with legs of this call is not known to have aborted.
    async fn pass(&self, transaction: &Transaction, in_doubt: &mut bool) -> Result<(), Setback> {
        let marker = self.open_marker(transaction).await?;
        if marker.status == Status::Committed {
            self.set_already_applied(!core::mem::replace(in_doubt, true));
            return self.land_all(transaction, &marker).await;
        }
        let parked = join_all(transaction.parts.iter().map(|part| self.park(transaction, part, &marker))).await;
        let count = |wanted| parked.iter().filter(|leg| leg.as_ref().is_ok_and(|leg| *leg == wanted)).count();
        let (all_placed, done) = (count(Parking::Placed) == parked.len(), count(Parking::Done));
        let wanted = if all_placed { Status::Committed } else { Status::Aborted };
        let was_in_doubt = core::mem::replace(in_doubt, true);
        let decided = self.decide(transaction.home.clone(), marker.generation(), wanted).await;
        if done == parked.len() {
            self.set_already_applied(!was_in_doubt);
            return Ok(());
        }
        // The status that stands is obeyed, and not the one asked for.
        match decided.map_err(Stop::unresolved)? {
            Some(Status::Committed) => return self.land_all(transaction, &marker).await,
            Some(_) => *in_doubt = was_in_doubt,
            None => return Err(Stop::new(Reason::Unresolved, "another server removed the marker").into()),
        }
        self.withdraw(transaction, &marker, &parked).await;
        let mut legs = (1..).zip(&transaction.parts).zip(parked);
        Err(match legs.find_map(|((number, part), leg)| Some(part.blame(number, leg.err()?))) {
            Some(stop) => stop.into(),
            None if all_placed => Setback::Passing(Stop::new(Reason::Busy, "another server aborted the transaction")),
            None => Setback::Final(Stop::new(Reason::Spent, "only some of the keys remember the transaction's id")),
        })
    }

    async fn land_all(&self, transaction: &Transaction, marker: &Marker) -> Result<(), Setback> {
        let landed = join_all(transaction.parts.iter().map(|part| self.land(transaction, part, marker))).await;
        let Some(stop) = landed.into_iter().find_map(Result::err) else { return Ok(()) };
        let cause = alloc::format!("it is committed, but a leg is not known to have landed: {stop}");
        deny(Reason::Unresolved, cause).map_err(Setback::Final)
    }

    /// Takes the legs of an aborted transaction off their keys. One that is in doubt may yet land, and is followed.
    async fn withdraw(&self, transaction: &Transaction, marker: &Marker, parked: &[Step<Parking>]) {
        let may_be_there = |leg: &Step<Parking>| match leg {
            Ok(leg) => *leg == Parking::Placed,
            Err(stop) => stop.reason() == Some(Reason::Unresolved),
        };
        let legs: Vec<_> = transaction.parts.iter().zip(parked).filter(|(_, leg)| may_be_there(leg)).collect();
        let withdrawals = legs.into_iter().map(async |(part, leg)| {
            let (work, withdrawn) =
                (self.on(&part.store), self.unpark(transaction, part, marker, Status::Aborted).await);
            if work.tolerate(&part.key, withdrawn).is_none() || leg.is_err() {
                work.follow(&part.key);
            }
        });
        join_all(withdrawals).await;
    }
}
