//! Inputs that once were misread, each with its right value.

use tracemill_benches::darshan::{FILE_ID, deflate, log};
use tracemill_benches::tar::archive;

use crate::*;

fn case(path: &str) -> String {
    format!("cli/tests/cases/{path}")
}

fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn stale_bytes_after_lustre_records_cost_no_record_and_make_none() {
    let found = rows(
        &["cat", "darshan_lustre", &case("darshan/lustre-stale-tail.darshan")],
        "rank record_id ost_ids",
        3,
    );
    assert_eq!(found, ["0 1 [3]", "0 2 [5]", "1 1 [3]", "1 2 [5]", "2 1 [3]", "2 2 [5]"]);

    // Enough ranks for several windows, with a tail that passes for a record without a name.
    const LUSTRE: (usize, u32) = (8, 1);
    let record = |rank| words(&[FILE_ID, rank, 8, 1, 0, 65536, 1, 3]);
    let stream = |rank| deflate(&[record(rank), words(&[7, 0, 0, 0, 0, 0, 0, 9])].concat());
    let scratch = Scratch::new();
    let long = scratch.put("long.darshan", log(9000, &[(LUSTRE, (0..9000).flat_map(stream).collect())]));
    let ranks: Vec<_> = (0..9000).map(|rank| rank.to_string()).collect();
    assert!(rows(&["cat", "darshan_lustre", &long], "rank", 3) == ranks);

    // A record may go on in the next stream.
    let two = [record(0), record(1)].concat();
    let split = scratch
        .put("split.darshan", log(2, &[(LUSTRE, [deflate(&two[..80]), deflate(&two[80..])].concat())]));
    assert_eq!(rows(&["cat", "darshan_lustre", &split], "rank", 0), ["0", "1"]);
}

#[test]
fn dxt_segments_with_a_note_give_their_thread_and_keep_it_when_rewritten() {
    let (scratch, noted) = (Scratch::new(), case("darshan/dxt-96-bytes.darshan"));
    run(&["darshan", "rewrite", &noted, &scratch.at("again.darshan")], 0);
    for log in [&noted, &scratch.at("again.darshan")] {
        assert_eq!(
            rows(&["cat", "darshan_dxt", log], "op offset length start_s end_s thread_id", 0),
            ["write 0 100 1.0 1.1 1234", "write 100 200 2.0 2.1 1234"]
        );
        assert!(
            run(&["darshan", "dxt", log], 0).0.contains("# DXT, number of threads: 1\n# DXT, write_count: 2")
        );
    }
}

#[test]
fn dxt_text_has_the_thread_after_the_storage_targets() {
    let mut trace = words(&[FILE_ID, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0]);
    trace.extend(words(&[0, 10, 0, 0, 77, 10, 10, 0, 0, 78]));
    let modules =
        [((8, 1), deflate(&words(&[FILE_ID, 0, 8, 1, 0, 65536, 1, 3]))), ((10, 2), deflate(&trace))];
    let scratch = Scratch::new();
    let (text, _) = run(&["darshan", "dxt", &scratch.put("a.darshan", log(1, &modules))], 0);
    for part in ["# DXT, number of threads: 2\n", "[OST]   Pthread-ID\n", " [3]   77\n", " [3]   78\n"] {
        assert!(text.contains(part), "{part:?} in {text}");
    }
}

#[test]
fn the_totals_of_an_incomplete_log_are_marked_as_too_low() {
    let log = &case("darshan/incomplete.darshan");
    assert_eq!(rows(&["darshan", "io", log], "bytes_written incomplete_logs", 0), ["16777216 1"]);
    assert_eq!(rows(&["darshan", "files", log], "total_bytes incomplete_logs", 0), ["16777216 1"]);
    assert_eq!(
        rows(&["top", log, "-m", "bytes"], "exclusive too_low", 0)[0],
        "16777216.0 Darshan left records out"
    );
    assert!(run(&["tree", log], 0).0.contains("too low: Darshan left records out"));
    assert_eq!(rows(&["darshan", "io", LOG], "incomplete_logs suspect_records", 0), ["0 0"]);
}

#[test]
fn every_total_leaves_out_a_suspect_record_whole_and_says_so() {
    for (name, module) in [("negative-bytes", "MPI-IO"), ("negative-time", "POSIX")] {
        let log = &case(&format!("darshan/{name}.darshan"));
        let of_module = |command, columns| rows(&["darshan", command, log, "-m", module], columns, 0);
        assert_eq!(
            of_module("jobs", "perf_by_slowest total_bytes suspect_records"),
            ["16777216.0 16777216 1"]
        );
        assert_eq!(of_module("files", "total_bytes suspect_records"), ["16777216 0", "0 1"]);
        assert_eq!(of_module("reduce", "suspect_records"), ["1", "0"]);
    }
    let log = &case("darshan/negative-time.darshan");
    assert_eq!(
        rows(&["darshan", "io", log], "bytes_read bytes_written suspect_records", 0),
        ["0 16777216 1"]
    );
    assert_eq!(rows(&["darshan", "reduce", log], "POSIX_BYTES_WRITTEN", 0), ["", "16777216"]);
    assert_eq!(rows(&["top", log], "exclusive too_low", 0)[0], "1.0 suspect records are left out: 1");
    assert!(run(&["report", log, "-o", "-"], 0).0.contains("the sums are too low"));
    assert_eq!(
        rows(&["cat", "darshan_heatmap", &case("darshan/negative-heatmap.darshan")], "suspect", 0)[0],
        "true"
    );
    assert!(rows(&["cat", "darshan_heatmap", LOG], "suspect", 0).iter().all(|suspect| suspect == "false"));
}

#[test]
fn daos_traffic_counts_once_whether_it_is_native_or_below_dfs() {
    // A record with only its bytes written, which ends with a pool, a container and perhaps an object id.
    let record = |words_before_pool: usize, written_at: usize, id: u64, container: u64, bytes: u64| {
        let mut values = vec![0; words_before_pool];
        (values[0], values[written_at]) = (id, bytes);
        [words(&values), words(&[1, 1, container, container])].concat()
    };
    let place = |table: &tracemill::Table, name: &str| {
        let counters = table.columns().iter().skip_while(|column| column.name() != "fs_type").skip(1);
        2 + counters.take_while(|column| column.name() != name).count()
    };
    let (dfs, daos) = (&*tracemill::darshan::DFS, &*tracemill::darshan::DAOS);
    let object = |id, container, bytes| {
        [record(place(daos, "pool"), place(daos, "DAOS_BYTES_WRITTEN"), id, container, bytes), words(&[0, 0])]
            .concat()
    };
    let file = record(place(dfs, "pool"), place(dfs, "DFS_BYTES_WRITTEN"), FILE_ID, 5, 1000);
    let objects = [object(FILE_ID, 5, 1000), object(2, 5, 88), object(3, 6, 400)].concat();
    let scratch = Scratch::new();
    let both =
        scratch.put("both.darshan", log(1, &[((16, 1), deflate(&file)), ((17, 1), deflate(&objects))]));
    assert_eq!(
        rows(&["darshan", "io", &both, "--by", "module"], "module bytes_written", 0),
        ["DAOS 400", "DFS 1000"]
    );

    let native = &scratch.at("native.darshan");
    run(&["darshan", "rewrite", &both, native, "-m", "DAOS"], 0);
    assert_eq!(rows(&["darshan", "io", native], "bytes_written", 0), ["1488"]);
    assert_eq!(rows(&["top", native, "-m", "bytes"], "region exclusive", 0)[0], "DAOS write 1488.0");
    assert!(run(&["report", native, "-o", "-"], 0).0.contains("1.45 KiB"));
}

#[test]
fn a_dataset_of_few_tables_still_gives_the_totals_that_it_gave() {
    let scratch = Scratch::new();
    run(&["convert", LOG, "-o", &scratch.at("lake"), "--tables", "darshan_posix"], 0);
    let files = |input: &str| rows(&["darshan", "files", input, "-m", "POSIX"], "file total_bytes", 0);
    assert_eq!(files(&scratch.at("lake")), files(LOG));
}

#[test]
fn a_fixed_metric_is_the_sum_over_all_locations() {
    let values = rows(&["cat", "cube_values", &case("cube/fixed-metric.cubex")], "metric inclusive", 0);
    let derived: Vec<_> = values.iter().filter(|row| !row.starts_with("time ")).collect();
    assert!(derived.len() > 1 && derived.iter().all(|row| row.ends_with(" 4.0")), "{values:?}");
}

#[test]
fn tau_rows_that_repeat_others_count_once() {
    assert_eq!(
        rows(&["top", &case("tau/call-sites")], "region percent exclusive", 0),
        ["MPI_Send() 80.0 8.0", ".TAU application 20.0 2.0"]
    );
    assert_eq!(rows(&["top", &case("tau/metric-twice")], "region exclusive calls", 0), ["main 3.0 1.0"]);
}

#[test]
fn tau_groups_need_no_label() {
    assert_eq!(
        rows(&["cat", "tau_timers", &case("tau/bare-group")], "node name calls exclusive groups", 0),
        [0, 1]
            .map(|rank| [
                format!("{rank} APEX MAIN 1.0 3000000.0 TAU_USER"),
                format!("{rank} task 40.0 2000000.0 TAU_USER")
            ])
            .concat()
    );
}

/// A text profile of one thread that ran from `start` for some seconds.
fn tau_profile(metric: &str, host: &str, start: u64, seconds: u64) -> String {
    let microseconds = |seconds: u64| (1_700_000_000 + seconds) * 1_000_000;
    let attributes = [
        ("Hostname", host.to_owned()),
        ("Starting Timestamp", microseconds(start).to_string()),
        ("Ending Timestamp", microseconds(start + seconds).to_string()),
    ];
    let metadata = attributes
        .map(|(name, value)| format!("<attribute><name>{name}</name><value>{value}</value></attribute>"));
    format!(
        "1 templated_functions_MULTI_{metric}\n# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{}</metadata>\n\
         \"main\" 1 0 {seconds}000000 {seconds}000000 0 GROUP=\"TAU_DEFAULT\" \n0 aggregates\n",
        metadata.concat()
    )
}

#[test]
fn what_an_earlier_tau_run_left_is_no_part_of_the_latest() {
    let leftovers = &case("tau/leftovers");
    assert_eq!(rows(&["profile", leftovers, "-m", "time"], "ranks inclusive_mean", 0), ["2 10.0"]);
    assert!(run(&["info", leftovers], 0).1.contains("profile.2.0.0: it ended before this run began"));

    // Beside a first thread that began on `a` at 5000 and took 10 s.
    for (name, host, start, seconds, threads) in [
        ("profile.1.0.0", "a", 4980, 10, 1),
        ("profile.1.0.0", "b", 4000, 50, 1),
        ("profile.1.0.0", "b", 0, 10, 1),
        ("profile.0.0.1", "a", 4980, 10, 1),
        // A clock that is behind, one that is ahead, and a thread that starts late.
        ("profile.1.0.0", "b", 4000, 10, 2),
        ("profile.1.0.0", "b", 9000, 10, 2),
        ("profile.0.0.1", "a", 5009, 1, 2),
    ] {
        let scratch = Scratch::new();
        scratch.put("profile.0.0.0", tau_profile("TIME", "a", 5000, 10));
        scratch.put(name, tau_profile("TIME", host, start, seconds));
        assert_eq!(
            rows(&["cat", "tau_threads", &scratch.at("")], "node", 0).len(),
            threads,
            "{name} {host} {start}"
        );
    }

    let scratch = Scratch::new();
    scratch.put("MULTI__TIME/profile.0.0.0", tau_profile("TIME", "a", 0, 50));
    scratch.put("MULTI__CPU_TIME/profile.0.0.0", tau_profile("CPU_TIME", "a", 0, 50));
    scratch.put("profile.0.0.0", tau_profile("TIME", "a", 5000, 10));
    assert_eq!(rows(&["cat", "tau_timers", &scratch.at("")], "metric inclusive", 0), ["TIME 10000000.0"]);
}

#[test]
fn undated_threads_go_with_the_earlier_ranks_if_they_outlast_their_process() {
    for (seconds, threads) in [(50, &["0"][..]), (9, &["0", "1"])] {
        let (scratch, undated) =
            (Scratch::new(), tau_profile("TIME", "a", 0, seconds).replace("Timestamp", "Other"));
        scratch.put("profile.0.0.0", tau_profile("TIME", "a", 5000, 10));
        scratch.put("profile.1.0.0", tau_profile("TIME", "a", 0, 50));
        ["profile.0.0.1", "profile.1.0.1"].iter().for_each(|name| _ = scratch.put(name, &undated));
        assert_eq!(rows(&["cat", "tau_threads", &scratch.at("")], "thread", 0), threads);
    }
}

#[test]
fn a_short_first_timer_makes_no_rank_a_leftover() {
    let scratch = Scratch::new();
    for (rank, start) in [(0, 5001), (1, 5000)] {
        let sorted = tau_profile("TIME", "a", start, 10)
            .replace("Ending Timestamp", "Other")
            .replace("1 templated", "2 templated")
            .replace("\"main\"", "\"brief\" 1 0 5 5 0 GROUP=\"TAU_USER\"\n\"main\"");
        scratch.put(&format!("profile.{rank}.0.0"), sorted);
    }
    assert_eq!(rows(&["cat", "tau_threads", &scratch.at("")], "node", 0), ["0", "1"]);
}

#[test]
fn each_rank_s_latest_tau_dump_is_read() {
    let scratch = Scratch::new();
    for (time, rank, seconds) in [
        ("Thu-Dec-24-23:00:00", 0, 1),
        ("Thu-Dec-24-23:00:00", 1, 1),
        ("Fri-Dec-25-01:00:01", 0, 9),
        ("Fri-Dec-25-01:00:00", 1, 8),
    ] {
        scratch.put(&format!("dump__{time}-2026__.{rank}.0.0"), tau_profile("TIME", "a", 0, seconds));
    }
    assert_eq!(
        rows(&["cat", "tau_timers", &scratch.at("")], "node inclusive", 0),
        ["0 9000000.0", "1 8000000.0"]
    );
}

#[test]
fn odd_archives_lose_no_member() {
    for (name, formats) in [
        ("volume-label.tar", &["darshan ok"][..]),
        ("link-with-size.tar", &["darshan ok"; 2]),
        ("folder-with-size.tar", &["darshan ok"; 2]),
        ("runs.zip", &["tau ok"]),
    ] {
        let mut found = rows(&["info", &case(&format!("archives/{name}"))], "format status", 0);
        found.retain(|row| row != " skipped");
        assert_eq!(found, formats, "{name}");
    }
}

#[test]
fn a_long_window_is_refused_by_a_limit_that_can_be_raised() {
    let long = &case("archives/long-window.tar.zst");
    assert!(run(&["info", long], 3).1.contains("the limit `window-bytes`"));
    assert_eq!(rows(&["info", long, "--raise", "window-bytes=2GiB"], "status", 0), ["ok"]);

    // The dictionary is only declared, in a header whose checksum must follow.
    let scratch = Scratch::new();
    let mut xz = liblzma::encode_all(&fs::read(root().join(LOG)).unwrap()[..], 0).unwrap();
    for (size_code, exit_code) in [(30, 0), (32, 3)] {
        let header = 12..12 + 4 * usize::from(xz[12]);
        let filter = header.start + xz[header.clone()].windows(2).position(|pair| pair == [0x21, 1]).unwrap();
        xz[filter + 2] = size_code;
        let gzip = tracemill_benches::gzip(&xz[header.clone()]);
        xz[header.end..][..4].copy_from_slice(&gzip[gzip.len() - 8..][..4]);
        let (_, err) = run(&["info", &scratch.put("log.xz", &xz)], exit_code);
        assert_eq!(err.contains("`window-bytes`"), exit_code == 3, "{err}");
    }
}

#[test]
fn another_program_s_file_is_skipped_and_a_damaged_one_of_ours_is_not() {
    assert_eq!(rows(&["info", &case("foreign/gaussian-cube")], "format status", 0), ["tau ok", " skipped"]);
    let log = fs::read(root().join(LOG)).unwrap();
    for (name, content, status, code) in [
        ("Makefile.darshan", &b"CC = mpicc\nall: app\n"[..], "skipped", 0),
        ("app.darshan", b"\x7fELF\x02\x01\x01\0", "skipped", 0),
        ("dump.1.2.3", b"ITEM: TIMESTEP\n0\n", "skipped", 0),
        ("a.darshan", b"", "failed", 3),
        ("a.darshan", &[0; 2000], "failed", 3),
        ("a.darshan", &log[..3], "failed", 3),
        ("a.cube", b"<?xml version=\"1.0\"?>\n<cu", "failed", 3),
    ] {
        let scratch = Scratch::new();
        scratch.put(name, content);
        assert_eq!(rows(&["info", &scratch.at(""), LOG], "status", code), [status, "ok"], "{name}");
    }
}

#[test]
fn a_kindred_file_that_is_not_read_is_named_with_what_to_do() {
    let scratch = Scratch::new();
    run(&["convert", LOG, "-o", &scratch.at("lake")], 0);
    scratch.sh("tar -cf lake.tar lake", 0);
    for (input, advice, code) in [
        (case("foreign/tau-traces"), "part of a TAU trace", 2),
        (scratch.put("run.ppk", tracemill_benches::gzip(b"\0P\0P\0K")), "`paraprof --dump`", 3),
        (
            scratch.put("job.txt", run(&["darshan", "parse", LOG], 0).0),
            "the text that darshan-parser prints",
            3,
        ),
        (scratch.at("lake.tar"), "part of a converted dataset; unpack", 2),
        (scratch.put("a_time.csv", "step,1,0.5,100,0.5,1,0.5,0.5,0,1,1\n"), "after a spreadsheet", 3),
        (scratch.put("b_time.csv", "step;1;0,5;100;0,5;1;0,5;0,5;0;1;1\n"), "after a spreadsheet", 3),
        (scratch.put("c_time.csv", b"\xff\xfes\0t\0e\0p\0;\0"), "UTF-16", 3),
    ] {
        let (_, err) = run(&["info", "--quiet", &input], code);
        assert!(err.contains(advice), "{input}: {err}");
    }
}

#[test]
fn adjust_prints_only_the_processes_that_there_are() {
    let scratch = Scratch::new();
    let trace =
        scratch.put("run/2000000000", "2000000000 -1000 1 1 1 1 1 0 5\n2000000000 -1000 1 1 1 1 1 10 15\n");
    let arguments = ["ga", "adjust", "-1000", &trace, "-o", &scratch.at("adjust.ed")];
    let mut command = limited(&["-f 100", "-t 10"], &arguments);
    finish(command.stdout(fs::File::create(scratch.at("statistics")).unwrap()), 0);
    assert_eq!(
        fs::read_to_string(scratch.at("statistics")).unwrap().matches("Process 2000000000:").count(),
        1
    );
}

#[test]
fn a_compressed_neighbour_is_still_found() {
    for (sample, table, columns) in
        [("h3lpr/flups", "h3lpr_timers", "path self_s"), ("tau/anonymised", "tau_timers", "name")]
    {
        let (scratch, sample) = (Scratch::new(), &format!("samples/{sample}"));
        scratch.copy(sample, "run");
        scratch.sh("gzip run/* && tar -cf run.tar run", 0);
        for input in ["run", "run.tar"] {
            assert_eq!(
                rows(&["cat", table, &scratch.at(input)], columns, 0),
                rows(&["cat", table, sample], columns, 0)
            );
        }
    }
}

#[test]
fn folders_that_look_alike_as_text_are_two_runs() {
    let profile = tau_profile("TIME", "a", 0, 1);
    let mut tar =
        archive(&[("r1/profile.0.0.0", profile.as_bytes()), ("r2/profile.0.0.0", profile.as_bytes())]);
    for (header, byte) in [(0, 0xe9), (512 + profile.len().next_multiple_of(512), 0xe8)] {
        let added = u32::from(byte - std::mem::replace(&mut tar[header + 1], byte));
        let checksum = &mut tar[header + 148..][..6];
        let sum = u32::from_str_radix(str::from_utf8(checksum).unwrap(), 8).unwrap() + added;
        checksum.copy_from_slice(format!("{sum:06o}").as_bytes());
    }
    let scratch = Scratch::new();
    assert_eq!(rows(&["info", &scratch.put("runs.tar", tar)], "format status", 0), ["tau ok"; 2]);
}

#[test]
fn timers_of_single_ranks_read_alike_however_they_were_saved() {
    let scratch = Scratch::new();
    let reduce = |text: &str, code| run(&["h3lpr", "reduce", &scratch.put("ranks.csv", text)], code);
    let clean = reduce("rank,path,time,count\n0,a,1.5,2\n1,a,0.25,16\n", 0);
    for saved in [
        "rank;path;time;count\n0;a;1,5;2\n1;a;0,25;16\n",
        "rank\tpath\ttime\tcount\n0\ta\t1.5\t2\n1\ta\t0.25\t16\n",
        "rank, path, time, count\n0, a, 1.5, 2\n1, \"a\", 0.25, 16\n",
        "sep=,\nRank,PATH,Time,Count,\n0.0,a,1.5,2,\n,,,,\n1.0,a,2.5E-1,16.0,\n",
        "count,time,path,rank\n2,1.5,a,0\nrank,path,time,count\n1,a,0.25,16\n",
    ] {
        assert_eq!(reduce(saved, 0), clean, "{saved}");
    }
    assert!(
        reduce("rank;path;time;count\n0;a;1,500;2\n1;a;2;2\n", 3)
            .1
            .contains("line 2, byte 21: expected seconds, found `1,500`, whose comma")
    );
}

#[test]
fn a_spreadsheet_s_empty_rows_and_total_are_no_timers() {
    let scratch = Scratch::new();
    let timers =
        |text: &str| rows(&["cat", "h3lpr_timers", &scratch.put("a_time.csv", text)], "path self_s", 0);
    let clean = "a;1;3.000000;100.000000;3.000000;1\nb;2;1.000000;33.333333;0.500000;2\n";
    assert_eq!(timers(clean), ["a 2.0", "a/b 1.0"]);
    assert_eq!(timers(&format!("{clean};;;;;\nTotal;3;4.000000;133.333333;3.500000;3\n")), timers(clean));
    assert_eq!(timers(&format!("{clean}total;1;4.000000;133.333333;4.000000;1\n")).len(), 3);
}

#[test]
fn lines_that_end_with_a_carriage_return_alone_are_named_as_the_cause() {
    for sample in [
        "tau/text/profile.0.0.0",
        "tau/phases/tauprofile.xml",
        "ga/sparse/distrib.-1000",
        "ga/sparse/001",
        "ga/merged/adjust.ed",
        "h3lpr/nested_time.csv",
    ] {
        let (scratch, text) =
            (Scratch::new(), fs::read_to_string(root().join("samples").join(sample)).unwrap());
        let file = scratch.put(sample, text.replace('\n', "\r"));
        let (_, err) = run(&["info", &file], 3);
        assert!(err.contains("a carriage return alone"), "{sample}: {err}");
    }
    let (_, err) = Scratch::new().sh(r"printf 'a\rb\r' | tracemill info --files-from -", 2);
    assert!(err.contains("a carriage return alone"), "{err}");
}

#[test]
fn a_zip_that_hides_a_member_behind_another_of_its_name_is_damaged() {
    let (scratch, log) = (Scratch::new(), fs::read(root().join(LOG)).unwrap());
    let mut zip = tracemill_benches::zip(&[("a.darshan", &log), ("b.darshan", &log)], true);
    while let Some(at) = zip.windows(9).position(|name| name == b"b.darshan") {
        zip[at] = b'a';
    }
    assert!(run(&["info", &scratch.put("logs.zip", zip)], 3).1.contains("only the last member of each"));
}

#[test]
fn a_refusal_among_many_logs_names_its_log() {
    let (_, err) = run(&["darshan", "parse", LOG, &case("darshan/incomplete.darshan")], 2);
    assert!(err.contains("incomplete.darshan: Darshan ran out of room"), "{err}");
}
