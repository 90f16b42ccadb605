//! Reads stored records through a game, with no datastore.

use ledger_core::Error;
use ledger_core::fold::{Compaction, Explanation, Guards, Obstacle, Warning};
use ledger_core::machine::{Answer, Call, GameId, StateId};
use ledger_core::value::{Packed, Unstorable};

use crate::engine::Instance;
use crate::{Engine, Game};

/// Makes `$call` on `$instance`, and takes the contents of the one kind of answer it has.
macro_rules! ask {
    ($instance:expr, $call:expr, $kind:path) => {
        match $instance.call_now($call)? {
            $kind(contents) => Ok(contents),
            _ => Err(Error::Engine("it gave the wrong kind of answer".into())),
        }
    };
}

/// Folds, explains and compacts the records of one game.
///
/// ```
/// use host_harness::{Engine, Folder, luau};
///
/// let game = luau::game_from_source("hero.luau", r#"
///     return {
///         Name = "Heroes",
///         Default = { Gold = 100 },
///         Reducer = function(state, op) return { Gold = state.Gold + op.Amount } end,
///     }
/// "#)?;
/// let folder = Folder::new(&Engine::wasm()?, &game)?;
/// let folded = folder.fold(r#"{"Ops": [{"Id": "a:1", "Kind": "Earn", "Amount": 5}]}"#)?;
/// assert_eq!(folded.state()?.to_json()?, r#"{"Gold":105}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Folder {
    instance: Instance,
    game: GameId,
}

/// A folded record. Its state stays with the engine and the reducer until it is asked for.
pub struct Folded {
    /// Whether each well-formed op applied. A parked leg did not.
    pub applied: Vec<bool>,
    /// Refused and parked ops, and whatever makes the record unsafe to write.
    pub warnings: Vec<Warning>,
    instance: Instance,
    state: StateId,
}

impl Folder {
    /// A folder with its own instance of `engine`.
    pub fn new(engine: &Engine, game: &Game) -> Result<Self, Error> {
        let instance = Instance::new(engine)?;
        Ok(Self { game: instance.define(game)?, instance })
    }

    /// Folds the stored text of a record.
    pub fn fold(&self, record: impl Into<String>) -> Result<Folded, Error> {
        let state = self.instance.next_number();
        let call = Call::Fold { game: self.game, record: record.into(), into: state };
        let report = ask!(self.instance, call, Answer::Folded)?;
        Ok(Folded { applied: report.applied, warnings: report.warnings, instance: self.instance.clone(), state })
    }

    /// What one compaction would store, whether or not one is due, or why the record would be left as it is.
    pub fn compact(&self, record: impl Into<String>, guards: Guards) -> Result<Result<Compaction, Obstacle>, Error> {
        ask!(self.instance, Call::Compact { game: self.game, record: record.into(), guards }, Answer::Compacted)
    }

    /// Folds a record one op at a time, and gives all there is to say about it.
    pub fn explain(&self, record: impl Into<String>) -> Result<Explanation, Error> {
        let call = Call::Explain { game: self.game, record: record.into() };
        ask!(self.instance, call, Answer::Explained).map(|explanation| *explanation)
    }
}

impl Folded {
    /// A copy of the state.
    pub fn state(&self) -> Result<Packed, Error> {
        ask!(self.instance, Call::Pack { state: self.state }, Answer::Value)
    }

    /// The state's size, if it can be stored.
    pub fn size(&self) -> Result<Result<u64, Unstorable>, Error> {
        ask!(self.instance, Call::Measure { state: self.state }, Answer::Size)
    }
}

impl Drop for Folded {
    fn drop(&mut self) {
        // An engine that has failed keeps nothing worth releasing.
        let _ = self.instance.call_now(Call::Release { state: self.state });
    }
}
