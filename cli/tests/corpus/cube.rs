use std::collections::{BTreeSet, HashMap};

use tracemill::Scan;
use tracemill::cube::Cube;
use tracemill::testing::{Harness, Snapshot};
use tracemill_benches::files_under;

use crate::{Corpus, Row, Test};

pub(crate) const TESTS: &[Test] = &[
    ("cube::every_value_equals_the_reference", values),
    ("cube::remapping_gives_what_the_reference_stored", remapping),
    ("cube::every_strategy_gives_the_same_rows", strategies),
];

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// A cube's cells, by metric and cnode, and then by location.
struct Cells {
    metrics: HashMap<String, Row>,
    regions: HashMap<String, String>,
    locations: usize,
    values: HashMap<(String, String), HashMap<String, [f64; 2]>>,
    tuples: HashMap<(String, String), Vec<[Vec<f64>; 2]>>,
}

impl Cells {
    fn new(cube: &Snapshot) -> Self {
        let mut cells = Self {
            metrics: cube.rows("cube_metrics").into_iter().map(|row| (row["metric"].clone(), row)).collect(),
            regions: cube
                .rows("cube_callpaths")
                .iter()
                .map(|row| (row["cnode_id"].clone(), row["region"].clone()))
                .collect(),
            locations: cube.rows("cube_locations").len(),
            values: HashMap::new(),
            tuples: HashMap::new(),
        };
        let key = |row: &Row| (row["metric"].clone(), row["cnode_id"].clone());
        for row in cube.rows("cube_values") {
            let sides = ["inclusive", "exclusive"].map(|side| number(&row, side));
            assert!(
                cells
                    .values
                    .entry(key(&row))
                    .or_default()
                    .insert(row["location_id"].clone(), sides)
                    .is_none()
            );
        }
        for row in cube.rows("cube_tuples") {
            let parts = |side: &str| {
                row[side].trim_matches(['[', ']']).split(',').map(|part| part.parse().unwrap()).collect()
            };
            cells.tuples.entry(key(&row)).or_default().push(["inclusive", "exclusive"].map(parts));
        }
        cells
    }

    /// One side of every location's cell, zeros included.
    fn side(&self, metric: &str, cnode: &str, side: usize) -> impl Iterator<Item = f64> {
        let cells = self.values.get(&(metric.to_owned(), cnode.to_owned()));
        let zeros = self.locations - cells.map_or(0, HashMap::len);
        cells
            .into_iter()
            .flat_map(HashMap::values)
            .map(move |cell| cell[side])
            .chain(std::iter::repeat_n(0.0, zeros))
    }

    /// Over all locations, by the metric's own rule.
    fn combined(&self, metric: &str, cnode: &str, side: usize) -> f64 {
        let tuples = self.tuples.get(&(metric.to_owned(), cnode.to_owned()));
        let part = |part: usize| tuples.into_iter().flatten().map(|tuple| tuple[side][part]).sum::<f64>();
        match self.metrics[metric]["aggregation"].as_str() {
            _ if self.metrics[metric]["additive"] == "true" => self.side(metric, cnode, side).sum(),
            "min" => self.side(metric, cnode, side).fold(f64::INFINITY, f64::min),
            "max" => self.side(metric, cnode, side).fold(f64::NEG_INFINITY, f64::max),
            "mean" if part(0) == 0.0 => 0.0,
            "mean" => part(3) / part(0),
            "modulus" => part(0).hypot(part(1)),
            "postderived" if metric == "time_per_visit" => {
                self.combined("time", cnode, side) / self.combined("visits", cnode, side)
            }
            other => panic!("{metric}: {other}"),
        }
    }
}

fn compare(corpus: &Corpus, cube: &Snapshot, name: &str) {
    assert_eq!(cube.report.ok, 1, "{:?}", cube.report.damaged);
    let cells = Cells::new(cube);
    let suffix = if name.ends_with("clustered.cubex") { "unexpanded.csv.xz" } else { "csv.xz" };
    let expected = corpus.expected_rows(&format!("cube/{name}.{suffix}"));
    let mut largest: HashMap<&str, f64> = HashMap::new();
    for row in &expected {
        let scale = largest.entry(&row["metric"]).or_default();
        *scale = scale.max(number(row, "inclusive_sum").abs());
    }
    let check = |row: &Row, column: &str, ours: f64| {
        let reference = number(row, column);
        let tolerance = 1e-9 * reference.abs() + 1e-12 * largest[row["metric"].as_str()];
        assert!((ours - reference).abs() <= tolerance, "{name}: {column} is {ours}, against {row:?}");
    };
    // The reference lets an unsigned difference wrap or clamps it; the signed type shows the right value.
    let is_wrapped = |row: &Row| {
        name.ends_with("value_types.cubex") && row["metric"].starts_with("UINT") && row["cnode_id"] == "0"
    };
    for row in &expected {
        let (metric, cnode) = (row["metric"].as_str(), row["cnode_id"].as_str());
        assert_eq!(cells.regions[cnode], row["region"], "{name}");
        check(row, "inclusive_sum", cells.combined(metric, cnode, 0));
        check(row, "inclusive_max", cells.side(metric, cnode, 0).fold(f64::NEG_INFINITY, f64::max));
        match cells.combined(metric, cnode, 1) {
            exclusive if is_wrapped(row) => assert_eq!(exclusive, -58.0),
            exclusive => check(row, "exclusive_sum", exclusive),
        }
    }
    let is_listed = |metric: &&Row| {
        metric["ghost"] == "false"
            && !metric["dtype"].contains('(')
            && cells.values.keys().any(|key| key.0 == metric["metric"])
    };
    assert!(
        cells
            .metrics
            .values()
            .filter(is_listed)
            .all(|metric| largest.contains_key(metric["metric"].as_str())),
        "{name}"
    );
    assert_eq!(
        expected.iter().map(|row| &row["cnode_id"]).collect::<BTreeSet<_>>(),
        cells.regions.keys().collect(),
        "{name}"
    );

    let per_location = format!("cube/{name}.locations.csv.xz");
    if corpus.expected_path(&per_location).exists() && !name.ends_with("clustered.cubex") {
        for row in corpus.expected_rows(&per_location).iter().filter(|row| !is_wrapped(row)) {
            let of_cnode = cells.values.get(&(row["metric"].clone(), row["cnode_id"].clone()));
            let [inclusive, exclusive] =
                of_cnode.and_then(|cells| cells.get(&row["location_id"])).copied().unwrap_or_default();
            check(row, "inclusive", inclusive);
            check(row, "exclusive", exclusive);
        }
    }
}

fn values(corpus: &Corpus) {
    let root = corpus.input("cube");
    let names = files_under(&root).map(|path| path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned());
    let names: Vec<_> =
        names.filter(|name| name.contains(".cube") && !name.ends_with("no_structure.cube")).collect();
    assert_eq!(names.len(), 66);
    names.iter().for_each(|name| compare(corpus, &corpus.snapshot(root.join(name)), name));
}

fn remapping(corpus: &Corpus) {
    let remapped = |path: &str| {
        Snapshot::of(Scan::new([corpus.input(path)]).with_format(Cube::default().remap(true))).unwrap()
    };
    let ours = remapped("cube/pycubexr/bad_checksum.cubex");
    compare(corpus, &ours, "derived/remap_data.cubex");
    let tree = |cube: &Snapshot| {
        cube.rows("cube_metrics")
            .into_iter()
            .map(|row| ["metric", "parent", "unit"].map(|column| row[column].clone()))
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(tree(&ours), tree(&corpus.snapshot("cube/derived/remap_data.cubex")));
    // Older rules are programs rather than formulas, and must divide the time just as exactly.
    assert_eq!(remapped("cube").report.damaged, []);
    let older = remapped("cube/hatchet/cpi.cubex");
    let (cells, paths, regions) =
        (Cells::new(&older), older.rows("cube_callpaths"), older.rows("cube_regions"));
    let in_mpi_calls: f64 = paths
        .iter()
        .filter(|path| {
            regions
                .iter()
                .any(|region| region["region_id"] == path["region_id"] && region["paradigm"] == "mpi")
        })
        .map(|path| cells.combined("time", &path["cnode_id"], 1))
        .sum();
    assert!(
        in_mpi_calls > 0.0 && (cells.combined("mpi", "0", 0) - in_mpi_calls).abs() < 1e-9,
        "{in_mpi_calls} against {}",
        cells.combined("mpi", "0", 0)
    );
}

fn strategies(corpus: &Corpus) {
    for cube in [
        "metacg/soplex_z.cubex",
        "kcomputer/scout.cubex",
        "derived/remap_cubepl.cubex",
        "derived/profile.cube.gz",
    ] {
        assert_eq!(Harness::new(corpus.input("cube").join(cube)).check_strategies().report.ok, 1);
    }
    for cube in ["metacg/mcf_z.cubex", "cubelib/v40_misc.cubex", "cube3/tiny.cube"] {
        Harness::new(corpus.input("cube").join(cube)).summary_table("cube_metrics").check();
    }
}
