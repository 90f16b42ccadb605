//! Folds every record, for a caller to write out.

use ledger_core::value::View;

use super::source::Stored;
use super::workers::Renewed;
use super::{BadRecord, JobError, Progress, Source, Workers};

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
) -> Result<(), JobError> {
    let store = workers.game()?.definition().name.clone();
    let _still = source.hold_still()?;
    let work = |folder: &mut Renewed<'_>, Stored { key, text, .. }| {
        let state = text.and_then(|text| folder.run(|folder| folder.fold(text)?.state()).map_err(|e| e.to_string()));
        state.and_then(|state| render(&key, state.view())).map_err(|cause| BadRecord { key, cause })
    };
    workers.map(source.records(&store, progress)?, || workers.folder(), work, |row| Ok(sink(row)?))
}
