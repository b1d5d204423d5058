//! Conversions that are killed, interrupted, out of space, or run side by side.

use std::io::Write;
use std::process::Child;
use std::time::{Duration, Instant};

use tracemill::Scan;
use tracemill::testing::Snapshot;
use tracemill_benches::darshan::dxt_log;
use tracemill_benches::tar::archive;
use tracemill_benches::{files_under, gzip};

use crate::*;

const PATTERN: &str = r"/m(?<month>\d)";

fn log(id: u64, segments: u64) -> Vec<u8> {
    with_job(&dxt_log(2, segments), |job| job.id = id)
}

/// Logs in four monthly folders and a tarball, and their dataset.
struct Centre(Scratch);

impl Centre {
    fn new() -> Self {
        let centre = Self(Scratch::new());
        (0..600).for_each(|job| centre.write(job, job % 7));
        let logs: Vec<_> = (2000..2600).map(|job| (format!("{job}.darshan"), log(job, 3))).collect();
        let members: Vec<_> = logs.iter().map(|(name, log)| (&**name, &**log)).collect();
        centre.0.put("logs/m5.tar.gz", gzip(&archive(&members)));
        centre
    }

    fn write(&self, job: u64, segments: u64) {
        self.0.put(&format!("logs/m{}/{job}.darshan", job % 4), log(job, segments));
    }

    fn convert(&self, limits: &[&str], more: &[&str]) -> Command {
        let [logs, lake] = ["logs", "lake"].map(|name| self.0.at(name));
        let options =
            ["--param", PATTERN, "--partition-by", "month", "--commit-every", "0", "--threads", "2", "-q"];
        limited(limits, &[&["convert", &logs, "-o", &lake][..], &options, more].concat())
    }

    #[track_caller]
    fn assert_complete(&self) {
        let rows =
            |name| Snapshot::of(Scan::new([self.0.at(name)]).param(PATTERN).unwrap()).unwrap().by_source_id();
        rows("logs").assert_same_rows(&rows("lake"), "the dataset");
        run(&["verify", &self.0.at("lake")], 0);
    }
}

fn kill_after(command: &mut Command, delay: Duration) {
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(delay);
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn kills_at_random_moments_lose_and_double_nothing() {
    let (centre, mut random, started) = (Centre::new(), fastrand::Rng::with_seed(6), Instant::now());
    finish(&mut centre.convert(&[], &[]), 0);
    let (whole, lake) = (started.elapsed(), centre.0.at("lake"));
    for round in 0..4 {
        match round % 2 {
            0 => fs::remove_dir_all(&lake).unwrap(),
            _ => (0..600).step_by(37).for_each(|job| centre.write(job, 20 * round)),
        }
        (0..5).for_each(|_| kill_after(&mut centre.convert(&[], &[]), whole.mul_f64(random.f64() / 2.0)));
        finish(&mut centre.convert(&[], &[]), 0);
        (0..2)
            .for_each(|_| kill_after(&mut tracemill(&["compact", &lake]), whole.mul_f64(random.f64() / 3.0)));
        finish(&mut centre.convert(&[], &[]), 0);
        centre.assert_complete();
    }
}

#[test]
fn four_shards_at_once_equal_one_run() {
    let centre = Centre::new();
    let start = |index| centre.convert(&[], &["--shard", &format!("{index}/4")]).spawn().unwrap();
    let shards: Vec<Child> = (0..4).map(start).collect();
    shards.into_iter().for_each(|mut shard| assert!(shard.wait().unwrap().success()));
    centre.assert_complete();
}

#[test]
fn a_full_disk_gives_a_clear_error_and_a_dataset_that_still_opens() {
    let centre = Centre::new();
    finish(&mut centre.convert(&[], &[]), 0);
    centre.write(1000, 200_000);
    let (_, error) = finish(&mut centre.convert(&["-f 200"], &[]), 2);
    assert!(error.contains(&centre.0.at("lake")) && error.contains("File too large"), "{error}");
    assert!(run(&["verify", &centre.0.at("lake")], 0).1.starts_with("1200 sources"));
    assert_eq!(files_under(centre.0.at("lake/_tracemill/staging").as_ref()).count(), 0);
}

#[test]
fn open_files_do_not_grow_with_the_partitions() {
    let scratch = Scratch::new();
    (0..150).for_each(|job| drop(scratch.put(&format!("logs/{job}.darshan"), log(job, 1))));
    let [logs, lake] = ["logs", "lake"].map(|name| scratch.at(name));
    let arguments =
        ["convert", &logs, "-o", &lake, "--param", r"(?<job>\d+)\.darshan", "--partition-by", "job"];
    finish(&mut limited(&["-n 40"], &arguments), 0);
    assert_eq!(files_under(scratch.at("lake/darshan_dxt").as_ref()).count(), 150);
    // Readers refuse a partition that is named like a column.
    scratch.sh("test -d lake/darshan_dxt/job=7 -a -d lake/sources/param_job=7; tracemill verify lake", 0);
}

#[test]
fn a_signal_commits_what_was_read() {
    for signal in ["-INT", "-TERM"] {
        let scratch = Scratch::new();
        let lake = scratch.at("lake");
        let mut command =
            tracemill(&["convert", "-", "--name", "endless.tar", "-o", &lake, "--threads", "1", "-q"]);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let mut write = |job: u64| {
            let tar = archive(&[(&format!("{job}.darshan"), &log(job, 1))]);
            pipe.write_all(&tar[..tar.len() - 1024])
        };
        // A pipe holds little, so once these are written, many have been read.
        (0..4000).for_each(|job| write(job).unwrap());
        finish(Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]), 0);
        let _ = (4000..).try_for_each(write);
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(2)
                && String::from_utf8_lossy(&output.stderr).contains("interrupted")
        );
        run(&["verify", &lake], 0);
        assert!(run(&["cat", "darshan_jobs", &lake, "-q", "--as", "csv"], 0).0.lines().count() > 200);
    }
}
