//! One rule makes sources of many files, on disk, in a tar and in a zip.

use std::sync::LazyLock;

use tracemill::plugin::{Claim, Format, Group, Listing, Source, Unit, unit};
use tracemill::testing::Snapshot;
use tracemill::{Column, Kind, Scan, Table};
use tracemill_benches::{gzip, tar::archive, zip};

use crate::*;

static FILES: LazyLock<Table> = LazyLock::new(|| {
    Table::new("files", "One row per source.", [Column::new("names", Kind::Text, "Its files.")])
});

/// Laid out as OTF2 is: `NAME.anchor`, `NAME.def` and `NAME/ID.evt`.
struct Trace;

impl Format for Trace {
    fn name(&self) -> &str {
        "trace"
    }

    fn tables(&self) -> &[Table] {
        std::slice::from_ref(&FILES)
    }

    fn detect(&self, _: &str, prefix: &[u8]) -> Option<Claim> {
        (prefix == b"anchor").then_some(Claim::Content)
    }

    fn in_run(&self, name: &str) -> bool {
        match name.split_once('/') {
            Some((_, file)) => file.is_empty() || file.ends_with(".evt"),
            None => name.ends_with(".anchor") || name.ends_with(".def"),
        }
    }

    fn group(&self, listing: &Listing<'_>) -> Vec<Group> {
        let of_anchor = |anchor: &str| {
            let name = anchor.strip_suffix(".anchor")?;
            let events = listing.files_in(name).into_iter().filter(|file| self.in_run(file));
            Some(Group::anchored(anchor, events.chain([format!("{name}.def")])))
        };
        listing.files().filter_map(of_anchor).collect()
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| {
            let names: Vec<_> = source.files().iter().map(|file| file.name()).collect();
            out.row(&FILES).put(names.join(" ").as_str());
            Ok(Vec::new())
        })
    }
}

#[test]
fn two_traces_in_a_folder_are_the_same_sources_however_they_are_stored_or_named() {
    let (packed, log) = (gzip(b"events"), sample_bytes(LOG));
    let files: [(&str, &[u8]); 8] = [
        ("run/a/0.evt", b"events"),
        ("run/a/1.evt.gz", &packed),
        ("run/a/job.darshan", &log),
        ("run/a.def", b"names"),
        ("run/a.anchor", b"anchor"),
        ("run/b.v2.anchor", b"anchor"),
        ("run/b.v2/7.evt", b"events"),
        ("run/killed/0.evt", b"events"),
    ];
    let scratch = tempfile::tempdir().unwrap();
    let (tar, zip) = (archive(&files), zip(&files, true));
    for (name, content) in files.into_iter().chain([("run.tar", &tar[..]), ("run.zip", &zip)]) {
        let path = scratch.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, content)).unwrap();
    }
    let read = |inputs: &[&str]| {
        Snapshot::of(Scan::new(inputs.iter().map(|input| scratch.path().join(input))).with_format(Trace))
            .unwrap()
    };
    let traces = ["a.anchor a.def a/0.evt a/1.evt", "b.v2.anchor b.v2/7.evt"];
    for inputs in [&["run"][..], &["run.tar"], &["run.zip"], &["run/a.anchor", "run"]] {
        let found = read(inputs);
        assert_eq!(column(&found, "files", "names"), traces, "{inputs:?}");
        let name = |row: &std::collections::BTreeMap<String, String>| {
            let location = format!("{}{}", row["path"], row["member"]);
            format!("{} {}", location.rsplit('/').next().unwrap(), row["status"])
        };
        let mut sources: Vec<_> = found.rows("sources").iter().map(name).collect();
        sources.sort();
        assert_eq!(
            sources,
            ["0.evt skipped", "a.anchor ok", "b.v2.anchor ok", "job.darshan ok"],
            "{inputs:?}"
        );
    }
    let named = read(&["run/a.anchor", "run/b.v2.anchor", "run/a.anchor"]);
    assert_eq!(column(&named, "files", "names"), traces);
    assert_eq!(column(&named, "files", "source_id"), column(&read(&["run"]), "files", "source_id"));
}

#[test]
fn the_metric_folders_of_a_tau_run_give_that_run_when_named_one_by_one() {
    let folders = ["tau/multi/MULTI__TIME", "tau/multi/MULTI__CPU_TIME"].map(sample);
    assert_eq!(Snapshot::of(Scan::new(&folders)).unwrap().tables, snapshot(sample("tau/multi")).tables);
    let list = folders.each_ref().map(|folder| folder.display().to_string()).join("\n");
    let listed = Scan::new([tracemill::Input::list("list", std::io::Cursor::new(list))]);
    assert_eq!(Snapshot::of(listed).unwrap().tables, snapshot(sample("tau/multi")).tables);
}
