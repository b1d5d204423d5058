//! Each parser, aggregator and the Parquet sink by itself, on one thread and from memory.

use std::io::sink;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use divan::Bencher;
use divan::counter::{BytesCount, ItemsCount};
use tracemill::arrow_array::RecordBatch;
use tracemill::profile::Profiles;
use tracemill::{Aggregator, Input, Printer, Scan, SourceInfo, Style, Table, cube, darshan, ga, h3lpr, tau};
use tracemill_benches::{self as generate};

/// A file, and its largest table.
struct Sample {
    name: &'static str,
    bytes: Arc<[u8]>,
    table: &'static Table,
}

fn stored(path: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../samples").join(path)).unwrap()
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    bytes
}

const NAMES: [&str; 7] = ["counters", "dxt", "cube", "tau-xml", "tau-text", "ga", "h3lpr"];

static SAMPLES: LazyLock<[Sample; 7]> = LazyLock::new(|| {
    let log = stored("darshan/runtime/demo_simulate_id1003-10189_12-25-51309-7289093167348506181_1.darshan");
    let merged = String::from_utf8(stored("tau/callpaths/tauprofile.xml")).unwrap();
    let sample = |name, bytes: Vec<u8>, table| Sample { name, bytes: bytes.into(), table };
    [
        sample("a.darshan", generate::darshan::widen(&log, 500), &darshan::POSIX),
        sample("a.darshan", generate::darshan::dxt_log(16, 10_000), &darshan::DXT),
        sample("a.cubex", written(|out| generate::cube::dense(100, 512, out)), &cube::VALUES),
        sample(
            "tauprofile.xml",
            written(|out| generate::text::repeat_tau_ranks(&merged, 4_000_000, out)),
            &tau::TIMERS,
        ),
        sample("profile.0.0.0", stored("tau/multi/MULTI__TIME/profile.0.0.0"), &tau::TIMERS),
        sample("000", written(|out| generate::text::ga_process(0, 200_000, out)), &ga::EVENTS),
        sample("a_time.csv", stored("h3lpr/nested_time.csv"), &h3lpr::TIMERS),
    ]
});

impl Sample {
    fn named(name: &str) -> &'static Self {
        &SAMPLES[NAMES.iter().position(|&known| known == name).unwrap()]
    }

    fn scan(&self) -> Scan {
        Scan::new([Input::bytes(self.name, self.bytes.clone())]).threads(1)
    }
}

#[divan::bench(args = NAMES)]
fn parse(bencher: Bencher<'_, '_>, name: &str) {
    let sample = Sample::named(name);
    let read = || sample.scan().read(sample.table.all()).unwrap().count();
    bencher.counter(BytesCount::of_slice(&sample.bytes)).bench(read);
}

#[divan::bench(args = NAMES)]
fn parquet(bencher: Bencher<'_, '_>, name: &str) {
    let sample = Sample::named(name);
    let batch = sample.scan().read(sample.table.all()).unwrap().next().unwrap().unwrap();
    bencher
        .counter(ItemsCount::new(batch.num_rows()))
        .bench(|| Printer::print(&batch, Style::Parquet, sink()).unwrap());
}

/// Times the folding of batches that were parsed beforehand.
fn fold<A: Aggregator<Total: Send>>(bencher: Bencher<'_, '_>, name: &str, aggregator: A) {
    let sample = Sample::named(name);
    let (needs, tables) = (aggregator.needs().unwrap(), sample.scan().tables());
    // The scan's order puts definitions before their uses.
    let needs = tables.iter().filter_map(|table| needs.iter().find(|needed| needed.table() == table));
    let batches: Vec<(_, RecordBatch)> = needs
        .flat_map(|needed| {
            sample.scan().read(needed.clone()).unwrap().map(|batch| (needed.table(), batch.unwrap()))
        })
        .collect();
    bencher
        .counter(ItemsCount::new(batches.iter().map(|(_, batch)| batch.num_rows()).sum::<usize>()))
        .bench_local(|| {
            let (mut part, mut total) = Default::default();
            batches.iter().for_each(|(table, batch)| aggregator.fold(&mut part, table, batch).unwrap());
            aggregator.merge(&mut total, &SourceInfo::default(), part).unwrap();
            aggregator.finish(total).unwrap()
        });
}

#[divan::bench(args = ["totals", "jobs", "files", "io", "reduce", "cube flat", "tau metadata", "ga stats"])]
fn aggregate(bencher: Bencher<'_, '_>, name: &str) {
    let all = darshan::Filter::default;
    match name {
        "totals" => fold(bencher, "counters", darshan::Totals::default()),
        "jobs" => fold(bencher, "counters", darshan::Jobs::new(all(), Default::default(), None)),
        "files" => fold(bencher, "counters", darshan::Files::new(all(), Default::default(), None)),
        "io" => fold(bencher, "counters", darshan::Io::new(darshan::IoKey::ALL.to_vec(), all())),
        "reduce" => fold(bencher, "counters", darshan::Reduce::new(darshan::Module::Posix).unwrap()),
        "cube flat" => fold(bencher, "cube", cube::Flat::new(Vec::new(), None)),
        "tau metadata" => fold(bencher, "tau-xml", tau::EffectiveMetadata::default()),
        _ => fold(bencher, "ga", ga::Stats::default()),
    }
}

#[divan::bench(args = NAMES)]
fn profile(bencher: Bencher<'_, '_>, name: &str) {
    fold(bencher, name, Profiles::new(&Sample::named(name).scan(), None).unwrap());
}

fn main() {
    divan::main();
}
