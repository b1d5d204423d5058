//! Datasets as each format version wrote them. Their files under `tests/data` are never to be written again.

use std::fs;

use tracemill::{BuiltIn, Criteria};
use tracemill_benches::files_under;

use crate::dataset::Archive;
use crate::*;

const KEY: &[u8] = b"the key of the kept datasets";
const YEAR: &str = r"/(?<year>20\d\d)/";
/// What all but the first were made from, under other paths. Those of version 1 have job 1001 twice.
const INPUTS: [&str; 6] = [
    "darshan/runtime/demo_simulate_id1001-10175_12-25-51308-11821616616702772783_1.darshan",
    LOG,
    OTHER_LOG,
    "tau/text",
    "h3lpr/nested_time.csv",
    "cube/small.cube",
];

fn unpack(name: &str, archive: &Archive) {
    let tarball = fs::read(format!("tests/data/{name}.tar.zst")).unwrap();
    tar::Archive::new(&zstd::decode_all(&tarball[..]).unwrap()[..]).unpack(archive.lake()).unwrap();
}

fn jobs(scan: Scan) -> String {
    let mut jobs = column(&Snapshot::of(scan).unwrap(), "darshan_jobs", "job_id");
    jobs.sort();
    jobs.join(" ")
}

#[test]
fn a_dataset_of_format_version_1_opens_whole_and_takes_more() {
    let archive = Archive::new();
    unpack("dataset-v1/lake", &archive);
    let assert_whole = || {
        let stored = snapshot(archive.lake());
        for line in fs::read_to_string("tests/data/dataset-v1/expected.csv").unwrap().lines().skip(1) {
            let [table, name, rows, sum] = line.split(',').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let values = column(&stored, table, name);
            let found: f64 = values.iter().filter_map(|value| value.parse::<f64>().ok()).sum();
            assert_eq!([values.len().to_string(), format!("{found:.3}")], [rows, sum], "{line}");
        }
        assert!(archive.dataset().verify().unwrap().faults.is_empty());
    };
    assert_whole();
    archive.dataset().compact(archive.scan()).unwrap();
    assert_whole();
    for file in
        files_under(&archive.lake()).filter(|file| file.extension().is_some_and(|suffix| suffix == "parquet"))
    {
        let has_new_footer = fs::read(&file).unwrap().windows(17).any(|text| text == b"(build tracemill)");
        assert!(has_new_footer, "{}", file.display());
    }

    let jobs = || snapshot(archive.lake()).rows("darshan_jobs").len();
    let (before, scan) = (jobs(), archive.scan().param(r"/(?<year>20\d\d)/").unwrap());
    scan.write(archive.dataset().partition_by(["year"])).unwrap();
    assert_eq!(jobs(), before + 2);
    assert!(archive.dataset().verify().unwrap().faults.is_empty());
}

#[test]
fn version_1_knows_moved_sources_by_their_rows_and_a_repair_drops_its_copies() {
    for (name, key) in [("copies", None), ("anonymised", Some(KEY))] {
        let archive = Archive::new();
        unpack(&format!("dataset-v1/{name}"), &archive);
        let lake = || Scan::new([archive.lake()]);
        let dataset =
            || key.into_iter().fold(archive.dataset(), |dataset, key| dataset.anonymize(key).unwrap());
        let faults =
            || Vec::from_iter(dataset().verify().unwrap().faults.into_iter().map(|fault| fault.problem));
        assert!(matches!(&faults()[..], [only] if only.contains("twice") && only.contains("repair")));
        assert_eq!(jobs(lake().matching(Criteria::default().job(1001))), "1001 1001");

        let moved = Scan::new(INPUTS.map(sample)).param(YEAR).unwrap();
        let report = moved.write(dataset().partition_by(["year"])).unwrap();
        assert_eq!((report.copies, report.ok), (6, 0), "{name}");
        assert_eq!(dataset().repair(BuiltIn).unwrap().copies_dropped, 1);
        archive.scan().param(YEAR).unwrap().write(dataset()).unwrap();
        assert_eq!((jobs(lake()), faults()), ("1 1001 1002 1003 2".to_owned(), vec![]), "{name}");

        assert!(archive.lake().join("darshan_jobs/year=2024").exists());
        let mounts = column(&snapshot(archive.lake()), "darshan_mounts", "mount_point");
        assert_eq!(mounts.concat().contains('/'), key.is_none());
    }
}

#[test]
fn version_2_opens_whole_keeps_its_hashes_and_removals_and_takes_more() {
    let archive = Archive::new();
    unpack("dataset-v2/lake", &archive);
    let stored = snapshot(archive.lake());
    let counts = ["sources", "darshan_posix", "tau_timers", "h3lpr_timers", "cube_values"]
        .map(|table| stored.rows(table).len());
    assert_eq!(counts, [5, 12, 50, 10, 14]);
    let report = Scan::new(INPUTS.map(sample)).write(archive.dataset()).unwrap();
    assert_eq!((report.copies, report.kept_out, report.bytes), (5, 1, 0));
    archive.convert().unwrap();
    assert_eq!(jobs(Scan::new([archive.lake()])), "1 1001 1002 2");
    assert_eq!(archive.dataset().verify().unwrap().faults, []);
}
