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

const KEY: &[u8] = b"correct horse battery staple";

#[test]
fn no_user_host_path_or_id_is_left_anywhere() {
    let archive = Archive::new();
    archive.put("alice_secret/samples.tar", &pack(&sample(""), Vec::new()).unwrap());
    archive.put("alice_secret/bob_secret.darshan", &sample_bytes(LOG)[..3000]);
    let scan = || archive.scan().param("/(?<owner>alice_secret)/").unwrap();
    scan().write(archive.dataset().partition_by(["owner"]).anonymize(KEY).unwrap()).unwrap();
    let (raw, published) = (Snapshot::of(scan()).unwrap(), snapshot(archive.lake()));

    let mut secrets =
        BTreeSet::from(["alice_secret", "bob_secret", "/home/user", "demo_simulate"].map(String::from));
    for (table, columns) in [
        ("sources", &["source_id", "path", "member"][..]),
        ("darshan_jobs", &["user", "exe"]),
        ("darshan_posix", &["record_id", "file_name"]),
        ("darshan_dxt_records", &["host"]),
        ("cube_callpaths", &["path_id"]),
        ("tau_timers", &["file"]),
    ] {
        secrets.extend(columns.iter().flat_map(|name| column(&raw, table, name)));
    }
    let mounts = column(&raw, "darshan_mounts", "mount_point");
    secrets.retain(|secret| {
        secret.len() > 3 && !secret.starts_with("<STD") && !mounts.iter().any(|mount| mount.contains(secret))
    });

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
    assert_eq!(
        BTreeSet::from_iter(column(&published, "darshan_mounts", "mount_point")),
        BTreeSet::from_iter(mounts)
    );
}

#[test]
fn one_key_keeps_joins_and_reruns_working_and_another_is_refused() {
    let archive = Archive::new();
    let convert = |key: &[u8]| archive.scan().write(archive.dataset().anonymize(key).unwrap());
    convert(KEY).unwrap();
    archive.put("b.darshan", &sample_bytes(LOG));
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
