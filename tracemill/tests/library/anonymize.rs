//! Datasets for publishing.

use std::collections::BTreeSet;
use std::fs;

use tracemill::Dataset;
use tracemill::darshan::Totals;
use tracemill::plugin::Privacy;
use tracemill_benches::files_under;
use tracemill_benches::tar::pack;

use crate::dataset::{Archive, assert_refused};
use crate::profile::lines;
use crate::*;

const POSTPROCESS_LOG: &str =
    "darshan/runtime/demo_postprocess_id1006-10254_12-25-51316-6619903995602588837_1.darshan";
const KEY: &[u8] = b"correct horse battery staple";

#[test]
fn no_user_host_path_or_id_is_left_anywhere() {
    let archive = Archive::new();
    archive.put("alice_secret/samples.tar", &pack(&sample(""), Vec::new()).unwrap());
    archive.put("alice_secret/bob_secret.darshan", &with_job(&sample_bytes(LOG), |job| job.id = 3)[..3000]);
    let scan = || archive.scan().param("/(?<owner>alice_secret)/").unwrap();
    scan().write(archive.dataset().partition_by(["owner"]).anonymize(KEY).unwrap()).unwrap();
    let (raw, published) = (Snapshot::of(scan()).unwrap(), snapshot(archive.lake()));

    let mut secrets =
        BTreeSet::from(["alice_secret", "bob_secret", "/home/user", "demo_simulate"].map(String::from));
    for (table, columns) in [
        ("sources", &["source_id", "path", "member"][..]),
        ("darshan_jobs", &["user", "exe"]),
        ("darshan_posix", &["record_id", "file_name"]),
        ("darshan_mounts", &["mount_point"]),
        ("darshan_dxt_records", &["host"]),
        ("cube_callpaths", &["path_id"]),
        ("tau_timers", &["file"]),
    ] {
        secrets.extend(columns.iter().flat_map(|name| column(&raw, table, name)));
    }
    secrets.retain(|secret| secret.len() > 3 && !secret.starts_with("<STD"));

    let mut decoded: BTreeSet<_> = published
        .tables
        .keys()
        .flat_map(|table| published.rows(table))
        .flat_map(|row| row.into_values())
        .collect();
    for file in files_under(&archive.lake()) {
        let name = file.strip_prefix(archive.lake()).unwrap().display().to_string();
        decoded.extend(
            name.ends_with(".json").then(|| fs::read_to_string(&file).unwrap()).into_iter().chain([name]),
        );
    }
    let decoded = Vec::from_iter(decoded).join("\n");
    assert!(secrets.len() > 100);
    assert_eq!(secrets.iter().filter(|secret| decoded.contains(*secret)).collect::<Vec<_>>(), [""; 0]);

    let fingerprints = |scan: Scan| {
        let batches = scan.read(tracemill::SOURCES.select(["fingerprint"]).unwrap()).unwrap();
        batches.flat_map(|batch| lines(&batch.unwrap(), "fingerprint")).collect::<BTreeSet<_>>()
    };
    assert!(fingerprints(scan()).is_disjoint(&fingerprints(Scan::new([archive.lake()]))));
    let uids = |snapshot| column(snapshot, "darshan_jobs", "uid").into_iter().collect::<BTreeSet<_>>();
    assert!(uids(&raw).is_disjoint(&uids(&published)) && uids(&raw).len() == uids(&published).len());
    assert!(column(&published, "diagnostics", "message").concat().is_empty());
    assert!(column(&published, "diagnostics", "code").contains(&"truncated".to_owned()));
    assert!(column(&published, "darshan_stdio", "file_name").contains(&"<STDOUT>".to_owned()));
    let file_systems = |snapshot| BTreeSet::from_iter(column(snapshot, "darshan_mounts", "fs_type"));
    assert_eq!(file_systems(&published), file_systems(&raw));
}

#[test]
fn listed_mounts_and_dates_stay_readable_and_a_program_groups_its_runs() {
    let archive = Archive::new();
    archive.put("c.darshan", &log_of(1));
    archive.put("d.darshan", &log_of(2));
    let dataset = || archive.dataset().anonymize(KEY).unwrap();
    let by_date = dataset().partition_by(["year", "month"]);
    archive.scan().write(by_date.public_mounts(["/scratch/"])).unwrap();
    archive.put("e.darshan", &sample_bytes(POSTPROCESS_LOG));
    archive.scan().write(dataset()).unwrap();

    assert!(archive.lake().join("darshan_jobs/year=2023/month=11").exists());
    let published = snapshot(archive.lake());
    for table in ["darshan_mounts", "darshan_dxt_records"] {
        let mounts = BTreeSet::from_iter(column(&published, table, "mount_point"));
        assert!(mounts.iter().filter(|mount| mount.contains('/')).eq(["/scratch"]), "{mounts:?}");
    }
    let programs = BTreeSet::from_iter(column(&published, "sources", "program"));
    assert!(programs.len() == 2 && !programs.contains("simulate"), "{programs:?}");
}

#[test]
fn one_key_keeps_joins_and_reruns_working_and_another_is_refused() {
    let archive = Archive::new();
    let convert = |key: &[u8]| archive.scan().write(archive.dataset().anonymize(key).unwrap());
    convert(KEY).unwrap();
    archive.put("b.darshan", &with_job(&sample_bytes(LOG), |job| job.id = 3));
    let rerun = convert(&["\u{feff}".as_bytes(), KEY, b"\r\n"].concat()).unwrap();
    assert_eq!((rerun.unchanged, rerun.ok), (1, 1));

    let files = |snapshot: &Snapshot, table| -> BTreeSet<_> {
        let key = |row: &std::collections::BTreeMap<_, String>| {
            ["source_id", "record_id", "file_name"].map(|name| row[name].clone())
        };
        snapshot.rows(table).iter().map(key).collect()
    };
    let joined = |input| {
        let snapshot = snapshot(input);
        files(&snapshot, "darshan_posix").intersection(&files(&snapshot, "darshan_dxt_records")).count()
    };
    assert!(joined(archive.logs()) > 0 && joined(archive.logs()) == joined(archive.lake()));
    let totals = |input| Scan::new([input]).aggregate(Totals::default()).unwrap().0;
    assert_eq!(totals(archive.logs()), totals(archive.lake()));

    assert_refused(convert(b"another"), "key");
    assert_refused(archive.convert(), "--anonymize-key");
    assert!(Dataset::open(archive.lake()).unwrap().anonymize(b" \n").is_err());
}

#[test]
fn text_is_private_unless_its_schema_says_otherwise() {
    for kind in [tracemill::Kind::Text, tracemill::Kind::Label] {
        assert_eq!(tracemill::Column::new("a", kind, "").privacy(), Privacy::Sensitive);
    }
}
