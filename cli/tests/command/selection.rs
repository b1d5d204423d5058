//! Choosing sources, and removing them.

use crate::*;

fn site(options: &str) -> Scratch {
    let site = Scratch::new();
    site.put_jobs(0..9);
    site.sh(&format!("echo 0123456789abcdef > key; tracemill convert logs -o lake {options}"), 0);
    site
}

#[test]
fn a_selection_means_the_same_for_raw_files_and_datasets() {
    let site = site("--partition-by year,month");
    for (selection, jobs) in [
        ("--since 2023-02-24", &[5, 6, 7, 8][..]),
        ("--until 2023-01-15", &[0, 1]),
        ("--since 2023-02 --until 2023-02", &[3, 4, 5]),
        ("--user bob", &[1, 3, 5, 7]),
        ("--user 1000 --until 2023-02", &[0, 2, 4]),
        ("--job 4,7 --job 8", &[4, 7, 8]),
        ("--program 'simul*' --job 2", &[2]),
        ("--include 2023/3 --exclude 'bob*'", &[6, 8]),
    ] {
        for input in ["logs", "lake"] {
            assert_eq!(site.jobs(&format!("{input} {selection}")), jobs, "{input} {selection}");
        }
    }
    for input in ["logs", "lake"] {
        assert!(site.sh(&format!("tracemill top {input} --program vasp"), 2).1.contains("selection"));
    }
    site.sh("tracemill convert logs -o part --user alice; tracemill convert lake -o part --job 1", 0);
    assert_eq!(site.jobs("part"), [0, 1, 2, 4, 6, 8]);
}

#[test]
fn segments_that_cannot_match_are_not_opened() {
    let site = site("--partition-by year,month");
    site.sh("for file in lake/darshan_jobs/*/month=[13]/*; do shred --exact -n 1 $file; done", 0);
    assert_eq!(
        (site.jobs("lake --job 4"), site.jobs("lake --since 2023-02 --until 2023-02").len()),
        (vec![4], 3)
    );
    site.sh("tracemill cat darshan_jobs lake", 2);
}

#[test]
fn each_side_of_a_comparison_has_its_own_selection() {
    let site = Scratch::new();
    site.put("runs/old_time.csv", timer_row("main", 1, 1.0));
    site.put("runs/new_time.csv", timer_row("main", 1, 2.0));
    site.sh("tracemill convert runs -o lake", 0);
    for input in ["runs", "lake"] {
        let compare = |baseline, candidate| {
            format!(
                "tracemill compare --baseline {input} --candidate {input} --baseline-include '{baseline}*' --candidate-include '{candidate}*'"
            )
        };
        site.sh(&compare("old", "new"), 1);
        site.sh(&compare("new", "old"), 0);
    }
}

#[test]
fn remove_says_what_it_takes_and_refuses_to_take_all_or_nothing() {
    let site = site("");
    assert!(site.sh("tracemill remove lake", 2).1.contains("nothing is selected"));
    assert!(site.sh("tracemill remove lake --user carol", 2).1.contains("no source"));
    let (said, _) = site.sh("tracemill remove lake --until 2023-01 --dry-run", 0);
    assert!(
        said.starts_with("would remove 3 sources")
            && said.contains("from 2023-01-05 to 2023-01-25; 6 sources stay"),
        "{said}"
    );
    assert_eq!(site.jobs("lake").len(), 9);
    assert_eq!(
        site.sh("tracemill remove lake --until 2023-01", 0).0,
        said.replace("would remove", "removed")
    );
    assert_eq!(site.jobs("lake"), [3, 4, 5, 6, 7, 8]);
}

#[test]
fn what_was_removed_stays_out_wherever_it_is_moved_until_it_is_readmitted() {
    for key in ["", "--anonymize-key key"] {
        let site = site(key);
        site.sh(&format!("tracemill remove lake --user bob {key}; tracemill compact lake {key}"), 0);
        let convert = format!("tracemill convert logs -o lake {key}");
        assert!(site.sh(&format!("gzip logs/2023/1/*; {convert}"), 0).1.contains("4 kept out"));
        assert_eq!(site.jobs("lake"), [0, 2, 4, 6, 8]);
        site.sh(&format!("{convert} --readmit --job 1,3; {convert}; tracemill verify lake"), 0);
        assert_eq!(site.jobs("lake"), [0, 1, 2, 3, 4, 6, 8]);
    }
}

#[test]
fn a_user_who_is_erased_leaves_no_trace() {
    let site = site(r"--param '/(?<owner>alice|bob)_' --partition-by owner");
    let places_of = |name: &str| {
        let has_name = |bytes: &[u8]| bytes.windows(name.len()).any(|text| text == name.as_bytes());
        let is_telling = |file: &PathBuf| {
            let bytes = fs::read(file).unwrap();
            // Pages and the journal are zstd frames.
            let frames = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\x28\xb5\x2f\xfd"));
            let inflated = |at: usize| {
                let mut plain = Vec::new();
                let _ =
                    std::io::copy(&mut zstd::Decoder::new(&bytes[at..]).unwrap().single_frame(), &mut plain);
                plain
            };
            has_name(&bytes) || frames.map(inflated).any(|plain| has_name(&plain))
        };
        let files = tracemill_benches::files_under(site.at("lake").as_ref()).filter(is_telling).count();
        files + site.sh(&format!("find lake -name '*{name}*'"), 0).0.lines().count()
    };
    assert!(places_of("bob_app") > 1 && places_of("=bob") > 1);
    site.sh("tracemill remove lake --user bob", 0);
    assert_eq!([places_of("bob_app"), places_of("=bob")], [0, 0]);
    site.sh("mv logs/2023 logs/old; tracemill convert logs -o lake", 0);
    assert_eq!([places_of("bob_app"), places_of("=bob")], [0, 0]);
}

#[test]
fn erasing_a_user_by_name_points_out_what_lacks_the_name() {
    let site = Scratch::new();
    site.put_jobs(0..4);
    site.sh("mv logs/2023/1/bob* logs/renamed.darshan; touch logs/bob_empty.darshan; tracemill convert logs -o lake", 3);
    let (_, said) = site.sh("tracemill remove lake --user bob", 0);
    assert!(said.contains("`--user 1001` takes them") && said.contains("bob_empty.darshan"), "{said}");
}

#[test]
fn a_selection_that_no_hash_can_meet_is_refused() {
    let site = site("--anonymize-key key");
    assert!(site.sh("tracemill info lake --user bob", 2).1.contains("are hashes"));
    assert!(site.sh("tracemill remove lake --program 'sim*' --anonymize-key key", 2).1.contains("no glob"));
}
