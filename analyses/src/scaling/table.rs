//! A study as a table.

use arrow_array::RecordBatch;
use tracemill_core::Kind::{Float64, Int64, Label};
use tracemill_core::{Column, Quantity, Result, Table, TableBuilder};

use super::Study;

impl Study {
    /// Whether several runs share a point.
    pub fn has_repetitions(&self) -> bool {
        self.curves.iter().flat_map(|curve| &curve.points).any(|point| point.runs > 1)
    }

    /// One row per series, region and value of the axis.
    pub fn table(&self) -> Result<RecordBatch> {
        let number = |name, description| Column::new(name, Float64, description).nullable();
        let figures = [
            Column::new("runs", Int64, "The repetitions."),
            number("value", "Their mean.").shown_as(Quantity::InUnitOfRow),
            number("ci90", "Half the width of its 90% confidence interval.").shown_as(Quantity::InUnitOfRow),
            number("speedup", "Over the first point; scaled by the axis if the study is weak.")
                .shown_as(Quantity::Ratio),
            number("efficiency", "The speed-up over the ideal one.").shown_as(Quantity::Fraction),
            Column::new("unit", Label, "Of the value."),
            Column::new("basis", Label, "`slowest` worker, or `mean` or `sum` where the format lacks that."),
            Column::new("region", Label, "Its name, or `(whole run)`."),
            number("parallel_efficiency", "Of the whole run, as in `summary`.").shown_as(Quantity::Fraction),
            number("computation_scalability", "The useful time at the fewest workers, over that here.")
                .shown_as(Quantity::Fraction),
            number("global_efficiency", "The product of the two.").shown_as(Quantity::Fraction),
        ];
        let free = |name: &String| {
            if figures.iter().any(|column| column.name() == name) {
                format!("param_{name}")
            } else {
                name.clone()
            }
        };
        let mut columns: Vec<_> = self
            .parameters
            .iter()
            .map(|name| Column::new(free(name), Label, "A parameter of the series."))
            .collect();
        columns.push(Column::new(free(&self.axis), Float64, "The axis.").shown_as(Quantity::Count));
        let mut rows = TableBuilder::new(&Table::summary(
            "scaling",
            "Nothing here is to be summed.",
            columns.into_iter().chain(figures),
        ));
        for (curve, point) in
            self.curves.iter().flat_map(|curve| curve.points.iter().map(move |point| (curve, point)))
        {
            let mut row = rows.row();
            curve.series.iter().for_each(|value| _ = row.put(value.as_str()));
            row.put(point.at)
                .put(point.runs as i64)
                .put(point.value)
                .put(point.ci90)
                .put(point.speedup)
                .put(point.efficiency);
            row.put(curve.unit.as_str()).put(curve.basis).put(curve.region.as_str());
            let (parallel, scalability) = point.factors.map(<(f64, f64)>::from).unzip();
            row.put(parallel).put(scalability).put(parallel.zip(scalability).map(|(a, b)| a * b));
        }
        rows.finish()
    }
}
