//! Exit codes.

use std::process::ExitCode;

pub const HELP: &str = "\
Exit codes:
  0  done, or already done
  1  refused, or a record is bad, or a check found something
  2  the command could not run as it was given
  3  unresolved: a write may or may not have happened";

/// How a command ended. The worst of several is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    Refused = 1,
    Misuse = 2,
    Unresolved = 3,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}
