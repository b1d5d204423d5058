//! A folder of logs and runs, and what people do to it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tracemill_benches::darshan::{Job, dxt_log, with_job};
use tracemill_benches::{gzip, tar};

pub(super) const USERS: u64 = 5;
const RANKS: u64 = 3;

/// How much of a job's output is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Empty,
    /// The start of a log, or the first file of a run.
    Cut,
    Whole,
}

/// What a job has left: a Darshan log, or for every fourth job a TAU run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    pub(super) job: u64,
    pub(super) extent: Extent,
}

pub(super) fn is_run(job: u64) -> bool {
    job % 4 == 3
}

fn profile(job: u64, rank: u64) -> Vec<u8> {
    let time = 1000 * (job + 1) + rank;
    let head = "1 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #";
    format!("{head}\n\"main\" 1 0 {time} {time} 0 GROUP=\"TAU_DEFAULT\"\n0 aggregates\n").into_bytes()
}

impl Output {
    /// Each file, with what follows the output's own path in its path.
    pub(super) fn files(self) -> Vec<(String, Vec<u8>)> {
        let Self { job, extent } = self;
        if is_run(job) {
            let ranks = if extent == Extent::Whole { RANKS } else { 1 };
            return (0..ranks).map(|rank| (format!("/profile.{rank}.0.0"), profile(job, rank))).collect();
        }
        const TEN_DAYS: u64 = 864_000;
        let facts = Job { id: job, uid: job % USERS, started: 1_700_000_000 + job % 7 * TEN_DAYS };
        let mut log = with_job(&dxt_log(RANKS, 1 + job % 3), |old| *old = facts);
        log.truncate(match extent {
            Extent::Empty => 0,
            Extent::Cut => log.len() - 30,
            Extent::Whole => log.len(),
        });
        vec![(String::new(), log)]
    }
}

/// What lies at a path.
#[derive(Clone, Debug)]
pub(super) enum Item {
    Single(Output),
    Tar(Vec<Output>),
}

pub(super) struct Logs {
    root: PathBuf,
    items: BTreeMap<String, Item>,
    /// It gives each path a name, and each writing a time, of its own.
    ticks: u64,
}

fn member_name(position: usize, output: Output) -> String {
    format!("member{position}{}", if is_run(output.job) { "" } else { ".darshan" })
}

impl Logs {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), items: BTreeMap::new(), ticks: 0 }
    }

    pub(super) fn items(&self) -> &BTreeMap<String, Item> {
        &self.items
    }

    /// Each with its path, or with that of its member.
    pub(super) fn outputs(&self) -> Vec<(String, Output)> {
        let of_item = |(path, item): (&String, &Item)| match item {
            Item::Single(output) => vec![(path.clone(), *output)],
            Item::Tar(members) => {
                let located =
                    |(position, &output)| (format!("{path}/{}", member_name(position, output)), output);
                members.iter().enumerate().map(located).collect()
            }
        };
        self.items.iter().flat_map(of_item).collect()
    }

    /// A path that has never been used.
    pub(super) fn new_path(&mut self, item: &Item, is_compressed: bool) -> String {
        self.ticks += 1;
        let suffix = match item {
            Item::Single(output) if is_run(output.job) => {
                return format!("{}/run{}", self.ticks % 3, self.ticks);
            }
            Item::Single(Output { extent: Extent::Cut, .. }) => "darshan_partial",
            Item::Single(_) => "darshan",
            Item::Tar(_) => "tar",
        };
        format!("{}/file{}.{suffix}{}", self.ticks % 3, self.ticks, if is_compressed { ".gz" } else { "" })
    }

    pub(super) fn write(&mut self, path: &str, item: Item) {
        self.delete(path);
        let files = match &item {
            Item::Single(output) => output.files(),
            Item::Tar(members) => {
                let mut files = Vec::new();
                for (position, &output) in members.iter().enumerate() {
                    let named = |(rest, bytes): (String, _)| (member_name(position, output) + &rest, bytes);
                    files.extend(output.files().into_iter().map(named));
                }
                let members: Vec<_> = files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
                vec![(String::new(), tar::archive(&members))]
            }
        };
        self.ticks += 1;
        for (rest, bytes) in files {
            let file = self.root.join(format!("{path}{rest}"));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, if path.ends_with(".gz") && !bytes.is_empty() { gzip(&bytes) } else { bytes })
                .unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_750_000_000 + self.ticks);
            fs::File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
        }
        self.items.insert(path.to_owned(), item);
    }

    /// Moves an item to a new path, with its times.
    pub(super) fn rename(&mut self, path: &str) {
        let item = self.items.remove(path).unwrap();
        let new_path = self.new_path(&item, path.ends_with(".gz"));
        let target = self.root.join(&new_path);
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::rename(self.root.join(path), target).unwrap();
        self.items.insert(new_path, item);
    }

    pub(super) fn delete(&mut self, path: &str) {
        if self.items.remove(path).is_some() {
            let path = self.root.join(path);
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        }
    }
}
