//! The call paths of some routines and their children, with their spread over locations.

use std::collections::{BTreeMap, HashMap, HashSet};

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Error, Result, Selection, SourceInfo, Table, TableBuilder, result_table};

use super::calltree::{CallTree, Metric, Rule};
use crate::spread::Spread;

result_table! {
    /// One row per metric and line of a call path's block. Do not sum across roles, metrics, or blocks that
    /// are recursive.
    pub static ROUTINES in routine_rows = "cube_routines" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// The metric's unique name.
        metric: Label;
        /// Whether the metric counts.
        is_integer: Boolean;
        /// The name that was asked for.
        routine: Label;
        /// The call path's place among those that match, from 0.
        block: Int32;
        /// The call path lies below another of its region or routine.
        is_recursive: Boolean;
        /// `inclusive` or `exclusive` for the call path itself, or `child` for a child's inclusive value.
        role: Label;
        /// The region of the call path or the child.
        region: Label;
        /// It calls nothing.
        is_leaf: Boolean;
        /// Over all locations: the sum, or the extreme of a minimum or maximum metric.
        value: Float64, summable;
        /// All locations, whether they ran it or not.
        locations: Int64;
        /// The mean over them.
        mean: Float64;
        /// The sample variance.
        variance: Float64, nullable;
        /// The least.
        min: Float64;
        /// The lower quartile, interpolated.
        quartile_25: Float64;
        /// The median.
        median: Float64;
        /// The upper quartile.
        quartile_75: Float64;
        /// The greatest.
        max: Float64;
        /// The mean over ranks of the sum over a rank's locations.
        rank_mean: Float64, nullable;
        /// The greatest such sum.
        rank_max: Float64, nullable;
        /// The part of a child's value that is in calls of the routine, which have blocks of their own.
        recursion: Float64, nullable;
    }
}

/// What `cube_stat` reports for routines: a block for every call path whose region has one of the names.
#[derive(Clone, Debug, Default)]
pub struct Routines {
    metrics: Vec<String>,
    routines: Vec<String>,
    allows_absent: bool,
}

impl Routines {
    /// No metrics stand for `time`, or else the first. No routines stand for the roots. A routine is a
    /// region's name or mangled name.
    pub fn new(metrics: Vec<String>, routines: Vec<String>) -> Self {
        Self { metrics, routines, allows_absent: false }
    }

    /// Gives no rows for a routine that a profile lacks, which is otherwise an error.
    pub fn allow_absent(self) -> Self {
        Self { allows_absent: true, ..self }
    }

    fn choose(&self, tree: &CallTree) -> Result<Chosen> {
        let usual = || tree.metric("time").ok().or(tree.metrics.first()).cloned().into_iter().collect();
        let metrics: Vec<_> = if self.metrics.is_empty() {
            usual()
        } else {
            self.metrics.iter().map(|name| tree.metric(name).cloned()).collect::<Result<_>>()?
        };
        let cnodes = 0..tree.cnodes.len();
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        for (cnode, [name, mangled]) in cnodes.clone().map(|cnode| (cnode, tree.names(cnode))) {
            [Some(name), (mangled != name).then_some(mangled)]
                .into_iter()
                .flatten()
                .for_each(|name| by_name.entry(name).or_default().push(cnode));
        }
        by_name.values_mut().for_each(|matches| matches.sort_by_key(|&cnode| tree.cnodes[cnode].id));
        let roots = cnodes
            .filter(|&cnode| self.routines.is_empty() && tree.cnodes[cnode].parent.is_none())
            .map(|root| tree.names(root)[1]);
        let mut blocks = Vec::new();
        for routine in self.routines.iter().map(String::as_str).chain(roots) {
            match by_name.get(routine) {
                Some(matches) => blocks.extend(blocks_of(routine, matches, tree)),
                None if self.allows_absent => {}
                None => return Err(Error::unknown("called routine", routine, by_name.keys().copied())),
            }
        }
        let shown =
            blocks.iter().flat_map(|Block { cnode, .. }| tree.cnodes[*cnode].children.iter().chain([cnode]));
        Ok(Chosen {
            cells: shown.map(|&cnode| (cnode, vec![Vec::new(); metrics.len()])).collect(),
            metrics,
            blocks,
        })
    }
}

/// A call path of a routine.
#[derive(Debug)]
struct Block {
    routine: String,
    cnode: usize,
    /// If it lies below another call path of the routine: the nearest one's child that leads here, or is it.
    reached_by: Option<usize>,
}

fn blocks_of(routine: &str, matches: &[usize], tree: &CallTree) -> Vec<Block> {
    let (is_match, mut reached_by) = (HashSet::<_>::from_iter(matches), vec![None; tree.cnodes.len()]);
    for (cnode, parent) in
        tree.cnodes.iter().enumerate().filter_map(|(cnode, own)| Some((cnode, own.parent?)))
    {
        reached_by[cnode] = if is_match.contains(&parent) { Some(cnode) } else { reached_by[parent] };
    }
    matches
        .iter()
        .map(|&cnode| Block { routine: routine.to_owned(), cnode, reached_by: reached_by[cnode] })
        .collect()
}

/// A location, with its inclusive and exclusive value.
type Cell = (usize, [f64; 2]);

#[derive(Debug)]
struct Chosen {
    metrics: Vec<Metric>,
    blocks: Vec<Block>,
    /// By cnode and metric.
    cells: HashMap<usize, Vec<Vec<Cell>>>,
}

#[derive(Debug, Default)]
pub struct Profile {
    tree: CallTree,
    chosen: Option<Chosen>,
}

fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let place = sorted.len().saturating_sub(1) as f64 * fraction;
    let [below, above] =
        [place.floor(), place.ceil()].map(|index| sorted.get(index as usize).copied().unwrap_or(0.0));
    below + (above - below) * place.fract()
}

impl Aggregator for Routines {
    type Part = Profile;
    type Total = Option<TableBuilder>;

    fn needs(&self) -> Result<Vec<Selection>> {
        CallTree::needs()
    }

    fn fold(&self, profile: &mut Profile, table: &Table, rows: &RecordBatch) -> Result<()> {
        if profile.tree.define(table, rows)? {
            return Ok(());
        }
        let chosen = profile.chosen.take().map_or_else(|| self.choose(&profile.tree), Ok)?;
        let Chosen { metrics, cells, .. } = profile.chosen.insert(chosen);
        profile.tree.cells(rows, metrics, |metric, cnode, location, sides| {
            cells.get_mut(&cnode).into_iter().for_each(|of_cnode| of_cnode[metric].push((location, sides)));
        })
    }

    fn merge(
        &self,
        total: &mut Self::Total,
        source: &SourceInfo,
        Profile { tree, chosen }: Profile,
    ) -> Result<()> {
        if tree.cnodes.is_empty() {
            return Ok(());
        }
        let Chosen { metrics, blocks, cells } = chosen.map_or_else(|| self.choose(&tree), Ok)?;
        let result = total.get_or_insert_with(routine_rows::builder);
        for (index, metric) in metrics.iter().enumerate() {
            let mut recursion: HashMap<_, f64> = HashMap::new();
            for Block { routine, cnode, reached_by } in &blocks {
                if let Some(child) = reached_by.filter(|_| metric.rule().ok() == Some(Rule::Sum)) {
                    *recursion.entry((routine, child)).or_default() +=
                        Rule::Sum.combine(cells[cnode][index].iter().map(|(_, sides)| sides[0]));
                }
            }
            for (Block { routine, cnode, reached_by }, block) in blocks.iter().zip(0i32..) {
                let children = tree.cnodes[*cnode].children.iter().map(|&child| ("child", child, 0));
                for (role, shown, side) in
                    [("inclusive", *cnode, 0), ("exclusive", *cnode, 1)].into_iter().chain(children)
                {
                    let (mut values, mut ranks) = (vec![0.0; tree.ranks.len()], BTreeMap::new());
                    for &(location, sides) in &cells[&shown][index] {
                        values.get_mut(location).into_iter().for_each(|value| *value = sides[side]);
                    }
                    values
                        .iter()
                        .zip(&tree.ranks)
                        .filter_map(|(value, rank)| Some(((*rank)?, value)))
                        .for_each(|(rank, value)| *ranks.entry(rank).or_insert(0.0) += value);
                    // An absent cell is a location that never ran the call path, and has no extreme.
                    let value = metric.rule()?.combine(values.iter().copied().filter(|&value| value != 0.0));
                    let (mean, variance) = (
                        values.iter().sum::<f64>() / values.len().max(1) as f64,
                        Spread::from_iter(values.iter().copied()).variance(1),
                    );
                    values.sort_by(f64::total_cmp);
                    let row = routine_rows::Values {
                        source_id: source.id,
                        metric: metric.name.as_str(),
                        is_integer: metric.is_integer,
                        routine: routine.as_str(),
                        block,
                        is_recursive: tree.cnodes[*cnode].is_recursive || reached_by.is_some(),
                        role,
                        region: tree.names(shown)[0],
                        is_leaf: tree.cnodes[shown].children.is_empty(),
                        value,
                        locations: values.len() as i64,
                        mean,
                        variance,
                        min: quantile(&values, 0.0),
                        quartile_25: quantile(&values, 0.25),
                        median: quantile(&values, 0.5),
                        quartile_75: quantile(&values, 0.75),
                        max: quantile(&values, 1.0),
                        rank_mean: (!ranks.is_empty())
                            .then(|| ranks.values().sum::<f64>() / ranks.len() as f64),
                        rank_max: ranks.into_values().reduce(f64::max),
                        recursion: recursion.get(&(routine, shown)).copied().filter(|_| role == "child"),
                    };
                    routine_rows::row(result, row);
                }
            }
        }
        Ok(())
    }

    fn finish(&self, total: Self::Total) -> Result<RecordBatch> {
        total.unwrap_or_else(routine_rows::builder).finish()
    }
}
