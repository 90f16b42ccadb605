//! Goes through the records of some files, reporting the bad ones and going on.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use host_harness::Error;
use host_harness::input::{Items, Origin, Problem};
use host_harness::store::{Denial, Reason};

use crate::commands::status::Status;
use crate::commands::terminal;

pub const HELP: &str = "Records, Open Cloud entries or JSON strings, one or many to a file; - is standard input";

/// Where a record is.
pub struct Source<'a> {
    path: &'a Path,
    origin: Origin,
}

impl Source<'_> {
    /// The file and line, and the key if that is known.
    pub fn name(&self) -> String {
        let key = self.origin.id.as_ref().map(|id| format!(": key {id:?}")).unwrap_or_default();
        format!("{}:{}{key}", shown(self.path), self.origin.position.line)
    }

    /// Says something about the record on standard error.
    pub fn note(&self, message: impl Display) {
        terminal::note(terminal::plain(&format!("{}: {message}", self.name())));
    }
}

fn shown(path: &Path) -> impl Display {
    if path == "-" { Path::new("stdin") } else { path }.display()
}

/// Runs `work` on each record. A record that cannot be read, or that `work` fails on with an [`Error`], is reported on
/// standard error and then to `on_bad`, with the Ledger reason nearest to it.
pub fn for_each_record(
    paths: &[PathBuf],
    mut work: impl FnMut(String, &Source<'_>) -> anyhow::Result<Status>,
    mut on_bad: impl FnMut(&str, Reason) -> std::io::Result<()>,
) -> anyhow::Result<Status> {
    let mut worst = Status::Done;
    for path in paths {
        let mut bad = |problem: &Problem, reason| {
            let message = format!("{}:{problem}", shown(path));
            terminal::note(terminal::plain(&format!("error: {message}")));
            on_bad(&message, reason).map(|()| Status::Refused)
        };
        let mut items = match Items::open(path).map(Iterator::peekable) {
            Ok(items) => items,
            Err(error) => {
                terminal::note(format_args!("error: cannot open {}: {error}", shown(path)));
                worst = worst.max(Status::Misuse);
                continue;
            }
        };
        if items.peek().is_none() {
            terminal::note(format_args!("error: {} is empty, so there is no record in it", shown(path)));
            worst = worst.max(Status::Refused);
        }
        for item in items {
            worst = worst.max(match item {
                Err(problem) => bad(&problem, Reason::Invalid)?,
                Ok(item) => {
                    let source = Source { path, origin: item.origin };
                    match work(item.text, &source).map_err(anyhow::Error::downcast::<Error>) {
                        Ok(status) => status,
                        Err(Ok(error)) => bad(&source.origin.problem(&error), reason_for(error))?,
                        Err(Err(fatal)) => return Err(fatal),
                    }
                }
            });
        }
    }
    Ok(worst)
}

fn reason_for(error: Error) -> Reason {
    Denial::try_from(error).map_or(Reason::Unresolved, |denial| denial.reason)
}
