//! Makes each change to the disk fail in turn, and checks that a rerun gives a clean run's rows.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tracemill_core::{Criteria, Result, Scan};

use super::failures::Failure;
use super::{Formats, Lines, lines};
use crate::dataset::{Dataset, Verification};

struct Site(tempfile::TempDir);

impl Site {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn sample(name: &str) -> Vec<u8> {
        fs::read(format!("../samples/h3lpr/{name}_time.csv")).unwrap()
    }

    fn put(&self, name: &str, sample: &str) {
        fs::write(self.path("runs").join(name), Self::sample(sample)).unwrap();
    }

    /// Two partitions that alternate, with an archive among the files.
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.path("runs")).unwrap();
        [("a-1", "nested"), ("b-2", "hidden"), ("c-1", "layout6")]
            .iter()
            .for_each(|(name, sample)| site.put(name, sample));
        let members = [("d-2", &Self::sample("imbalance")[..]), ("e-1", &Self::sample("odd names"))];
        fs::write(site.path("runs/more.tar"), tracemill_benches::tar::archive(&members)).unwrap();
        site
    }

    fn scan(&self, input: &str) -> Scan<Formats> {
        Scan::new([self.path(input)]).threads(1).param(r"-(?<group>\d)$").unwrap()
    }

    fn lake(&self) -> Dataset {
        Dataset::open(self.path("lake")).unwrap().partition_by(["group"])
    }

    fn convert(&self) -> Result<()> {
        self.scan("runs").write(self.lake()).map(drop)
    }

    fn convert_one_by_one(&self) -> Result<()> {
        self.scan("runs").batch_bytes(1).write(self.lake().commit_every(Duration::ZERO)).map(drop)
    }

    fn rows(&self, input: &str) -> Result<Lines> {
        lines(self.scan(input), |_, column| column.name() != "modified")
    }

    #[track_caller]
    fn assert_is_sound(&self, context: &str) -> Verification {
        let found = self.lake().verify().unwrap();
        assert_eq!(found.faults, [], "{context}");
        found
    }
}

/// Returns the number of steps that `job` has.
fn fail_at_each_step(prepare: impl Fn(&Site), job: impl Fn(&Site) -> Result<()>) -> usize {
    for step in 0.. {
        for failure in [Failure::Once, Failure::ForGood] {
            let (site, context) = (Site::new(), format!("{failure:?} at step {step}"));
            prepare(&site);
            let (outcome, has_failed) = failure.at(step, || job(&site));
            if !has_failed {
                return outcome.map(|()| step).unwrap();
            }
            if let Err(error) = outcome {
                assert!(
                    error.to_string().contains("lake") && error.to_string().contains("no storage space"),
                    "{context}: {error}"
                );
            }
            if site.path("lake/_tracemill").exists() {
                let sources = site.assert_is_sound(&context).sources;
                assert_eq!(site.rows("lake").is_ok(), sources > 0, "{context}");
            }
            job(&site).unwrap();
            assert_eq!(site.rows("lake").unwrap(), site.rows("runs").unwrap(), "{context}");
            assert_eq!(site.assert_is_sound(&context).unfinished_commits, 0, "{context}");
            assert_eq!(site.path("lake/_tracemill/staging").read_dir().unwrap().count(), 0, "{context}");
            assert!(site.path("lake/diagnostics").read_dir().unwrap().count() > 0, "{context}");
        }
    }
    unreachable!()
}

#[test]
fn a_commit_can_fail_at_any_step() {
    assert!(fail_at_each_step(|_| {}, Site::convert) > 50);
}

#[test]
fn a_replacement_can_fail_at_any_step() {
    let prepare = |site: &Site| {
        site.convert().unwrap();
        site.put("a-1", "layout10");
        site.put("b-2", "flups/poisson");
    };
    assert!(fail_at_each_step(prepare, Site::convert) > 50);
}

#[test]
fn a_compaction_can_fail_at_any_step() {
    let compact =
        |site: &Site| site.lake().compact(site.scan("runs")).map(|done| assert_eq!(done.segments_after, 2));
    assert!(fail_at_each_step(|site| site.convert_one_by_one().unwrap(), compact) > 50);
}

#[test]
fn a_removal_can_fail_at_any_step() {
    let prepare = |site: &Site| {
        site.convert().unwrap();
        fs::remove_file(site.path("runs/c-1")).unwrap();
    };
    let remove =
        |site: &Site| site.lake().remove(&Criteria::default().include("c-1")?, site.scan("runs")).map(drop);
    assert!(fail_at_each_step(prepare, remove) > 20);
}
