//! Parameters, and the folders that they name.

use std::collections::BTreeSet;

use tracemill_benches::files_under;
use tracemill_benches::tar::archive as tar;

use crate::dataset::{Archive, assert_refused};
use crate::*;

fn folders(archive: &Archive, table: &str) -> Vec<String> {
    let root = archive.lake().join(table);
    let folder = |file: PathBuf| file.parent().unwrap().strip_prefix(&root).unwrap().display().to_string();
    files_under(&root).map(folder).collect()
}

#[test]
fn sources_in_any_order_give_one_file_per_partition_and_read_back_whole() {
    let archive = Archive::new();
    for number in 0..600 {
        archive.put(&format!("{number}_y{}_m{}.darshan", number % 2, number % 3), &log_of(number));
    }
    let scan = || archive.scan().param(r"_y(?<year>\d)_m(?<month>\d)").unwrap();
    let convert =
        || scan().batch_bytes(50_000).write(archive.dataset().partition_by(["year", "month"])).unwrap();
    convert();
    let mut expected: Vec<_> = (0..6).map(|each| format!("year={}/month={}", each / 3, each % 3)).collect();
    expected.insert(0, "year=-1/month=-1".to_owned());
    assert_eq!(folders(&archive, "darshan_jobs"), expected);

    archive.put("7_y1_m1.darshan", &dxt_log(3, 3));
    assert_eq!(convert().ok, 1);
    let (raw, stored) = (Snapshot::of(scan()).unwrap(), snapshot(archive.lake()));
    assert_eq!(raw.rows("params").len(), 1200);
    raw.by_source_id().assert_same_rows(&stored.by_source_id(), "the partitions");
    assert_refused(scan().write(archive.dataset().partition_by(["year"])), "--partition-by year,month");
}

#[test]
fn a_hostile_value_names_one_harmless_folder() {
    let (archive, logs) = (Archive::new(), Vec::from_iter((0..6).map(log_of)));
    let names = ["../../x", "..", "a=b*?[c]", "</script>\n'\"\x1b", "%2F", &"é".repeat(40)]
        .map(|value| format!("[{value}]"));
    let members: Vec<_> = names.iter().zip(&logs).map(|(name, log)| (&**name, &**log)).collect();
    archive.put("hostile.tar", &tar(&members));
    let scan = Scan::new([archive.logs().join("hostile.tar")]).param(r"(?s)\[(?<value_of>.*)\]").unwrap();
    scan.write(archive.dataset().partition_by(["value_of"])).unwrap();
    let found: BTreeSet<_> = folders(&archive, "sources").into_iter().collect();
    assert_eq!(found.len(), names.len());
    assert!(found.contains("value_of=..%2F..%2Fx"));
    for value in found.iter().map(|folder| folder.strip_prefix("value_of=").unwrap()) {
        assert!(value.chars().all(|c| c.is_ascii_alphanumeric() || "%._-".contains(c)), "{value}");
    }
    assert_eq!(archive.0.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_partition_needs_a_parameter_that_is_not_named_like_a_column() {
    let archive = Archive::new();
    assert_refused(archive.scan().write(archive.dataset().partition_by(["week"])), "needs a `--param`");
    let by_rank = archive.scan().param("(?<Rank>a)").unwrap().write(archive.dataset().partition_by(["Rank"]));
    assert_refused(by_rank, "named like a column");
}
