//! Random valid inputs of each format are written, and must read back as they were made.

use std::fmt::Write;

use fastrand::Rng;
use tracemill::darshan::Module;
use tracemill_benches::cube::{anchor, index, metric};
use tracemill_benches::darshan::{DXT_POSIX, FILE_ID, STDIO, deflate, log};
use tracemill_benches::tar::archive;
use tracemill_parsers::darshan::counters::Storage;

use crate::*;

const CASES: u64 = 40;

/// `write` gives a file, and the rows that `columns` of `table` must then have.
#[track_caller]
fn check(name: &str, table: &str, columns: &[&str], write: impl Fn(&mut Rng) -> (Vec<u8>, Vec<Vec<String>>)) {
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let (bytes, mut expected) = write(&mut random);
        let scan = Scan::new([Input::bytes(name, bytes)]).threads(random.usize(1..3));
        let read =
            Snapshot::of(scan.window_bytes(random.usize(1..5000)).batch_bytes(random.usize(1..50_000)))
                .unwrap();
        assert_eq!(verdict(&read).0, "ok", "seed {seed}: {:?}", verdict(&read));
        let cells = |row: &std::collections::BTreeMap<_, String>| {
            columns.iter().map(|&column| row[column].clone()).collect()
        };
        let mut found: Vec<Vec<_>> = read.rows(table).iter().map(cells).collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "seed {seed}");
    }
}

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

/// A multiple of 1/8, so that sums are exact and the text is short.
fn eighths(random: &mut Rng) -> f64 {
    f64::from(random.u32(1..1 << 20)) / 8.0
}

fn float(value: f64) -> String {
    format!("{value:?}")
}

/// Depths in pre-order, from 0.
fn tree(random: &mut Rng) -> Vec<usize> {
    let mut depths = vec![0];
    (0..random.usize(..30)).for_each(|node| depths.push(random.usize(1..=depths[node] + 1)));
    depths
}

fn name(random: &mut Rng, number: usize) -> String {
    let pieces = ["f", "é", "<T>", "&", "(int, char*)", "::", "'", "日本"];
    format!(
        "n{number}_{}",
        (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()
    )
}

/// The bytes as zlib streams that end anywhere, even inside a record.
fn streams(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    bytes.chunks(random.usize(50..4000)).flat_map(deflate).collect()
}

#[test]
fn darshan_counters() {
    let counters = Module::Stdio.counters();
    let columns: Vec<_> = ["rank"].into_iter().chain(counters.iter().map(|counter| &*counter.name)).collect();
    check("a.darshan", "darshan_stdio", &columns, |random| {
        let (mut bytes, mut rows) = (Vec::new(), Vec::new());
        for rank in 0..random.u64(1..40) {
            let values =
                counters.iter().map(|counter| match (counter.storage, eighths(random), random.i64(0..)) {
                    (Storage::Float, value, _) => (value.to_bits(), float(value)),
                    _ if random.u8(..8) == 0 => (u64::MAX, String::new()),
                    (_, _, value) => (value as u64, value.to_string()),
                });
            let (words, texts): (Vec<_>, Vec<_>) =
                [(rank, rank.to_string())].into_iter().chain(values).unzip();
            bytes.extend([FILE_ID].into_iter().chain(words).flat_map(u64::to_le_bytes));
            rows.push(texts);
        }
        (log(40, &[(STDIO, streams(random, &bytes))]), rows)
    });
}

#[test]
fn darshan_traces() {
    check("a.darshan", "darshan_dxt", &["rank", "op", "offset", "length", "start_s", "end_s"], |random| {
        let (mut words, mut rows) = (Vec::new(), Vec::new());
        for rank in 0..random.u64(1..6) {
            let (writes, reads) = (random.u64(..60), random.u64(..60));
            words.extend([FILE_ID, rank, 0, u64::from(b'h'), 0, 0, 0, 0, 0, 0, 0, writes, reads]);
            for segment in 0..writes + reads {
                let (offset, length, start) = (random.u64(..1 << 62), random.u64(..1 << 40), eighths(random));
                let (end, op) = (start + eighths(random), if segment < writes { "write" } else { "read" });
                words.extend([offset, length, start.to_bits(), end.to_bits()]);
                rows.push(cells![rank, op, offset, length, float(start), float(end)]);
            }
        }
        let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        (log(6, &[(DXT_POSIX, streams(random, &bytes))]), rows)
    });
}

#[test]
fn cube() {
    check("a.cubex", "cube_values", &["cnode_id", "location_id", "inclusive", "exclusive"], |random| {
        let (depths, locations) = (tree(random), random.usize(1..9));
        let stored: Vec<_> = (0..depths.len() as u32).filter(|&cnode| cnode == 0 || random.bool()).collect();
        let (mut own, mut data) = (vec![vec![0.0; locations]; depths.len()], b"CUBEX.DATA".to_vec());
        for &cnode in &stored {
            own[cnode as usize].fill_with(|| eighths(random));
            data.extend(own[cnode as usize].iter().flat_map(|value| value.to_le_bytes()));
        }
        let mut rows = Vec::new();
        for (cnode, location) in
            (0..depths.len() * locations).map(|cell| (cell / locations, cell % locations))
        {
            let below = (cnode + 1..depths.len()).take_while(|&other| depths[other] > depths[cnode]);
            let inclusive: f64 = below.chain([cnode]).map(|each| own[each][location]).sum();
            rows.extend(
                (inclusive > 0.0)
                    .then(|| cells![cnode, location, float(inclusive), float(own[cnode][location])]),
            );
        }
        let anchor = anchor(&metric(0, "time", "EXCLUSIVE", "DOUBLE", ""), &depths, locations);
        let mut members =
            [("0.data", &data[..]), ("0.index", &index(&stored)), ("anchor.xml", anchor.as_bytes())];
        random.shuffle(&mut members);
        (archive(&members), rows)
    });
}

const TAU_COLUMNS: &[&str] = &["node", "name", "calls", "exclusive", "inclusive"];

#[test]
fn tau_text() {
    check("profile.0.0.0", "tau_timers", TAU_COLUMNS, |random| {
        let (count, mut rows) = (random.usize(1..40), Vec::new());
        let mut text =
            format!("{count} templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n");
        for timer in 0..count {
            let (name, calls, own, total) =
                (name(random, timer), random.u32(1..), eighths(random), eighths(random));
            writeln!(text, "\"{name}\" {calls} 0 {own} {total:E} 0 GROUP=\"TAU_USER\" ").unwrap();
            rows.push(cells![0, name, float(calls.into()), float(own), float(total)]);
        }
        ((text + "0 aggregates\n").into(), rows)
    });
}

#[test]
fn tau_xml() {
    check("tauprofile.xml", "tau_timers", TAU_COLUMNS, |random| {
        let names: Vec<_> = (0..random.usize(1..20)).map(|timer| name(random, timer)).collect();
        let mut xml =
            "<profile_xml>\n<definitions thread=\"*\">\n<metric id=\"0\"><name>TIME</name></metric>\n"
                .to_owned();
        for (id, name) in names.iter().enumerate() {
            let name = name.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            writeln!(xml, "<event id=\"{id}\"><name>{name}</name><group>TAU_USER</group></event>").unwrap();
        }
        xml += "</definitions>\n</profile_xml>\n";
        let mut rows = Vec::new();
        for node in 0..random.usize(1..6) {
            writeln!(xml, "<profile_xml>\n<thread id=\"{node}.0.0.1\" node=\"{node}\" context=\"0\" thread=\"0\">\n</thread>").unwrap();
            writeln!(
                xml,
                "<profile thread=\"{node}.0.0.1\">\n<name>final</name>\n<interval_data metrics=\"0 \">"
            )
            .unwrap();
            for (id, name) in names.iter().enumerate().skip(random.usize(..names.len())) {
                let (calls, own, total) = (random.u32(1..), eighths(random), eighths(random));
                writeln!(xml, "{id} {calls} 0 {own} {total} ").unwrap();
                rows.push(cells![node, name, float(calls.into()), float(own), float(total)]);
            }
            xml += "</interval_data>\n</profile>\n</profile_xml>\n";
        }
        (xml.into(), rows)
    });
}

#[test]
fn ga() {
    check("000", "ga_events", &["seq", "handle", "ilo", "jhi", "op", "start_us", "duration_us"], |random| {
        let (mut text, mut rows, mut base) = (String::new(), Vec::new(), None);
        let mut clock = random.i64(0..1 << 50) >> random.u8(..50);
        for seq in 0..random.usize(1..300) {
            let [low, high] = [(); 2].map(|()| 1 + (random.i32(0..1 << 30) >> random.u8(..30)));
            let (handle, op, start) = (random.i32(-1000..5), random.i32(1..9), clock + random.i64(0..99));
            clock = start + (random.i64(0..1 << 30) >> random.u8(..30));
            writeln!(text, "0 {handle} {low} {low} {high} {high} {op} {start} {clock}").unwrap();
            rows.push(cells![seq, handle, low, high, op, start - *base.get_or_insert(clock), clock - start]);
        }
        (text.into(), rows)
    });
}

#[test]
fn h3lpr() {
    check("run_time.csv", "h3lpr_timers", &["timer_id", "name", "level", "mean_s", "mean_calls"], |random| {
        let (mut text, mut rows) = (String::new(), Vec::new());
        for (id, depth) in tree(random).into_iter().enumerate() {
            let (name, level, time, calls) = (name(random, id), depth + 1, eighths(random), random.u16(1..));
            let per_call = time / f64::from(calls);
            writeln!(
                text,
                "{name};{level};{time:.8};1.00000000;{per_call:.8};{calls};{time:.8};{time:.8};0.00000000;{calls};{calls}"
            )
            .unwrap();
            rows.push(cells![id, name, level, float(time), calls]);
        }
        (text.into(), rows)
    });
}
