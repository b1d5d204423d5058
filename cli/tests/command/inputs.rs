//! One file is read once, however it is reached.

use crate::*;

/// A log in `logs/a`, and a TAU run in `logs/run`.
fn archive() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(LOG, "logs/a/job.darshan");
    scratch.copy("samples/tau/multi", "logs/run");
    scratch
}

/// The bytes that the logs wrote, and the rows of TAU's timers.
fn totals(scratch: &Scratch, arguments: &str) -> String {
    let line = format!(
        "tracemill darshan io {arguments} --as csv; tracemill cat tau_timers {arguments} --as csv | wc -l"
    );
    scratch.sh(&line, 0).0
}

#[test]
fn no_way_to_a_file_doubles_it() {
    let expected = totals(&archive(), "logs");
    for (setup, arguments) in [
        ("ln -s a/job.darshan logs/0.darshan; ln -s job.darshan logs/a/z", "logs"),
        ("ln logs/a/job.darshan logs/0.darshan; ln logs/a/job.darshan logs/z", "logs"),
        ("cp -al logs twin", "twin logs"),
        ("cp -rs $PWD/logs twin", "twin logs"),
        ("cp -rs $PWD/logs twin", "logs twin"),
        ("mkdir links; ln -s ../logs links/1; ln -s ../logs links/2; ln -s ../logs/a links/0", "links"),
        ("ln -s logs/a/job.darshan link", "link logs/a/job.darshan logs/run link"),
        ("ln -s logs/run/MULTI__TIME/profile.0.0.0 link", "link logs"),
        ("", "logs/run/MULTI__TIME logs/a/job.darshan logs/a logs logs/run"),
        ("find logs -depth >list", "--files-from list"),
        ("find logs >list", "--files-from list"),
        ("find logs | sort -r >list", "logs/a --files-from list"),
        ("tracemill convert logs -o lake", "lake logs"),
        ("tracemill convert logs -o logs/lake", "logs logs/lake"),
        ("tracemill convert logs -o lake; echo logs >list; echo lake >>list", "--files-from list"),
        ("tracemill convert logs -o lake; cp -a lake mirror", "lake mirror lake"),
        ("tracemill convert logs -o lake; mv logs moved; ln -s moved logs", "lake moved"),
        ("tar -cf logs.tar logs; tracemill convert logs.tar -o lake; ln logs.tar link.tar", "lake link.tar"),
        (
            "tar -cf logs.tar logs; tracemill convert logs.tar -o lake; tar -cf logs.tar logs/a",
            "lake logs.tar",
        ),
    ] {
        let scratch = archive();
        scratch.sh(setup, 0);
        assert_eq!(totals(&scratch, arguments), expected, "{setup}: {arguments}");
    }
}

#[test]
fn a_file_goes_by_its_own_name_and_the_summary_counts_the_others() {
    let scratch = archive();
    scratch.sh("ln -s a/job.darshan logs/0.darshan", 0);
    let (out, err) = scratch.sh("tracemill info logs --as csv", 0);
    assert!(out.contains("a/job.darshan") && err.starts_with("2 ok, 1 reached again;"), "{out}{err}");
}

#[test]
fn a_sum_over_raw_logs_counts_each_content_once() {
    let scratch = Scratch::new();
    scratch.copy("samples/darshan/runtime", "logs/a");
    let sums = |input: &str| {
        let commands = ["darshan io", "darshan files", "diagnose --by code"];
        commands.map(|command| scratch.sh(&format!("tracemill {command} {input} --as csv"), 0))
    };
    let report = || scratch.sh("tracemill report logs -o page.html; cat page.html", 0).0;
    let (once, page) = (sums("logs"), report());
    scratch.sh("cp -r logs/a logs/b; gzip logs/b/*1005*; tar -czf logs/c.tgz -C logs a", 0);
    for ((expected, _), (found, remarks)) in once.iter().zip(sums("logs")) {
        assert_eq!(&found, expected);
        assert!(remarks.contains("copies of other inputs, which were left out: 14"), "{remarks}");
    }
    assert_eq!(report(), page);

    // Its owner has asked for the copies.
    scratch.sh("tracemill convert logs -o lake --identity path", 0);
    let (_, remarks) = scratch.sh("tracemill diagnose lake --by code --as csv", 0);
    assert!(remarks.contains("runs that were diagnosed: 21;"), "{remarks}");
}

#[test]
fn a_raw_file_wins_over_its_older_self_in_a_dataset() {
    let scratch = Scratch::new();
    let (profile, lake) = (&scratch.put("run_time.csv", timer_row("main", 1, 1.0)), &scratch.at("lake"));
    run(&["convert", profile, "-o", lake], 0);
    scratch.put("run_time.csv", timer_row("main", 1, 20.0));
    assert_eq!(rows(&["top", lake, profile], "mean", 0), ["20.0"]);

    // Two datasets hold two runs that had one path.
    run(&["convert", profile, "-o", &scratch.at("later")], 0);
    assert_eq!(rows(&["top", lake, &scratch.at("later")], "mean", 0), ["1.0", "20.0"]);
}

#[test]
fn copies_and_runs_that_share_a_file_stay_apart_and_whole() {
    let scratch = archive();
    scratch.sh("cp -r logs copy; ln -f logs/run/MULTI__TIME/profile.0.0.0 copy/run/MULTI__TIME/", 0);
    let found = rows(&["info", &scratch.at("logs"), &scratch.at("copy")], "status rows", 0);
    assert!(found.len() == 4 && found[..2] == found[2..], "{found:?}");
}

#[test]
fn shards_agree_on_which_of_a_file_s_names_counts() {
    let scratch = archive();
    scratch.sh("for n in 1 2 3 4; do ln logs/a/job.darshan logs/h$n; ln -s a/job.darshan logs/s$n; done", 0);
    scratch.sh("for n in 0 1 2; do tracemill convert logs -o lake --shard $n/3; done", 0);
    assert_eq!(totals(&scratch, "lake"), totals(&archive(), "logs"));
}

#[test]
fn a_glob_reaches_a_folder_by_the_name_of_a_link() {
    let scratch = archive();
    scratch.sh("ln -s a logs/2024; ln -s ../2024 logs/a/loop", 0);
    for glob in ["2024", "2024/*.darshan", "*.darshan"] {
        assert_eq!(
            rows(&["info", &scratch.at("logs"), "--include", glob], "format", 0),
            ["darshan"],
            "{glob}"
        );
    }
}

#[test]
fn a_folder_that_is_only_named_like_part_of_a_run_is_walked() {
    let scratch = Scratch::new();
    scratch.copy(LOG, "x/MULTI__node/2024/a.darshan");
    assert_eq!(rows(&["info", &scratch.at("x")], "format status", 0), ["darshan ok"]);
}

#[test]
fn some_of_a_run_s_metric_folders_stand_for_the_whole_run() {
    let scratch = archive();
    scratch.sh("cp -r logs/run/MULTI__TIME logs/run/MULTI__THIRD; tracemill convert logs/run -o lake", 0);
    let (_, err) = scratch.sh("tracemill convert logs/run/MULTI__TIME logs/run/MULTI__CPU_TIME -o lake", 0);
    assert!(err.starts_with("1 unchanged;"), "{err}");
}
