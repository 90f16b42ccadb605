//! Compares what two engines make of a record, and finds out whether the game's code is deterministic.

#[cfg(feature = "luau")]
pub mod against;
mod reshape;
mod workload;

use std::fmt;

use ledger_core::Error;
use ledger_core::fold::{Explanation, Guards, OpStory, Verdict};
use ledger_core::value::{Change, Packed, View, diff};

use crate::{Engine, Folder, Game};
pub use workload::{Comparison, compare_engines};

/// What is compared in place of a compacted record when there is none.
const NOT_COMPACTED: &str = "left as it is";

/// The first place where two runs on one record differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// What kind of result differs, such as "the verdict".
    pub subject: &'static str,
    /// The op it is about: its position from 1, and its fields.
    pub op: Option<(usize, Packed)>,
    /// The place inside that result, and what each run has there.
    pub change: Change,
}

/// Why the results for a record cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The game's code gave another result the second time.
    MovingState,
    /// The game's code gave another result on equal tables that iterate in another order.
    TableOrder,
    /// The game's code is steady, and the two engines disagree.
    Engines,
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::MovingState => "the reducer is not deterministic: a second run differs, so it reads an upvalue or something else that moves",
            Self::TableOrder => "the reducer is not deterministic: it depends on the order in which a table iterates",
            Self::Engines => "the engines differ",
        })
    }
}

/// Everything that one folder makes of one record.
pub struct Observation {
    /// One op at a time.
    pub explanation: Explanation,
    /// By the ordinary fold, which takes many ops at a time and measures only what is new.
    folded: Packed,
    compacted: Packed,
}

impl Observation {
    /// Explains, folds, measures and compacts `record`.
    pub fn of(folder: &Folder, record: &str) -> Result<Self, Error> {
        let explanation = folder.explain(record)?;
        let fold = folder.fold(record)?;
        let (state, applied) = (fold.state()?, Packed::table(fold.applied.iter().map(|&flag| flag.into()), []));
        let bytes = fold.size()?.map_or("unstorable".into(), |bytes| View::Number(bytes as f64));
        let folded = Packed::record([("applied", applied.view()), ("bytes", bytes), ("state", state.view())]);
        let compacted = match folder.compact(record, Guards::Off)? {
            Ok(compaction) => Packed::from_json(&compaction.text)?,
            Err(_) => View::from(NOT_COMPACTED).into(),
        };
        Ok(Self { explanation, folded, compacted })
    }
}

fn first_change(subject: &'static str, left: View<'_>, right: View<'_>) -> Option<Difference> {
    diff(left, right).into_iter().next().map(|change| Difference { subject, op: None, change })
}

fn compare_ops(left: &OpStory, right: &OpStory) -> Option<Difference> {
    // An error's text may hold an address, so only the outcome counts.
    let outcome = |story: &OpStory| match story.verdict {
        Verdict::Applied => View::from("applied"),
        Verdict::Parked => "parked".into(),
        Verdict::Refused(_) => "refused".into(),
    };
    first_change("the verdict", outcome(left), outcome(right)).or_else(|| {
        let mut position = 0;
        let (ours, theirs) = loop {
            match (left.changes.get(position), right.changes.get(position)) {
                (None, None) => return None,
                (Some(ours), Some(theirs)) if ours.path == theirs.path => {
                    if let Some(mut inner) = first_change("the state", ours.after.view(), theirs.after.view()) {
                        inner.change.path.splice(..0, ours.path.clone());
                        return Some(inner);
                    }
                }
                unlike => break unlike,
            }
            position += 1;
        };
        // One run changed a place that the other left as it was.
        let change = match ours.filter(|ours| right.changes.iter().all(|theirs| theirs.path != ours.path)) {
            Some(ours) => Change { path: ours.path.clone(), before: ours.after.clone(), after: ours.before.clone() },
            None => theirs?.clone(),
        };
        Some(Difference { subject: "the state", op: None, change })
    })
}

/// The first difference between two runs on one record. Failing in the same way is no difference.
pub fn compare(left: &Result<Observation, Error>, right: &Result<Observation, Error>) -> Option<Difference> {
    let (Ok(left), Ok(right)) = (left, right) else {
        let outcome = |run: &Result<_, Error>| run.as_ref().map_or_else(Error::to_string, |_| "a state".into());
        return first_change("the outcome", outcome(left).as_str().into(), outcome(right).as_str().into());
    };
    let ops = left.explanation.ops.iter().zip(&right.explanation.ops).enumerate();
    let mut op_differences = ops.filter_map(|(index, (left, right))| {
        compare_ops(left, right).map(|difference| Difference { op: Some((index + 1, left.op.clone())), ..difference })
    });
    first_change("the starting state", left.explanation.start.view(), right.explanation.start.view())
        .or_else(|| op_differences.next())
        .or_else(|| first_change("the fold", left.folded.view(), right.folded.view()))
        .or_else(|| first_change("the compacted record", left.compacted.view(), right.compacted.view()))
}

/// Checks the records of one game on two engines.
///
/// ```
/// use host_harness::check::{Cause, Checker, Finding};
/// use host_harness::{Engine, luau};
///
/// let game = luau::game_from_source("counter.luau", r#"
///     local runs = 0
///     return { Name = "Heroes", Default = {}, Reducer = function() runs += 1 return { Runs = runs } end }
/// "#)?;
/// let checker = Checker::new(&Engine::native(), &Engine::wasm()?, &game)?;
/// let finding = checker.check(r#"{"Ops": [{"Id": "a:1", "Kind": "Go"}]}"#);
/// assert!(matches!(finding, Finding::Differs(Cause::MovingState, _)));
/// # Ok::<(), host_harness::Error>(())
/// ```
pub struct Checker {
    first: Folder,
    second: Folder,
    first_engine: Engine,
    /// With tables of other capacities. A folder keeps its last states in the game's VM, so these get one for a run.
    reshaped: Vec<Game>,
}

/// What a check came to.
pub enum Finding {
    /// Every run agrees with this one.
    Agreed(Box<Observation>),
    /// Every run fails in this way, or we had to stop one.
    Failed(Error),
    /// Two runs differ. The first engine's side is the change's `before`.
    Differs(Cause, Difference),
}

impl Checker {
    /// A checker that compares the `first` engine with the `second`.
    pub fn new(first: &Engine, second: &Engine, game: &Game) -> Result<Self, Error> {
        let (first_engine, reshaped) = (first.clone(), reshape::variants(game)?);
        Ok(Self { first: Folder::new(first, game)?, second: Folder::new(second, game)?, first_engine, reshaped })
    }

    /// Runs `record` every way. The game's code is tried first, since engines can only be compared on steady code.
    pub fn check(&self, record: &str) -> Finding {
        let reference = Observation::of(&self.first, record);
        if let Err(halted @ Error::Halted(_)) = reference {
            return Finding::Failed(halted);
        }
        let plain = [(Cause::MovingState, &self.first), (Cause::Engines, &self.second)];
        let plain = plain.into_iter().map(|(cause, folder)| (cause, Observation::of(folder, record)));
        let reshaped = self.reshaped.iter().map(|game| {
            let folder = Folder::new(&self.first_engine, game);
            (Cause::TableOrder, folder.and_then(|folder| Observation::of(&folder, record)))
        });
        for (cause, other) in plain.chain(reshaped) {
            // A run that we stopped says nothing about the game or the engines.
            if let Err(halted @ Error::Halted(_)) = other {
                return Finding::Failed(halted);
            }
            if let Some(difference) = compare(&reference, &other) {
                // Code that moves only now and then can pass the second run, and would put the blame elsewhere.
                let moved = compare(&reference, &Observation::of(&self.first, record)).is_some();
                return Finding::Differs(if moved { Cause::MovingState } else { cause }, difference);
            }
        }
        reference.map_or_else(Finding::Failed, |observation| Finding::Agreed(Box::new(observation)))
    }
}
