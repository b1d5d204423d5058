//! Replays a sample in every way that the engine can read it, whole and cut.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::Snapshot;
use crate::{DIAGNOSTICS, Input, Mapping, SOURCES, Scan};

/// About how many lengths each file is cut to, and how many files of a folder are cut.
const CUTS: usize = 150;
const FILES_CUT: usize = 4;
/// Tiny windows and batches take too long on more than this.
const SMALL_INPUT_BYTES: u64 = 100 << 10;

type CutFilter = Box<dyn Fn(&[u8]) -> bool>;

/// Replays one file or folder in every way that the engine can read it. Its checks panic on a fault.
pub struct Harness {
    /// Holds a private copy, which is safe to map and to cut.
    _scratch: tempfile::TempDir,
    input: PathBuf,
    files: Vec<PathBuf>,
    configure: Box<dyn Fn(Scan) -> Scan>,
    is_invisible_cut: CutFilter,
    summaries: Vec<String>,
}

impl Harness {
    /// A harness for this file or folder.
    pub fn new(input: impl AsRef<Path>) -> Self {
        let original = input
            .as_ref()
            .canonicalize()
            .unwrap_or_else(|error| panic!("{}: {error}", input.as_ref().display()));
        let scratch = tempfile::tempdir().expect("a temporary folder");
        let root = scratch.path().canonicalize().expect("a temporary folder");
        let copy_of = |path: &Path| {
            root.join(path.strip_prefix(original.parent().unwrap_or(&original)).unwrap_or(path))
        };
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&original)
            .sort_by_file_name()
            .into_iter()
            .map(|entry| entry.expect("a readable input"))
        {
            let copy = copy_of(entry.path());
            if entry.path().is_dir() {
                fs::create_dir(copy).expect("a temporary folder");
            } else {
                fs::write(&copy, fs::read(entry.path()).expect("a readable input"))
                    .expect("a temporary file");
                files.push(copy);
            }
        }
        Self {
            input: copy_of(&original),
            files,
            _scratch: scratch,
            configure: Box::new(|scan| scan),
            is_invisible_cut: Box::new(|_| false),
            summaries: Vec::new(),
        }
    }

    /// Prepares each scan, as by adding a format.
    pub fn configure(self, configure: impl Fn(Scan) -> Scan + 'static) -> Self {
        Self { configure: Box::new(configure), ..self }
    }

    /// Says, from the bytes that are left, which cuts the format cannot notice. Only those may be `ok`.
    pub fn invisible_cuts(self, is_invisible: impl Fn(&[u8]) -> bool + 'static) -> Self {
        Self { is_invisible_cut: Box::new(is_invisible), ..self }
    }

    /// Names a table whose values describe what was read, and so may change with a cut.
    pub fn summary_table(mut self, table: &str) -> Self {
        self.summaries.push(table.to_owned());
        self
    }

    /// Runs [`check_strategies`](Self::check_strategies) and [`check_cuts`](Self::check_cuts), and returns the rows.
    #[track_caller]
    pub fn check(&self) -> Snapshot {
        let snapshot = self.check_strategies();
        self.check_cuts(&snapshot);
        snapshot
    }

    /// Checks that the rows are equal whether the input is read, mapped, in memory or streamed, through
    /// any window, in any batch size, under any budget, and on one thread or several.
    #[track_caller]
    pub fn check_strategies(&self) -> Snapshot {
        let on_disk = || self.scan(&self.input);
        let expected = self.snapshot(on_disk().threads(1));
        let bytes: u64 =
            self.files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum();
        let scale = if bytes <= SMALL_INPUT_BYTES { 1 } else { 4099 };
        #[allow(unsafe_code)]
        // SAFETY: the files are this harness's own copies, and it changes none during a scan.
        let mapped = unsafe { Mapping::always() };
        let mut strategies = vec![
            ("mapped on 4 threads", on_disk().mapping(mapped).threads(4)),
            ("the smallest windows and batches", on_disk().window_bytes(scale).batch_bytes(scale).threads(1)),
            (
                "small mapped windows on 3 threads",
                on_disk().mapping(mapped).window_bytes(61 * scale).batch_bytes(997 * scale).threads(3),
            ),
            ("no memory to spare", on_disk().window_bytes(500 * scale).memory(0).threads(2)),
        ];
        if self.input.is_file() {
            let (name, content) =
                (self.input.to_string_lossy(), fs::read(&self.input).expect("a temporary file"));
            strategies.push(("bytes", self.scan(Input::bytes(&*name, content.clone()))));
            strategies.push((
                "a stream",
                self.scan(Input::reader(&*name, std::io::Cursor::new(content))).window_bytes(7 * scale),
            ));
        }
        for (strategy, scan) in strategies {
            expected.assert_same_rows(&self.snapshot(scan), &format!("{}, {strategy}", self.input.display()));
        }
        expected
    }

    /// Cuts the files at many lengths. Each row must be one of `whole`, perhaps with more nulls, and a
    /// cut that loses rows must not be `ok`.
    #[track_caller]
    pub fn check_cuts(&self, whole: &Snapshot) {
        let is_data = |table: &&String| *table != SOURCES.name() && *table != DIAGNOSTICS.name();
        let whole_rows: Vec<_> =
            whole.tables.keys().filter(is_data).flat_map(|table| whole.rows(table)).collect();
        let exact: HashSet<_> = whole_rows.iter().collect();
        for file in self.files.iter().step_by(self.files.len().div_ceil(FILES_CUT).max(1)) {
            let content = fs::read(file).expect("a temporary file");
            let last_bytes = content.len().saturating_sub(16)..content.len();
            for len in (0..content.len()).step_by(content.len() / CUTS + 1).chain(last_bytes) {
                fs::write(file, &content[..len]).expect("a temporary file");
                let context = format!("{} cut to {len} bytes", file.display());
                let cut = match Snapshot::of(self.scan(&self.input).threads(1)) {
                    Err(crate::Error::NoSource) => continue,
                    other => other.unwrap_or_else(|error| panic!("{context}: {error}")),
                };
                assert!(
                    !cut.rows(DIAGNOSTICS.name()).iter().any(|row| row["code"] == "panic"),
                    "{context}: {:?}",
                    cut.report.damaged
                );
                let is_whole = whole
                    .tables
                    .keys()
                    .filter(is_data)
                    .all(|table| cut.tables.get(table) == whole.tables.get(table));
                if (self.is_invisible_cut)(&content[..len]) && !cut.report.has_damage() {
                    continue;
                }
                assert!(
                    is_whole || cut.report.has_damage() || cut.report.skipped > whole.report.skipped,
                    "{context}: rows are lost, yet it is ok"
                );
                for table in cut.tables.keys().filter(is_data).filter(|table| !self.summaries.contains(table))
                {
                    for row in cut.rows(table).iter().filter(|row| !exact.contains(row)) {
                        let covers = |known: &BTreeMap<_, _>| {
                            row.iter().all(|(column, value)| {
                                known.get(column).is_some_and(|known| value.is_empty() || known == value)
                            })
                        };
                        assert!(
                            whole_rows.iter().any(covers),
                            "{context}: `{table}` has a row that the whole file lacks: {row:?}"
                        );
                    }
                }
            }
            fs::write(file, content).expect("a temporary file");
        }
    }

    fn scan(&self, input: impl Into<Input>) -> Scan {
        (self.configure)(Scan::new([input]))
    }

    #[track_caller]
    fn snapshot(&self, scan: Scan) -> Snapshot {
        Snapshot::of(scan).unwrap_or_else(|error| panic!("{}: {error}", self.input.display()))
    }
}

impl std::fmt::Debug for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Harness").field("input", &self.input).finish_non_exhaustive()
    }
}
