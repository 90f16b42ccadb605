//! Telling a missing key from a wrong datastore name, which Open Cloud answers with the same 404.

use alloc::format;
use alloc::vec::Vec;
use core::cell::RefCell;

use futures_channel::oneshot;

use super::OpenCloud;
use super::lists::{KEYS_PER_PAGE, Listed, ROWS_PER_PAGE, starting_with};
use super::wire::Resource;
use crate::protocols::marker_store;
use crate::world::datastore::{DatastoreError, Place};

enum Presence {
    Exists,
    Missing,
    /// The API key may list neither datastores nor keys.
    Hidden,
}

/// Lets one lookup of a datastore run at a time, so that sixteen shards found missing at once pay for one.
#[derive(Default)]
pub(super) struct Lookups {
    /// While one runs, those who wait for it.
    waiting: RefCell<Option<Vec<oneshot::Sender<()>>>>,
}

struct Turn<'a>(&'a Lookups);

impl Lookups {
    async fn turn(&self) -> Turn<'_> {
        while let Some(ended) = self.join() {
            // The sender is dropped, never used.
            let _ = ended.await;
        }
        Turn(self)
    }

    /// Takes the turn if it is free, or gives what to wait for.
    fn join(&self) -> Option<oneshot::Receiver<()>> {
        let (end, ended) = oneshot::channel();
        let mut waiting = self.waiting.borrow_mut();
        let taken = waiting.is_some();
        waiting.get_or_insert_default().push(end);
        taken.then_some(ended)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.waiting.take();
    }
}

pub(super) fn unaddressable(place: &Place) -> DatastoreError {
    DatastoreError::Rejected(format!(
        "Open Cloud does not keep the slash in key {:?}, so it cannot reach it",
        place.key
    ))
}

impl OpenCloud {
    pub(super) fn trust(&self, datastore: &str) {
        if !self.trusted.borrow().contains(datastore) {
            self.trusted.borrow_mut().insert(datastore.into());
        }
    }

    /// Checks that a 404 meant what it seems to. Gives the entry if it has appeared meanwhile.
    pub(super) async fn confirm_missing(&self, place: &Place) -> Result<Option<Resource>, DatastoreError> {
        self.require_datastore(&place.datastore).await?;
        if !place.key.contains('/') {
            return Ok(None);
        }
        // Roblox does not say that an escaped slash stays in the key, so a listing has to agree.
        let path = self.entries_path(&place.datastore)?;
        let target = format!("{path}?maxPageSize={KEYS_PER_PAGE}{}", starting_with(&place.key));
        let is_ours = |row: &Resource| row.id == place.key;
        let listed = self.pages(&target, None, |rows| rows.iter().any(is_ours)).await?;
        if !self.or_empty(listed, "objects:list")?.rows.iter().any(is_ours) {
            return Ok(None);
        }
        self.get(place, "latest").await?.ok_or_else(|| unaddressable(place)).map(Some)
    }

    /// Rejects a datastore that is not known to exist.
    pub(super) async fn require_datastore(&self, name: &str) -> Result<(), DatastoreError> {
        if self.trusted.borrow().contains(name) {
            return Ok(());
        }
        // A store's markers have no datastore until its first transaction, so the store vouches for them.
        if let Some(store) = marker_store(name)
            && let Presence::Exists = self.presence(store).await?
        {
            return Ok(());
        }
        let universe = self.options.universe;
        match self.presence(name).await? {
            Presence::Missing if !self.options.allow_new_datastore => Err(DatastoreError::Rejected(format!(
                "universe {universe} has no datastore named {name:?}: check the store's name and the universe id, \
                 or allow a new datastore"
            ))),
            Presence::Hidden if !self.options.allow_new_datastore => Err(DatastoreError::Rejected(format!(
                "nothing was found in datastore {name:?}, and the API key cannot show whether that name is right: \
                 give it the permission universe-datastores.control:list or objects:list, or allow a new datastore"
            ))),
            _ => {
                self.trust(name);
                Ok(())
            }
        }
    }

    async fn presence(&self, name: &str) -> Result<Presence, DatastoreError> {
        let is_trusted = || self.trusted.borrow().contains(name);
        let _turn = if is_trusted() { None } else { Some(self.lookups.turn().await) };
        if is_trusted() {
            return Ok(Presence::Exists);
        }
        let target = format!("{}?maxPageSize={ROWS_PER_PAGE}{}", self.datastores_path(), starting_with(name));
        let is_ours = |row: &Resource| row.id == name && !row.is_deleted();
        let exists = match self.pages(&target, None, |rows| rows.iter().any(is_ours)).await? {
            Listed::Rows(page) => page.rows.iter().any(is_ours),
            Listed::Failed(response) if response.status == 403 => {
                let target = format!("{}?maxPageSize=1&showDeleted=true", self.entries_path(name)?);
                match self.pages(&target, None, |rows| !rows.is_empty()).await? {
                    Listed::Failed(response) if response.status == 403 => return Ok(Presence::Hidden),
                    listed => !self.or_empty(listed, "objects:list")?.rows.is_empty(),
                }
            }
            Listed::Failed(response) => return Err(self.failure(&response, "control:list")),
        };
        if exists {
            self.trust(name);
        }
        Ok(if exists { Presence::Exists } else { Presence::Missing })
    }
}
