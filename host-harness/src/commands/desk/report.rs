//! How the desk's commands tell what Ledger answered.

use std::io;

use host_harness::store::{Concern, Denial, Notice, Outcome, Reason};
use serde_json::{Value as Json, json};

use crate::commands::describe::describe_time;
use crate::commands::shell::Retry;
use crate::commands::status::Status;
use crate::commands::terminal::{note, plain, print_json};

/// The fields of a JSON answer that is `denial`.
pub fn denial_json(denial: &Denial) -> Json {
    let reason = denial.reason.to_string();
    json!({ "result": reason.to_lowercase(), "reason": reason, "cause": denial.cause })
}

/// Says each warning on standard error after `label`, and gives the same lines.
pub fn warn(label: &str, warnings: &[Notice]) -> Vec<String> {
    let describe = |notice: &Notice| match notice.concern {
        Concern::Tombstone { removable_after } => format!(
            "{}/{}: a tombstone remains, with the key's applied names. The second pass is due after {}: erase the \
             key again then to remove it. Erasing it sooner starts the wait again",
            notice.store,
            notice.key,
            describe_time(removable_after.ceil())
        ),
        Concern::Unfinished(_) => format!("{notice}; `ledger resettle` finishes it"),
        _ => notice.to_string(),
    };
    warnings.iter().map(describe).inspect(|line| note(format_args!("{label}: {}", plain(line)))).collect()
}

/// Gives the value of a read and its warnings to `show`, or else reports why there is none.
pub fn read<T>(
    outcome: Outcome<T>,
    json: bool,
    show: impl FnOnce(T, Vec<String>) -> anyhow::Result<()>,
) -> anyhow::Result<Status> {
    let warnings = warn("note", &outcome.warnings);
    match outcome.result {
        Ok(value) => show(value, warnings).map(|()| Status::Done),
        Err(denial) => Ok(denied_read(&denial, json)?),
    }
}

fn denied_read(denial: &Denial, json: bool) -> io::Result<Status> {
    note(plain(&denial.to_string()));
    let (mut answer, is_unresolved) = (denial_json(denial), denial.reason == Reason::Unresolved);
    if is_unresolved {
        Retry::with(None).tell(&mut answer);
    }
    if json {
        print_json(&answer)?;
    }
    Ok(if is_unresolved { Status::Unresolved } else { Status::Refused })
}

/// Says that a key holds nothing, and what `follows` from that.
pub fn note_missing(store: &str, key: &str, follows: &str) {
    note(format_args!("note: {store:?} has no key {key:?}, so {follows}"));
}
