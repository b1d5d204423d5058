//! What `-o` writes to, and what it leaves alone.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;

use crate::*;

const FOLD: &str = "tracemill export --to folded $SAMPLES/cube/tasks.cubex";

fn contents(scratch: &Scratch) -> Vec<(PathBuf, Vec<u8>)> {
    tracemill_benches::files_under(scratch.0.path())
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

#[test]
fn raw_data_is_not_written_over() {
    let scratch = Scratch::new();
    for (from, name) in
        [("cube/tasks.cubex", "p.cubex"), ("tau", "tau"), ("ga", "ga"), ("h3lpr/flups", "flups")]
    {
        scratch.copy(&format!("samples/{from}"), name);
    }
    ["a.darshan", "b.darshan"].iter().for_each(|name| _ = scratch.copy(LOG, name));
    scratch.put("ranks/0.csv", "rank,path,time,count\n0,a,1,1\n");
    scratch.put("traces.otf2", b"\x03\x42OTF2\0");
    scratch.put("list", "p.cubex\n");
    scratch.sh("ln -s p.cubex link; tar -czf old.tgz a.darshan; head -c 900 a.darshan >cut.darshan", 0);
    scratch.sh(
        "tracemill convert a.darshan -o lake; tar -cf lake.tar lake; mkdir merged; tracemill tau merge tau/text -o merged/own.xml",
        0,
    );
    let before = contents(&scratch);
    for arguments in [
        "export --to folded p.cubex -o p.cubex",
        "export --to folded p.cubex -o link",
        "export --to folded --files-from list -o list",
        "export --to folded - -o p.cubex <p.cubex",
        "export --to folded p.cubex -o /dev/stdout >>p.cubex",
        "report -o [ab].darshan",
        "report a.darshan -o cut.darshan",
        "report a.darshan -o old.tgz",
        "report a.darshan -o lake.tar",
        "report a.darshan -o traces.otf2",
        "report flups -o flups/poisson_parent.csv",
        "report lake -o lake/sources/*.parquet",
        "report lake -o lake/_tracemill/dataset.json",
        "tau merge tau/text -o tau/text/profile.0.0.0",
        "tau merge tau/text -o tau/merged/tauprofile.xml",
        "tau merge merged -o merged/own.xml",
        "darshan rewrite a.darshan a.darshan",
        "darshan rewrite -o [ab].darshan",
        "ga adjust -1000 ga/sparse -o ga/sparse/000",
        "h3lpr reduce ranks -o ranks/0.csv",
    ] {
        let (_, err) = scratch.sh(&format!("tracemill {arguments}"), 2);
        assert!(err.contains("would be overwritten") && contents(&scratch) == before, "{arguments}: {err}");
    }
}

#[test]
fn a_command_replaces_its_own_output_and_files_that_are_no_traces() {
    let scratch = Scratch::new();
    scratch.copy(LOG, "logs/a.darshan");
    scratch.copy("samples/ga/sparse", "ga");
    scratch.put("ranks/0.csv", "rank,path,time,count\n0,a,1,1\n");
    for (arguments, output) in [
        ("report logs", "logs/report.html"),
        ("darshan rewrite logs/a.darshan", "b.darshan"),
        ("tau merge $SAMPLES/tau/text", "tauprofile.xml"),
        ("ga adjust -1000 ga", "ga/adjust.ed"),
        ("h3lpr reduce ranks", "ranks/run_time.csv"),
    ] {
        let line = format!("tracemill {arguments} -o {output}");
        scratch.sh(
            &format!("{line}; {line}; echo some notes >{output}; {line}; ! grep -q 'some notes' {output}"),
            0,
        );
    }
}

#[test]
fn links_and_modes_stay() {
    let scratch = Scratch::new();
    let expected = scratch.sh(FOLD, 0).0;
    scratch.sh("seq 9999 | tr 0-9 a-j | tee private >first; chmod 600 private; ln first second", 0);
    scratch.sh("mkdir in; ln -s ../private in/link; ln -s new dangling", 0);
    for (given, written) in [("in/link", "private"), ("dangling", "new"), ("first", "second")] {
        scratch.sh(&format!("{FOLD} -o {given}"), 0);
        assert_eq!(fs::read_to_string(scratch.at(written)).unwrap(), expected, "{given}");
    }
    scratch.sh("test -L in/link -a -L dangling", 0);
    assert_eq!(fs::metadata(scratch.at("private")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn pipes_and_standard_output_take_every_command_s_output() {
    let scratch = Scratch::new();
    scratch.copy(LOG, "a.darshan");
    for command in
        [FOLD, "tracemill darshan rewrite a.darshan", "tracemill ga adjust -1000 $SAMPLES/ga/sparse"]
    {
        scratch.sh(&format!("{command} -o file; {command} -o - | cmp - file; test ! -e ./-"), 0);
        scratch.sh(&format!("{command} -o >(cat >piped); wait $!; cmp piped file"), 0);
        scratch.sh(
            &format!("mkfifo fifo; timeout 20 cat fifo >piped & {command} -o fifo; wait $!; cmp piped file"),
            0,
        );
        assert!(fs::metadata(scratch.at("fifo")).unwrap().file_type().is_fifo());
        scratch.sh("rm fifo file piped", 0);
    }
    assert!(scratch.sh("tracemill tau merge $SAMPLES/tau/text -o -", 0).0.ends_with("</profile_xml>\n"));
    let (appended, _) = scratch.sh(&format!("echo first >log; {FOLD} -o /dev/fd/3 3>>log; cat log"), 0);
    assert_eq!(appended, format!("first\n{}", scratch.sh(FOLD, 0).0));
}

#[test]
fn a_signal_leaves_the_old_file_and_no_other() {
    for signal in ["INT", "TERM", "HUP", "KILL"] {
        let scratch = Scratch::new();
        scratch.put("out/report.html", "old");
        scratch.sh("mkfifo input", 0);
        let mut child = tracemill(&["report", &scratch.at("input"), "-o", &scratch.at("out/report.html")])
            .spawn()
            .unwrap();
        // This returns once the command reads, by when it has opened its output.
        let _input = fs::File::options().write(true).open(scratch.at("input")).unwrap();
        scratch.sh(&format!("kill -{signal} {}", child.id()), 0);
        // Tests that run in the background ignore SIGINT, and so do their children.
        scratch.sh(&format!("sleep 0.2; kill -KILL {} || true", child.id()), 0);
        assert!(child.wait().unwrap().signal().is_some());
        assert_eq!(scratch.sh("ls -A out; cat out/*", 0).0, "report.html\nold", "{signal}");
    }
}

#[test]
fn a_url_is_no_path() {
    let scratch = Scratch::new();
    for arguments in [
        "convert $SAMPLES/cube -o s3://bucket/lake",
        "convert $SAMPLES/cube -o gs:/bucket/lake",
        "report $SAMPLES/cube -o file:///report.html",
        "cube study $SAMPLES/study -o s3://bucket/study",
        "man -o s3://bucket/man",
        "info s3://bucket/logs",
    ] {
        assert!(scratch.sh(&format!("tracemill {arguments}"), 2).1.contains("is a URL"), "{arguments}");
    }
    assert!(scratch.sh("tracemill convert $SAMPLES/cube -o -", 2).1.contains("writes a folder"));
    assert_eq!(scratch.0.path().read_dir().unwrap().count(), 0);
}

#[test]
fn an_earlier_output_stays_when_no_source_can_be_read() {
    let scratch = Scratch::new();
    scratch.put("cut.darshan", &fs::read(root().join(LOG)).unwrap()[..100]);
    let earlier = scratch.put("out", "earlier");
    for command in ["export --to folded", "report"] {
        let (_, err) = scratch.sh(&format!("tracemill {command} cut.darshan -o out"), 2);
        assert!(err.contains("out is left as it was"), "{err}");
        assert_eq!(fs::read_to_string(&earlier).unwrap(), "earlier");
    }
}

#[test]
fn a_rewritten_log_says_that_its_original_was_cut() {
    let (scratch, log) = (Scratch::new(), fs::read(root().join(LOG)).unwrap());
    let (cut, again) = (scratch.put("cut.darshan", &log[..log.len() - 10]), scratch.at("again.darshan"));
    run(&["darshan", "rewrite", &cut, &again], 3);
    assert_eq!(rows(&["darshan", "io", &again], "incomplete_logs", 0), ["1"]);
}
