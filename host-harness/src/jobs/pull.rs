//! Copies a store and its markers into a local file.

use ledger_core::protocols::marker_datastore;
use ledger_core::world::datastore::{Place, Written};
use serde::{Deserialize, Serialize};

use super::scratch::Scratch;
use super::{BadRecord, JobError, Progress, Remote};
use crate::datastore::Sqlite;
use crate::datastore::sqlite::{Condition, Imported};

/// How far a pull has come. It is saved in the same step as the values that it speaks of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// What the store was copied from.
    pub origin: String,
    /// The flags with which a command reaches it.
    pub flags: Vec<String>,
    /// When the pull began, in seconds since 1970.
    pub started_at: f64,
    /// Whether it reached the end.
    pub finished: bool,
    /// The values copied.
    pub copied: u64,
    /// The keys that an earlier pull copied and that have gone since.
    pub removed: u64,
    /// The keys that could not be read.
    pub failed: u64,
    /// The last marker and the last record that were read.
    after: [String; 2],
}

impl Bookmark {
    /// The bookmark of `store`, if it came into `local` by a pull.
    pub fn of(local: &Sqlite, store: &str) -> Result<Option<Self>, JobError> {
        let saved = local.bookmark(&Self::name(store))?.map(|text| serde_json::from_str(&text));
        Ok(saved.transpose().map_err(std::io::Error::from)?)
    }

    fn name(store: &str) -> String {
        format!("pull:{store}")
    }
}

/// A pull whose keys are listed, and which has read no value yet.
///
/// ```no_run
/// # use host_harness::datastore::Sqlite;
/// # use host_harness::jobs::{Remote, pull::Pull};
/// # fn back_up(live: &Remote) -> Result<(), Box<dyn std::error::Error>> {
/// let copy = Sqlite::open("backup.db")?;
/// let pull = Pull::plan(live, Some(&copy), "Players", "universe 1234", &())?;
/// let done = pull.run(&copy, &(), |unread| eprintln!("{unread}"))?;
/// println!("copied {} values", done.copied);
/// # Ok(())
/// # }
/// ```
pub struct Pull<'a> {
    remote: &'a Remote,
    /// Markers come first, so that a committed one is never newer than the copies of its legs.
    datastores: [String; 2],
    keys: [Scratch; 2],
    bookmark: Bookmark,
}

impl<'a> Pull<'a> {
    /// Lists the keys of `store`. It resumes a pull that was cut short, and after a finished one starts afresh.
    ///
    /// `local` is the file to copy into, if it exists yet. `origin` names the remote datastore: a copy from any other,
    /// or a store that is no copy, is left as it is.
    pub fn plan(
        remote: &'a Remote,
        local: Option<&Sqlite>,
        store: &str,
        origin: &str,
        progress: &dyn Progress,
    ) -> Result<Self, JobError> {
        let datastores = [marker_datastore(store), store.into()];
        let refuse = |what: &str| Err(JobError::Misuse(format!("the file holds {store:?} {what}: pull into another")));
        let count = |datastore: &str| local.map_or(Ok(0), |local| local.count(datastore));
        let bookmark = match local.map_or(Ok(None), |local| Bookmark::of(local, store))? {
            Some(earlier) if earlier.origin != origin => return refuse(&format!("from {}", earlier.origin)),
            None if count(&datastores[0])? + count(store)? > 0 => return refuse("with data of its own"),
            Some(earlier) if !earlier.finished => earlier,
            _ => Bookmark { origin: origin.into(), started_at: remote.now(), ..Bookmark::default() },
        };
        let list = |datastore: &str| {
            let keys = remote.list(datastore, progress)?;
            let Some(local) = local else { return Ok(keys) };
            // Reading a key that is no longer listed shows that it has gone.
            let (prefix, mut cursor) = (Place::new(datastore, ""), None);
            loop {
                let page = local.keys(&prefix, cursor.as_deref(), 1024, false)?;
                page.keys.iter().try_for_each(|key| keys.insert(key, "").map(drop))?;
                let Some(next) = page.next else { return Ok::<_, JobError>(keys) };
                cursor = Some(next);
            }
        };
        let records = list(store)?;
        Ok(Self { remote, keys: [list(&datastores[0])?, records], datastores, bookmark })
    }

    /// Has the copy remember the `flags` with which a command reaches its origin.
    pub fn reached_with(mut self, flags: Vec<String>) -> Self {
        self.bookmark.flags = flags;
        self
    }

    /// The values that an earlier run of this pull copied.
    pub fn resumes_after(&self) -> u64 {
        self.bookmark.copied
    }

    /// The markers and the records still to read. Each costs one request.
    pub fn reads(&self) -> Result<[u64; 2], JobError> {
        let left = |part: usize| self.keys[part].count_after(&self.bookmark.after[part]);
        Ok([left(0)?, left(1)?])
    }

    /// Copies them. A key that cannot be read goes to `failed`, and an outage stops the pull where it can resume.
    pub fn run(
        mut self,
        local: &Sqlite,
        progress: &dyn Progress,
        mut failed: impl FnMut(BadRecord),
    ) -> Result<Bookmark, JobError> {
        progress.begin("copying", Some(self.reads()?.iter().sum()));
        for (part, (datastore, keys)) in self.datastores.iter().zip(&self.keys).enumerate() {
            loop {
                let readings = self.remote.read_next(datastore, keys, &self.bookmark.after[part])?;
                let Some((last, _)) = readings.last() else { break };
                self.bookmark.after[part] = last.clone();
                progress.advance(readings.len() as u64);
                let mut batch = Vec::new();
                for (key, reading) in readings {
                    let place = Place::new(datastore, key);
                    match reading {
                        Ok(Some(entry)) => {
                            batch.push(Imported { place, text: entry.text, written_at: entry.stamp.written_at });
                        }
                        Ok(None) => self.bookmark.removed += u64::from(remove(local, &place)?),
                        Err(cause) => {
                            self.bookmark.failed += 1;
                            failed(BadRecord { key: place.key, cause });
                        }
                    }
                }
                self.bookmark.copied += batch.len() as u64;
                self.save(local, &batch)?;
            }
        }
        self.bookmark.finished = true;
        self.save(local, &[])?;
        Ok(self.bookmark)
    }

    fn save(&self, local: &Sqlite, batch: &[Imported]) -> Result<(), JobError> {
        let bookmark = serde_json::to_string(&self.bookmark).map_err(std::io::Error::from)?;
        Ok(local.import(batch, Some((&Bookmark::name(&self.datastores[1]), &bookmark)))?)
    }
}

/// Gives whether the key was there. Its earlier versions stay.
fn remove(local: &Sqlite, place: &Place) -> Result<bool, JobError> {
    let written = local.put(place, None, None, Condition::Present)?;
    Ok(written != Written::Conflict)
}
