#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tracemill_fuzz_targets::check(env!("CARGO_BIN_NAME"), input));
