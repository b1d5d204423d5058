//! Plays seeded sequences of changes, jobs and kills, and compares the dataset with the model after each job.

use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use tracemill_core::{Column, Criteria, Privacy, Report, Result, Scan, Shard, Table};

use super::failures::Failure;
use super::logs::{Extent, Item, Logs, Output, USERS, is_run};
use super::model::Model;
use super::{Formats, lines};
use crate::dataset::Dataset;

/// `TRACEMILL_SEQUENCES` asks for more.
const SEQUENCES: u64 = 48;
const DAYS: usize = 12;
const KEY: &[u8] = b"a key for the model's datasets";

struct Site {
    scratch: tempfile::TempDir,
    random: Rng,
    logs: Logs,
    model: Model,
    jobs: u64,
    is_partitioned: bool,
    is_anonymised: bool,
    /// What has happened, for the message of a failure.
    history: Vec<String>,
}

impl Site {
    fn new(seed: u64) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let logs = Logs::new(&scratch.path().join("logs"));
        let (is_partitioned, is_anonymised) = (seed % 2 == 1, seed % 3 == 2);
        let (random, history) = (Rng::with_seed(seed), vec![format!("seed {seed}")]);
        Self {
            scratch,
            random,
            logs,
            model: Model::default(),
            jobs: 0,
            is_partitioned,
            is_anonymised,
            history,
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn scan(&self) -> Scan<Formats> {
        Scan::new([self.path("logs")]).threads(1)
    }

    fn dataset(&self) -> Dataset {
        let by_date = ["year", "month"].into_iter().filter(|_| self.is_partitioned);
        let dataset = Dataset::open(self.path("lake")).unwrap().partition_by(by_date);
        if self.is_anonymised { dataset.anonymize(KEY).unwrap() } else { dataset }
    }

    fn new_job(&mut self, is_like: impl Fn(u64) -> bool) -> u64 {
        self.jobs = (self.jobs + 1..).find(|&job| is_like(job)).unwrap();
        self.jobs
    }

    fn write(&mut self, path: &str, item: Item) {
        self.history.push(format!("write {path}: {item:?}"));
        self.logs.write(path, item);
    }

    fn write_anew(&mut self, item: Item) {
        let path = self.logs.new_path(&item, self.random.u8(..3) == 0);
        self.write(&path, item);
    }

    fn delete(&mut self, path: &str) {
        self.history.push(format!("delete {path}"));
        self.logs.delete(path);
    }

    fn rename(&mut self, path: &str) {
        self.history.push(format!("move {path}"));
        self.logs.rename(path);
    }

    fn add(&mut self) {
        let output = Output { job: self.new_job(|_| true), extent: Extent::Whole };
        let extent = match self.random.u8(..8) {
            0 | 1 => Extent::Cut,
            2 if !is_run(output.job) => Extent::Empty,
            _ => Extent::Whole,
        };
        self.write_anew(Item::Single(Output { extent, ..output }));
    }

    fn some_item(&mut self) -> (String, Item) {
        let (path, item) = self.random.choice(self.logs.items()).unwrap();
        (path.clone(), item.clone())
    }

    fn pack(&mut self) {
        let singles = self.logs.items().iter().filter_map(|(path, item)| match item {
            Item::Single(output) => Some((path.clone(), *output)),
            Item::Tar(_) => None,
        });
        let (paths, members): (Vec<_>, Vec<_>) = self.random.choose_multiple(singles, 3).into_iter().unzip();
        if !members.is_empty() {
            self.write_anew(Item::Tar(members));
            let keeps_originals = self.random.bool();
            paths.iter().filter(|_| !keeps_originals).for_each(|path| self.delete(path));
        }
    }

    /// Gives a path more or less of its job's output, or that of another job.
    fn change_in_place(&mut self, path: &str, old: Output) {
        let is_known_there = self.model.job_at.get(path).is_none_or(|&job| job == old.job);
        let new = match self.random.u8(..5) {
            0 if is_known_there => Output { extent: Extent::Cut, ..old },
            1 if is_known_there && !is_run(old.job) && !self.model.removed.contains(&old.job) => {
                Output { extent: Extent::Empty, ..old }
            }
            2 => Output { extent: Extent::Whole, ..old },
            choice => {
                if choice == 3 {
                    self.rename(path);
                }
                Output { job: self.new_job(|job| is_run(job) == is_run(old.job)), extent: Extent::Whole }
            }
        };
        self.write(path, Item::Single(new));
    }

    fn change(&mut self) {
        let (path, item) = self.some_item();
        match (self.random.u8(..12), item) {
            (0, item) => self.write_anew(item),
            (1, _) => self.rename(&path),
            (2, item) => {
                self.write_anew(item);
                self.delete(&path);
            }
            (3, _) if self.logs.items().len() > 1 => self.delete(&path),
            (4, _) => self.pack(),
            (5, Item::Single(output)) => {
                let extent = if output.extent == Extent::Whole { Extent::Cut } else { Extent::Whole };
                self.write_anew(Item::Single(Output { extent, ..output }));
            }
            (5, Item::Tar(members)) => {
                members.into_iter().for_each(|output| self.write_anew(Item::Single(output)))
            }
            (6..=9, Item::Single(output)) => self.change_in_place(&path, output),
            _ => self.add(),
        }
    }

    /// Runs a job to its end, perhaps after it has been killed a few times.
    fn carry_out<T>(&mut self, name: &str, job: impl Fn(&Self) -> Result<T>) -> T {
        while self.random.u8(..5) < 2 {
            let most_steps = self.random.choice([20, 100, 400]).unwrap();
            let step = self.random.usize(..most_steps);
            self.history.push(format!("{name}, killed at step {step}"));
            let _ = Failure::ForGood.at(step, || job(self));
        }
        self.history.push(name.to_owned());
        job(self).unwrap_or_else(|error| panic!("{error}\n{}", self.history.join("\n")))
    }

    fn convert(&mut self) {
        if self.random.bool() {
            self.carry_out("convert", |site| site.scan().write(site.dataset()));
        } else {
            let one_by_one =
                |site: &Self| site.scan().batch_bytes(1).write(site.dataset().commit_every(Duration::ZERO));
            self.carry_out("convert, with a commit for each source", one_by_one);
        }
        self.model.convert(&self.logs.outputs());
    }

    fn convert_in_shards(&mut self) {
        let count = self.random.u32(2..4);
        let shard = |site: &Self, index| site.scan().shard(Shard::new(index, count)?).write(site.dataset());
        let reports: Vec<Report> = if self.random.bool() {
            (0..count)
                .map(|index| self.carry_out(&format!("shard {index}/{count}"), |site| shard(site, index)))
                .collect()
        } else {
            self.history.push(format!("{count} shards at once"));
            let site = &*self;
            std::thread::scope(|scope| {
                let shards: Vec<_> =
                    (0..count).map(|index| scope.spawn(move || shard(site, index).unwrap())).collect();
                shards.into_iter().map(|shard| shard.join().unwrap()).collect()
            })
        };
        // An anonymised dataset has no paths to look for, so only a run that meets all can tell that one is gone.
        if self.is_anonymised || reports.iter().any(|report| report.deferred > 0) {
            return self.convert();
        }
        self.model.convert(&self.logs.outputs());
    }

    /// Removes a job or a user, unless some of that is only cut: its whole would be new.
    fn remove(&mut self) {
        let logs = self.model.held.keys().copied().filter(|&job| !is_run(job));
        let Some(job) = self.random.choice(logs.clone().collect::<Vec<_>>()) else { return };
        let (criteria, jobs): (_, Vec<_>) = match self.random.bool() {
            true => (Criteria::default().job(job.cast_signed()), vec![job]),
            false => (
                Criteria::default().user((job % USERS).to_string()),
                logs.filter(|other| other % USERS == job % USERS).collect(),
            ),
        };
        let has_emptied_file = |job| {
            let is_emptied = |(path, output): &(String, Output)| {
                output.extent == Extent::Empty && self.model.job_at.get(path) == Some(job)
            };
            self.logs.outputs().iter().any(is_emptied)
        };
        if jobs.iter().all(|job| self.model.held[job] == Extent::Whole && !has_emptied_file(job)) {
            self.carry_out(&format!("remove {jobs:?}"), |site| site.dataset().remove(&criteria, site.scan()));
            jobs.into_iter().for_each(|job| self.model.remove(job));
        }
    }

    fn readmit(&mut self) {
        let outputs = self.logs.outputs();
        let is_cut_alone = |&job: &u64| {
            outputs.iter().filter(|(_, output)| output.job == job).map(|(_, output)| output.extent).max()
                == Some(Extent::Cut)
        };
        if !self.model.removed.iter().any(is_cut_alone) {
            self.carry_out("readmit", |site| site.scan().write(site.dataset().readmit()));
            self.model.readmit(&outputs);
            self.model.convert(&outputs);
        }
    }

    fn check(&self) {
        let context = self.history.join("\n");
        let is_compared = |table: &Table, column: &Column| {
            !Table::of_engine().contains(&table)
                && column.name() != "source_id"
                && (!self.is_anonymised || column.privacy() == Privacy::Public)
        };
        let folder = tempfile::tempdir().unwrap();
        let mut expected = Logs::new(folder.path());
        for (&job, &extent) in &self.model.held {
            expected.write(&job.to_string(), Item::Single(Output { job, extent }));
        }
        let rows = |path: PathBuf| lines(Scan::new([path]).threads(1), is_compared).unwrap_or_default();
        assert!(
            rows(self.path("lake")) == rows(folder.path().to_owned()),
            "{context}\n{:?}\n{:#?}",
            self.model.held,
            self.sources()
        );
        let found = self.dataset().verify().unwrap();
        assert_eq!(found.faults, [], "{context}");
        assert_eq!(
            found.sources as usize,
            self.model.held.len() + self.model.failed,
            "{context}\n{:#?}",
            self.sources()
        );
    }

    fn sources(&self) -> Vec<String> {
        let is_shown = |table: &Table, column: &Column| {
            table.name() == "sources" && ["path", "member", "job", "status", "rows"].contains(&column.name())
        };
        lines(Scan::new([self.path("lake")]), is_shown).unwrap_or_default().into_values().flatten().collect()
    }

    fn play_a_day(&mut self) {
        (0..self.random.usize(1..6)).for_each(|_| self.change());
        if self.random.u8(..3) == 0 {
            self.convert_in_shards()
        } else {
            self.convert()
        }
        self.check();
        match self.random.u8(..8) {
            0 => _ = self.carry_out("compact", |site| site.dataset().compact(site.scan())),
            1 => _ = self.carry_out("repair", |site| site.dataset().repair(site.scan())),
            2 | 3 => self.remove(),
            4 => self.readmit(),
            _ => {
                let rerun = self.scan().write(self.dataset()).unwrap();
                assert_eq!((rerun.bytes, rerun.copies), (0, 0), "{}", self.history.join("\n"));
            }
        }
        self.check();
    }
}

#[test]
fn a_dataset_always_has_exactly_the_contents_of_the_model() {
    let sequences = std::env::var("TRACEMILL_SEQUENCES").map_or(SEQUENCES, |count| count.parse().unwrap());
    for seed in 0..sequences {
        let mut site = Site::new(seed);
        (0..4).for_each(|_| site.add());
        (0..DAYS).for_each(|_| site.play_a_day());
    }
}
