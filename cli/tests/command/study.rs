//! `cube study`.

use tracemill_benches::cube::{anchor, index, metric};
use tracemill_benches::tar::archive;

use crate::*;

const PLAN: &str = r#"
tables = ["wait"]
schemes = [{ name = "swap", routine = "ROUTINE" }]
buckets = [{ name = "wait", contains = ["MPI_Wait"] }]
"#;

/// A profile of one rank, in which each call path takes this many seconds of its own.
fn profile(paths: &[(usize, &str, f64)]) -> Vec<u8> {
    let depths: Vec<_> = paths.iter().map(|&(depth, ..)| depth).collect();
    let mut xml = anchor(&metric(0, "time", "EXCLUSIVE", "DOUBLE", ""), &depths, 1);
    for (id, (_, name, _)) in paths.iter().enumerate() {
        xml = xml.replace(
            &format!("<name>f{id}</name>"),
            &format!("<name>{name}</name><mangled_name>_Z{name}</mangled_name>"),
        );
    }
    let data: Vec<_> =
        b"CUBEX.DATA".iter().copied().chain(paths.iter().flat_map(|path| path.2.to_le_bytes())).collect();
    let rows = index(&Vec::from_iter(0..paths.len() as u32));
    archive(&[("0.data", &data), ("0.index", &rows), ("anchor.xml", xml.as_bytes())])
}

fn study_of(routine: &str, paths: &[(usize, &str, f64)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.put("8ranks/scorep_profile/profile.cubex", profile(paths));
    scratch.put("plan.toml", PLAN.replace("ROUTINE", routine));
    scratch
}

#[test]
fn a_folder_s_ranks_are_the_number_before_that_word_and_no_two_have_the_same() {
    let scratch = Scratch::new();
    ["2nodes_8ranks", "16ranks"].iter().for_each(|name| _ = scratch.copy("samples/study", name));
    assert_eq!(
        scratch.sh("tracemill cube study >/dev/null; cut -d, -f1 runout.csv | uniq", 0).0,
        "ranks\n16\n8\n"
    );
    scratch.copy("samples/study", "old_16ranks");
    assert!(scratch.sh("tracemill cube study", 2).1.contains("16ranks and ./old_16ranks both hold 16 ranks"));
}

#[test]
fn a_misspelt_name_in_the_plan_is_pointed_out() {
    let scratch = study_of("exchnage", &[(0, "exchange", 1.0)]);
    let (_, err) = scratch.sh("tracemill cube study --plan plan.toml", 0);
    assert!(err.contains("`exchnage`; did you mean `exchange`"), "{err}");
    scratch.put("plan.toml", PLAN.replace(r#"["wait"]"#, r#"["wiat"]"#));
    assert!(scratch.sh("tracemill cube study --plan plan.toml", 2).1.contains("did you mean `wait`"));
}

#[test]
fn recursion_counts_once_under_any_name() {
    let direct = [(0, "swap", 1.0), (1, "MPI_Wait", 2.0), (1, "swap", 1.0), (2, "MPI_Wait", 3.0)];
    let wrapped =
        [(0, "swap", 1.0), (1, "MPI_Wait", 2.0), (1, "wrap", 0.5), (2, "swap", 1.0), (3, "MPI_Wait", 3.0)];
    for (routine, paths, whole_wait_other) in [
        ("swap", &direct[..], "7.000000000,5.000000000,0.000000000\n"),
        ("_Zswap", &direct, "7.000000000,5.000000000,0.000000000\n"),
        ("swap", &wrapped, "7.500000000,5.000000000,0.500000000\n"),
    ] {
        let line = "tracemill cube study --plan plan.toml --extended >/dev/null; tail -n 1 scorep_summary.csv | cut -d, -f3-5";
        assert_eq!(study_of(routine, paths).sh(line, 0).0, whole_wait_other, "{routine}");
    }
}

#[test]
fn tables_keep_their_columns_apart_and_say_what_they_sum() {
    let scratch = study_of("swap", &[(0, "swap", 1.0), (1, "MPI_Wait", 123_456.0)]);
    scratch.put("plan.toml", PLAN.replace("ROUTINE\" }", r#"swap" }, { name = "again", routine = "swap" }"#));
    let (out, _) = scratch.sh("tracemill cube study --plan plan.toml --extended", 0);
    assert!(out.contains("=== profile: wait seconds per scheme, summed over all ranks ==="), "{out}");
    assert!(out.contains("  123456.000000000  123456.000000000\n"), "{out}");
}

#[test]
fn its_csvs_are_added_to_after_a_spreadsheet_has_saved_them() {
    let scratch = Scratch::new();
    scratch.copy("samples/study", "8ranks");
    let add_to = |saved: &str, code| {
        scratch.put("runout.csv", saved);
        scratch.sh("tracemill cube study; cat runout.csv", code)
    };
    let (clean, _) = add_to("ranks,backend,total_s,avg_s,setup_s\n16,P2P,0.5,0.01,\n8,OLD,1,1,1\n", 0);
    for saved in [
        "\u{feff}ranks;backend;total_s;avg_s;setup_s\r\n16;P2P;0,5;0,01;\r\n8;OLD;1;1;1\r\n;;;;\r\n",
        "Ranks\tBackend\tavg_s\ttotal_s\tsetup_s\n16.0\tP2P\t0.01\t0.5\t\n8.0\tOLD\t1\t1\t1\n",
    ] {
        assert_eq!(add_to(saved, 0).0, clean, "{saved}");
    }
    let totals = "ranks,backend,total_s,avg_s,setup_s\n16,P2P,1,1,1\nTotal,,1,1,1\n";
    assert!(add_to(totals, 2).1.contains("runout.csv: line 3: expected a number of ranks"));
}
