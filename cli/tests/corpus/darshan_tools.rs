//! The `darshan` commands against darshan-util's own.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tracemill::Scan;
use tracemill::testing::Snapshot;

use crate::{Corpus, Row, Test, assert_same_lines, tracemill};

pub(crate) const TESTS: &[Test] = &[
    ("tools::darshan_parse_and_dxt_print_the_reference_text", parse),
    ("tools::darshan_diff_prints_the_reference_text", diff),
    ("tools::darshan_jobs_and_files_give_pydarshan_s_figures", jobs_and_files),
    ("tools::darshan_io_counts_each_byte_once", io),
    ("tools::a_rewritten_log_reads_back_to_the_same_rows", rewrite),
];

/// Logs that the reference prints wrongly, beyond `CORRECTIONS.tsv`: the output, and part of a right line.
const MISPRINTED: &[(&str, &str, &str)] = &[
    ("synth-heatmap-off-by-one", "base", "HEATMAP\t1\t16592106915301738621\tHEATMAP_READ_BIN_4\t105\t"),
    ("synth-lustre-pfl", "dxt", "[5] [10] [11] [20] [21] [22] [23]\n"),
    ("synth-unknown-module", "base", " 1.dat\t/\text4\n"),
    ("synth-old-modules-v1", "base", "POSIX\t1\t2\tPOSIX_OPENS\t101\t"),
    ("synth-old-modules-v1", "total", "total_POSIX_OPENS: 202\n"),
    ("synth-old-modules-v1", "perf", "# total_bytes: 458\n"),
    ("synth-old-modules-v1", "file", "# total: 2 458 117\n"),
    ("synth-old-modules-v2", "perf", "# shared files: time_by_slowest: 13.250000\n"),
];

fn data_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').filter(|line| !line.starts_with(['#', '\n'])).collect()
}

/// The `# key: number` lines, less those that the reference gets wrong.
fn figures(text: &str) -> Vec<&str> {
    let is_figure = |line: &&str| {
        let value = line.rsplit_once(": ").map_or("", |(_, value)| value);
        value.starts_with(|first: char| first.is_ascii_digit())
            && !["# header", "# run time", "# exe", "# <UNKNOWN> module"]
                .iter()
                .any(|key| line.starts_with(key))
    };
    let lines = text.lines().filter(|line| line.starts_with("# "));
    let lines = lines.map(|line| line.split(" # ").next().unwrap().trim()).filter(is_figure);
    // The reference adds up the offsets of shared files, instead of taking the largest.
    lines
        .map(|line| if line.starts_with("# shared: ") { line.rsplit_once(' ').unwrap().0 } else { line })
        .collect()
}

fn parse(corpus: &Corpus) {
    let corrections = corpus.expected_rows("darshan/CORRECTIONS.tsv");
    let check = |output: &Row| {
        let (log, kind) = (&output["log"], output["kind"].as_str());
        let command = if kind == "dxt" { "dxt".to_owned() } else { format!("parse --{kind}") };
        let ours =
            tracemill(&format!("darshan {command} --show-incomplete"), &[&corpus.input("darshan").join(log)]);
        let (context, theirs) =
            (format!("{log} {kind}"), || corpus.expected(&format!("darshan/{log}.{kind}.txt.xz")));
        let corrected: Vec<_> = corrections.iter().filter(|row| row["log"] == *log).collect();
        if let Some((.., right)) =
            MISPRINTED.iter().find(|(name, wrong, _)| log.contains(name) && *wrong == kind)
        {
            assert!(ours.contains(right), "{context}");
        } else if kind == "perf" || kind == "file" {
            assert_same_lines(&figures(&ours), &figures(&theirs()), &context);
        } else if output["text_stored"] == "no" {
            let hash = data_lines(&ours).into_iter().fold(Sha256::new(), Sha256::chain_update).finalize();
            assert_eq!(format!("{hash:x}"), output["data_sha256"], "{context}");
        } else {
            let theirs = theirs();
            let (ours, theirs) = (data_lines(&ours), data_lines(&theirs));
            assert_eq!(ours.len(), theirs.len(), "{context}");
            for (ours, _) in ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs) {
                let explains = |row: &&Row| {
                    let (counter, stored) = (&row["counter"], row["stored_value"].parse::<f64>().unwrap());
                    // The size of the slowest operation follows from its time.
                    ours.contains(&format!("\t{}\t{counter}\t{stored:.6}\t", row["record_id"]))
                        || ours.starts_with(&format!("total_{counter}:"))
                        || ours.starts_with(&format!("total_{}_SIZE:", counter.replace("_F_", "_")))
                };
                assert!(corrected.iter().any(explains), "{context}: {ours}");
            }
        }
    };
    let manifest = corpus.expected_rows("darshan/MANIFEST.tsv");
    manifest
        .par_iter()
        .filter(|output| output["tool"] != "2.3.1" || output["kind"] == "base")
        .for_each(check);
}

fn diff(corpus: &Corpus) {
    // The reference reads a stray byte after some command lines, loses old variances, and never compares the rest.
    const LEFT_OUT: [&str; 4] = ["# exe:", "POSIX_F_VARIANCE_RANK_", "H5D_FILE_REC_ID", "\tSTDIO_"];
    for pair in corpus.expected_rows("darshan/diff/PAIRS.tsv") {
        let logs = ["first", "second"].map(|side| corpus.input("darshan").join(&pair[side]));
        let texts = [
            tracemill("darshan diff", &[&logs[0], &logs[1]]),
            corpus.expected(&format!("darshan/diff/{}", pair["output"])),
        ];
        let left_out = &LEFT_OUT[..if pair["stderr"].contains("skipping STDIO") { 4 } else { 3 }];
        let [ours, theirs] = texts.each_ref().map(|text| {
            text.lines().filter(|line| !left_out.iter().any(|words| line.contains(words))).collect::<Vec<_>>()
        });
        assert_same_lines(&ours, &theirs, &pair["output"]);
    }
}

fn table(words: &str, path: &Path) -> Vec<Row> {
    let text = tracemill(&format!("{words} --as csv"), &[path]);
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// The figures are what PyDarshan 3.5.0 prints for the first row.
fn jobs_and_files(corpus: &Corpus) {
    let cases = [
        ("jobs", "sample-badost", [706_178_281.578_349_8, 778.494_366_407_394_4, 549_755_813_888.0]),
        ("files", "example", [25_727_107_788.899_548, 85.474_950_313_568_12, 2_199_023_259_968.0]),
        ("files -i 00001360", "sample-badost", [32_365_282.177_841_995, 8.293_932_199_478_15, 268_435_456.0]),
    ];
    for (command, log, expected) in cases {
        let log = corpus.input(format!("darshan/pydarshan/{log}.darshan"));
        let row = &table(&format!("darshan {command} -m POSIX"), &log)[0];
        let figures = ["perf_by_slowest", "time_by_slowest", "total_bytes"]
            .map(|name| row[name].parse::<f64>().unwrap());
        assert_eq!(figures, expected, "{command}");
    }
}

fn io(corpus: &Corpus) {
    let folder = corpus.input("darshan/pydarshan");
    let sum = |rows: Vec<Row>, column: &str| -> i64 {
        let sound = rows.iter().filter(|row| row.get("suspect").is_none_or(|suspect| suspect == "false"));
        sound.map(|row| row[column].parse().unwrap_or(0_i64)).sum()
    };
    let stored = ["posix", "stdio", "dfs"].map(|module| {
        let column = format!("{}_BYTES_WRITTEN", module.to_uppercase());
        sum(table(&format!("cat darshan_{module} --columns suspect,{column}"), &folder), &column)
    });
    assert_eq!(
        sum(table("darshan io --by uid,month,mount", &folder), "bytes_written"),
        stored.iter().sum::<i64>()
    );
}

fn rewrite(corpus: &Corpus) {
    const ABOUT_THE_FILE: [&str; 4] = ["sources", "diagnostics", "darshan_jobs", "darshan_modules"];
    const LARGEST_BYTES: u64 = 300 << 10;
    let manifest = corpus.expected_rows("darshan/MANIFEST.tsv");
    let logs: BTreeSet<_> =
        manifest.iter().filter(|row| row["tool"] != "2.3.1").map(|row| &row["log"]).collect();
    logs.par_iter().for_each(|log| {
        let (log, scratch) = (corpus.input("darshan").join(log), tempfile::tempdir().unwrap());
        if log.metadata().unwrap().len() > LARGEST_BYTES {
            return;
        }
        let copy = scratch.path().join("copy.darshan");
        tracemill("darshan rewrite", &[&log, &copy]);
        let [before, after] = [&log, &copy].map(|path| {
            let bytes = std::fs::read(path).unwrap();
            let mut rows = Snapshot::of(Scan::new([tracemill::Input::bytes("log", bytes)])).unwrap();
            rows.tables.retain(|table, _| !ABOUT_THE_FILE.contains(&table.as_str()));
            rows
        });
        assert!(!after.report.has_damage());
        before.assert_same_rows(&after, &log.to_string_lossy());
    });
}
