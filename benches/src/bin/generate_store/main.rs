//! Writes a local store of records like the small workload, with planted problems, to measure the jobs on.
//!
//! `generate_store FILE RECORDS` prints the `kind key` of each finding that an audit at 1800000000 must give.

mod planted;

use std::error::Error;

use host_harness::datastore::Sqlite;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [file, records] = arguments.as_slice() else { return Err("usage: generate_store FILE RECORDS".into()) };
    let store = Sqlite::open(file)?;
    if !store.datastores()?.is_empty() {
        return Err(format!("{file} holds data already").into());
    }
    planted::fill(&store, records.parse()?)?.iter().for_each(|finding| println!("{finding}"));
    Ok(())
}
