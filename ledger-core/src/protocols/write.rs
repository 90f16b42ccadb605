//! One update of a record: read it, settle what is parked on it, decide, and store the result if the key is unchanged.

use alloc::boxed::Box;
use alloc::string::{String, ToString};

use super::{Access, Concern, Draft, Reason, Step, Stop, Witness, Work};
use crate::fold::{Guards, Obstacle, State};
use crate::limits::STORED_BYTES_MAX;
use crate::record::Record;
use crate::world::Pending;
use crate::world::datastore::Entry;

/// The record in `entry`. A missing key is an empty one.
pub fn parse(entry: Option<&Entry>) -> Step<Record> {
    Ok(entry.map(|entry| Record::parse(&entry.text)).transpose()?.unwrap_or_default())
}

pub fn to_text(record: &Record) -> Step<String> {
    record.to_json().map_err(|flaw| Stop::new(Reason::Invalid, flaw.to_string()))
}

impl Work {
    /// Runs `change` on the record, again each time the key turns out to have changed, and stores what it adds.
    ///
    /// `change` must look for its own earlier attempt before anything else, and add nothing if it then fails.
    pub async fn write<T>(&self, access: &mut Access, mut change: impl AsyncFnMut(&mut Draft) -> Step<T>) -> Step<T> {
        let result = loop {
            let (mut draft, witness) = match self.open(access).await {
                Ok(opened) => opened,
                Err(stop) => break Err(stop),
            };
            let result = change(&mut draft).await;
            match self.close(access, &mut draft, witness, result.is_ok()).await {
                Ok(false) => {}
                Err(stop) if result.is_ok() => break Err(stop),
                _ => break result,
            }
        };
        result.map_err(|stop| access.honest(stop))
    }

    /// Begins an attempt. The witness is of the record before anything is added to it.
    pub fn open<'a>(&'a self, access: &'a mut Access) -> Pending<'a, Step<(Draft, Witness)>> {
        Box::pin(async {
            let text = access.read().await?.map(|entry| entry.text);
            let mut record = text.map(Record::parse_to_rewrite).transpose()?.unwrap_or_default();
            record.require_understood()?;
            let settled = self.settle(access.key(), &mut record).await;
            let mut draft = Draft::new(&self.store, record, self.server().now().await?).await?;
            draft.changed = settled;
            draft.is_retry = access.witness.is_some();
            draft.may_resend =
                access.witness.as_ref().is_none_or(|witness| witness.would_show_write(&draft.record, draft.now));
            let witness = Witness::before_write(&draft.record, draft.now);
            Ok((draft, witness))
        })
    }

    fn close<'a>(
        &'a self,
        access: &'a mut Access,
        draft: &'a mut Draft,
        witness: Witness,
        succeeded: bool,
    ) -> Pending<'a, Step<bool>> {
        let keeps = succeeded || draft.added() == 0;
        Box::pin(async move { if keeps { self.store_draft(access, draft, witness, true).await } else { Ok(true) } })
    }

    /// Ends an attempt. With `false`, begin another.
    pub async fn store_draft(
        &self,
        access: &mut Access,
        draft: &mut Draft,
        witness: Witness,
        compact_if_due: bool,
    ) -> Step<bool> {
        let adds = draft.added() > 0;
        if adds {
            draft.stamp();
        } else if !draft.changed {
            return Ok(true);
        }
        let record = &draft.record;
        let text = if compact_if_due {
            self.text_to_store(access.key(), record, Some(&draft.outlook.state)).await
        } else {
            to_text(record)
        }?;
        let writes_in_doubt = access.writes_in_doubt;
        let stored = access.write(text).await;
        if adds && access.writes_in_doubt > writes_in_doubt {
            access.witness.get_or_insert(witness);
        }
        stored
    }

    /// The text of `record`, compacted if that is due. To other servers this is a write and a compaction in one.
    /// Its `state`, if that is at hand, spares a second fold.
    pub async fn text_to_store(&self, key: &str, record: &Record, state: Option<&State>) -> Step<String> {
        if !record.is_due_for_compaction() {
            return to_text(record);
        }
        if !self.server().compacts() {
            self.warn(key, Concern::CompactionDue);
            return to_text(record);
        }
        let cause = match Box::pin(self.game().compact_with(record, state, Guards::On)).await {
            Ok(Ok(compaction)) if compaction.text.len() <= STORED_BYTES_MAX => return Ok(compaction.text),
            Ok(Ok(_)) => "the result is more than a key holds".into(),
            Ok(Err(Obstacle::Parked(_))) => return to_text(record),
            Ok(Err(obstacle)) => obstacle.to_string(),
            Err(error) => error.to_string(),
        };
        self.warn(key, Concern::NotCompacted(cause));
        to_text(record)
    }
}
