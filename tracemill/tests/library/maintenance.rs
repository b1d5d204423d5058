//! Compacting and verifying.

use std::fs;

use tracemill::plugin::{Claim, Format, Source, Unit, unit};
use tracemill::{Column, Dataset, Kind, Table};
use tracemill_benches::files_under;

use crate::dataset::{Archive, assert_refused};
use crate::*;

#[test]
fn compaction_joins_daily_segments_and_keeps_the_rows_in_order() {
    let archive = Archive::new();
    for day in 0..5 {
        archive.put(&format!("day{day}.darshan"), &dxt_log(2, day));
        archive.convert().unwrap();
    }
    let before = snapshot(archive.lake());
    let done = archive.dataset().compact(archive.scan()).unwrap();
    assert_eq!((done.segments_before, done.segments_after), (5, 1));
    assert_eq!(files_under(&archive.lake().join("darshan_dxt")).count(), 1);
    before.assert_same_rows(&snapshot(archive.lake()), "after compaction");
    assert_eq!(archive.convert().unwrap().unchanged, 7);
}

/// A format whose table has gained a column in its second release.
struct Growing([Table; 1]);

impl Growing {
    fn release(columns: usize) -> Self {
        let all = [Column::new("old", Kind::Int64, "."), Column::new("new", Kind::Int64, ".").nullable()];
        Self([Table::new("growing", ".", all.into_iter().take(columns))])
    }
}

impl Format for Growing {
    fn name(&self) -> &str {
        "growing"
    }

    fn tables(&self) -> &[Table] {
        &self.0
    }

    fn detect(&self, _: &str, prefix: &[u8]) -> Option<Claim> {
        prefix.starts_with(b"grow").then_some(Claim::Content)
    }

    fn open(&self, _: Source) -> Box<dyn Unit> {
        let [table] = self.0.clone();
        unit(move |out| {
            let mut row = out.row(&table);
            (1..table.columns().len() as i64).for_each(|value| _ = row.put(value));
            Ok(Vec::new())
        })
    }
}

#[test]
fn old_schemas_are_read_with_nulls_and_upgraded_by_a_conversion_or_a_compaction() {
    let archive = Archive::new();
    let release = |columns| archive.scan().with_format(Growing::release(columns));
    let stored = || {
        let scan = Scan::new([archive.lake()]).with_format(Growing::release(2));
        column(&Snapshot::of(scan).unwrap(), "growing", "new")
    };
    archive.put("first", b"grow");
    release(1).write(archive.dataset()).unwrap();
    assert_eq!(stored(), [""]);
    let copy = archive.0.path().join("copy");
    copy_tree(&archive.lake(), &copy);
    assert_eq!(Dataset::open(&copy).unwrap().compact(release(2)).unwrap().upgraded_tables, ["growing"]);
    archive.put("second", b"grown");
    release(2).write(archive.dataset()).unwrap();
    assert_eq!(stored(), ["", "2"]);
    assert_refused(release(1).write(archive.dataset()), "other columns");
}

#[test]
fn verification_finds_each_kind_of_fault() {
    let faults = |harm: &dyn Fn(&Archive, &Path)| {
        let archive = Archive::new();
        archive.convert().unwrap();
        harm(&archive, &files_under(&archive.lake().join("darshan_posix")).next().unwrap());
        archive
            .dataset()
            .verify()
            .unwrap()
            .faults
            .into_iter()
            .map(|fault| fault.problem)
            .collect::<Vec<_>>()
            .join("; ")
    };
    let flip = |file: &Path| {
        let mut bytes = fs::read(file).unwrap();
        bytes[40] ^= 1;
        fs::write(file, bytes).unwrap();
    };
    let merge_by_hand = |archive: &Archive| {
        let other = archive.0.path().join("other");
        archive.scan().write(Dataset::open(&other).unwrap()).unwrap();
        copy_tree(&other, &archive.lake());
    };
    assert_eq!(faults(&|_, _| ()), "");
    for (found, words) in [
        (faults(&|_, file| fs::remove_file(file).unwrap()), "No such file"),
        (faults(&|_, file| flip(file)), "checksum"),
        (faults(&|_, file| fs::write(file, "short").unwrap()), "bytes"),
        (faults(&|_, file| _ = fs::copy(file, file.with_file_name("copy.parquet")).unwrap()), "no manifest"),
        (faults(&|archive, _| merge_by_hand(archive)), "twice"),
    ] {
        assert!(found.contains(words), "{words}: {found}");
    }
}

fn copy_tree(from: &Path, to: &Path) {
    for file in files_under(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).and_then(|()| fs::copy(file, copy)).unwrap();
    }
}
