//! The Cube tables.

use std::sync::LazyLock;

use tracemill_core::{Encoding, Table, table};

pub(super) static ALL: LazyLock<Vec<Table>> = LazyLock::new(|| {
    [&ATTRIBUTES, &METRICS, &REGIONS, &LOCATIONS, &TOPOLOGY, &CALLPATHS, &VALUES, &TUPLES]
        .map(|table| Table::clone(table))
        .into()
});

table! {
    /// One row per metric, call path and location; an absent row means 0. A call path follows its children.
    /// Do not sum across metrics, since a parent includes its children, nor sum a metric that is not
    /// `additive`.
    pub static VALUES in values = "cube_values" {
        /// The metric's unique name.
        metric: Label, public;
        /// The call path, as in `cube_callpaths`.
        cnode_id: Int32, encoded(Encoding::Delta);
        /// The location, as in `cube_locations`.
        location_id: Int32, encoded(Encoding::Delta);
        /// With everything that the call path calls. Sum it over locations, never over call paths.
        inclusive: Float64, summable;
        /// Without what it calls. Rounding can leave it just below 0.
        exclusive: Float64, summable;
    }
}

table! {
    /// One row per cell of a compound type, whose parts are: count, minimum, maximum, sum and sum of squares
    /// (TAU_ATOMIC); numerator and denominator (RATE); real and imaginary (COMPLEX); minimum, maximum and
    /// bins (HISTOGRAM); the elements (NDOUBLES). Do not sum extremes or fractions.
    pub static TUPLES in tuples = "cube_tuples" {
        /// The metric's unique name.
        metric: Label, public;
        /// The call path, as in `cube_callpaths`.
        cnode_id: Int32, encoded(Encoding::Delta);
        /// The location, as in `cube_locations`.
        location_id: Int32, encoded(Encoding::Delta);
        /// The parts, with everything that the call path calls.
        inclusive: Float64List;
        /// The parts, without what it calls.
        exclusive: Float64List;
    }
}

table! {
    /// One row per metric. Do not sum a metric with its parent.
    pub static METRICS in metrics = "cube_metrics" {
        /// The unique name.
        metric: Label, public;
        /// The metric whose values include this one's.
        parent: Label, nullable, public;
        /// Such as `sec`, `occ` or `bytes`.
        unit: Label, nullable, public;
        /// How cells combine: `sum`, `min`, `max`, `mean` or `modulus` (both from `cube_tuples`),
        /// `postderived` (combine the operands, then apply `expression`), or `unknown`.
        aggregation: Label, public;
        /// Summing its cells is right: it is a sum, or post-derived as a sum of sums.
        additive: Boolean;
        /// False if it is switched off, was not measured or cannot be read. Its absent rows then do not mean
        /// 0.
        available: Boolean;
        /// Cube's browser hides it.
        ghost: Boolean;
        /// Its id in the file; null if only the remapping defines it.
        metric_id: Int64, nullable;
        /// The side that is stored or derived, such as `inclusive` or `prederived_exclusive`.
        kind: Label, public;
        /// The stored type.
        dtype: Label, public;
        /// The name for people.
        display_name: Label, nullable;
        /// The file's own description.
        description: Label, nullable;
        /// The CubePL of a derived metric.
        expression: Label, nullable;
    }
}

table! {
    /// One row per node of the call tree, in pre-order. For a region's inclusive value, do not sum the rows
    /// that are recursive.
    pub static CALLPATHS in callpaths = "cube_callpaths" {
        /// Its id in the file.
        cnode_id: Int32, encoded(Encoding::Delta);
        /// Its caller; null for a root.
        parent_id: Int32, nullable, encoded(Encoding::Delta);
        /// Its ancestors: 0 for a root.
        depth: Int32, encoded(Encoding::Delta);
        /// The region that it calls, as in `cube_regions`.
        region_id: Int32, encoded(Encoding::Delta);
        /// That region's name.
        region: Label;
        /// As `key=value`, joined by `, `.
        parameters: Label, nullable;
        /// An ancestor has the same region.
        is_recursive: Boolean;
        /// Equal across runs, and not unique in one: XXH3-64, seeded with the parent's or with 0, of the
        /// little-endian XXH3-64 of `region` and that of `parameters`.
        path_id: Int64, identifier, sensitive;
        /// The regions from the root, joined by `/`, with `\` before a `/` or `\` in a name. Cut at the front
        /// beyond 4 KiB.
        path: Text;
        /// The file of the call site.
        file: Label, nullable;
        /// The line of the call site.
        line: Int64, nullable;
    }
}

table! {
    /// One row per thread, GPU stream or other location. Time summed over them is not wall time.
    pub static LOCATIONS in locations = "cube_locations" {
        /// Its id in the file.
        location_id: Int32, encoded(Encoding::Delta);
        /// The MPI rank; null outside a process.
        rank: Int32, nullable, encoded(Encoding::Delta);
        /// Its number in its group.
        thread: Int32, nullable, encoded(Encoding::Delta);
        /// `thread`, `metric`, `gpu` or `accelerator stream`.
        r#type: Label, nullable, public;
        /// `process`, `metrics` or `accelerator`.
        group_type: Label, nullable, public;
        /// The name of what holds its group in the system tree.
        node: Label, nullable;
        /// Its name.
        name: Label, nullable;
        /// Its group's name.
        group_name: Label, nullable;
    }
}

table! {
    /// One row per region, called or not. Names can repeat. Nothing here is to be summed.
    pub static REGIONS in regions = "cube_regions" {
        /// Its id in the file.
        region_id: Int32, encoded(Encoding::Delta);
        /// Its name.
        region: Label;
        /// The linker's name.
        mangled_name: Label, nullable;
        /// Such as `mpi`, `openmp` or `compiler`.
        paradigm: Label, nullable, public;
        /// Such as `function` or `barrier`.
        role: Label, nullable, public;
        /// Its source file or module.
        file: Label, nullable;
        /// Its first line.
        begin_line: Int64, nullable;
        /// Its last line.
        end_line: Int64, nullable;
    }
}

table! {
    /// One row per attribute. Nothing here is to be summed.
    pub static ATTRIBUTES in attributes = "cube_attributes" {
        /// What it describes: `cube`, `metric`, `region`, `cnode`, `system` or `location`.
        scope: Label, public;
        /// The id of that; null for the cube.
        scope_id: Int32, nullable, encoded(Encoding::Delta);
        /// Such as `Creator`.
        key: Label;
        /// Its value.
        value: Label;
    }
}

table! {
    /// One row per point of a Cartesian topology, or one for a topology without points. Nothing here is to be
    /// summed.
    pub static TOPOLOGY in topology = "cube_topology" {
        /// The topology's place in the file, from 0.
        topology: Int32, encoded(Encoding::Delta);
        /// Its name.
        name: Label, nullable;
        /// The location at the point; null if the point is not one.
        location_id: Int32, nullable, encoded(Encoding::Delta);
        /// The point.
        coordinates: Int64List;
        /// The extent of each dimension.
        sizes: Int64List;
        /// 1 for each dimension that wraps around, otherwise 0.
        periodic: Int64List;
    }
}
