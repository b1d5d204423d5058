//! Any table whose columns have roles, as a plugin's can.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, RecordBatch};
use tracemill_core::{Columns, Error, Result, Role, Selection, Table};

use super::Mapper;
use crate::draft::Draft;
use crate::draft::tally::{EXCLUSIVE, INCLUSIVE, Tallies};
use crate::model::{COUNT, VISITS};

fn roles(table: &Table) -> impl Iterator<Item = (&str, Role)> {
    table.columns().iter().filter_map(|column| Some((column.name(), column.role()?)))
}

pub(super) fn needs(tables: &[Table]) -> Result<Vec<Selection>> {
    let has_path = |table: &&Table| roles(table).any(|(_, role)| matches!(role, Role::Path(_)));
    tables.iter().filter(has_path).map(|table| table.select(roles(table).map(|(name, _)| name))).collect()
}

fn numbers(name: &str, array: &ArrayRef) -> Result<Vec<Option<f64>>> {
    let floats = array.as_primitive_opt::<Float64Type>().map(|values| values.iter().collect());
    floats
        .or_else(|| {
            Some(array.as_primitive_opt::<Int32Type>()?.unary::<_, Float64Type>(f64::from).iter().collect())
        })
        .or_else(|| {
            Some(
                array.as_primitive_opt::<Int64Type>()?.unary::<_, Float64Type>(|n| n as f64).iter().collect(),
            )
        })
        .or_else(|| {
            Some(
                array
                    .as_primitive_opt::<UInt64Type>()?
                    .unary::<_, Float64Type>(|n| n as f64)
                    .iter()
                    .collect(),
            )
        })
        .ok_or_else(|| Error::Invalid(format!("the role of the column `{name}` needs a number")))
}

#[derive(Debug)]
struct Measured {
    number: Option<usize>,
    side: usize,
    paths: Tallies,
}

#[derive(Debug, Default)]
pub(super) struct ByRoles(BTreeMap<String, Measured>);

impl Mapper for ByRoles {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()> {
        let numbers = |name: &str| numbers(name, rows.column(rows.schema_ref().index_of(name)?));
        let (mut nodes, mut ranks) = (Vec::new(), vec![Some(0.0); rows.num_rows()]);
        for (name, role) in roles(table) {
            if let Role::Path(separator) = role {
                let paths = Columns::new(rows).text(name)?;
                nodes =
                    (0..rows.num_rows()).map(|row| draft.path(paths.get(row)?.split(separator))).collect();
            } else if role == Role::Rank {
                ranks = numbers(name)?;
            }
        }
        let threads: Vec<_> =
            ranks.iter().map(|rank| draft.threads.of_rank(rank.map(|rank| rank as i64))).collect();
        for (column, role) in roles(table) {
            let (name, unit, side) = match role {
                Role::Calls => (VISITS, COUNT, EXCLUSIVE),
                Role::Exclusive(unit) => (column, unit, EXCLUSIVE),
                Role::Inclusive(unit) => (column, unit, INCLUSIVE),
                _ => continue,
            };
            let declare =
                || Measured { number: draft.metric(name, unit, None), side, paths: Tallies::default() };
            let metric = self.0.entry(name.to_owned()).or_insert_with(declare);
            for ((node, &thread), value) in nodes.iter().zip(&threads).zip(numbers(column)?) {
                if let (Some(_), &Some(node), Some(thread), Some(value)) =
                    (metric.number, node, thread, value)
                {
                    metric.paths.add(node, thread, [value; 2]);
                    draft.request.check(metric.paths.bytes)?;
                }
            }
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.0.values().map(|metric| metric.paths.bytes).sum()
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<()> {
        let mut wanted = self.0.into_values().filter_map(|metric| Some((metric.number?, metric)));
        wanted.try_for_each(|(number, metric)| draft.put_all(number, metric.paths, metric.side))
    }
}
