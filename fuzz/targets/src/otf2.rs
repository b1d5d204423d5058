//! OTF2. A mutation of a whole trace seldom gets past its definitions, so one target keeps those sound.

use std::sync::LazyLock;

use tracemill_benches::files_under;
use tracemill_benches::tar::archive;

use crate::{Target, check_as, parts, samples, samples_folder};

pub(crate) const TARGETS: &[Target] = &[
    Target {
        name: "otf2_trace",
        check: |input| check_as("otf2", "trace.tar", &archive(&parts::files(input))),
        seeds: traces,
    },
    Target {
        name: "otf2_events",
        check: check_events,
        seeds: || samples("otf2", |name| name.ends_with(".evt")),
    },
];

fn files_of(trace: &str) -> Vec<(String, Vec<u8>)> {
    let folder = samples_folder("otf2").join(trace);
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&folder).expect("it lies there").to_string_lossy().into_owned();
        (name, std::fs::read(path).expect("a readable sample"))
    };
    files_under(&folder).map(read).collect()
}

fn traces() -> Vec<Vec<u8>> {
    let names = [
        "all_records",
        "big_endian",
        "clocks",
        "comm_groups",
        "comms",
        "future",
        "metrics_io",
        "sampling",
        "stacks",
        "tasks",
    ];
    let as_parts =
        |trace| Vec::from_iter(files_of(trace).iter().map(|(name, content)| parts::file(name, content)));
    names.map(|trace| parts::join(&as_parts(trace))).into()
}

/// The input is the events of two threads of a trace that has every kind of definition.
fn check_events(input: &[u8]) {
    static SOUND: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| files_of("all_records"));
    let is_replaced = |name: &str| ["traces/0.evt", "traces/4294967297.evt"].contains(&name);
    let files = Vec::from_iter(
        SOUND.iter().map(|(name, content)| (name.as_str(), if is_replaced(name) { input } else { content })),
    );
    check_as("otf2", "trace.tar", &archive(&files));
    let (_, anchor) = files.iter().find(|(name, _)| name.ends_with(".otf2")).expect("an anchor");
    assert!(tracemill::otf2::events(anchor, input).count() <= input.len() + 1);
}
