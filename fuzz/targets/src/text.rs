//! The formats that are text: TAU, Global Arrays and H3LPR.

use tracemill::h3lpr::PerRank;
use tracemill::testing::check_any_input;

use crate::{Target, check_as, samples};

pub(crate) const TARGETS: &[Target] = &[
    Target {
        name: "tau_xml",
        check: |input| check_as("tau", "tauprofile.xml", input),
        seeds: || shortened(samples("tau", |name| name == "tauprofile.xml" || name.starts_with("snapshot."))),
    },
    Target {
        name: "tau_text",
        check: |input| check_as("tau", "profile.0.0.0", input),
        seeds: || samples("tau", |name| name.starts_with("profile.")),
    },
    Target {
        name: "ga_process",
        check: check_process,
        seeds: || shortened(samples("ga", |name| name.starts_with("00") || name.starts_with("distrib."))),
    },
    Target {
        name: "ga_merged",
        check: |input| check_as("ga", "adjust.ed", input),
        seeds: || shortened(samples("ga", |name| name == "adjust.ed")),
    },
    Target { name: "h3lpr", check: check_timers, seeds: timer_files },
];

/// Each text, and a copy with at most a few lines of each run of like ones.
fn shortened(texts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    const LINES_PER_RUN: usize = 4;
    let kind = |line: &[u8]| if line.starts_with(b"<") { line.get(..4).map(<[u8]>::to_vec) } else { None };
    let shorten = |text: &Vec<u8>| {
        let lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
        let runs = lines.chunk_by(|a, b| kind(a) == kind(b));
        runs.flat_map(|run| run[..run.len().min(LINES_PER_RUN)].concat()).collect()
    };
    texts.iter().map(shorten).chain(texts.clone()).collect()
}

fn check_process(input: &[u8]) {
    for name in ["000", "distrib.-1000"] {
        check_as("ga", name, input);
    }
    assert!(tracemill::ga::events(input).count() <= input.len());
}

fn timer_files() -> Vec<Vec<u8>> {
    let per_rank = b"rank,path,time,count\n0,main,2.5,1\n1,\"main/a\\/b,c\",0.5,3\n";
    [samples("h3lpr", |_| true), vec![per_rank.to_vec()]].concat()
}

fn check_timers(input: &[u8]) {
    check_as("h3lpr", "run_time.csv", input);
    check_any_input("ranks.csv", input, |scan| {
        scan.with_format(PerRank::default()).only_format("h3lpr-ranks").expect("the format was added")
    });
}
