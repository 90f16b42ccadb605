//! Finishing another server's transaction on one key, from its marker.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::write::parse;
use super::{Access, Marker, Status, Step, Work, marker_datastore};
use crate::Error;
use crate::record::{Op, Record};
use crate::value::View;
use crate::world::datastore::{Entry, Place};

/// The op as a commit leaves it.
pub fn committed(op: &Op) -> Op {
    let stripped = || op.fields().with(&[("Tx", View::Nil), ("TxHome", View::Nil), ("TxGen", View::Nil)]);
    op.is_parked().then(stripped).and_then(Op::new).unwrap_or_else(|| op.clone())
}

impl Record {
    /// Carries out a decision on the parked leg at `position`. Gives whether there was one.
    pub(super) fn unpark(&mut self, position: usize, status: Status) -> bool {
        match status {
            Status::Committed => self.ops[position] = committed(&self.ops[position]),
            Status::Aborted => drop(self.ops.remove(position)),
            Status::Pending => return false,
        }
        true
    }

    fn parked_positions_newest_first(&self) -> Vec<usize> {
        (0..self.ops.len()).rev().filter(|position| self.ops[*position].is_parked()).collect()
    }
}

/// The marker in `entry`, if it decides legs of `generation`. Game servers take any value but a table for no marker.
fn deciding(entry: Option<Entry>, generation: Option<&str>) -> Step<Option<Marker>> {
    match entry.as_ref().map(Marker::parse).transpose() {
        Err(Error::NotARecord(_)) if entry.is_some_and(|entry| !entry.text.trim_start().starts_with(['{', '['])) => {
            Ok(None)
        }
        marker => Ok(marker?.filter(|marker| marker.decides(generation))),
    }
}

impl Work {
    /// Where the transaction of a parked `leg` stands, unless its marker is gone. With `abort_dead`, one that has timed
    /// out is aborted.
    ///
    /// DIFFERS: Ledger 4.0.6 answers a missing marker by removing every leg dated before it looked, which can take one
    /// from a later run that then commits. A marker is older than its legs, so here, read after `leg` was, it condemns
    /// that leg's generation and no other.
    async fn status_of(&self, leg: &Op, abort_dead: bool) -> Step<Option<Status>> {
        let [name, home, generation] = leg.view().get_all(["Tx", "TxHome", "TxGen"]).map(View::as_str);
        let home = home.map_or_else(|| marker_datastore(self.store.name()), Into::into);
        let place = Place::new(home, name.unwrap_or_default());
        let mut access = self.server().access(place.clone(), true);
        let mut marker = deciding(access.get().await?, generation)?;
        if marker.is_none() {
            // A cache may not have heard of the marker yet, and only its absence is not final.
            marker = deciding(access.read().await?, generation)?;
        }
        drop(access);
        let Some(marker) = marker else { return Ok(None) };
        if marker.status == Status::Pending && abort_dead && self.server().now().await? >= marker.dead_at() {
            return self.decide(place, generation, Status::Aborted).await;
        }
        Ok(Some(marker.status))
    }

    /// Unparks the legs of `record` whose transactions are decided or dead, in memory. Gives whether it changed.
    pub async fn settle(&self, key: &str, record: &mut Record) -> bool {
        let mut changed = false;
        for position in record.parked_positions_newest_first() {
            let status = Box::pin(self.status_of(&record.ops[position], true)).await;
            let status = status.map(|status| status.unwrap_or(Status::Aborted));
            changed |= record.unpark(position, self.tolerate(key, status).unwrap_or(Status::Pending));
        }
        if record.has_parked_leg() {
            self.follow(key);
        }
        changed
    }

    /// As [`settle`](Self::settle) for a reader, who writes nothing and must not guess.
    ///
    /// DIFFERS: Ledger 4.0.6 leaves every parked leg out of a read, and so shows half of a committed transaction.
    pub async fn consult_markers(&self, access: &mut Access, record: &mut Record) -> Step {
        if !self.unpark_decided(access.key(), record).await? {
            // A committed marker goes once its legs are unparked, so only a leg that outlasts its marker is aborted.
            *record = parse(access.read().await?.as_ref())?;
            self.unpark_decided(access.key(), record).await?;
        }
        Ok(())
    }

    /// Gives whether every leg's marker was there.
    async fn unpark_decided(&self, key: &str, record: &mut Record) -> Step<bool> {
        let mut all_found = true;
        for position in record.parked_positions_newest_first() {
            self.follow(key);
            let status = Box::pin(self.status_of(&record.ops[position], false)).await?;
            all_found &= status.is_some();
            record.unpark(position, status.unwrap_or(Status::Aborted));
        }
        Ok(all_found)
    }

    /// Settles the key itself, and gives its record. This needs no fold, so any build may do it.
    pub async fn settle_stored(&self, access: &mut Access) -> Step<Record> {
        loop {
            let mut record = parse(access.read().await?.as_ref())?;
            if record.has_parked_leg() {
                record.require_understood()?;
            }
            if !self.settle(access.key(), &mut record).await || access.write(super::write::to_text(&record)?).await? {
                return Ok(record);
            }
        }
    }
}
