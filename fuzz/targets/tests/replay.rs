//! Replays the starting inputs, and every input that once showed a fault.

use std::path::Path;

use tracemill_benches::files_under;

#[test]
fn starting_inputs_pass() {
    for target in tracemill_fuzz_targets::all() {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{} has no starting input", target.name);
        seeds.iter().for_each(|seed| (target.check)(seed));
    }
}

#[test]
fn kept_inputs_pass() {
    let kept: Vec<_> = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../regressions")).collect();
    assert!(!kept.is_empty());
    for path in kept {
        println!("{}", path.display());
        let target = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
        (tracemill_fuzz_targets::named(target).check)(&std::fs::read(&path).unwrap());
    }
}
