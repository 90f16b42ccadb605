//! The calls that only look.

use alloc::string::String;
use alloc::vec::Vec;

use super::write::parse;
use super::{Concern, Step, Work};
use crate::books::BookField;
use crate::fold::{Folded, State};
use crate::limits::{HISTORY_ROWS, HISTORY_ROWS_MAX};
use crate::record::{Op, Record};
use crate::value::{Packed, View};
use crate::world::datastore::Version;

impl Work {
    /// Folds `record`, and passes on what the fold has to say.
    pub async fn fold_and_warn(&self, key: &str, record: &Record) -> Step<Folded> {
        let folded = self.store.fold(record).await?;
        self.warn_all(key, folded.warnings(record).into_iter().map(Concern::Record).collect());
        Ok(folded)
    }

    pub(super) async fn peek(&self, key: &str) -> Step<State> {
        let mut access = self.access(key);
        let mut record = parse(access.get().await?.as_ref())?;
        self.consult_markers(&mut access, &mut record).await?;
        drop(access);
        let state = self.fold_and_warn(key, &record).await?.state;
        if !(state.books()[BookField::Held].is_empty() && state.books()[BookField::Booked].is_empty()) {
            self.follow(key);
        }
        if !self.server().compacts() && record.is_due_for_compaction() {
            self.warn(key, Concern::CompactionDue);
        }
        Ok(state)
    }

    pub(super) async fn stored_version(&self, key: &str, version: String) -> Step<Option<String>> {
        self.access(key).send(|datastore, place| datastore.read_version(place, version.clone())).await
    }

    pub(super) async fn peek_version(&self, key: &str, version: String) -> Step<State> {
        let text = self.stored_version(key, version).await?;
        let record = text.as_deref().map(Record::parse).transpose()?.unwrap_or_default();
        Ok(self.fold_and_warn(key, &record).await?.state)
    }

    pub(super) async fn inspect(&self, key: &str) -> Step<Packed> {
        let entry = self.access(key).get().await?;
        let record = parse(entry.as_ref())?;
        let oddities = record.oddities.iter().cloned().map(crate::fold::Warning::Odd);
        self.warn_all(key, oddities.map(Concern::Record).collect());
        let stored = Packed::from_json(entry.as_ref().map_or("{}", |entry| &entry.text)).map_err(crate::Error::from)?;
        let ids: Vec<_> = record.seen.ids().collect();
        Ok(stored.with(&[
            ("Ops", Packed::table(record.ops.iter().map(Op::view), []).view()),
            ("Seen", Packed::table(ids.iter().map(|id| View::from(&**id)), []).view()),
            ("Snapshot", record.snapshot.as_ref().map(Packed::view).into()),
            ("Version", record.version.into()),
            ("Floor", record.floor.into()),
            ("Bytes", record.bytes.into()),
            ("Erased", record.erased.into()),
        ]))
    }

    pub(super) async fn history(&self, key: &str, limit: Option<f64>) -> Step<Vec<Version>> {
        let rows = limit.filter(|limit| !limit.is_nan()).map_or(HISTORY_ROWS, |limit| limit as u32);
        let rows = rows.clamp(1, HISTORY_ROWS_MAX);
        self.access(key).send(|datastore, place| datastore.list_versions(place, rows)).await
    }
}
