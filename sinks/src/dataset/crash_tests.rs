//! Makes each change to the disk fail in turn, and checks that a rerun gives a clean run's rows.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use tracemill_core::{Catalog, Chunk, Format, Needs, Replay, Result, SOURCES, Scan, Sink, Wanted};
use tracemill_parsers::h3lpr::H3lpr;

use super::{Dataset, replay};
use crate::{Printer, Style};

#[derive(Clone, Copy, Debug)]
enum Failure {
    /// One change fails, as on a full disk, and the writer can still tidy up.
    Once,
    /// Nothing changes from there on, as after a kill.
    ForGood,
}

thread_local! {
    /// The changes that still succeed, and what happens then.
    static PLAN: Cell<Option<(usize, Failure)>> = const { Cell::new(None) };
}

pub(super) fn step() -> io::Result<()> {
    match PLAN.get() {
        None => return Ok(()),
        Some((0, Failure::Once)) => PLAN.set(None),
        Some((0, Failure::ForGood)) => {}
        Some((left, failure)) => {
            PLAN.set(Some((left - 1, failure)));
            return Ok(());
        }
    }
    Err(io::ErrorKind::StorageFull.into())
}

struct Timers;

impl Catalog for Timers {
    type Limit = tracemill_core::Limit;

    fn formats() -> Vec<Arc<dyn Format>> {
        vec![Arc::new(H3lpr::default())]
    }

    fn replay(folder: &Path, wanted: &Wanted<'_>) -> Result<Vec<Box<dyn Replay>>> {
        replay(folder, wanted)
    }
}

/// The rows of each table but for file times, sorted.
#[derive(Debug, Default, PartialEq)]
struct Lines(BTreeMap<String, Vec<String>>);

impl Sink for Lines {
    fn needs(&self) -> Needs {
        Needs::Everything
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        for (table, mut batch) in chunk.batches() {
            if *table == *SOURCES {
                batch.remove_column(batch.schema().index_of("modified")?);
            }
            let mut text = Vec::new();
            Printer::print(&batch, Style::JsonLines, &mut text)?;
            self.0
                .entry(table.name().to_owned())
                .or_default()
                .extend(String::from_utf8(text).unwrap().lines().map(String::from));
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        self.0.values_mut().for_each(|lines| lines.sort());
        Ok(())
    }
}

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
        let members = [("d-2", &Self::sample("imbalance")[..]), ("e-1", &Self::sample("nested"))];
        fs::write(site.path("runs/more.tar"), tracemill_benches::tar::archive(&members)).unwrap();
        site
    }

    fn scan(&self, input: &str) -> Scan<Timers> {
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
        let mut lines = Lines::default();
        self.scan(input).write(&mut lines).map(|_| lines)
    }

    #[track_caller]
    fn assert_is_sound(&self, context: &str) -> super::Verification {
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
            PLAN.set(Some((step, failure)));
            let outcome = job(&site);
            if PLAN.take().is_some_and(|(left, _)| left > 0) {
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
        site.put("b-2", "nested");
    };
    assert!(fail_at_each_step(prepare, Site::convert) > 50);
}

#[test]
fn a_compaction_can_fail_at_any_step() {
    let compact =
        |site: &Site| site.lake().compact(site.scan("runs")).map(|done| assert_eq!(done.segments_after, 2));
    assert!(fail_at_each_step(|site| site.convert_one_by_one().unwrap(), compact) > 50);
}
