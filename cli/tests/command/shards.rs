//! What is said of a sharded run.

use crate::*;

/// Runs some of four shards over `logs`, and returns the last summary.
fn convert(scratch: &Scratch, logs: &str, shards: &str) -> String {
    let line = format!("for n in {shards}; do tracemill convert {logs} -o lake --shard $n/4; done");
    scratch.sh(&line, 0).1.lines().last().unwrap().to_owned()
}

#[test]
fn verify_names_the_shards_that_never_finished() {
    let scratch = Scratch::new();
    scratch.copy("samples/darshan", "logs/first");
    assert!(convert(&scratch, "logs", "0 2").starts_with("shard 2/4: "));
    assert!(scratch.sh("tracemill verify lake", 1).0.contains("2 of 4 shards never finished (1/4, 3/4)"));
    convert(&scratch, "logs", "3 1");
    scratch.sh("tracemill verify lake", 0);

    // A shard that is run again begins no new run, unless the inputs are others.
    convert(&scratch, "logs", "3");
    scratch.sh("tracemill verify lake", 0);
    scratch.copy("samples/cube", "logs/second");
    convert(&scratch, "logs", "0 1 3");
    assert!(scratch.sh("tracemill verify lake", 1).0.contains("(2/4)"));
    scratch.copy("samples/h3lpr", "logs/third");
    convert(&scratch, "logs", "2 0 1 3");
    scratch.sh("tracemill verify lake", 0);
}

#[test]
fn only_a_run_over_the_same_inputs_or_more_makes_up_for_missing_shards() {
    let scratch = Scratch::new();
    scratch.copy("samples/darshan", "logs/monday");
    scratch.copy("samples/cube", "logs/tuesday");
    convert(&scratch, "logs/monday", "0");
    convert(&scratch, "logs/tuesday", "0 1 2 3");
    scratch.sh("tracemill convert logs/tuesday -o lake; tracemill compact lake", 0);
    scratch.sh("tracemill convert logs -o lake --include '*1001*'", 0);
    scratch.sh("tracemill verify lake", 1);
    scratch.sh("tracemill convert logs -o lake; tracemill verify lake", 0);
}

#[test]
fn a_shard_that_stops_early_has_not_finished() {
    let scratch = Scratch::new();
    scratch.copy(LOG, "logs/a.darshan");
    scratch.sh("tracemill convert logs -o lake --shard 0/1; tracemill verify lake", 0);
    scratch.put("logs/b.darshan", "");
    scratch.sh("tracemill convert logs -o lake --shard 0/1 --strict", 2);
    assert!(scratch.sh("tracemill verify lake", 1).0.contains("(0/1)"));
}
