//! Real files against the reference tools' answers. `TRACEMILL_CORPUS` names the folder that holds
//! `corpus/` and `expected/`; without it these tests are ignored.

mod clock;
mod cube;
mod darshan;
mod darshan_tools;
mod diagnosis;
mod leaks;
mod otf2;
mod profile;
mod text;
mod tools;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use tracemill::plugin::Limits;
use tracemill::testing::Snapshot;
use tracemill::{DIAGNOSTICS, Dataset, Diagnostic, Limit, Scan};

type Row = BTreeMap<String, String>;
type Test = (&'static str, fn(&Corpus));

struct Corpus(PathBuf);

impl Corpus {
    fn input(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.join("corpus").join(path)
    }

    fn expected_path(&self, path: &str) -> PathBuf {
        self.0.join("expected").join(path)
    }

    /// An expected output, inflated if its name ends in `.xz`.
    fn expected(&self, path: &str) -> String {
        let mut bytes =
            std::fs::read(self.expected_path(path)).unwrap_or_else(|error| panic!("{path}: {error}"));
        if path.ends_with(".xz") {
            liblzma::read::XzDecoder::new(&std::mem::take(&mut bytes)[..]).read_to_end(&mut bytes).unwrap();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn expected_rows(&self, path: &str) -> Vec<Row> {
        let text = self.expected(path);
        let mut reader = csv::ReaderBuilder::new();
        if path.ends_with(".tsv") {
            reader.delimiter(b'\t').quoting(false);
        }
        reader.from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    fn snapshot(&self, path: impl AsRef<Path>) -> Snapshot {
        Snapshot::of(Scan::new([self.input(path)])).unwrap()
    }
}

/// What the command prints for these words and paths, having done its job.
#[track_caller]
fn tracemill(words: &str, paths: &[&Path]) -> String {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tracemill"));
    let output = command.args(words.split_whitespace()).args(paths).output().unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 3)),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
fn assert_same_lines<T: PartialEq + std::fmt::Debug>(ours: &[T], theirs: &[T], context: &str) {
    assert_eq!(ours.iter().zip(theirs).find(|(ours, theirs)| ours != theirs), None, "{context}");
    assert_eq!(ours.len(), theirs.len(), "{context}");
}

fn a_dataset_of_everything_reads_back_as_the_raw_files_do(corpus: &Corpus) {
    let lake = tempfile::tempdir().unwrap();
    let report = Scan::new([corpus.input("")]).write(Dataset::open(&lake).unwrap()).unwrap();
    // The two traces are cut copies of `gen/comms` and `gen/chunks`.
    let copies = ["cube/derived/profile.cube.gz", "otf2/gen/cut", "otf2/gen/killed"];
    assert_eq!((report.copies, report.lesser), (1, 2));
    let damaged = report.damaged.iter().map(|source| source.path.as_str());
    let unexpected: Vec<_> = damaged
        .filter(|path| !path.contains("/odd/") && !KNOWN_DAMAGE.iter().any(|name| path.ends_with(name)))
        .collect();
    assert_eq!(unexpected, [""; 0]);
    let without_copies = copies.into_iter().try_fold(Scan::new([corpus.input("")]), Scan::exclude).unwrap();
    let stored = Snapshot::of(Scan::new([&lake])).unwrap();
    Snapshot::of(without_copies).unwrap().assert_same_rows(&stored, "the dataset");
}

fn every_file_stays_far_below_every_limit(corpus: &Corpus) {
    let lowered = |scan: Scan, &limit: &Limit| {
        let divisor = if matches!(limit, Limit::Nesting) { 2 } else { 10 };
        scan.limit(limit, Limits::default().get(limit) / divisor)
    };
    let scan = Limit::ALL.iter().fold(Scan::new([corpus.input("")]), lowered);
    let mut reader = scan.read(DIAGNOSTICS.all()).unwrap();
    let problems = reader.by_ref().flat_map(|batch| Diagnostic::from_batch(&batch.unwrap()).unwrap());
    assert_eq!(problems.filter(|problem| problem.code == "limit").collect::<Vec<_>>(), []);
    assert!(reader.report().ok > 300);
}

/// Outside `odd/`, the files that are meant not to read in full.
const KNOWN_DAMAGE: &[&str] = &[
    "synth-unknown-module.darshan",
    "gaps/10ranks/scorep_profile/profile.cubex",
    "gen/cut/traces.otf2",
    "gen/killed/traces",
    "gen/sion/traces.otf2",
    "-defs/traces.otf2",
];

fn main() {
    let root = std::env::var_os("TRACEMILL_CORPUS").map(PathBuf::from);
    let whole: &[Test] = &[
        (
            "a_dataset_of_everything_reads_back_as_the_raw_files_do",
            a_dataset_of_everything_reads_back_as_the_raw_files_do,
        ),
        (
            "an_anonymised_dataset_names_no_user_host_or_path",
            leaks::an_anonymised_dataset_names_no_user_host_or_path,
        ),
        ("every_file_stays_far_below_every_limit", every_file_stays_far_below_every_limit),
    ];
    let trials = [
        clock::TESTS,
        cube::TESTS,
        darshan::TESTS,
        darshan_tools::TESTS,
        diagnosis::TESTS,
        otf2::TESTS,
        profile::TESTS,
        text::TESTS,
        tools::TESTS,
        whole,
    ]
    .concat()
    .into_iter()
    .map(|(name, test)| {
        // Tests run in this package's folder, but a relative path is given from the workspace's.
        let corpus =
            Corpus(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(root.clone().unwrap_or_default()));
        let run = move || {
            test(&corpus);
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(root.is_none())
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
