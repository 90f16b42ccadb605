//! Work on every core, with the results in the order of the input.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Mutex, mpsc};
use std::thread;

use ledger_core::Error;

use super::JobError;
use crate::{Engine, Folder, Game};

/// A batch ends at either limit. It is large enough that threads seldom wake each other.
const BATCH_ITEMS_MAX: usize = 64;
const BATCH_BYTES_MAX: usize = 512 * 1024;
const BATCHES_PER_THREAD: usize = 4;
/// What a main thread has, since reducers recurse.
const STACK_BYTES: usize = 8 * 1024 * 1024;

/// Folds records on several threads, each with its own copy of the game and its own instance of the engine.
///
/// ```
/// use host_harness::jobs::Workers;
/// use host_harness::{Engine, luau};
///
/// let source = "return { Name = 'Heroes', Default = { Gold = 100 }, Reducer = function(state) return state end }";
/// let load = || luau::game_from_source("hero.luau", source);
/// let workers = Workers::new(Engine::native(), &load);
/// ```
#[derive(Clone)]
pub struct Workers<'a> {
    engine: Engine,
    load: &'a (dyn Fn() -> Result<Game, Error> + Sync),
    /// How many threads fold. It starts as the number of cores.
    pub threads: NonZeroUsize,
}

impl<'a> Workers<'a> {
    /// Workers that each call `load` for their copy of the game.
    pub fn new(engine: Engine, load: &'a (dyn Fn() -> Result<Game, Error> + Sync)) -> Self {
        Self { engine, load, threads: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN) }
    }

    /// A copy of the game for this thread.
    pub(super) fn game(&self) -> Result<Game, Error> {
        (self.load)()
    }

    /// A folder for this thread.
    pub(super) fn folder(&self) -> Result<Renewed<'_>, Error> {
        Ok(Renewed { folder: Folder::new(&self.engine, &self.game()?)?, workers: self })
    }

    /// Gives `sink` what `work` makes of each item, in order. `start` makes each thread's own state, and an item comes
    /// with its size in bytes. If `items` fails, all that came before still reaches `sink`.
    pub(super) fn map<S, I: Send, O: Send>(
        &self,
        mut items: impl Iterator<Item = Result<(I, usize), JobError>>,
        start: impl Fn() -> Result<S, Error> + Sync,
        work: impl Fn(&mut S, I) -> O + Sync,
        mut sink: impl FnMut(O) -> Result<(), JobError>,
    ) -> Result<(), JobError> {
        let (queue, queued) = mpsc::channel::<(Vec<I>, mpsc::Sender<Result<Vec<O>, Error>>)>();
        let queued = Mutex::new(queued);
        let next = || queued.lock().ok()?.recv().ok();
        let serve = || {
            let mut state = start();
            while let Some((batch, reply)) = next() {
                let state = state.as_mut().map_err(|error| error.clone());
                // The job may have stopped listening.
                let _ = reply.send(state.map(|state| batch.into_iter().map(|item| work(state, item)).collect()));
            }
        };
        thread::scope(|scope| {
            // Dropped on every way out, which ends the threads.
            let queue = queue;
            for _ in 0..self.threads.get() {
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve)?;
            }
            let mut pending = VecDeque::new();
            loop {
                let (mut batch, (reply, replied)) = (Vec::new(), mpsc::channel());
                let ended = fill(&mut batch, &mut items);
                let _ = queue.send((batch, reply));
                pending.push_back(replied);
                // What is ready goes out at once, since a live store can take minutes to fill the queue.
                while let Some(oldest) = pending.front() {
                    let done = if ended.is_some() || pending.len() >= self.threads.get() * BATCHES_PER_THREAD {
                        oldest.recv().map_err(|_| Error::Engine("a worker stopped".into()))?
                    } else {
                        let Ok(done) = oldest.try_recv() else { break };
                        done
                    };
                    pending.pop_front();
                    done?.into_iter().try_for_each(&mut sink)?;
                }
                if let Some(ended) = ended {
                    return ended;
                }
            }
        })
    }
}

/// Fills `batch`, and says how `items` ended if it did.
fn fill<I>(
    batch: &mut Vec<I>,
    items: &mut impl Iterator<Item = Result<(I, usize), JobError>>,
) -> Option<Result<(), JobError>> {
    let mut bytes = 0;
    while batch.len() < BATCH_ITEMS_MAX && bytes < BATCH_BYTES_MAX {
        match items.next() {
            Some(Ok((item, size))) => {
                batch.push(item);
                bytes += size;
            }
            Some(Err(error)) => return Some(Err(error)),
            None => return Some(Ok(())),
        }
    }
    None
}

/// A folder that is replaced after a record stops its game or its engine, so that the next record starts clean.
pub(super) struct Renewed<'a> {
    folder: Folder,
    workers: &'a Workers<'a>,
}

impl Renewed<'_> {
    pub(super) fn run<T>(&mut self, task: impl FnOnce(&Folder) -> Result<T, Error>) -> Result<T, Error> {
        let result = task(&self.folder);
        if let Err(Error::Halted(_) | Error::Engine(_)) = result {
            *self = self.workers.folder()?;
        }
        result
    }
}
