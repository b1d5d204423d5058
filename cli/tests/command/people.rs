//! Tables for people.

use crate::*;

#[test]
fn only_the_table_style_has_units() {
    let (table, _) = run(&["darshan", "io", LOG], 0);
    assert!(table.contains(" MiB ") && !table.contains("suspect"), "{table}");
    assert!(rows(&["darshan", "io", LOG], "bytes_written", 0)[0].parse::<u64>().is_ok());
    assert!(run(&["darshan", "jobs", LOG], 0).0.contains("iB/s"));
}

#[test]
fn each_source_has_a_heading_and_whole_counts() {
    let (text, _) = run(&["top", "samples/tau/text", "samples/cube/tasks.cubex", "-n", "2"], 0);
    let headings: Vec<_> =
        text.split("\n\n").filter_map(|section| section.lines().next()?.rsplit_once("samples/")).collect();
    assert_eq!(headings.iter().map(|(_, name)| *name).collect::<Vec<_>>(), ["tau/text", "cube/tasks.cubex"]);
    assert!(!text.contains(".0  "), "{text}");
}

#[test]
fn groups_are_ordered_limited_and_labelled() {
    let io = |more: &[&'static str]| [&["darshan", "io", "samples/darshan"], more].concat();
    let programs = rows(&io(&["--by", "program", "--order-by", "bytes_written", "-n", "2"]), "program", 0);
    assert_eq!(programs, ["simulate", "postprocess"]);
    let (table, _) = run(&io(&["--by", "user,mount"]), 0);
    assert!(table.contains("(no mount)") && table.contains("(unnamed; see uid)"), "{table}");
}

#[test]
fn an_empty_result_says_why_and_an_unknown_name_lists_the_known() {
    assert!(run(&["darshan", "files", LOG, "-i", "nothing"], 0).1.contains("no rows: no log has"));
    assert!(run(&["cat", "darshan_daos", LOG], 0).1.contains("no rows: "));
    assert!(run(&["darshan", "jobs", LOG, "-m", "HDF"], 2).1.contains("POSIX, MPI-IO"));
}

#[test]
fn dxt_takes_the_name_filters() {
    let names = |more: &[&str]| {
        let (text, _) = run(&[&["darshan", "dxt", LOG], more].concat(), 0);
        let heads = text
            .lines()
            .filter_map(|line| line.split_once("file_name: "))
            .map(|(_, name)| name.contains("collective"));
        (
            heads.collect::<std::collections::BTreeSet<_>>(),
            text.lines().filter(|line| line.contains(" X_")).count(),
        )
    };
    let [all, with, without] = [&[][..], &["-i", "collective"], &["-e", "collective"]].map(names);
    assert_eq!((with.0, without.0, with.1 + without.1), ([true].into(), [false].into(), all.1));
}

#[test]
fn one_uid_is_one_user_in_the_report() {
    let scratch = Scratch::new();
    scratch.put_jobs(0..3);
    let (page, _) = scratch.sh("mv logs/2023/1/*id0* logs/renamed.darshan; tracemill report logs -o -", 0);
    let users = page.split("Heaviest users").nth(1).unwrap().split("</table>").next().unwrap();
    assert_eq!(users.matches("title=").count(), 2, "{users}");
}
