//! One `convert` line, run again after each thing that a site does to its logs.

use crate::*;

const CONVERT: &str = "tracemill convert logs -o lake";
const SIX: [u64; 6] = [0, 1, 2, 3, 4, 5];

fn site(options: &str) -> Scratch {
    let site = Scratch::new();
    site.put_jobs(0..6);
    site.sh(&format!("{CONVERT} {options}"), 0);
    site
}

/// Returns what the conversion has said.
#[track_caller]
fn convert_after(site: &Scratch, change: &str, code: i32) -> String {
    site.sh(change, 0);
    let (_, said) = site.sh(CONVERT, code);
    site.sh("tracemill verify lake", 0);
    said
}

#[test]
fn logs_count_once_and_stay_in_their_month_whatever_is_done_to_them() {
    let site = site("--partition-by year,month");
    let files = || site.sh("find lake/darshan_jobs -type f | sort", 0).0;
    let before = files();
    assert!(before.contains("year=2023/month=1/") && before.contains("year=2023/month=2/"), "{before}");
    for (change, copies) in [
        ("tar czf logs/january.tar.gz -C logs 2023/1 && rm -r logs/2023/1", 3),
        ("gzip logs/2023/2/bob*", 2),
        ("cp logs/2023/2/alice* logs/spare", 1),
        ("mv logs moved && mkdir logs && mv moved logs", 7),
    ] {
        let said = convert_after(&site, change, 0);
        assert!(said.contains(&format!("{copies} cop")), "{change}: {said}");
        assert_eq!((site.jobs("lake"), files()), (SIX.to_vec(), before.clone()), "{change}");
    }
}

#[test]
fn a_rerun_opens_nothing_that_it_has_seen_copies_included() {
    let site = site("");
    convert_after(&site, "cp -r logs/2023 logs/copy; tar cf logs/all.tar logs/2023", 0);
    let spoil = r#"for file in $(find logs -type f); do
        head -c $(stat -c %s $file) /dev/urandom > other; touch -r $file other; mv other $file
    done"#;
    assert!(convert_after(&site, spoil, 0).contains("13 unchanged"));
    assert_eq!(site.jobs("lake"), SIX);
}

#[test]
fn a_path_can_be_the_identity_for_those_who_want_copies_counted() {
    let site = site("--identity path");
    convert_after(&site, "cp logs/2023/1/*id0* logs/copy.darshan", 0);
    assert_eq!(site.jobs("lake"), [0, 0, 1, 2, 3, 4, 5]);
    assert!(site.sh(&format!("{CONVERT} --identity content"), 2).1.contains("with `--identity path`"));
}

#[test]
fn identity_by_name_takes_no_file_for_another_of_its_name_and_size() {
    let site = site("--identity name");
    site.put("logs/a/run_time.csv", timer_row("main", 1, 1.0));
    site.sh(CONVERT, 0);
    site.put("logs/b/run_time.csv", timer_row("main", 1, 2.0));
    site.sh(CONVERT, 0);
    assert_eq!(site.sh("tracemill cat h3lpr_timers lake --as csv", 0).0.lines().count(), 3);
}

#[test]
fn an_unfinished_copy_never_counts_beside_the_whole_log() {
    for name in ["x.darshan_partial", ".x.darshan.Xq3f"] {
        for bytes in [100, 1500, 9000] {
            let cut = format!("head -c {bytes} logs/2023/1/*id0* > logs/{name}");
            let site = site("");
            site.sh(&format!("{cut}; {CONVERT} || true; tracemill verify lake"), 0);
            assert_eq!(site.jobs("lake"), SIX, "{cut}, afterwards");

            site.sh(&format!("rm -r lake; mv logs/2023 .; {CONVERT} || true; mv 2023 logs"), 0);
            convert_after(&site, "true", 0);
            assert_eq!(site.jobs("lake"), SIX, "{cut}, before");
        }
    }
}

#[test]
fn an_emptied_log_keeps_its_rows_and_a_file_that_gave_none_leaves_no_row() {
    let site = site("");
    let said = convert_after(&site, "truncate -s 0 logs/2023/1/*id0*; touch logs/never.darshan", 3);
    assert!(said.lines().any(|line| line.starts_with("kept: ") && line.contains("id0")), "{said}");
    site.sh("tracemill info lake", 3);
    convert_after(&site, "rm logs/never.darshan logs/2023/1/*", 0);
    assert_eq!(site.jobs("lake"), SIX);
}

#[test]
fn a_run_is_not_replaced_by_some_of_its_files_but_a_rename_in_it_is_noticed() {
    let site = Scratch::new();
    site.copy("samples/tau/text", "logs/run");
    let ranks = || site.sh("sort -u <(tracemill cat tau_timers lake --columns node --as csv)", 0).0;
    site.sh(CONVERT, 0);
    assert_eq!(ranks(), "0\n1\nnode\n");
    site.sh(&format!("{CONVERT} --include profile.0.0.0"), 0);
    assert_eq!(ranks(), "0\n1\nnode\n");
    convert_after(&site, "mv logs/run/profile.1.0.0 logs/run/profile.2.0.0", 3);
    assert_eq!(ranks(), "0\n2\nnode\n");
    assert!(convert_after(&site, "rm logs/run/profile.2.0.0", 0).contains("kept: "));
    assert_eq!(ranks(), "0\n2\nnode\n");
}

#[test]
fn shards_that_meet_the_same_content_leave_it_once() {
    let site = Scratch::new();
    site.put_jobs(0..6);
    site.sh("for copy in a b c; do cp -r logs/2023 logs/$copy; done", 0);
    site.sh(&format!("seq 0 3 | xargs -P 4 -I N {CONVERT} --shard N/4; tracemill verify lake"), 0);
    assert_eq!(site.jobs("lake"), SIX);
}

#[test]
fn the_dataset_remembers_its_options() {
    let site = site(r"--tables darshan_jobs --param '/(?<owner>alice|bob)_' --partition-by owner");
    site.put_jobs(6..8);
    site.sh(CONVERT, 0);
    assert_eq!(
        site.sh("ls lake lake/darshan_jobs | xargs", 0).0,
        "lake: _tracemill darshan_jobs diagnostics params sources lake/darshan_jobs: owner=alice owner=bob\n"
    );
    assert_eq!(site.jobs("lake").len(), 8);
}

#[test]
fn a_cut_that_its_format_cannot_see_neither_replaces_nor_doubles_a_source() {
    for (sample, file, table) in
        [("ga/long-clock", "/001", "ga_events"), ("h3lpr/imbalance_time.csv", "", "h3lpr_timers")]
    {
        let site = Scratch::new();
        site.copy(&format!("samples/{sample}"), "logs/whole");
        let rows = || site.sh(&format!("tracemill cat {table} lake --as csv"), 0).0;
        site.sh(CONVERT, 0);
        let before = rows();
        for change in [
            format!("cp -r logs/whole logs/copy; sed -i '4,$d' logs/copy{file}"),
            format!("sed -i '6,$d' logs/whole{file}"),
        ] {
            assert!(convert_after(&site, &change, 0).contains("kept: "), "{change}");
            assert!(rows() == before, "{change}");
        }
    }
}

#[test]
fn a_run_that_gains_one_file_and_loses_more_keeps_its_rows() {
    let site = Scratch::new();
    let write = |thread| {
        format!(
            "sed 's/<value>demo/<value>t{thread}/' $SAMPLES/tau/text/profile.0.0.0 > logs/profile.0.0.{thread}"
        )
    };
    site.sh(&format!("mkdir logs; {}; {CONVERT}", (0..5).map(write).collect::<Vec<_>>().join("; ")), 0);
    assert!(convert_after(&site, &format!("rm logs/profile.0.0.[34]; {}", write(5)), 0).contains("kept: "));
}
