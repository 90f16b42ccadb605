//! The six records, their games, and what each folds to.

use std::path::{Path, PathBuf};

use host_harness::luau::project;
use host_harness::{Folder, Game};
use ledger_core::fold::Guards;
use ledger_core::record::Record;
use serde_json::Value as Json;

/// The workloads' names.
pub const NAMES: [&str; 6] = ["fresh", "small", "medium", "large", "names", "bookings"];

/// When the workloads' records end.
pub const NOW: f64 = 1_800_000_000.0;

/// The path of one of the workloads' files.
pub fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads").join(file)
}

/// The text of one of the workloads' files.
pub fn read(file: &str) -> String {
    std::fs::read_to_string(path(file)).expect("the workloads are in the checkout")
}

/// A stored record and its game.
pub struct Workload {
    /// The stored text.
    pub record: String,
    /// The game, with its Luau reducer, loaded as the commands load it.
    pub game: Game,
    expected: Json,
}

impl Workload {
    /// One of [`NAMES`].
    pub fn named(name: &str) -> Self {
        let expected =
            serde_json::from_str::<Json>(&read("expected.json")).expect("it is JSON")["workloads"][name].take();
        let file = |field: &str| expected[field].as_str().expect("a workload names its files");
        let game = project::load_game(path(file("game")), None).expect("the game loads");
        Self { record: read(file("record")), game, expected }
    }

    /// Panics unless `folder` folds and compacts the record as Ledger 4.0.6 did.
    pub fn verify(&self, folder: &Folder) {
        let digest = |state: ledger_core::value::View<'_>| {
            blake3::hash(&serde_json::to_vec(&state.sorted()).expect("the state is storable")).to_string()
        };
        let folded = folder.fold(self.record.as_str()).expect("the record folds");
        assert_eq!(folded.applied, vec![true; self.expected["ops"].as_u64().unwrap_or(0) as usize]);
        assert_eq!(folded.size().expect("the engine works").ok(), self.expected["measure"].as_u64());
        assert_eq!(digest(folded.state().expect("the engine works").view()), self.expected["state_blake3"]);

        let compaction = folder.compact(self.record.as_str(), Guards::On).expect("the record folds");
        let compacted = Record::parse(&compaction.expect("nothing blocks it").text).expect("it is a record");
        assert!(compacted.ops.is_empty());
        assert_eq!(compacted.seen.count(), self.expected["seen_after_compaction"]);
        assert_eq!(digest(compacted.snapshot.expect("it has a snapshot").view()), self.expected["state_blake3"]);
    }
}
