//! `Resettle` as a command makes it.
//!
//! One pass is `Busy` if it ends a reservation or has over 32 things to finish, and no sweep comes after a command. So
//! the call is repeated for as long as it changes the key.

use host_harness::store::{Key, Outcome, Reason, Store};
use host_harness::{Error, Folder};
use ledger_core::books::BookField;

use super::setup::Desk;

/// A bound, since a player who is in the game can change a busy key for ever.
const PASSES_MAX: usize = 32;

const BOOKS: [(BookField, &str); 2] = [(BookField::Held, "holds"), (BookField::Booked, "reservations")];

/// The outcome of the last pass. The cause of a `Busy` also says what all of them did, and what to do next.
pub fn run_passes(desk: &Desk, store: &Store, key: &Key) -> Result<Outcome<()>, Error> {
    let stored =
        || desk.wait_for(store.stored(key.clone())).map(|read| read.result.ok().flatten().map(|entry| entry.text));
    let first = stored()?;
    let (mut last, mut passes) = (first.clone(), 0);
    loop {
        let mut outcome = desk.wait_for(store.resettle(key.clone()))?;
        let Some(busy) = outcome.result.as_mut().err().filter(|denial| denial.reason == Reason::Busy) else {
            return Ok(outcome);
        };
        let now = stored()?;
        passes += 1;
        let left = if now == last {
            format!("{}. `ledger explain --key` shows what is left and until when; run this again then", busy.cause)
        } else if passes == PASSES_MAX {
            "one run takes on no more, so run it again for the rest".into()
        } else {
            last = now;
            continue;
        };
        busy.cause = progress(&desk.folder(&desk.loaded.game)?, first, now).unwrap_or_default() + &left;
        return Ok(outcome);
    }
}

/// How the key's books differ between two of its records, if both can be folded.
fn progress(folder: &Folder, before: Option<String>, after: Option<String>) -> Option<String> {
    let [before, after] = [before?, after?].map(|record| folder.fold(record).and_then(|folded| folded.state()).ok());
    let states = [before?, after?];
    let changed = BOOKS.into_iter().filter_map(|(book, name)| {
        let tables = states.each_ref().map(|state| state.view().get(book.name()).as_table());
        let [before, after] = tables.map(|table| table.map_or(0, |table| table.entries().count()));
        (before != after).then(|| format!("open {name} go from {before} to {after}; "))
    });
    Some(changed.collect())
}
