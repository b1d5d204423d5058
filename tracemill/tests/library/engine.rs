use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use tracemill::arrow_array::RecordBatchReader;
use tracemill::plugin::{Claim, Damage, Format, Next, Rows, Source, Unit, unit};
use tracemill::testing::Harness;
use tracemill::{Column, Error, Kind, SOURCES, Table, darshan};

use crate::*;

static NUMBERS: LazyLock<Table> =
    LazyLock::new(|| Table::new("numbers", "Counts up.", [Column::new("n", Kind::Int64, "The count.")]));

/// A format whose files are one word that says how to behave.
#[derive(Clone, Default)]
struct Scripted {
    rows_made: Arc<AtomicU64>,
}

impl Unit for Scripted {
    fn run(self: Box<Self>, out: &mut Rows) -> Next {
        while !out.is_full() {
            out.row(&NUMBERS).put(self.rows_made.fetch_add(1, Ordering::SeqCst) as i64);
        }
        Ok(vec![self])
    }
}

impl Format for Scripted {
    fn name(&self) -> &str {
        "scripted"
    }

    fn tables(&self) -> &[Table] {
        std::slice::from_ref(&NUMBERS)
    }

    fn detect(&self, _: &str, prefix: &[u8]) -> Option<Claim> {
        assert!(prefix != b"!detect", "in detect");
        prefix.starts_with(b"!").then_some(Claim::Content)
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        let endless = Box::new(self.clone());
        unit(move |out| {
            let data = source.file().open(out)?;
            out.row(&NUMBERS).put(1_i64);
            match &data.read(0..data.len())?[..] {
                b"!endless" => return Ok(vec![endless]),
                b"!wrong type" => drop(out.row(&NUMBERS).put("one")),
                b"!noisy" => {
                    (0..1000).for_each(|line| out.report(Damage::malformed("peace", "noise").on_line(line)))
                }
                _ => {}
            }
            Ok(Vec::new())
        })
    }
}

#[test]
fn a_folder_gives_the_same_rows_by_every_strategy() {
    assert!(Harness::new(sample("")).check_strategies().report.ok >= 15);
}

#[test]
fn small_sources_share_batches_that_hold_only_the_selected_columns() {
    let mut reader =
        Scan::new([sample("darshan")]).read(darshan::POSIX.select(["POSIX_OPENS", "rank"]).unwrap()).unwrap();
    let schema = reader.schema();
    assert_eq!(schema.fields().iter().map(|field| field.name()).collect::<Vec<_>>(), ["POSIX_OPENS", "rank"]);
    assert_eq!(reader.by_ref().map(|batch| batch.unwrap().schema()).collect::<Vec<_>>(), [schema]);
    assert_eq!(reader.report().rows.keys().collect::<Vec<_>>(), ["darshan_posix"]);
}

#[test]
fn sources_that_share_batches_fill_twice_as_much_as_one() {
    let first_batch_rows = |script: &'static str, sources: usize| {
        let inputs = (0..sources).map(|source| Input::bytes(source.to_string(), script));
        let scan = Scan::new(inputs).with_format(Scripted::default()).batch_bytes(1024);
        scan.read(NUMBERS.all()).unwrap().next().unwrap().unwrap().num_rows()
    };
    let alone = first_batch_rows("!endless", 1);
    assert_eq!(first_batch_rows("!endless", 400), alone);
    assert_eq!(first_batch_rows("!fine", 400), 2 * alone);
}

#[test]
fn sources_alone_still_counts_rows_and_finds_damage() {
    let cut = || Input::bytes("a", sample_bytes(LOG)[..5000].to_vec());
    let mut reader = Scan::new([cut()]).read(SOURCES.all()).unwrap();
    assert_eq!(reader.by_ref().count(), 1);
    assert_eq!(reader.report().damaged, snapshot(cut()).report.damaged);
}

#[test]
fn reading_works_inside_a_rayon_pool_of_one_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for threads in [1, 4] {
        let inside = pool.install(|| {
            Snapshot::of(Scan::new([sample("darshan")]).threads(threads).batch_bytes(1000)).unwrap()
        });
        inside.assert_same_rows(&snapshot(sample("darshan")), "inside a pool");
    }
}

#[test]
fn dropping_a_reader_stops_its_work_and_frees_its_units() {
    for threads in [1, 4] {
        let format = Scripted::default();
        let scan =
            Scan::new(["a", "b"].map(|name| Input::bytes(name, b"!endless"))).with_format(format.clone());
        let mut reader = scan.threads(threads).batch_bytes(1000).read(NUMBERS.all()).unwrap();
        assert!(reader.nth(3).is_some());
        drop(reader);
        assert_eq!(Arc::strong_count(&format.rows_made), 1);
        assert!(format.rows_made.load(Ordering::SeqCst) < 10_000);
    }
}

#[test]
fn a_panic_fails_its_source_alone() {
    let inputs = ["!fine", "!wrong type", "!detect", "!also fine"].map(|script| Input::bytes(script, script));
    let result = Snapshot::of(Scan::new(inputs).with_format(Scripted::default())).unwrap();
    assert_eq!(column(&result, "sources", "status"), ["ok", "failed", "failed", "ok"]);
    assert_eq!(column(&result, "diagnostics", "code"), ["panic", "panic"]);
    assert_eq!(result.rows("numbers").len(), 2);
}

#[test]
fn diagnostics_are_capped() {
    let messages = column(
        &Snapshot::of(Scan::new([Input::bytes("a", b"!noisy")]).with_format(Scripted::default())).unwrap(),
        "diagnostics",
        "message",
    );
    assert_eq!((messages.len(), messages[100].as_str()), (101, "900 more are over the limit `diagnostics`"));
}

#[test]
fn a_walk_is_ordered_tells_formats_by_content_and_survives_links() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("b")).unwrap();
    fs::write(at("b/renamed.txt"), sample_bytes(LOG)).unwrap();
    fs::write(at("a.txt"), "notes").unwrap();
    fs::write(at("._c.darshan"), [0, 5, 0x16, 7, 0, 2]).unwrap();
    fs::write(at("c.darshan"), "").unwrap();
    symlink(folder.path(), at("b/loop")).unwrap();
    symlink(at("b"), at("b-again")).unwrap();
    symlink(at("absent"), at("dangling.darshan")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(at("socket")).unwrap();

    let found = Snapshot::of(Scan::new([at(""), at("b"), at("b/../b/renamed.txt"), at("")])).unwrap();
    let names: Vec<_> = found
        .rows("sources")
        .iter()
        .map(|row| format!("{} {}", row["path"].rsplit('/').next().unwrap(), row["status"]))
        .collect();
    assert_eq!(
        names,
        [
            "._c.darshan skipped",
            "a.txt skipped",
            "renamed.txt ok",
            "c.darshan failed",
            "dangling.darshan failed"
        ]
    );
    assert_verdict(&snapshot(at("a.txt")), "failed", "no known format");
}

#[test]
fn files_that_vanish_grow_or_shrink_during_a_scan_do_no_harm() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a/000");
    fs::create_dir(path.parent().unwrap()).unwrap();
    for (bytes, words) in [(9 << 20, "grew"), (2 << 20, "shrank")] {
        tracemill_benches::text::ga_process(
            0,
            100_000,
            &mut std::io::BufWriter::new(fs::File::create(&path).unwrap()),
        )
        .unwrap();
        fs::write(folder.path().join("b.darshan"), sample_bytes(LOG)).unwrap();
        let scan = Scan::new([folder.path()]).threads(1).memory(0).batch_bytes(1000).window_bytes(4096);
        let mut reader = scan.read(tracemill::ga::EVENTS.all()).unwrap();
        reader.next().unwrap().unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_len(bytes).unwrap();
        fs::remove_file(folder.path().join("b.darshan")).unwrap();
        reader.by_ref().for_each(|batch| drop(batch.unwrap()));
        let report = reader.report();
        assert_eq!((report.partial, report.sources()), (1, 1));
        assert!(format!("{:?}", report.damaged).contains(words), "{:?}", report.damaged);
    }
}

#[test]
fn what_cannot_be_done_is_an_error() {
    let empty = tempfile::tempdir().unwrap();
    assert!(matches!(Snapshot::of(Scan::new([&empty])), Err(Error::NoSource)));
    assert!(matches!(Snapshot::of(Scan::new([empty.path().join("absent")])), Err(Error::Io { .. })));
    assert!(matches!(
        Snapshot::of(Scan::new(["tests/data/unknown-module.darshan"]).strict(true)),
        Err(Error::Damaged { .. })
    ));
    let misspelt = darshan::POSIX.select(["posix_bytes_read"]).unwrap_err().to_string();
    assert!(misspelt.contains("did you mean `POSIX_BYTES_READ`"), "{misspelt}");
}

#[test]
fn source_ids_never_change() {
    assert_eq!(
        column(&snapshot_of_bytes("/logs/a.darshan", sample_bytes(LOG)), "sources", "source_id"),
        ["-3521934963210740814"]
    );
}

#[test]
fn every_table_says_what_not_to_sum() {
    for table in Scan::new([""; 0]).tables() {
        assert!(table.description().to_lowercase().contains(" sum") || table == *SOURCES, "{}", table.name());
        assert_eq!(table.columns()[0].name(), "source_id");
        assert!(
            table
                .schema()
                .fields()
                .iter()
                .all(|field| field.metadata().get("description").is_some_and(|text| text.ends_with('.')))
        );
        assert_eq!(
            table.select(table.columns().iter().map(Column::name)).unwrap().columns().count(),
            table.columns().len()
        );
    }
}

#[test]
fn blanks_around_a_listed_path_count_only_if_a_file_has_them() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["a", "b", "b "].map(|name| folder.path().join(name).display().to_string());
    names.iter().for_each(|name| std::fs::write(name, sample_bytes(LOG)).unwrap());
    let list = format!("  {} \r\n\n{}\n", names[0], names[2]);
    let paths = column(&snapshot(Input::list("list", std::io::Cursor::new(list))), "sources", "path");
    assert!(paths.len() == 2 && paths[0].ends_with("/a") && paths[1].ends_with("/b "), "{paths:?}");
}
