//! Replaces a record by a tombstone, and later removes that.

use alloc::format;

use super::write::{parse, to_text};
use super::{Access, Concern, Reason, Step, Stop, Work, deny};
use crate::books::{BookField, NameEntry, Tag};
use crate::fold::State;
use crate::limits::{CLOCKS_APART_MAX, NAME_LIFE, TOMB};
use crate::record::Record;

/// Sets two erases in one second apart, since sessions and retries know of an erase only by its time.
const TICK: f64 = 1.0 / 1024.0;

/// What one attempt wrote, or may have.
struct Burial {
    erased: f64,
    /// Whether it replaced a tombstone that had stood its time.
    removes: bool,
    young_names: usize,
}

impl Work {
    pub(super) async fn erase(&self, key: &str) -> Step {
        let mut access = self.access(key);
        let mut buried = self.bury(&mut access).await?;
        if buried.is_none() {
            drop(access);
            self.recover_transfers(key).await?;
            access = self.access(key);
            buried = self.bury(&mut access).await?;
        }
        // DIFFERS: Ledger 4.0.6 erases the key anyway, and the receiver's money with it.
        let Some(burial) = buried else { return deny(Reason::Busy, "a transfer from the key is not finished") };
        let tombstone = Concern::Tombstone { removable_after: burial.erased + TOMB };
        if !burial.removes {
            self.warn(key, tombstone);
            return Ok(());
        }
        if let Err(stop) = access.remove().await {
            // DIFFERS: Ledger 4.0.6 answers `true`, with the key and its names still there.
            self.warn(key, tombstone);
            return deny(Reason::Unresolved, format!("the record is erased, but its key may not be removed: {stop}"));
        }
        if burial.young_names > 0 {
            self.warn(key, Concern::NamesRemoved(burial.young_names as u32));
        }
        Ok(())
    }

    /// Writes the tombstone, unless the key has holds.
    async fn bury(&self, access: &mut Access) -> Step<Option<Burial>> {
        let mut sent: Option<Burial> = None;
        let attempts = async {
            loop {
                let entry = access.read().await?;
                let mut record = match parse(entry.as_ref()) {
                    Err(stop) if stop.reason() == Some(Reason::Invalid) => Record::default(),
                    parsed => parsed?,
                };
                if access.writes_in_doubt > 0 && sent.as_ref().is_some_and(|sent| record.erased == Some(sent.erased)) {
                    return Ok(sent);
                }
                let state = self.state_to_erase(access.key(), &mut record).await?;
                if self.game().definition().balance.is_some() && state.books().holds().next().is_some() {
                    return if access.writes_in_doubt > 0 { deny(Reason::Busy, "a transfer began") } else { Ok(None) };
                }
                let burial = Burial::new(&record, &state, self.server().now().await?);
                let text = to_text(&self.tombstone(&state, burial.erased))?;
                sent = Some(burial);
                if access.write(text).await? {
                    return Ok(sent);
                }
            }
        };
        let buried = attempts.await;
        buried.map_err(|stop: Stop| if access.writes_in_doubt > 0 { stop.unresolved() } else { stop })
    }

    async fn state_to_erase(&self, key: &str, record: &mut Record) -> Step<State> {
        self.game().require_migrations(record.floor.unwrap_or(0.0))?;
        self.settle(key, record).await;
        if record.has_parked_leg() {
            return deny(Reason::Busy, "a transaction is parked on the key");
        }
        let folded = self.store.fold(record).await?;
        self.store.require_trusted(record, &folded)?;
        Ok(folded.state)
    }

    /// Names outlive an erase, so that a retry of something that applied before it does not apply again.
    fn tombstone(&self, state: &State, erased: f64) -> Record {
        let (game, names) = (self.game().definition(), &state.books()[BookField::Received]);
        let mut record = Record { erased: Some(erased), ..Record::default() };
        if !names.is_empty() {
            record.snapshot = Some(game.default.with(&[(BookField::Received.name(), names.pack().view())]));
            (record.version, record.floor) = (Some(game.version()), Some(game.floor()));
        }
        record
    }
}

impl Burial {
    fn new(record: &Record, state: &State, now: f64) -> Self {
        let erased = record.erased.filter(|last| (now..now + 1.0).contains(last)).map_or(now, |last| last + TICK);
        let names_within = |age: f64| {
            let names = state.books()[BookField::Received].entries();
            names.filter(move |(_, entry)| NameEntry(*entry).time().is_some_and(|time| now - time <= age))
        };
        // DIFFERS: a leg leaves an old tombstone in place, and Ledger 4.0.6 then removes the key at once. The leg's name
        // would go with it, and its transaction would take it for dropped and put it back.
        let has_recent_leg = names_within(TOMB + CLOCKS_APART_MAX)
            .any(|(name, _)| name.as_str().is_some_and(|name| name.starts_with(Tag::Transaction.prefix())));
        let removes = record.erased.is_some() && !record.has_standing_tomb(now) && !has_recent_leg;
        Self { erased, removes, young_names: names_within(NAME_LIFE).count() }
    }
}
