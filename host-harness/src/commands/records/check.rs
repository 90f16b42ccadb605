//! `ledger check`

use std::path::PathBuf;

use anyhow::{Context, ensure};
use host_harness::Engine;
use host_harness::check::against::{Purpose, Reference};
use host_harness::check::{Cause, Checker, Comparison, Difference, Finding, compare_engines};

use super::files::{self, Source};
use crate::commands::describe::brief;
use crate::commands::game_options::{GameOptions, Loaded};
use crate::commands::status::Status;
use crate::commands::terminal::print_line;

/// Compare the two engines on records, and test that the game's code is deterministic
///
/// With no FILE it needs no game, and compares the engines on a built-in workload of every call.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ledger check --game game.luau record.json")]
pub struct Check {
    #[command(flatten)]
    game: GameOptions,
    /// Check this build of the WebAssembly module instead of the built-in one
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// Also compare with your own copy of the Luau Ledger package, in this folder
    #[arg(long, value_name = "DIR", requires = "files")]
    against: Option<PathBuf>,
    #[arg(value_name = "FILE", help = files::HELP)]
    files: Vec<PathBuf>,
}

impl Check {
    pub fn run(self) -> anyhow::Result<Status> {
        let wasm = match &self.module {
            Some(path) => Engine::from_module(&std::fs::read(path).with_context(|| path.display().to_string())?)?,
            None => Engine::wasm()?,
        };
        if self.files.is_empty() {
            ensure!(self.game.game.is_none(), "name the records to check with --game, or give neither");
            return check_workload(&wasm);
        }
        let loaded = self.game.load()?;
        let checker = Checker::new(&Engine::native(), &wasm, &loaded.game)?;
        // What the game read while it loaded is not its reducer's doing.
        loaded.project.server().take_nondeterminism();
        let reference = self.game.reference(self.against.as_deref(), Purpose::Comparing)?;
        let work = |record: String, source: &Source<'_>| check(&checker, &loaded, reference.as_ref(), &record, source);
        files::for_each_record(&self.files, work, |_, _| Ok(()))
    }
}

fn check_workload(wasm: &Engine) -> anyhow::Result<Status> {
    let Comparison { answers, requests, keys, difference } = compare_engines(&Engine::native(), wasm)?;
    if let Some(difference) = difference {
        print_line(format_args!("{}: {difference}", Cause::Engines))?;
        return Ok(Status::Refused);
    }
    print_line(format_args!("native and wasm agree on {answers} answers, {requests} requests and {keys} stored keys"))?;
    Ok(Status::Done)
}

fn check(
    checker: &Checker,
    loaded: &Loaded,
    reference: Option<&Reference>,
    record: &str,
    source: &Source<'_>,
) -> anyhow::Result<Status> {
    let finding = checker.check(record);
    let moving_sources = Vec::from_iter(loaded.project.server().take_nondeterminism());
    let name = source.name();
    if !moving_sources.is_empty() {
        print_line(format_args!("{name}: the reducer is not deterministic: it calls {}", moving_sources.join(", ")))?;
    }
    match finding {
        Finding::Failed(error) => return Err(error.into()),
        Finding::Differs(cause, difference) => {
            let sides = if cause == Cause::Engines { ["native", "wasm"] } else { ["one run", "another"] };
            print_line(format_args!("{name}: {cause}: {}", describe(&difference, sides)))?;
        }
        Finding::Agreed(observation) if moving_sources.is_empty() => {
            let explanation = &observation.explanation;
            explanation.warnings.iter().for_each(|warning| source.note(warning));
            if let Some(difference) = reference.map_or(Ok(None), |theirs| theirs.compare(record, &observation))? {
                let described = describe(&difference, ["both engines", "the original"]);
                print_line(format_args!("{name}: the original differs: {described}"))?;
                return Ok(Status::Refused);
            }
            let size = match (&explanation.bytes, reference) {
                (Err(_), _) => "unstorable".into(),
                (Ok(_), Some(theirs)) if !theirs.measures() => "the original gives no size".into(),
                (Ok(bytes), _) => format!("{bytes} bytes"),
            };
            let sides = if reference.is_some() { "native, wasm and the original" } else { "native and wasm" };
            let count = explanation.ops.len();
            print_line(format_args!(
                "{name}: {sides} agree on {count} ops, the state ({size}) and the compacted record"
            ))?;
            return Ok(Status::Done);
        }
        Finding::Agreed(_) => {}
    }
    Ok(Status::Refused)
}

fn describe(Difference { subject, op, change }: &Difference, [left, right]: [&str; 2]) -> String {
    let op = op.as_ref().map(|(position, op)| {
        let [id, kind] = op.view().get_all(["Id", "Kind"]).map(brief);
        format!("at op {position} ({id}, kind {kind}), ")
    });
    let path = if change.path.is_empty() { String::new() } else { format!(" at {}", change.path.join(".")) };
    let (before, after) = (brief(change.before.view()), brief(change.after.view()));
    format!("{}{subject}{path} is {before} on {left} and {after} on {right}", op.unwrap_or_default())
}
