//! The table of parameters.

use std::sync::LazyLock;

use super::{Rows, SourceInfo};
use crate::schema::{Column, Kind, Table};

/// The `params` table.
pub static PARAMS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "params",
        "One row per named group of `--param` that matched a source's path and member. Nothing here is to be summed.",
        [
            Column::new("name", Kind::Label, "The group's name.").public(),
            Column::new("value", Kind::Label, "The text that it matched."),
            Column::new("number", Kind::Float64, "That text as a number, if it is one.")
                .nullable()
                .sensitive(),
        ],
    )
});

pub(super) fn append(source: &SourceInfo, out: &mut Rows) {
    for (name, value) in &source.params {
        let number = value.parse::<f64>().ok().filter(|number| number.is_finite());
        out.row(&PARAMS).put(name.as_str()).put(value.as_str()).put(number);
    }
}
