//! Holds our results and timings against a user's own copy of the Luau Ledger package.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use cpu_time::ThreadTime;
use ledger_core::Error;
use ledger_core::fold::Verdict;
use ledger_core::value::{Packed, View};
use ledger_core::world::datastore::Place;
use mlua::{Function, Table, Value};

use super::{Difference, Observation, first_change};
use crate::datastore::{Mock, MockOptions};
use crate::luau::project::{LoadError, Options};
use crate::luau::roblox::message_of;
use crate::luau::script::Original;
use crate::luau::{guard, to_packed};
use crate::runtime::Runtime;

/// The original takes seconds over some records that take us milliseconds.
const TIME_MAX: Duration = Duration::from_secs(300);

/// Where version 4.0.6 keeps its measure of a value, below its main file's folder.
const MEASURE: &str = "Encode/Measure.luau";

/// What a [`Reference`] is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Its verdicts are noted, for [`Reference::compare`].
    Comparing,
    /// Nothing of ours is in its fold.
    Timing,
}

/// One store of a game on the original, in a VM of its own and on a mock that never waits.
pub struct Reference {
    original: Original,
    store: Table,
    verdicts: Table,
    measure: Option<Function>,
    mock: Mock,
    place: Place,
    written_at: Rc<Cell<Option<ThreadTime>>>,
}

fn failed(error: mlua::Error) -> Error {
    Error::Engine(format!("the original failed: {}", message_of(&error)))
}

impl Reference {
    /// Opens the store named `store`, or the only one, of `game` with the package in the folder `library`.
    pub fn open(
        library: &Path,
        game: &Path,
        store: Option<&str>,
        options: Options,
        purpose: Purpose,
    ) -> Result<Self, LoadError> {
        let runtime = Runtime::virtual_time(Runtime::real_time().unix_time());
        let (mock, written_at) = (Mock::new(&runtime, MockOptions::INSTANT), Rc::new(Cell::new(None)));
        let watcher = written_at.clone();
        mock.watch(move |_, _| watcher.set(Some(ThreadTime::now())));
        // The game has printed once already, and the original warns of what we report ourselves.
        let options = Options { output: Rc::new(|_, _| ()), ..options };
        let original = Original::start(library, game, &runtime, &mock.server(0), options)?;
        let (server, chosen) = (original.game().server(), original.game().store(store)?);
        let verdicts = server.sandbox().lua().create_table()?;
        let noted = (purpose == Purpose::Comparing).then_some(&verdicts);
        let store = original.helper("openReader")?.call((original.ledger(), &chosen.options, noted)).map_err(failed)?;
        let measure = [library.join("src"), library.into()].map(|folder| folder.join(MEASURE));
        let measure = measure.iter().find(|file| file.is_file()).map(|file| server.run(file)).transpose()?;
        let measure = measure.and_then(|mut values| values.pop_front()?.as_function().cloned());
        let place = Place::new(&*chosen.name, "record");
        Ok(Self { original, store, verdicts, measure, mock, place, written_at })
    }

    /// Whether [`compare`](Self::compare) includes the state's size.
    pub fn measures(&self) -> bool {
        self.measure.is_some()
    }

    /// The CPU time that the original takes from the text of `record` to its state.
    pub fn time_load(&self, record: &str) -> Result<Duration, Error> {
        self.run("load", record).map(|(_, time)| time)
    }

    /// The CPU time that it takes from that text to the compacted text. What it does once that is stored is left out.
    pub fn time_compaction(&self, record: &str) -> Result<Duration, Error> {
        self.run("compact", record).map(|(_, time)| time)
    }

    /// The first place where the original differs from `ours`, whose side is the change's `before`.
    pub fn compare(&self, record: &str, ours: &Observation) -> Result<Option<Difference>, Error> {
        self.verdicts.clear().map_err(failed)?;
        let (state, _) = self.run("load", record)?;
        let mut verdicts = self.verdicts.sequence_values::<bool>().map_while(Result::ok);
        let word = |applied| View::from(if applied { "applied" } else { "refused" });
        let mut stories = (1..).zip(&ours.explanation.ops).filter(|(_, story)| story.verdict != Verdict::Parked);
        let of_verdict = stories.find_map(|(position, story)| {
            let theirs = verdicts.next().map_or("skipped".into(), word);
            let difference = first_change("the verdict", word(story.verdict.is_applied()), theirs)?;
            Some(Difference { op: Some((position, story.op.clone())), ..difference })
        });
        let packed = to_packed(self.original.game().sandbox().lua(), &state).map_err(failed)?;
        let of_size = match (&self.measure, &ours.explanation.bytes) {
            (Some(measure), Ok(bytes)) => first_change(
                "the size",
                View::Number(*bytes as f64),
                View::Number(measure.call(state).map_err(failed)?),
            ),
            _ => None,
        };
        let of_fold = of_verdict.or_else(|| first_change("the state", ours.folded.view().get("state"), packed.view()));
        if let Some(difference) = of_fold.or(of_size) {
            return Ok(Some(difference));
        }
        // The original abandons some compactions by throwing, which leaves the record as ours does.
        if let Err(halted @ Error::Halted(_)) = self.run("compact", record) {
            return Err(halted);
        }
        let compacted = match self.written_at.get().and(self.mock.get(&self.place)) {
            Some(entry) => Packed::from_json(&entry.text)?,
            None => View::from(super::NOT_COMPACTED).into(),
        };
        Ok(first_change("the compacted record", ours.compacted.view(), compacted.view()))
    }

    /// Stores `record`, and runs one of the prelude's steps on it. The time ends at its write, if it makes one.
    fn run(&self, step: &str, record: &str) -> Result<(Value, Duration), Error> {
        let (server, step) = (self.original.game().server(), self.original.helper(step).map_err(failed)?);
        self.mock.clear();
        self.mock.seed(self.place.clone(), record, 0.0);
        self.written_at.set(None);
        let started = ThreadTime::now();
        let work = || server.runtime().run_until(server.spawn(&step, (&self.store, &*self.place.key)).ok()?);
        let ended = guard::guarded(TIME_MAX, work).map_err(Error::Halted)?;
        let time = self.written_at.get().unwrap_or_else(ThreadTime::now).duration_since(started);
        let values = ended.unwrap_or_else(|| Err(mlua::Error::runtime("it never answered")));
        Ok((values.map_err(failed)?.pop_front().unwrap_or_default(), time))
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        self.original.game().server().runtime().shut_down();
    }
}
