//! The output of `cube_stat`.

use std::io::Write;

use arrow_array::{Array, RecordBatch};
use tracemill_aggregators::cube::{flat_rows, routine_rows};
use tracemill_core::{Columns, Error, Result};

use crate::printf::{fixed, general};
use tracemill_sinks::printable;

const SPREAD_TITLES: [&str; 9] =
    ["Count", "Sum", "Mean", "Variance", "Minimum", "Quartile 25", "Median", "Quartile 75", "Maximum"];
const SPREAD_WIDTHS: [usize; 9] = [8, 15, 13, 14, 13, 15, 13, 15, 13];
const FEWEST_FOR_QUARTILES: i64 = 5;

/// Prints the Cube aggregators' results for one profile as `cube_stat` does.
#[derive(Debug)]
pub struct StatText<W> {
    out: W,
    is_aligned: bool,
    has_printed_a_number: bool,
}

impl<W: Write> StatText<W> {
    /// Prints aligned columns if `is_aligned`, and otherwise comma-separated ones.
    pub fn new(is_aligned: bool, out: W) -> Self {
        Self { out, is_aligned, has_printed_a_number: false }
    }

    fn number(&mut self, value: f64, is_integer: bool) -> String {
        // `cube_stat` keeps trailing zeros from its second number on.
        let keeps_zeros = std::mem::replace(&mut self.has_printed_a_number, true);
        match (is_integer, self.is_aligned) {
            (true, _) => fixed(value, 0),
            (false, true) => fixed(value, 6),
            (false, false) => general(value, keeps_zeros),
        }
    }

    /// `names` are aligned to the left, and `values` to the right, each in its width.
    fn line(
        &mut self,
        names: &[(&str, usize)],
        values: impl IntoIterator<Item = (String, usize)>,
    ) -> Result<()> {
        let width = |width| if self.is_aligned { width } else { 0 };
        let names = names.iter().map(|&(name, wide)| format!("{:<1$}", printable(name), width(wide)));
        let cells: Vec<_> = names
            .chain(values.into_iter().map(|(value, wide)| format!("{:>1$}", printable(&value), width(wide))))
            .collect();
        writeln!(self.out, "{}", cells.join(if self.is_aligned { "" } else { "," })).map_err(Error::Output)
    }

    fn label(&self, columns: Columns<'_>, row: usize, is_spread: bool) -> Result<String> {
        let (role, region) =
            (columns.get(routine_rows::role)?.value(row), columns.get(routine_rows::region)?.value(row));
        let indent = if self.is_aligned && role != "inclusive" { "  " } else { "" };
        Ok(match role {
            "child" if !is_spread => format!("{indent}{region}"),
            "exclusive" => format!("{indent}EXCL({region})"),
            _ if is_spread && columns.get(routine_rows::is_leaf)?.value(row) => {
                format!("{indent}LEAF({region})")
            }
            _ => format!("{indent}INCL({region})"),
        })
    }

    /// Prints the result of `Routines`, with a column per metric.
    pub fn routines(mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (metrics, roles, values, integers) = (
            columns.get(routine_rows::metric)?,
            columns.get(routine_rows::role)?,
            columns.get(routine_rows::value)?,
            columns.get(routine_rows::is_integer)?,
        );
        let blocks = columns.get(routine_rows::block)?;
        let starts: Vec<_> = (0..rows.num_rows())
            .filter(|&row| blocks.value(row) == 0 && roles.value(row) == "inclusive")
            .collect();
        let lines = 0..rows.num_rows() / starts.len().max(1);
        let regions = columns.get(routine_rows::region)?;
        let width = 1 + lines
            .clone()
            .map(|row| regions.value(row).len() + if roles.value(row) == "child" { 2 } else { 6 })
            .fold("Routine".len(), usize::max);
        let width_of = |start: usize| (metrics.value(start).len() + 1).max(13);
        self.line(
            &[("Routine", width)],
            starts.iter().map(|&start| (metrics.value(start).to_owned(), width_of(start))),
        )?;
        for row in lines.clone() {
            let cells: Vec<_> = starts
                .iter()
                .map(|&start| {
                    (self.number(values.value(start + row), integers.value(start)), width_of(start))
                })
                .collect();
            self.line(&[(&self.label(columns, row, false)?, width)], cells)?;
            if row + 1 == lines.end || roles.value(row + 1) == "inclusive" {
                self.line(&[], [])?;
            }
        }
        self.out.flush().map_err(Error::Output)
    }

    /// Prints the result of `Routines`, with the spread over locations.
    pub fn spread(mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (metrics, roles, leaves) = (
            columns.get(routine_rows::metric)?,
            columns.get(routine_rows::role)?,
            columns.get(routine_rows::is_leaf)?,
        );
        let shown =
            (0..rows.num_rows()).filter(|&row| !(leaves.value(row) && roles.value(row) == "exclusive"));
        let labels =
            shown.map(|row| Ok((row, self.label(columns, row, true)?))).collect::<Result<Vec<_>>>()?;
        let widths = labels.iter().fold([15, 8], |[metric, routine], (row, label)| {
            [metric.max(metrics.value(*row).len() + 1), routine.max(label.len() + 6)]
        });
        self.line(
            &[("cube::Metric", widths[0]), ("Routine", widths[1])],
            SPREAD_TITLES.map(str::to_owned).into_iter().zip(SPREAD_WIDTHS),
        )?;
        for (row, label) in labels {
            let (count, is_integer) = (
                columns.get(routine_rows::locations)?.value(row),
                columns.get(routine_rows::is_integer)?.value(row),
            );
            let mut cells = vec![count.to_string()];
            for name in ["value", "mean", "variance", "min", "quartile_25", "median", "quartile_75", "max"] {
                let (values, is_quartile) = (columns.f64(name)?, name.starts_with("quartile"));
                let is_shown = values.is_valid(row) && (!is_quartile || count >= FEWEST_FOR_QUARTILES);
                cells.push(if is_shown {
                    self.number(values.value(row), is_integer && ["value", "min", "max"].contains(&name))
                } else {
                    String::new()
                });
            }
            self.line(
                &[(metrics.value(row), widths[0]), (&label, widths[1])],
                cells.into_iter().zip(SPREAD_WIDTHS),
            )?;
            if roles.value(row) == "child" && (row + 1 == rows.num_rows() || roles.value(row + 1) != "child")
            {
                self.line(&[], [])?;
            }
        }
        self.out.flush().map_err(Error::Output)
    }

    /// Prints the result of `Flat`.
    pub fn flat(mut self, rows: &RecordBatch) -> Result<()> {
        const WIDTH: usize = 14;
        let columns = Columns::new(rows);
        let (metrics, regions, integers) = (
            columns.get(flat_rows::metric)?,
            columns.get(flat_rows::region)?,
            columns.get(flat_rows::is_integer)?,
        );
        let (inclusive, exclusive) = (columns.get(flat_rows::inclusive)?, columns.get(flat_rows::exclusive)?);
        let per_region =
            columns.get(flat_rows::place)?.values().iter().take_while(|&&place| place == 0).count().max(2);
        let width = 1
            + (0..rows.num_rows()).map(|row| regions.value(row).len()).fold("cube::Region".len(), usize::max);
        let titles = if self.is_aligned {
            ["NumberOfCalls", "ExclusiveTime", "InclusiveTime"]
        } else {
            ["Number of Calls", "Exclusive Time", "Inclusive Time"]
        };
        let titles: Vec<_> = titles
            .into_iter()
            .chain((2..per_region).map(|row| metrics.value(row)))
            .map(|title| (title.to_owned(), WIDTH.max(title.len() + 1)))
            .collect();
        self.line(&[("cube::Region", width)], titles.clone())?;
        for time in (0..rows.num_rows()).step_by(per_region) {
            let figures = [
                (exclusive.value(time + 1), true),
                (exclusive.value(time), false),
                (inclusive.value(time), false),
            ];
            let figures = figures
                .into_iter()
                .chain((time + 2..time + per_region).map(|row| (exclusive.value(row), integers.value(row))));
            let cells: Vec<_> = figures
                .zip(&titles)
                .map(|((value, is_integer), (_, width))| (self.number(value, is_integer), *width))
                .collect();
            let name = if self.is_aligned {
                regions.value(time).to_owned()
            } else {
                format!("\"{}\"", regions.value(time).replace('"', "\"\""))
            };
            self.line(&[(&name, width)], cells)?;
        }
        self.out.flush().map_err(Error::Output)
    }
}
