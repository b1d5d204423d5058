//! libFuzzer on the target that `FUZZ_TARGET` names. One program serves all, so that it is linked once.
#![no_main]

use std::sync::LazyLock;

use tracemill_fuzz_targets::{Target, named};

static TARGET: LazyLock<Target> =
    LazyLock::new(|| named(&std::env::var("FUZZ_TARGET").expect("a target's name in FUZZ_TARGET")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| (TARGET.check)(input));
