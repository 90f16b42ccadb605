//! Folds every record, for a caller to write out.

use ledger_core::Error;
use ledger_core::fold::{Refusal, Warning};
use ledger_core::record::Op;
use ledger_core::value::{Packed, View};

use super::source::Stored;
use super::workers::Renewed;
use super::{BadRecord, JobError, Progress, Source, Workers};
use crate::Folder;

/// The outcome of a whole export.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The records that gave a row.
    pub exported: u64,
    /// The records that gave none.
    pub bad: u64,
    /// The rows that leave something out, such as an op that this copy of the reducer refuses.
    pub doubtful: u64,
    /// The key of the first such row, and what it leaves out.
    pub first_doubt: Option<(String, Warning)>,
}

/// Gives `sink` what `render` makes of each key and its state, in the source's order. `render` runs on the workers.
///
/// ```no_run
/// use host_harness::jobs::{Source, Workers, export};
/// use host_harness::{Engine, Error, luau::project};
///
/// let load = || project::load_game("game.luau", None).map_err(|error| Error::Misuse(error.to_string()));
/// let (source, workers) = (Source::Dump("dump.jsonl".into()), Workers::new(Engine::wasm()?, &load));
/// let mut richest = 0.0_f64;
/// export::run(&source, &workers, &(), |_, state| Ok(state.get("Gold").as_number()), |gold| {
///     richest = richest.max(gold.ok().flatten().unwrap_or(0.0));
///     Ok(())
/// })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn run<T: Send>(
    source: &Source,
    workers: &Workers<'_>,
    progress: &dyn Progress,
    render: impl Fn(&str, View<'_>) -> Result<T, String> + Sync,
    mut sink: impl FnMut(Result<T, BadRecord>) -> std::io::Result<()>,
) -> Result<Summary, JobError> {
    let store = workers.game()?.definition().name.clone();
    let _still = source.hold_still()?;
    let work = |folder: &mut Renewed<'_>, Stored { key, text, .. }| {
        let folded = text.and_then(|text| folder.run(|folder| fold(folder, text)).map_err(|error| error.to_string()));
        match folded.and_then(|(state, doubt)| Ok((render(&key, state.view())?, doubt))) {
            Ok((row, doubt)) => (Ok(row), doubt.map(|warning| (key, warning))),
            Err(cause) => (Err(BadRecord { key, cause }), None),
        }
    };
    let mut summary = Summary::default();
    let count = |(row, doubt): (Result<T, BadRecord>, Option<_>)| {
        *if row.is_ok() { &mut summary.exported } else { &mut summary.bad } += 1;
        summary.doubtful += u64::from(doubt.is_some());
        summary.first_doubt = summary.first_doubt.take().or(doubt);
        Ok(sink(row)?)
    };
    workers.map(source.records(&store, progress)?, || workers.folder(), work, count)?;
    Ok(summary)
}

/// The state, and the first sign that it may not be the one that the game's servers see.
fn fold(folder: &Folder, text: String) -> Result<(Packed, Option<Warning>), Error> {
    let folded = folder.fold(text)?;
    let is_routine = |warning: &&Warning| match warning {
        Warning::Refused { kind, refusal, .. } => {
            *refusal == Refusal::NameKnown || Op::is_reserved_kind(kind.as_bytes())
        }
        _ => false,
    };
    Ok((folded.state()?, folded.warnings.iter().find(|warning| !is_routine(warning)).cloned()))
}
