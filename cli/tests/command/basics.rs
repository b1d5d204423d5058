//! Arguments, output and exit codes.

use std::io::{BufRead, BufReader};

use crate::*;

#[test]
fn convert_summarises_and_its_dataset_is_an_input() {
    let folder = tempfile::tempdir().unwrap();
    let lake = folder.path().to_str().unwrap();
    let (out, err) = run(&["convert", "samples/darshan", "-o", lake], 0);
    assert!(out.is_empty() && err.starts_with("15 ok; read "), "{err}");
    assert!(
        run(&["convert", "samples/darshan", "-o", lake, "--memory", "256M"], 0).1.starts_with("15 unchanged")
    );
    assert_eq!(
        run(&["cat", "darshan_stdio", lake, "--as", "csv"], 0),
        run(&["cat", "darshan_stdio", "samples/darshan", "--as", "csv"], 0)
    );
}

#[test]
fn damage_is_named_safely_and_gives_exit_code_3() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad\x1b[2J.darshan"), "").unwrap();
    let (logs, lake) = (folder.path().to_str().unwrap(), folder.path().join("lake"));
    let (_, err) = run(&["convert", logs, LOG, "--quiet", "-o", lake.to_str().unwrap()], 3);
    assert!(
        err.starts_with("failed: ")
            && err.contains(r"bad\u{1b}[2J.darshan: header, byte 0")
            && err.lines().count() == 1,
        "{err}"
    );
    assert_eq!(
        run(&["cat", "darshan_jobs", lake.to_str().unwrap(), "--columns", "job_id", "--as", "csv"], 3).0,
        "job_id\n1005\n"
    );
    assert!(run(&["info", logs, "--strict"], 2).1.contains("the file is empty"));
}

#[test]
fn what_cannot_be_done_gives_exit_code_2_and_a_reason() {
    for (arguments, reason) in [
        (&["info", "absent"][..], "absent: No such file"),
        (&["info", "cli/src"], "no source found"),
        (&["info", LOG, "--format", "darshn"], "did you mean `darshan`"),
        (&["info", LOG, "--raise", "nest=9"], "did you mean `nesting`"),
        (&["cat", "posix", LOG], "did you mean `darshan_posix`"),
        (&["convert", LOG, "-o", "cli"], "neither empty nor a dataset"),
        (&["convert", LOG, "-o", "Cargo.toml/lake"], "Cargo.toml/lake: Not a directory"),
        (&["convert", "-", "-o", "unused"], "--name"),
    ] {
        let (_, err) = run(arguments, 2);
        assert!(err.contains(reason), "{arguments:?}: {err}");
    }
}

#[test]
fn info_lists_sources_and_rows_per_table() {
    let (out, _) = run(&["info", LOG], 0);
    let words = |start: &str| {
        out.lines().find(|line| line.starts_with(start)).unwrap().split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!(
        (&words("ok")[..4], &words("darshan_jobs")[..]),
        (&["ok", "darshan", "3.41", "8"][..], &["darshan_jobs", "1"][..])
    );
    let source: serde_json::Value = serde_json::from_str(&run(&["info", LOG, "--as", "jsonl"], 0).0).unwrap();
    assert!(source["status"] == "ok" && source["source_id"].is_string());
}

#[test]
fn info_prints_the_hash_that_a_dataset_stores() {
    let scratch = Scratch::new();
    let (profile, lake) = (scratch.copy("samples/tau/multi", "multi"), scratch.at("lake"));
    run(&["convert", &profile, "-o", &lake], 0);
    let stored = rows(&["cat", "sources", &lake], "content_hash", 0);
    assert_eq!(stored[0].len(), 32);
    assert_eq!(rows(&["info", &profile], "content_hash", 0), stored);
}

#[test]
fn inputs_can_be_piped_or_listed() {
    let arguments = ["cat", "darshan_dxt", "--columns", "length,op", "--limit", "2", "--as", "csv"];
    let expected = "length,op\n64,write\n262144,write\n";
    assert_eq!(
        finish(tracemill(&arguments).arg("-").stdin(fs::File::open(root().join(LOG)).unwrap()), 0).0,
        expected
    );
    let list = tempfile::NamedTempFile::new().unwrap();
    fs::write(&list, format!("\u{feff}{LOG}\r\n\r\n")).unwrap();
    assert_eq!(finish(tracemill(&arguments).arg("--files-from").arg(list.path()), 0).0, expected);
}

#[test]
fn binary_styles_hold_the_same_rows() {
    let bytes =
        |style| tracemill(&["cat", "darshan_dxt", "samples/darshan", "--as", style]).output().unwrap().stdout;
    let stream =
        arrow_ipc::reader::StreamReader::try_new(std::io::Cursor::new(bytes("arrow")), None).unwrap();
    assert_eq!(stream.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), bytes("jsonl").lines().count());
    assert!(bytes("parquet").ends_with(b"PAR1"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let mut child = tracemill(&["cat", "darshan_dxt", "samples", "--as", "jsonl"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::with_capacity(1, child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn the_gate_exits_with_0_only_on_a_pass() {
    let scratch = Scratch::new();
    let [fast, slow] =
        [1, 2].map(|time| scratch.put(&format!("{time}_time.csv"), timer_row("main", 1, time.into())));
    let gate = |candidate: &str, more: &[&str], code| {
        run(&[&["compare", "--baseline", &fast, "--candidate", candidate], more].concat(), code)
    };
    assert!(gate(&fast, &[], 0).0.starts_with("### Performance: pass"));
    assert!(gate(&slow, &[], 1).0.contains("| worse | main | inclusive | 1.00 s | 2.00 s | +100.0% |"));
    gate(&slow, &["--threshold", "150%"], 0);
    gate(&slow, &["--metric", "visits"], 0);
    gate(LOG, &[], 1);
    gate(&scratch.put("cut.darshan", ""), &[], 3);
    assert!(gate(&slow, &["--threshold", "0.05"], 2).1.contains("0.05% or 5%"));
    assert!(gate(&slow, &["--min-share", "500%"], 2).1.contains("at most 100%"));
    assert!(gate(&fast, &[], 0).0.contains("Both sides are the same runs"));
    assert!(gate(&slow, &[&fast], 1).0.contains("is on both sides"));
    scratch.put("runs/1_time.csv", timer_row("main", 1, 1.0));
    scratch.put("runs/2_time.csv", "srun: error: task 0 was killed\n");
    assert!(gate(&scratch.at("runs"), &[], 0).1.contains("no known format in the candidate: 1"));
    scratch.put("runs/2_time.csv", "main;1;1.0");
    gate(&scratch.at("runs"), &[], 3);
}

#[test]
fn what_a_pattern_or_a_metric_leaves_out_is_named() {
    let (missed, matched) = (["--param", r"np(?<np>\d+)/"], ["--param", r"(?<all>.)"]);
    let warnings = |pattern: [&str; 2]| run(&[&["info", "samples/h3lpr"], &pattern[..]].concat(), 0).1;
    assert_eq!(
        [missed, matched].map(|pattern| warnings(pattern).matches("no --param matches").count()),
        [1, 0]
    );
    let (_, warning) = run(&["top", LOG, "samples/tau/text", "-m", "opens"], 0);
    assert!(warning.contains("lacks the metric") && warning.contains("tau/text"), "{warning}");
}

#[test]
fn access_sizes_are_left_out_of_a_plain_table_alone() {
    let has_sizes = |more: &[&str]| run(&[&["darshan", "io", LOG], more].concat(), 0).0.contains("size_read");
    assert_eq!([&[][..], &["--sizes"], &["--as", "csv"]].map(has_sizes), [false, true, true]);
}

#[test]
fn a_failed_export_leaves_the_old_file() {
    let scratch = Scratch::new();
    let trace = scratch.put("trace.json", "old");
    assert!(run(&["export", "--to", "chrome", "samples/tau/text", "-o", &trace], 2).1.contains("no events"));
    assert_eq!(
        (fs::read_to_string(trace).unwrap().as_str(), scratch.0.path().read_dir().unwrap().count()),
        ("old", 1)
    );
}

#[test]
fn many_threads_print_and_partition_as_one_does() {
    let scratch = Scratch::new();
    (0..12).for_each(|day| {
        _ = scratch.copy("samples/darshan/runtime", &format!("logs/{}/d{}", day / 3, day % 3))
    });
    scratch.put("key", "a secret that is long enough");
    let outputs = |threads: u32| {
        let line = format!(
            "t='tracemill --threads {threads}'; $t darshan parse --all --show-incomplete logs; $t darshan dxt --show-incomplete logs; $t top logs; \
             $t convert logs -o lake{threads} --param '/d(?<day>.)/' --partition-by day --anonymize-key key; $t cat darshan_posix lake{threads} --as csv"
        );
        scratch.sh(&line, 0).0
    };
    assert!(outputs(1) == outputs(32));
}
