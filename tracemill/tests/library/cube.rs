use std::collections::BTreeSet;

use tracemill::Dataset;
use tracemill::cube::Cube;
use tracemill::testing::Harness;
use tracemill_benches::cube::{anchor, index, metric};
use tracemill_benches::files_under;
use tracemill_benches::tar::archive;

use crate::*;

const SMALL: &str = "cube/small.cube";

fn data(values: &[f64]) -> Vec<u8> {
    b"CUBEX.DATA".iter().copied().chain(values.iter().flat_map(|value| value.to_le_bytes())).collect()
}

/// A root with one child, at one location: `time` is 3 and 1, and `other` is 10 and 0. The anchor
/// also has `more_metrics`, and `replaced` members take the place of those of their name.
fn cube(more_metrics: &str, replaced: &[(&str, &[u8])]) -> Vec<u8> {
    let metrics = metric(0, "time", "INCLUSIVE", "DOUBLE", "")
        + &metric(1, "other", "EXCLUSIVE", "DOUBLE", "")
        + more_metrics;
    let (time, other, both, first, anchor) =
        (data(&[3.0, 1.0]), data(&[10.0]), index(&[0, 1]), index(&[0]), anchor(&metrics, &[0, 1], 1));
    let own: [(&str, &[u8]); 5] = [
        ("0.data", &time),
        ("0.index", &both),
        ("1.data", &other),
        ("1.index", &first),
        ("anchor.xml", anchor.as_bytes()),
    ];
    archive(&[&own, replaced].concat())
}

fn derived(id: usize, name: &str, expression: &str) -> String {
    metric(id, name, "PREDERIVED_EXCLUSIVE", "DOUBLE", &format!("<cubepl>{expression}</cubepl>"))
}

/// Each row as `metric cnode location inclusive exclusive`.
fn values(cube: &Snapshot) -> Vec<String> {
    let columns = ["metric", "cnode_id", "location_id", "inclusive", "exclusive"];
    cube.rows("cube_values").iter().map(|row| columns.map(|column| row[column].as_str()).join(" ")).collect()
}

fn with_options(options: Cube, bytes: Vec<u8>) -> Snapshot {
    Snapshot::of(Scan::new([Input::bytes("a", bytes)]).with_format(options)).unwrap()
}

#[test]
fn every_sample_passes_the_harness() {
    let checked = files_under(&sample("cube"))
        .map(|cube| Harness::new(cube).summary_table("cube_metrics").check().report.ok);
    assert_eq!(checked.sum::<u64>(), 8);
}

#[test]
fn cells_equal_cubelibs() {
    for name in ["be_compressed.cubex", "derived_ghost.cubex"] {
        let ours = snapshot(sample("cube").join(name)).rows("cube_values");
        let mut expected = csv::Reader::from_path(format!("tests/data/cube/{name}.locations.csv")).unwrap();
        for row in expected.deserialize::<std::collections::BTreeMap<String, String>>().map(Result::unwrap) {
            let cell = ours
                .iter()
                .find(|cell| ["metric", "cnode_id", "location_id"].iter().all(|&key| cell[key] == row[key]));
            for side in ["inclusive", "exclusive"] {
                let [ours, theirs] = [cell.map_or("0", |cell| &cell[side]), &row[side]]
                    .map(|text| text.parse::<f64>().unwrap());
                assert!(
                    (ours - theirs).abs() <= 1e-9 * theirs.abs() + 1e-12,
                    "{name}: {cell:?} against {row:?}"
                );
            }
        }
    }
}

#[test]
fn cube3_fills_the_same_tables() {
    let cube = snapshot(sample(SMALL));
    assert_eq!(
        values(&cube)[..5],
        [
            "time 1 1 1.75 1.75",
            "time 2 0 8.0 8.0",
            "time 2 1 8.25 6.5",
            "time 0 0 8.5 0.5",
            "time 0 1 8.5 0.25"
        ]
    );
    assert_eq!(
        column(&cube, "cube_callpaths", "path"),
        ["main", "main/step<2>", "main/step<2>/MPI_Sendrecv"]
    );
    assert_eq!(column(&cube, "cube_callpaths", "parent_id"), ["", "0", "2"]);
    assert_eq!(column(&cube, "cube_metrics", "parent"), ["", "time", ""]);
    assert_eq!(
        ["rank", "thread", "type", "group_type", "node"]
            .map(|name| column(&cube, "cube_locations", name).remove(1)),
        ["1", "0", "thread", "process", "node01"]
    );
    assert_eq!(
        ["coordinates", "sizes", "periodic"].map(|name| column(&cube, "cube_topology", name).remove(1)),
        ["[1]", "[2]", "[1]"]
    );
    assert_eq!(column(&cube, "cube_attributes", "value"), ["two ranks of a solver & its halo exchange"]);
    assert_saved_forms_agree(SMALL);
}

#[test]
fn call_paths_know_recursion_and_keep_their_ids_across_runs() {
    let [one, other] = ["cube/pax_size.cubex", "cube/be_compressed.cubex"].map(|name| snapshot(sample(name)));
    let ids = column(&one, "cube_callpaths", "path_id");
    assert_eq!(
        (ids.iter().collect::<BTreeSet<_>>().len(), &ids),
        (ids.len(), &column(&other, "cube_callpaths", "path_id"))
    );
    assert_eq!(ids[0], "7108730192195191151");
    let recursive = one.rows("cube_callpaths").into_iter().filter(|row| row["is_recursive"] == "true");
    assert_eq!(recursive.map(|row| row["path"].clone()).next().unwrap(), "main/a/rec/rec");
    assert!(column(&one, "cube_callpaths", "parameters").iter().any(|parameters| parameters.contains('=')));
}

#[test]
fn metrics_say_how_they_combine() {
    let cube = snapshot(sample("cube/derived_ghost.cubex"));
    let rule = |name: &str| {
        cube.rows("cube_metrics")
            .into_iter()
            .find(|row| row["metric"] == name)
            .map(|row| format!("{} {}", row["aggregation"], row["additive"]))
    };
    let rules =
        ["time", "min_time", "max_time", "time_per_visit", "pre_ratio"].map(|name| rule(name).unwrap());
    assert_eq!(rules, ["sum true", "min false", "max false", "postderived false", "sum true"]);
}

#[test]
fn one_damaged_metric_does_not_lose_the_others() {
    let outside_table =
        [b"ZCUBEX.DATA".as_slice(), [1_u64, 0, 0, 99].map(u64::to_le_bytes).as_flattened()].concat();
    let bad_stream = [&outside_table[..], &[7; 99]].concat();
    for (member, content, words) in [
        ("0.index", &index(&[0, 2]), "0.index@@"),
        ("0.index", &index(&[1, 1]), "distinct row numbers"),
        ("0.index", &b"CUBEX.INDEX".to_vec(), "an index of up to 2 rows"),
        ("0.data", &data(&[3.0]), "the indexed rows inside the member's 18 bytes"),
        ("0.data", &outside_table, "a row's stream inside"),
        ("0.data", &bad_stream, "does not inflate"),
    ] {
        let cube = snapshot_of_bytes("a", cube("", &[(member, content)]));
        assert_verdict(&cube, "partial", words);
        assert_eq!(values(&cube), ["other 0 0 10.0 10.0"]);
    }
}

#[test]
fn what_is_no_cube_fails_with_the_cause() {
    assert_verdict(
        &snapshot_of_bytes("a", archive(&[("0.data", &data(&[1.0]))])),
        "failed",
        "there is no `anchor.xml`",
    );
    assert_verdict(&snapshot_of_bytes("a", &cube("", &[])[..5000]), "failed", "the rest of `anchor.xml`");
    assert_verdict(
        &snapshot_of_bytes("density.cube", *b"Gaussian cube\n  3 0.0 0.0"),
        "failed",
        "found `Gaussian cube`",
    );
    let text = String::from_utf8(sample_bytes(SMALL)).unwrap();
    assert_verdict(
        &snapshot_of_bytes("a", text.replace("calleeId=\"2\"", "calleeId=\"7\"")),
        "failed",
        "definitions@16@",
    );
    assert_verdict(
        &snapshot_of_bytes("a", text.replace("100 100", "100 many")),
        "partial",
        "metric `visits`@54@",
    );
}

#[test]
fn a_metric_that_cannot_be_evaluated_is_unavailable_and_not_zero() {
    let endless = metric(
        2,
        "bad",
        "PREDERIVED_EXCLUSIVE",
        "DOUBLE",
        "<cubepl>1</cubepl><cubeplinit>{ while (1) {}; }</cubeplinit>",
    );
    for (metrics, words) in [
        (derived(2, "bad", "random(1)"), "cannot be evaluated from `random(1)`"),
        (derived(2, "bad", "metric::absent()"), "`absent`, which the profile lacks"),
        (derived(2, "bad", "metric::worse()") + &derived(3, "worse", "metric::bad()"), "a cycle"),
        (endless, "`steps`"),
    ] {
        let cube = snapshot_of_bytes("a", cube(&metrics, &[]));
        assert_verdict(&cube, "partial", words);
        assert_eq!(
            (&column(&cube, "cube_metrics", "available")[..3], values(&cube).len()),
            (&["true", "true", "false"].map(String::from)[..], 3)
        );
    }
}

#[test]
fn asking_for_one_metric_reads_only_that_and_its_operands() {
    let bytes = cube(&derived(2, "twice", "2 * metric::time(e)"), &[("1.data", b"damaged")]);
    let cube = with_options(Cube::default().metrics(["twice", "tiem"]), bytes);
    assert_eq!(values(&cube), ["twice 1 0 2.0 2.0", "twice 0 0 6.0 4.0"]);
    assert_verdict(&cube, "ok", "no metric is named `tiem`; did you mean `time`");
}

#[test]
fn remapping_applies_the_profiles_own_rules() {
    let specification = r#"<doc></doc><metrics><metric><uniq_name>time</uniq_name><dtype>FLOAT</dtype>
        <metric type="PREDERIVED_EXCLUSIVE"><uniq_name>in_f1</uniq_name>
          <cubepl>${mask}[${calculation::callpath::id}] * (metric::time(e) - metric::gpu(e))</cubepl>
          <cubeplinit>{ ${i} = 0; while (${i} < ${cube::#callpaths}) {
            if (${cube::region::name}[${cube::callpath::calleeid}[${i}]] =~ /1$/) { ${mask}[${i}] = 1; };
            ${i} = ${i} + 1; }; cube::metric::set::gpu("value", "VOID"); }</cubeplinit></metric>
        <metric type="POSTDERIVED"><uniq_name>gpu</uniq_name><cubepl>1</cubepl></metric></metric></metrics>"#;
    let remapped =
        with_options(Cube::default().remap(true), cube("", &[("remapping.spec", specification.as_bytes())]));
    assert_eq!(column(&remapped, "cube_metrics", "metric"), ["time", "in_f1", "other"]);
    assert_eq!(values(&remapped)[2..4], ["in_f1 1 0 1.0 1.0", "in_f1 0 0 1.0 0.0"]);
    assert_verdict(
        &with_options(Cube::default().remap(true), cube("", &[])),
        "ok",
        "there is no `remapping.spec`",
    );
}

#[test]
fn a_dataset_does_not_mix_options() {
    let lake = tempfile::tempdir().unwrap();
    let remapping = |input: &Path| Scan::new([input]).with_format(Cube::default().remap(true));
    Scan::new([sample(SMALL)]).write(Dataset::open(&lake).unwrap()).unwrap();
    assert!(
        remapping(&sample("cube"))
            .write(Dataset::open(&lake).unwrap())
            .unwrap_err()
            .to_string()
            .contains("default options")
    );
    assert!(Snapshot::of(remapping(lake.path())).unwrap_err().to_string().contains("`remap`"));
}

#[test]
fn a_deep_tree_needs_no_deep_stack_and_a_deeper_one_is_refused() {
    let chain = |depth: usize| {
        let anchor = anchor(&metric(0, "m", "EXCLUSIVE", "DOUBLE", ""), &(0..depth).collect::<Vec<_>>(), 1);
        archive(&[
            ("0.data", &data(&[2.0])),
            ("0.index", &index(&[depth as u32 - 1])),
            ("anchor.xml", anchor.as_bytes()),
        ])
    };
    let reader = Scan::new([Input::bytes("a", chain(100_000))]).read(tracemill::cube::VALUES.all()).unwrap();
    assert_eq!(reader.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 100_000);
    assert_verdict(&snapshot_of_bytes("a", chain(200_001)), "failed", "`depth`");
    let few_cells = Scan::new([sample(SMALL)]).limit(tracemill::Limit::Cells, 5);
    assert_verdict(&Snapshot::of(few_cells).unwrap(), "failed", "`cells`");
}

#[test]
fn zeros_that_hide_values_are_damage() {
    for (name, zeroed) in [
        ("cube/tasks.cubex", 2048..4096),
        ("cube/dense_compressed.cubex", 3383..3447),
        (SMALL, 1594..1602),
        (SMALL, 925..1437),
    ] {
        let mut bytes = sample_bytes(name);
        bytes[zeroed].fill(0);
        let (whole, damaged) = (values(&snapshot(sample(name))), snapshot_of_bytes("a", bytes));
        assert!(
            damaged.report.has_damage() && values(&damaged).iter().all(|row| whole.contains(row)),
            "{name}"
        );
    }
}
