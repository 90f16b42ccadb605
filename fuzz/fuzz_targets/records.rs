//! Stored text through the fold and compaction, and as a transaction's marker.
#![no_main]

use host_harness::{Engine, Folder, Game};
use ledger_core::fold::{Definition, Guards};
use ledger_core::protocols::Marker;
use ledger_core::record::Record;
use ledger_core::value::Table;
use ledger_core::world::datastore::{Entry, Stamp};

/// Sets any field to any value, the books included.
fn set(state: &Table, op: &Table) -> Option<Table> {
    let mut next = state.clone();
    next.set(op["Field"].as_str()?, op["Value"].clone());
    Some(next)
}

thread_local! {
    static FOLDERS: [Folder; 2] = [None, Some("Coins".into())].map(|balance| {
        let definition = Definition { balance, ..Definition::new("Fuzz", Table::from_iter([("Coins", 50), ("Stock", 10)])) };
        Folder::new(&Engine::native(), &Game::rust(definition, set).unwrap()).unwrap()
    });
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(marker) = Marker::parse(&Entry { text: text.into(), stamp: Stamp { tag: String::new(), written_at: 0.0 } }) {
        marker.places();
    }
    FOLDERS.with(|folders| {
        for folder in folders {
            let Ok(folded) = folder.fold(text) else { continue };
            assert_eq!(folded.size().unwrap().ok(), folded.state().unwrap().view().measure().ok());
            assert_eq!(folder.explain(text).unwrap().ops.len(), folded.applied.len());
            if let Ok(compaction) = folder.compact(text, Guards::Off).unwrap() {
                // An op may have put the sign of a later Ledger in the state.
                let Ok(compacted) = Record::parse(&compaction.text) else {
                    return assert!(serde_json::from_str::<&serde_json::value::RawValue>(&compaction.text).is_ok());
                };
                assert_eq!(compacted.ops.len() + compaction.absorbed as usize, folded.applied.len());
                assert!(Record::parse(text).unwrap().ops.iter().all(|op| compacted.carries(op.id())));
            }
        }
    });
});
