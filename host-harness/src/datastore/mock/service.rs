//! The calls a mock server answers: those of [`Datastore`], and the rest of Roblox's `DataStoreService`.
//!
//! A stamp's tag is the id of its version, and with its time makes Roblox's key info.

use ledger_core::world::Pending;
use ledger_core::world::datastore::{
    Budget, Datastore, DatastoreError, Entry, Intent, KeyPage, Place, Reply, Stamp, Version, Written, check_name,
};

use super::server::Condition;
use super::storage::Revision;
use super::{Kind, MockServer, Pool};

const PAGE_ROWS_MAX: u32 = 100;

impl MockServer {
    /// Stores `text` whatever the key holds.
    pub async fn set(&self, place: Place, text: String) -> Result<Stamp, DatastoreError> {
        match self.change(Kind::Set, &place, Some(text), Condition::Always).await? {
            (Written::Stored(stamp), _) => Ok(stamp),
            (Written::Conflict, _) => unreachable!("a write with no condition cannot conflict"),
        }
    }

    /// Removes the key and gives what it held.
    pub async fn take(&self, place: Place) -> Result<Option<Entry>, DatastoreError> {
        let (_, before) = self.change(Kind::Remove, &place, None, Condition::Present).await?;
        Ok(before.and_then(|revision| revision.entry()))
    }

    /// One version with its text, which a removal lacks. An id that is not kept is rejected.
    pub async fn version(&self, place: Place, id: &str) -> Result<(Version, Option<String>), DatastoreError> {
        place.check()?;
        let fate = self.send(Kind::ReadVersion, &place, None).await?;
        let number = id.parse().ok();
        let found = {
            let state = self.mock.0.state.borrow();
            state.storage.revisions(self.scope, &place).find(|revision| Some(revision.number) == number).cloned()
        };
        self.reply(fate).await?;
        let found = found.ok_or_else(|| place.no_version(id))?;
        Ok((found.version(), found.entry().map(|entry| entry.text)))
    }

    /// Every kept version, newest first, for one request. They are too few to need more than one.
    pub async fn versions(&self, place: Place) -> Result<Vec<Version>, DatastoreError> {
        place.check()?;
        let fate = self.send(Kind::ListVersions, &place, None).await?;
        let versions =
            self.mock.0.state.borrow().storage.revisions(self.scope, &place).map(Revision::version).collect();
        self.reply(fate).await?;
        Ok(versions)
    }

    /// Between 1 and 100 keys that start with `prefix`'s key, in order, after the key `cursor`.
    pub async fn keys(
        &self,
        prefix: Place,
        cursor: Option<String>,
        limit: u32,
        with_removed: bool,
    ) -> Result<KeyPage, DatastoreError> {
        check_name("datastore name", &prefix.datastore)?;
        let fate = self.send(Kind::ListKeys, &prefix, None).await?;
        let page = {
            let state = self.mock.0.state.borrow();
            let mut rest = state.storage.keys(self.scope, &prefix, cursor).filter(|(_, live)| *live || with_removed);
            let rows = rest.by_ref().take(limit.clamp(1, PAGE_ROWS_MAX) as usize);
            let keys: Vec<String> = rows.map(|(key, _)| key.clone()).collect();
            KeyPage { next: rest.next().and(keys.last().cloned()), keys }
        };
        self.reply(fate).await?;
        Ok(page)
    }
}

impl Datastore for MockServer {
    fn is_live(&self) -> bool {
        false
    }

    fn read(&self, place: Place, intent: Intent) -> Reply<'_, Option<Entry>> {
        Box::pin(async move {
            let kind = match intent {
                Intent::Read => Kind::Read,
                Intent::Update => Kind::Update,
                Intent::Reread => Kind::Reread,
            };
            let revision = self.fetch(kind, &place).await?;
            if kind != Kind::Read {
                self.own_state().updates.insert((self.scope, place), revision.as_ref().and_then(Revision::live_number));
            }
            Ok(revision.and_then(|revision| revision.entry()))
        })
    }

    fn write(&self, place: Place, text: String, expected: Option<String>) -> Reply<'_, Written> {
        Box::pin(async move {
            // Revisions count from 1, so a tag that is none of ours matches nothing.
            let expected = expected.map(|tag| tag.parse().unwrap_or(0));
            let address = (self.scope, place);
            let ends_update = self.own_state().updates.remove(&address) == Some(expected);
            let kind = if ends_update { Kind::Write } else { Kind::LoneWrite };
            Ok(self.change(kind, &address.1, Some(text), Condition::Holds(expected)).await?.0)
        })
    }

    fn remove(&self, place: Place) -> Reply<'_, ()> {
        Box::pin(async move { self.change(Kind::Remove, &place, None, Condition::Present).await.map(drop) })
    }

    fn read_version(&self, place: Place, version: String) -> Reply<'_, Option<String>> {
        Box::pin(async move { Ok(self.version(place, &version).await?.1) })
    }

    fn list_versions(&self, place: Place, limit: u32) -> Reply<'_, Vec<Version>> {
        Box::pin(async move { Ok(self.versions(place).await?.into_iter().take(limit as usize).collect()) })
    }

    fn list_keys(&self, datastore: String, cursor: Option<String>, limit: u32) -> Reply<'_, KeyPage> {
        Box::pin(self.keys(Place::new(datastore, ""), cursor, limit, false))
    }

    fn budget(&self) -> Pending<'_, Budget> {
        let [read, update, list] = [Pool::Get, Pool::Update, Pool::List].map(|pool| self.budget_for(pool));
        Box::pin(std::future::ready(Budget { read, update, list }))
    }
}
