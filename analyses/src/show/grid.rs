//! Columns of text for a terminal.

use std::io::{self, Write};

use tracemill_sinks::printable;

/// The last column is a name, and the others are figures. A column without any cell is left out.
pub(super) struct Grid<const N: usize>(Vec<[String; N]>);

impl<const N: usize> Grid<N> {
    pub(super) fn new(headings: [&str; N]) -> Self {
        Self(vec![headings.map(str::to_owned)])
    }

    pub(super) fn add(&mut self, row: [String; N]) {
        self.0.push(row.map(|cell| printable(&cell).into_owned()));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.len() == 1
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let has_cells = |column: &usize| self.0[1..].iter().any(|row| !row[*column].is_empty());
        let width =
            |column: usize| (column, self.0.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        let (widths, has_names): (Vec<_>, _) =
            ((0..N - 1).filter(has_cells).map(width).collect(), has_cells(&(N - 1)));
        self.0.iter().map(move |row| {
            let figures: String =
                widths.iter().map(|&(column, width)| format!("{:>width$}  ", row[column])).collect();
            (figures + if has_names { &row[N - 1] } else { "" }).trim_end().to_owned()
        })
    }

    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.lines().try_for_each(|line| writeln!(out, "{line}"))
    }
}
