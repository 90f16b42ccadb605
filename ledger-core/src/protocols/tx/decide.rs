//! The two updates of a marker.

use alloc::format;
use alloc::string::{String, ToString};

use super::Transaction;
use crate::protocols::{Marker, Reason, Status, Step, Stop, Work, deny};
use crate::value::{Packed, View};
use crate::world::datastore::Place;

pub fn marker_text(fields: &Packed) -> Step<String> {
    fields.to_json().map_err(|flaw| Stop::new(Reason::Invalid, flaw.to_string()))
}

impl Work {
    /// The marker to run `transaction` under: a pending one, whose timeout starts again, or the one that committed it.
    pub(super) async fn open_marker(&self, transaction: &Transaction) -> Step<Marker> {
        let mut access = self.server().access(transaction.home.clone(), false);
        loop {
            let found = access.read().await?.as_ref().map(Marker::parse).transpose()?;
            let now = self.server().now().await?;
            let marker = match found {
                None => self.new_marker(transaction, now),
                Some(old) if old.is_being_removed(now) => {
                    return deny(Reason::Busy, "the marker of an earlier, aborted run is being removed");
                }
                // A game server takes legs dated before an aborted marker for that marker's own.
                Some(old) if old.status == Status::Aborted => {
                    self.new_marker(transaction, old.at().filter(|at| *at > now).unwrap_or(now))
                }
                Some(old) if !transaction.matches(&old) => {
                    return deny(Reason::Spent, format!("the id {:?} was used for other legs", transaction.id()));
                }
                Some(old) if old.status == Status::Committed => return Ok(old),
                Some(pending) => pending,
            };
            if access.write(marker_text(&marker.fields)?).await? {
                return Ok(marker);
            }
        }
    }

    /// Each attempt has its own generation, so that one that lands late cannot bring a finished run back.
    fn new_marker(&self, transaction: &Transaction, at: f64) -> Marker {
        let fields = Packed::record([
            ("Status", Status::Pending.name().into()),
            ("Total", (transaction.parts.len() as f64).into()),
            ("Gen", (*self.server().new_op_id()).into()),
            ("At", at.into()),
            ("Keys", View::String(&transaction.keys)),
            ("Terms", View::String(&transaction.terms)),
            ("Adopted", View::EMPTY_TABLE),
        ]);
        Marker { status: Status::Pending, written_at: at, fields }
    }

    /// Decides the marker of `generation` as `wanted`, unless it is decided. Gives its status, unless it is gone.
    pub async fn decide(&self, home: Place, generation: Option<&str>, wanted: Status) -> Step<Option<Status>> {
        let mut access = self.server().access(home, true);
        loop {
            let found = access.read().await?.as_ref().map(Marker::parse).transpose()?;
            let Some(marker) = found.filter(|marker| marker.decides(generation)) else { return Ok(None) };
            if marker.status != Status::Pending {
                return Ok(Some(marker.status));
            }
            if access.write(marker_text(&marker.fields.with(&[("Status", wanted.name().into())]))?).await? {
                return Ok(Some(wanted));
            }
        }
    }
}
