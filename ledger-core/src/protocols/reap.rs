//! Removes the markers of transactions that ended long ago.
//!
//! DIFFERS: this is the only place where a marker is removed. Ledger 4.0.6 removes one as its transaction ends, and a
//! slow removal then takes the marker of a retry, whose unfinished legs are dropped after it has committed.

use alloc::boxed::Box;
use alloc::string::String;
use core::cell::{Cell, RefCell};

use super::access::Tries;
use super::tx::marker_text;
use super::write::parse;
use super::{Marker, Reason, Status, Step, Work, deny, marker_datastore};
use crate::limits::{MARKER_LIFE, REAP_BUDGET_MIN, REAP_PAGE_KEYS, REAP_PAGES};
use crate::record::Op;
use crate::world::datastore::Place;

/// The `Total` of an aborted marker that is about to be removed. Game servers treat it as they do 0.
const DOOMED: f64 = -1.0;

/// What a store remembers of its markers.
#[derive(Default)]
pub struct Reaping {
    /// Whether there may be some to reap.
    pub has_markers: Cell<bool>,
    /// Whether a later Ledger uses the marker datastore.
    is_later: Cell<bool>,
    cursor: RefCell<Option<String>>,
}

impl Reaping {
    pub fn require_our_version(&self) -> Step {
        if self.is_later.get() {
            deny(Reason::Behind, "Ledger 4.1 or later keeps markers in this store")
        } else {
            Ok(())
        }
    }
}

impl Marker {
    /// Whether a removal may be on its way, which would take any marker put in this one's place.
    pub(super) fn is_being_removed(&self, now: f64) -> bool {
        self.fields.view().get("Total") == DOOMED.into() && now - self.written_at < MARKER_LIFE
    }
}

impl Work {
    pub(super) async fn reap(&self) {
        let reaping = &self.store.0.reaping;
        reaping.has_markers.set(false);
        let is_empty = Box::pin(self.reap_pages()).await;
        if self.tolerate("", is_empty) != Some(true) && !reaping.is_later.get() {
            reaping.has_markers.set(true);
        }
    }

    /// Gives whether no marker is left.
    async fn reap_pages(&self) -> Step<bool> {
        let (reaping, home) = (&self.store.0.reaping, marker_datastore(self.store.name()));
        let mut all_gone = reaping.cursor.borrow().is_none();
        for _ in 0..REAP_PAGES {
            if reaping.is_later.get()
                || self.server().spare_budget().await.is_none_or(|left| left.list < REAP_BUDGET_MIN)
            {
                return Ok(false);
            }
            let (cursor, mut tries) = (reaping.cursor.take(), Tries::default());
            let page = tries.send(self.server(), |store| store.list_keys(home.clone(), cursor.clone(), REAP_PAGE_KEYS));
            let page = page.await?;
            reaping.is_later.set(page.keys.iter().any(|key| Marker::is_later_key(key)));
            for name in page.keys {
                reaping.require_our_version()?;
                if self.server().spare_budget().await.is_none() {
                    reaping.cursor.replace(cursor);
                    return Ok(false);
                }
                let reaped = self.reap_marker(Place::new(&home, &name)).await;
                if reaped.as_ref().is_err_and(|stop| stop.reason() == Some(Reason::Behind)) {
                    reaping.is_later.set(true);
                }
                all_gone &= self.tolerate(&name, reaped) == Some(true);
            }
            if page.next.is_none() {
                return Ok(all_gone);
            }
            reaping.cursor.replace(page.next);
        }
        Ok(false)
    }

    /// Gives whether the marker is gone.
    async fn reap_marker(&self, place: Place) -> Step<bool> {
        let Some(entry) = self.server().access(place.clone(), false).get().await? else { return Ok(true) };
        let marker = Marker::parse(&entry)?;
        if self.server().now().await? - marker.written_at < MARKER_LIFE {
            return Ok(false);
        }
        if marker.status == Status::Committed && self.may_have_legs(&place.key, &marker).await? {
            return Ok(false);
        }
        // Writing it first proves that it is still the same, and keeps other reapers and retries off for an hour.
        let mut access = self.server().access(place, false);
        if access.read().await?.is_none_or(|current| current.stamp.tag != entry.stamp.tag) {
            return Ok(false);
        }
        let doomed = [("Status", Status::Aborted.name().into()), ("Total", DOOMED.into())];
        let fields = marker.fields.with(if marker.status == Status::Committed { &[] } else { &doomed });
        if !access.write(marker_text(&fields)?).await? {
            return Ok(false);
        }
        access.remove().await.map(|()| true)
    }

    /// Whether a leg that `marker` decides may still be parked. The keys of this server's stores are then followed.
    async fn may_have_legs(&self, name: &str, marker: &Marker) -> Step<bool> {
        let (Some(places), Some(_)) = (marker.places(), marker.generation()) else { return Ok(true) };
        let is_leg = |op: &Op| op.get("Tx") == name.into() && marker.decides(op.get("TxGen").as_str());
        for place in places {
            // A cached record could be from before the leg was parked.
            let entry = self.server().access(place.clone(), false).read().await?;
            let Ok(record) = parse(entry.as_ref()) else { return Ok(true) };
            if record.ops.iter().any(is_leg) {
                let stores = self.server().stores();
                let own = stores.iter().filter(|store| store.name() == place.datastore);
                own.for_each(|store| self.on(store).follow(&place.key));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
