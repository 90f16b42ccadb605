use std::fs;

use crate::support::*;

fn every_script_prints_its_recorded_output(engine: &str) {
    let files = fs::read_dir(format!("{ROOT}/vectors/scripts")).unwrap().map(|entry| entry.unwrap().path());
    let scripts: Vec<_> = files.filter(|file| file.extension().unwrap() == "luau").collect();
    assert!(!scripts.is_empty());
    for script in scripts {
        let ran = ledger(ROOT, &["run", script.to_str().unwrap(), "--seed", "1", "--engine", engine]);
        let expected = fs::read_to_string(script.with_extension("out")).unwrap();
        assert_eq!((ran.code, ran.out), (0, expected), "{}\n{}", script.display(), ran.err);
    }
}

#[test]
fn every_script_prints_its_recorded_output_natively() {
    every_script_prints_its_recorded_output("native");
}

#[test]
fn every_script_prints_its_recorded_output_in_wasm() {
    every_script_prints_its_recorded_output("wasm");
}
