//! The Cube tables.

use std::sync::LazyLock;

use tracemill_core::Kind::{Boolean, Float64, Float64List, Int32, Int64, Int64List, Label, Text};
use tracemill_core::{Column, Encoding, Table};

pub(super) static ALL: LazyLock<Vec<Table>> = LazyLock::new(|| {
    [&ATTRIBUTES, &METRICS, &REGIONS, &LOCATIONS, &TOPOLOGY, &CALLPATHS, &VALUES, &TUPLES]
        .map(|table| Table::clone(table))
        .into()
});

fn id(name: &str, description: &str) -> Column {
    Column::new(name, Int32, description).encoded(Encoding::Delta)
}

fn label(name: &str, description: &str) -> Column {
    Column::new(name, Label, description).nullable()
}

fn cell() -> [Column; 3] {
    [
        Column::new("metric", Label, "The metric's unique name.").public(),
        id("cnode_id", "The call path, as in `cube_callpaths`."),
        id("location_id", "The location, as in `cube_locations`."),
    ]
}

/// `cube_values`
pub static VALUES: LazyLock<Table> = LazyLock::new(|| {
    let sides = [
        Column::new(
            "inclusive",
            Float64,
            "With everything that the call path calls. Sum it over locations, never over call paths.",
        )
        .summable(),
        Column::new("exclusive", Float64, "Without what it calls. Rounding can leave it just below 0.")
            .summable(),
    ];
    Table::new(
        "cube_values",
        "One row per metric, call path and location; an absent row means 0. A call path follows its children. \
         Do not sum across metrics, since a parent includes its children, nor sum a metric that is not `additive`.",
        cell().into_iter().chain(sides),
    )
});

/// `cube_tuples`
pub static TUPLES: LazyLock<Table> = LazyLock::new(|| {
    let sides = [
        Column::new("inclusive", Float64List, "The parts, with everything that the call path calls."),
        Column::new("exclusive", Float64List, "The parts, without what it calls."),
    ];
    Table::new(
        "cube_tuples",
        "One row per cell of a compound type, whose parts are: count, minimum, maximum, sum and sum of squares (TAU_ATOMIC); \
         numerator and denominator (RATE); real and imaginary (COMPLEX); minimum, maximum and bins (HISTOGRAM); \
         the elements (NDOUBLES). Do not sum extremes or fractions.",
        cell().into_iter().chain(sides),
    )
});

/// `cube_metrics`
pub static METRICS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "cube_metrics",
        "One row per metric. Do not sum a metric with its parent.",
        [
            Column::new("metric", Label, "The unique name.").public(),
            label("parent", "The metric whose values include this one's.").public(),
            label("unit", "Such as `sec`, `occ` or `bytes`.").public(),
            Column::new(
                "aggregation",
                Label,
                "How cells combine: `sum`, `min`, `max`, `mean` or `modulus` (both from `cube_tuples`), \
                 `postderived` (combine the operands, then apply `expression`), or `unknown`.",
            )
            .public(),
            Column::new(
                "additive",
                Boolean,
                "Summing its cells is right: it is a sum, or post-derived as a sum of sums.",
            ),
            Column::new(
                "available",
                Boolean,
                "False if it is switched off, was not measured or cannot be read. Its absent rows then do not mean 0.",
            ),
            Column::new("ghost", Boolean, "Cube's browser hides it."),
            Column::new("metric_id", Int64, "Its id in the file; null if only the remapping defines it.")
                .nullable(),
            Column::new(
                "kind",
                Label,
                "The side that is stored or derived, such as `inclusive` or `prederived_exclusive`.",
            )
            .public(),
            Column::new("dtype", Label, "The stored type.").public(),
            label("display_name", "The name for people."),
            label("description", "The file's own description."),
            label("expression", "The CubePL of a derived metric."),
        ],
    )
});

/// `cube_callpaths`
pub static CALLPATHS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "cube_callpaths",
        "One row per node of the call tree, in pre-order. For a region's inclusive value, do not sum the rows that are recursive.",
        [
            id("cnode_id", "Its id in the file."),
            id("parent_id", "Its caller; null for a root.").nullable(),
            id("depth", "Its ancestors: 0 for a root."),
            id("region_id", "The region that it calls, as in `cube_regions`."),
            Column::new("region", Label, "That region's name."),
            label("parameters", "As `key=value`, joined by `, `."),
            Column::new("is_recursive", Boolean, "An ancestor has the same region."),
            Column::new(
                "path_id",
                Int64,
                "Equal across runs, and not unique in one: XXH3-64, seeded with the parent's or with 0, of the \
                 little-endian XXH3-64 of `region` and that of `parameters`.",
            ).sensitive()
            .identifier(),
            Column::new("path", Text, "The regions from the root, joined by `/`, with `\\` before a `/` or `\\` in a name. Cut at the front beyond 4 KiB."),
            label("file", "The file of the call site."),
            Column::new("line", Int64, "The line of the call site.").nullable(),
        ],
    )
});

/// `cube_locations`
pub static LOCATIONS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "cube_locations",
        "One row per thread, GPU stream or other location. Time summed over them is not wall time.",
        [
            id("location_id", "Its id in the file."),
            id("rank", "The MPI rank; null outside a process.").nullable(),
            id("thread", "Its number in its group.").nullable(),
            label("type", "`thread`, `metric`, `gpu` or `accelerator stream`.").public(),
            label("group_type", "`process`, `metrics` or `accelerator`.").public(),
            label("node", "The name of what holds its group in the system tree."),
            label("name", "Its name."),
            label("group_name", "Its group's name."),
        ],
    )
});

/// `cube_regions`
pub static REGIONS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "cube_regions",
        "One row per region, called or not. Names can repeat. Nothing here is to be summed.",
        [
            id("region_id", "Its id in the file."),
            Column::new("region", Label, "Its name."),
            label("mangled_name", "The linker's name."),
            label("paradigm", "Such as `mpi`, `openmp` or `compiler`.").public(),
            label("role", "Such as `function` or `barrier`.").public(),
            label("file", "Its source file or module."),
            Column::new("begin_line", Int64, "Its first line.").nullable(),
            Column::new("end_line", Int64, "Its last line.").nullable(),
        ],
    )
});

/// `cube_attributes`
pub static ATTRIBUTES: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "cube_attributes",
        "One row per attribute. Nothing here is to be summed.",
        [
            Column::new(
                "scope",
                Label,
                "What it describes: `cube`, `metric`, `region`, `cnode`, `system` or `location`.",
            )
            .public(),
            id("scope_id", "The id of that; null for the cube.").nullable(),
            Column::new("key", Label, "Such as `Creator`."),
            Column::new("value", Label, "Its value."),
        ],
    )
});

/// `cube_topology`
pub static TOPOLOGY: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "cube_topology",
        "One row per point of a Cartesian topology, or one for a topology without points. Nothing here is to be summed.",
        [
            id("topology", "The topology's place in the file, from 0."),
            label("name", "Its name."),
            id("location_id", "The location at the point; null if the point is not one.").nullable(),
            Column::new("coordinates", Int64List, "The point."),
            Column::new("sizes", Int64List, "The extent of each dimension."),
            Column::new("periodic", Int64List, "1 for each dimension that wraps around, otherwise 0."),
        ],
    )
});
