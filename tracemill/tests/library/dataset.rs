use std::fs;

use tempfile::TempDir;
use tracemill::{Dataset, Error, Report, Result, darshan};
use tracemill_benches::files_under;

use crate::*;

/// A folder of two logs, and a place for their dataset.
pub(crate) struct Archive(pub(crate) TempDir);

impl Archive {
    pub(crate) fn new() -> Self {
        Self::of_jobs([1, 2])
    }

    pub(crate) fn of_jobs([a, b]: [u64; 2]) -> Self {
        let archive = Self(tempfile::tempdir().unwrap());
        archive.put("a.darshan", &with_job(&sample_bytes(LOG), |job| job.id = a));
        archive.put("b.darshan", &with_job(&sample_bytes(OTHER_LOG), |job| job.id = b));
        archive
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.0.path().join("logs")
    }

    pub(crate) fn lake(&self) -> PathBuf {
        self.0.path().join("lake")
    }

    pub(crate) fn put(&self, name: &str, bytes: &[u8]) {
        let path = self.logs().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }

    pub(crate) fn scan(&self) -> Scan {
        Scan::new([self.logs()])
    }

    pub(crate) fn dataset(&self) -> Dataset {
        Dataset::open(self.lake()).unwrap()
    }

    pub(crate) fn convert(&self) -> Result<Report> {
        Scan::new([self.logs()]).write(Dataset::open(self.lake())?)
    }

    #[track_caller]
    pub(crate) fn assert_holds_the_logs(&self) {
        snapshot(self.logs())
            .by_source_id()
            .assert_same_rows(&snapshot(self.lake()).by_source_id(), "the dataset");
        assert!(self.dataset().verify().unwrap().faults.is_empty());
    }
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    assert!(
        matches!(&result, Err(error @ Error::Dataset { .. }) if error.to_string().contains(words)),
        "{result:?}"
    );
}

#[test]
fn a_dataset_reads_back_as_its_inputs_do() {
    let archive = Archive::new();
    archive.put("large.darshan", &dxt_log(3, 30_000));
    archive.put("cut.darshan", &with_job(&sample_bytes(LOG), |job| job.id = 3)[..5000]);
    archive.put("notes.txt", b"skipped");
    let inputs = || Scan::new([sample(""), archive.logs()]);
    inputs().memory(0).threads(3).write(Dataset::open(archive.lake()).unwrap()).unwrap();
    let raw = Snapshot::of(inputs()).unwrap();
    for (threads, batch_bytes) in [(1, 1), (3, 1 << 20)] {
        let stored =
            Snapshot::of(Scan::new([archive.lake()]).threads(threads).batch_bytes(batch_bytes)).unwrap();
        raw.assert_same_rows(&stored, "the dataset");
        assert_eq!(raw.report.damaged, stored.report.damaged);
    }
    let totals = |scan: Scan| scan.aggregate(darshan::Totals::default()).unwrap().0;
    assert_eq!(totals(inputs()), totals(Scan::new([archive.lake()])));
}

#[test]
fn table_folders_hold_one_parquet_file_each_even_without_rows() {
    let archive = Archive::new();
    archive.convert().unwrap();
    for table in ["sources", "diagnostics", "darshan_posix", "darshan_daos"] {
        let files: Vec<_> =
            files_under(&archive.lake().join(table)).map(|file| fs::read(file).unwrap()).collect();
        assert!(
            matches!(&files[..], [file] if file.starts_with(b"PAR1") && file.ends_with(b"PAR1")),
            "{table}"
        );
    }
}

#[test]
fn a_rerun_reads_only_new_and_changed_sources() {
    let archive = Archive::new();
    archive.convert().unwrap();
    let files = || files_under(&archive.lake()).collect::<Vec<_>>();
    let before = files();
    let rerun = archive.convert().unwrap();
    assert_eq!((rerun.unchanged, rerun.sources(), files()), (2, 0, before));

    archive.put("c.darshan", &dxt_log(2, 5));
    for segments in [7, 900] {
        archive.put("a.darshan", &dxt_log(1, segments));
        let rerun = archive.convert().unwrap();
        assert_eq!((rerun.ok, rerun.unchanged), if segments == 7 { (2, 1) } else { (1, 2) });
        archive.assert_holds_the_logs();
    }
    assert_eq!(
        files_under(&archive.lake().join("darshan_h5d")).count(),
        1,
        "an emptied table can still be queried"
    );

    fs::remove_file(archive.logs().join("b.darshan")).unwrap();
    archive.convert().unwrap();
    assert_eq!(snapshot(archive.lake()).report.ok, 3);
}

#[test]
fn a_source_refused_by_a_limit_is_tried_again() {
    let archive = Archive::new();
    let refused = Scan::new([archive.logs()])
        .limit(tracemill::Limit::DefinitionBytes, 1)
        .write(Dataset::open(archive.lake()).unwrap());
    assert_eq!((refused.unwrap().partial, archive.convert().unwrap().ok), (2, 2));
    archive.assert_holds_the_logs();
}

#[test]
fn overlapping_inputs_double_nothing() {
    let archive = Archive::new();
    archive.convert().unwrap();
    let copy = archive.0.path().join("copy");
    for _ in 0..2 {
        Scan::new([archive.lake(), archive.logs()]).write(Dataset::open(&copy).unwrap()).unwrap();
        snapshot(archive.logs()).assert_same_rows(&snapshot(&copy), "the copy");
    }
    assert_eq!(snapshot(archive.0.path()).report.ok, 2, "a dataset met in a walk is not read");
}

#[test]
fn a_later_run_finishes_a_commit_and_discards_what_was_not_committed() {
    let archive = Archive::new();
    archive.convert().unwrap();
    let placed = files_under(&archive.lake().join("darshan_posix")).next().unwrap();
    let staging = archive.lake().join("_tracemill/staging");
    for segment in [placed.file_stem().unwrap(), "uncommitted".as_ref()] {
        fs::create_dir(staging.join(segment)).unwrap();
        fs::copy(&placed, staging.join(segment).join("darshan_posix.parquet")).unwrap();
    }
    fs::remove_file(&placed).unwrap();
    archive.assert_holds_the_logs();
    archive.convert().unwrap();
    assert!(placed.exists() && staging.read_dir().unwrap().next().is_none());
    archive.assert_holds_the_logs();
}

#[test]
fn what_would_harm_a_dataset_is_refused() {
    let archive = Archive::new();
    assert_refused(Dataset::open(archive.logs()), "neither empty nor a dataset");
    Scan::new([archive.logs()])
        .write(Dataset::open(archive.lake()).unwrap().tables([darshan::JOBS.clone()]))
        .unwrap();
    assert_eq!(snapshot(archive.lake()).tables.keys().collect::<Vec<_>>(), ["darshan_jobs", "sources"]);
    let other_tables = archive.scan().write(archive.dataset().tables([darshan::POSIX.clone()]));
    assert_refused(other_tables, "converted with `--tables darshan_jobs`");
    assert_refused(Scan::new([archive.lake()]).read(darshan::POSIX.all()), "without `darshan_posix`");
    assert_refused(
        Scan::new([archive.lake()]).write(Dataset::open(archive.0.path().join("copy")).unwrap()),
        "converted without",
    );

    let archive = Archive::new();
    archive.convert().unwrap();
    let internal = |name: &str| archive.lake().join("_tracemill").join(name);
    let other_writer = fs::File::open(internal("locks/dataset")).unwrap();
    other_writer.lock().unwrap();
    assert_refused(archive.convert(), "another run");
    drop(other_writer);
    fs::write(internal("schemas/darshan_jobs.json"), r#"[["source_id", "text"]]"#).unwrap();
    assert_refused(archive.convert(), "other columns");
    fs::write(internal("dataset.json"), r#"{"format_version": 99}"#).unwrap();
    assert_refused(archive.convert(), "upgrade");
    assert_refused(Snapshot::of(Scan::new([archive.lake()])), "upgrade");
}
