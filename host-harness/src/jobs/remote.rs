//! Reading many keys of a datastore that is reached one request at a time.

use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt, stream};
use ledger_core::world::datastore::{Datastore, DatastoreError, Entry, Intent, Place, Reply};

use super::scratch::Scratch;
use super::{JobError, Progress};
use crate::runtime::Runtime;

const KEYS_PER_PAGE: u32 = 256;
const READS_AT_ONCE: usize = 8;
/// Seconds to wait after each failure to answer.
const PAUSES: [f64; 5] = [0.25, 1.0, 2.0, 4.0, 8.0];

/// What a key holds, or why that one key cannot be read.
pub(super) type Reading = Result<Option<Entry>, String>;

/// Any [`Datastore`], with the runtime that it waits on. A job only reads it, at the rate that it sets itself.
#[derive(Clone)]
pub struct Remote {
    runtime: Runtime,
    datastore: Rc<dyn Datastore>,
}

impl Remote {
    /// `datastore`, which must use `runtime`.
    pub fn new(runtime: &Runtime, datastore: Rc<dyn Datastore>) -> Self {
        Self { runtime: runtime.clone(), datastore }
    }

    pub(super) fn now(&self) -> f64 {
        self.runtime.unix_time()
    }

    async fn patiently<'a, T>(&self, request: impl Fn() -> Reply<'a, T>) -> Result<T, DatastoreError> {
        for pause in PAUSES {
            match request().await {
                Err(DatastoreError::Unavailable(_)) => self.runtime.sleep(pause).await,
                answer => return answer,
            }
        }
        request().await
    }

    /// Every key of `datastore`, once each however the pages overlap.
    pub(super) fn list(&self, datastore: &str, progress: &dyn Progress) -> Result<Scratch, JobError> {
        progress.begin("listing", None);
        let (keys, mut cursor) = (Scratch::new()?, None);
        loop {
            let request = || self.datastore.list_keys(datastore.into(), cursor.clone(), KEYS_PER_PAGE);
            let page = self.runtime.block_on(self.patiently(request))?;
            page.keys.iter().try_for_each(|key| keys.insert(key, "").map(drop))?;
            progress.advance(page.keys.len() as u64);
            let Some(next) = page.next else { return Ok(keys) };
            cursor = Some(next);
        }
    }

    /// Reads the next few of `keys` after `after`, all at once. The result is empty when none is left.
    pub(super) fn read_next(
        &self,
        datastore: &str,
        keys: &Scratch,
        after: &str,
    ) -> Result<Vec<(String, Reading)>, JobError> {
        let mut places: Vec<Place> = Vec::new();
        while places.len() < READS_AT_ONCE
            && let Some(key) = keys.next_name(places.last().map_or(after, |last| &last.key), 1)?
        {
            places.push(Place::new(datastore, key));
        }
        let readings = self.read(datastore, &places)?;
        if let [Err(cause), others @ ..] = readings.as_slice()
            && !others.is_empty()
            && others.iter().all(|other| other.as_ref().err() == Some(cause))
        {
            return Err(DatastoreError::Rejected(cause.clone()).into());
        }
        Ok(places.into_iter().map(|place| place.key).zip(readings).collect())
    }

    /// Reads `places`. An outage, or a credential that can no longer list `home`, is no fault of one key, and stops the
    /// job.
    pub(super) fn read(&self, home: &str, places: &[Place]) -> Result<Vec<Reading>, JobError> {
        let read = async |place: &Place| {
            let reading = self.patiently(|| self.datastore.read(place.clone(), Intent::Read)).await;
            let Err(DatastoreError::Rejected(cause)) = reading else { return reading.map(Ok) };
            self.patiently(|| self.datastore.list_keys(home.into(), None, 1)).await?;
            Ok(Err(cause))
        };
        Ok(self.runtime.block_on(stream::iter(places).map(read).buffered(READS_AT_ONCE).try_collect())?)
    }
}
