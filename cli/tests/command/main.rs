//! The command, run as users run it.

mod basics;
mod cases;
mod crashes;
mod cron;
mod damage;
mod docs;
mod inputs;
mod limits;
mod outputs;
mod people;
mod selection;
mod shards;
mod study;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tracemill_benches::darshan::{Job, with_job};

const LOG: &str =
    "samples/darshan/runtime/demo_simulate_id1005-10213_12-25-51312-16856333865653395173_3.darshan";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn tracemill(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracemill"));
    command.args(arguments).current_dir(root());
    command
}

/// Checks the exit code, and returns standard output and standard error.
#[track_caller]
fn finish(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(code), "{err}");
    (out, err)
}

#[track_caller]
fn run(arguments: &[&str], code: i32) -> (String, String) {
    finish(&mut tracemill(arguments), code)
}

/// What a command that ends with `code` prints as CSV: these columns of each row, joined by spaces.
#[track_caller]
fn rows(arguments: &[&str], columns: &str, code: i32) -> Vec<String> {
    let (text, _) = run(&[arguments, &["--as", "csv", "--raw-csv"]].concat(), code);
    let pick = |row: csv::Result<std::collections::HashMap<String, String>>| {
        let row = row.unwrap();
        columns.split(' ').map(|column| row[column].as_str()).collect::<Vec<_>>().join(" ")
    };
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(pick).collect()
}

/// A line of `bash` in `folder`, with the command on its path and `$SAMPLES` set.
fn shell(folder: &Scratch, line: &str) -> Command {
    let programs = Path::new(env!("CARGO_BIN_EXE_tracemill")).parent().unwrap();
    let mut command = Command::new("bash");
    command
        .args(["-eo", "pipefail", "-c", line])
        .current_dir(&folder.0)
        .env("SAMPLES", root().join("samples"));
    command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    command
}

/// The command under a shell's `ulimit`, such as `-f 8`.
fn limited(limits: &[&str], arguments: &[&str]) -> Command {
    let setup: String = limits.iter().map(|limit| format!("ulimit {limit}; ")).collect();
    let mut command = Command::new("sh");
    // Ignoring the signal turns a write past the size limit into an error, as on a full disk.
    command.args(["-c", &format!("trap '' XFSZ; {setup}exec \"$@\""), "sh", env!("CARGO_BIN_EXE_tracemill")]);
    command.args(arguments).current_dir(root());
    command
}

/// A temporary folder.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn at(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Runs a [`shell`] line here, and returns standard output and standard error.
    #[track_caller]
    fn sh(&self, line: &str, code: i32) -> (String, String) {
        finish(&mut shell(self, line), code)
    }

    /// Copies a file, or the files of a folder, from the checkout.
    fn copy(&self, from: &str, name: &str) -> String {
        for file in tracemill_benches::files_under(&root().join(from)) {
            let below = file.strip_prefix(root().join(from)).unwrap().to_str().unwrap();
            self.put(format!("{name}/{below}").trim_end_matches('/'), fs::read(&file).unwrap());
        }
        self.at(name)
    }

    /// Writes the logs of these jobs as `logs/2023/MONTH/USER_app_idJOB_….darshan`. Each job starts ten days after the
    /// one before it, from 5 January, and they belong in turn to alice, who is 1000, and bob.
    fn put_jobs(&self, jobs: std::ops::Range<u64>) {
        for id in jobs {
            let job = Job { id, uid: 1000 + id % 2, started: 1_672_920_000 + id * 10 * 86_400 };
            let (user, month) = (["alice", "bob"][id as usize % 2], 1 + id / 3);
            let name = format!("logs/2023/{month}/{user}_app_id{id}_{month}-1-0-{id}_1.darshan");
            self.put(&name, with_job(&fs::read(root().join(LOG)).unwrap(), |old| *old = job));
        }
    }

    /// The ids of the Darshan jobs that these arguments give, in order.
    #[track_caller]
    fn jobs(&self, arguments: &str) -> Vec<u64> {
        let (text, _) =
            self.sh(&format!("tracemill cat darshan_jobs {arguments} --columns job_id --as csv"), 0);
        let mut jobs: Vec<_> = text.lines().skip(1).map(|id| id.parse().unwrap()).collect();
        jobs.sort_unstable();
        jobs
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
        self.at(name)
    }
}

/// A line of an H3LPR profile, for one call on one rank.
fn timer_row(name: &str, level: usize, seconds: f64) -> String {
    format!(
        "{name};{level};{seconds:.8};100.00000000;{seconds:.8};1;{seconds:.8};{seconds:.8};0.00000000;1;1\n"
    )
}
