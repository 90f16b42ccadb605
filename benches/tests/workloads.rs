//! The benchmarks time right answers.

use benches::rust_games;
use benches::workloads::{NAMES, Workload};
use host_harness::{Engine, Folder, Game};

#[test]
fn every_workload_folds_and_compacts_as_in_the_original() {
    for name in NAMES {
        let workload = Workload::named(name);
        let in_rust =
            rust_games::reducer(name).map(|rules| Game::rust(workload.game.definition().clone(), rules).unwrap());
        for game in [Some(workload.game.clone()), in_rust].iter().flatten() {
            for engine in [Engine::wasm().unwrap(), Engine::native()] {
                workload.verify(&Folder::new(&engine, game).unwrap());
            }
        }
    }
}
