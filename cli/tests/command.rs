//! The command, run as users run it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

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

/// Set `UPDATE_DOCS=1` to rewrite the page.
#[test]
fn the_table_reference_is_what_the_schemas_say() {
    let mut page =
        "# Tables\n\nThis page is produced from the schemas. `tracemill tables [TABLE]` prints the same.\n"
            .to_owned();
    for line in run(&["tables", "--as", "jsonl"], 0).0.lines() {
        let table: serde_json::Value = serde_json::from_str(line).unwrap();
        let name = table["table"].as_str().unwrap();
        page += &format!(
            "\n## `{name}`\n\n{}\n\n| Column | Type | Description |\n|---|---|---|\n",
            table["description"].as_str().unwrap()
        );
        for line in run(&["tables", name, "--as", "jsonl"], 0).0.lines() {
            let column: serde_json::Value = serde_json::from_str(line).unwrap();
            let [name, kind, description] =
                ["column", "type", "description"].map(|key| column[key].as_str().unwrap());
            page += &format!(
                "| `{name}` | {kind}{} | {description} |\n",
                if column["nullable"] == true { " or null" } else { "" }
            );
        }
    }
    let path = root().join("docs/tables.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/tables.md is out of date: run the tests with UPDATE_DOCS=1"
    );
}
