//! Records, folds and compactions, on both engines.

mod vectors;

use host_harness::Engine;

fn engines() -> [Engine; 2] {
    [Engine::native(), Engine::wasm().unwrap()]
}
