//! A cube's definitions, gathered from their tables.

use std::collections::HashMap;

use arrow_array::{Array, RecordBatch};
use tracemill_core::{Columns, Error, Result, Selection, Table, select};
use tracemill_parsers::cube::tables::{callpaths, locations, metrics, regions, values};
use tracemill_parsers::cube::{CALLPATHS, LOCATIONS, METRICS, REGIONS, VALUES};

/// How the cells of a metric combine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rule {
    Sum,
    Min,
    Max,
}

impl Rule {
    pub(super) fn combine(self, values: impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::Sum => values.fold(0.0, |sum, value| sum + value),
            Self::Min => values.reduce(f64::min).unwrap_or(0.0),
            Self::Max => values.reduce(f64::max).unwrap_or(0.0),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Metric {
    pub(super) name: String,
    pub(super) is_integer: bool,
    /// The reason if its cells cannot be combined.
    rule: Result<Rule, &'static str>,
}

impl Metric {
    pub(super) fn rule(&self) -> Result<Rule> {
        self.rule.map_err(|reason| Error::Invalid(format!("the metric `{}` {reason}", self.name)))
    }
}

#[derive(Debug)]
pub(super) struct Cnode {
    pub(super) id: i32,
    pub(super) parent: Option<usize>,
    pub(super) children: Vec<usize>,
    pub(super) region: i32,
    pub(super) is_recursive: bool,
}

#[derive(Debug, Default)]
pub(super) struct CallTree {
    pub(super) metrics: Vec<Metric>,
    /// The name and mangled name, by id.
    pub(super) regions: HashMap<i32, [String; 2]>,
    /// In pre-order.
    pub(super) cnodes: Vec<Cnode>,
    pub(super) positions: HashMap<i32, usize>,
    /// Each location's rank.
    pub(super) ranks: Vec<Option<i32>>,
}

impl CallTree {
    pub(super) fn needs() -> Result<Vec<Selection>> {
        Ok(vec![
            METRICS.all(),
            select!(REGIONS, regions::{region_id, region, mangled_name})?,
            select!(LOCATIONS, locations::{rank})?,
            select!(CALLPATHS, callpaths::{cnode_id, parent_id, region_id, is_recursive})?,
            VALUES.all(),
        ])
    }

    /// Takes the rows if they are definitions, and says whether they were.
    pub(super) fn define(&mut self, table: &Table, rows: &RecordBatch) -> Result<bool> {
        let (columns, rows) = (Columns::new(rows), 0..rows.num_rows());
        if *table == *METRICS {
            let (names, types, rules) = (
                columns.get(metrics::metric)?,
                columns.get(metrics::dtype)?,
                columns.get(metrics::aggregation)?,
            );
            let (additive, available) = (columns.get(metrics::additive)?, columns.get(metrics::available)?);
            self.metrics.extend(rows.map(|row| Metric {
                name: names.value(row).to_owned(),
                is_integer: types.value(row).contains("INT"),
                rule: match rules.value(row) {
                    _ if !available.value(row) => Err("is unavailable in this profile"),
                    _ if additive.value(row) => Ok(Rule::Sum),
                    "min" => Ok(Rule::Min),
                    "max" => Ok(Rule::Max),
                    _ => Err("does not add up over locations; read its cells from `cube_values`"),
                },
            }));
        } else if *table == *REGIONS {
            let (ids, names, mangled) = (
                columns.get(regions::region_id)?,
                columns.get(regions::region)?,
                columns.get(regions::mangled_name)?,
            );
            self.regions.extend(rows.map(|row| {
                (
                    ids.value(row),
                    [names.value(row), mangled.get(row).unwrap_or(names.value(row))].map(str::to_owned),
                )
            }));
        } else if *table == *LOCATIONS {
            self.ranks.extend(columns.get(locations::rank)?);
        } else if *table == *CALLPATHS {
            let (ids, parents) = (columns.get(callpaths::cnode_id)?, columns.get(callpaths::parent_id)?);
            let (regions, recursive) =
                (columns.get(callpaths::region_id)?, columns.get(callpaths::is_recursive)?);
            for row in rows {
                let (position, parent) = (
                    self.cnodes.len(),
                    self.positions.get(&parents.value(row)).copied().filter(|_| parents.is_valid(row)),
                );
                parent.into_iter().for_each(|parent| self.cnodes[parent].children.push(position));
                self.positions.insert(ids.value(row), position);
                self.cnodes.push(Cnode {
                    id: ids.value(row),
                    parent,
                    children: Vec::new(),
                    region: regions.value(row),
                    is_recursive: recursive.value(row),
                });
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A cnode's region: its name and its mangled name.
    pub(super) fn names(&self, cnode: usize) -> [&str; 2] {
        self.regions.get(&self.cnodes[cnode].region).map_or([""; 2], |[name, mangled]| [name, mangled])
    }

    pub(super) fn metric(&self, name: &str) -> Result<&Metric> {
        let found = self.metrics.iter().find(|metric| metric.name == name);
        found.ok_or_else(|| {
            Error::unknown("metric", name, self.metrics.iter().map(|metric| metric.name.as_str()))
        })
    }

    /// Gives each cell of the `chosen` metrics to `take`: the metric's place among them, the cnode's
    /// position, the location, and the inclusive and exclusive value.
    pub(super) fn cells(
        &self,
        rows: &RecordBatch,
        chosen: &[Metric],
        mut take: impl FnMut(usize, usize, usize, [f64; 2]),
    ) -> Result<()> {
        let columns = Columns::new(rows);
        let (metrics, cnodes, locations) =
            (columns.get(values::metric)?, columns.get(values::cnode_id)?, columns.get(values::location_id)?);
        let (inclusive, exclusive) = (columns.get(values::inclusive)?, columns.get(values::exclusive)?);
        for row in 0..rows.num_rows() {
            for (metric, _) in
                chosen.iter().enumerate().filter(|(_, metric)| metric.name == metrics.value(row))
            {
                if let Some(&cnode) = self.positions.get(&cnodes.value(row)) {
                    take(
                        metric,
                        cnode,
                        locations.value(row) as usize,
                        [inclusive.value(row), exclusive.value(row)],
                    );
                }
            }
        }
        Ok(())
    }
}
