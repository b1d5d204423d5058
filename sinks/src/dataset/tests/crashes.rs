//! Makes each change to the disk fail in turn, and checks that a rerun gives a clean run's rows.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tracemill_benches::files_under;
use tracemill_core::{Criteria, Equipment, Result, Scan, SourceInfo};

use super::failures::Failure;
use super::{Formats, Lines, lines};
use crate::dataset::format::disk;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;
use crate::dataset::format::options::Options;
use crate::dataset::write::rewrite::{Edits, rewrite};
use crate::dataset::write::store::Store;
use crate::dataset::{Dataset, Identity, Verification};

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

/// What the dataset is between a failure and the rerun.
#[derive(Clone, Copy, PartialEq)]
enum Meanwhile {
    Sound,
    Damaged,
}

/// Returns the number of steps that `job` has.
fn fail_at_each_step(
    prepare: impl Fn(&Site),
    job: impl Fn(&Site) -> Result<()>,
    meanwhile: Meanwhile,
) -> usize {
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
            if meanwhile == Meanwhile::Sound && site.path("lake/_tracemill").exists() {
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
    assert!(fail_at_each_step(|_| {}, Site::convert, Meanwhile::Sound) > 50);
}

#[test]
fn a_replacement_can_fail_at_any_step() {
    let prepare = |site: &Site| {
        site.convert().unwrap();
        site.put("a-1", "layout10");
        site.put("b-2", "flups/poisson");
    };
    assert!(fail_at_each_step(prepare, Site::convert, Meanwhile::Sound) > 50);
}

#[test]
fn a_compaction_can_fail_at_any_step() {
    let compact =
        |site: &Site| site.lake().compact(site.scan("runs")).map(|done| assert_eq!(done.segments_after, 2));
    assert!(fail_at_each_step(|site| site.convert_one_by_one().unwrap(), compact, Meanwhile::Sound) > 50);
}

#[test]
fn a_removal_can_fail_at_any_step() {
    let prepare = |site: &Site| {
        site.convert().unwrap();
        fs::remove_file(site.path("runs/c-1")).unwrap();
    };
    let remove =
        |site: &Site| site.lake().remove(&Criteria::default().include("c-1")?, site.scan("runs")).map(drop);
    assert!(fail_at_each_step(prepare, remove, Meanwhile::Sound) > 20);
}

#[test]
fn a_repair_can_fail_at_any_step() {
    let prepare = |site: &Site| {
        site.convert().unwrap();
        let first_in = |folder| files_under(&site.path(folder)).next().unwrap();
        fs::write(first_in("lake/h3lpr_timers"), "cut").unwrap();
        fs::remove_file(first_in("lake/_tracemill/segments")).unwrap();
    };
    let repair = |site: &Site| site.lake().repair(site.scan("runs")).and_then(|_| site.convert());
    assert!(fail_at_each_step(prepare, repair, Meanwhile::Damaged) > 50);
}

/// Takes from a dataset all that format version 1 lacked.
fn take_back_to_version_1(site: &Site) -> Result<()> {
    let (layout, run) = (Layout::new(&site.path("lake")), site.scan("runs").into_run()?);
    let store = Store::lock_existing(&layout)?;
    let forget = |source: &mut SourceInfo| (source.content_hash, source.provenance) = Default::default();
    for manifest in layout.segments()?.live {
        let old =
            rewrite(&layout, &run, &[(&manifest, &Edits { amend: Some(&forget), ..Edits::default() })])?;
        store.commit(&Manifest { version: 1, ..old })?;
    }
    store.record_options(&Options {
        format_version: 1,
        identity: Some(Identity::Path),
        ..layout.existing_options()?
    })?;
    fs::remove_file(layout.spare_options_path()).unwrap();
    [layout.spares_folder(), layout.internal("journal")]
        .iter()
        .try_for_each(|folder| disk::remove_tree(folder))
}

#[test]
fn an_upgrade_can_fail_at_any_step() {
    let prepare = |site: &Site| {
        site.convert().unwrap();
        take_back_to_version_1(site).unwrap();
        assert_ne!(site.rows("lake").unwrap(), site.rows("runs").unwrap());
    };
    assert!(fail_at_each_step(prepare, Site::convert, Meanwhile::Sound) > 50);
}
