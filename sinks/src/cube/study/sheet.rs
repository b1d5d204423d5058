//! A CSV to which runs add their rows.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use tracemill_core::{Error, Result};

use crate::printable;
use crate::replace::replace_file;
use crate::text::is_formula;

/// One of the CSVs. Its first two columns are the ranks and a backend or scheme.
#[derive(Debug)]
pub(super) struct Sheet {
    pub(super) path: PathBuf,
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
}

impl Sheet {
    pub(super) fn open(path: PathBuf, header: Vec<String>) -> Result<Self> {
        let mut rows = Vec::new();
        if path.exists() {
            let read = || {
                csv::ReaderBuilder::new()
                    .has_headers(false)
                    .flexible(true)
                    .from_path(&path)?
                    .deserialize()
                    .collect::<csv::Result<Vec<Vec<String>>>>()
            };
            rows = read().map_err(io::Error::from).map_err(Error::at(&path))?;
            rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
        }
        if !rows.is_empty() && rows.remove(0) != header {
            return Err(Error::Invalid(format!(
                "{} has other columns; use the options that made it, or another folder",
                path.display()
            )));
        }
        Ok(Self { path, header, rows })
    }

    pub(super) fn forget(&mut self, ranks: &str) {
        self.rows.retain(|row| row[0] != ranks);
    }

    pub(super) fn save(&self) -> Result<()> {
        replace_file(&self.path, |out| {
            let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(out);
            let guarded = |cell: &String| {
                if is_formula(cell) && cell.parse::<f64>().is_err() {
                    format!("'{cell}")
                } else {
                    cell.clone()
                }
            };
            [&self.header]
                .into_iter()
                .chain(&self.rows)
                .try_for_each(|row| writer.write_record(row.iter().map(guarded)))?;
            writer.flush()
        })
    }

    /// Of several rows for one key, as the script left them, the last counts.
    pub(super) fn cell(&self, ranks: &str, key: &str, column: &str) -> Option<&str> {
        let row =
            self.rows.iter().rfind(|row| row[0] == ranks && row.get(1).is_some_and(|name| name == key))?;
        row.get(self.header.iter().position(|name| name == column)?)
            .map(String::as_str)
            .filter(|cell| !cell.is_empty())
    }

    pub(super) fn print_pivot<'a>(
        &self,
        title: &str,
        keys: impl Iterator<Item = &'a String>,
        cell: impl Fn(&str, &str) -> Option<String>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let keys: Vec<_> = keys.filter(|&key| self.rows.iter().any(|row| row.get(1) == Some(key))).collect();
        let line = |first: &str, cells: &mut dyn Iterator<Item = String>| {
            format!(
                "{:<8}{}",
                printable(first),
                cells.map(|cell| format!("{:>14}", printable(&cell))).collect::<String>()
            )
        };
        writeln!(
            out,
            "\n=== {} ===\n{}",
            printable(title),
            line("ranks", &mut keys.iter().map(|&key| key.clone()))
        )?;
        let counts: BTreeSet<_> = self.rows.iter().map(|row| (row[0].parse::<u64>().ok(), &row[0])).collect();
        counts.into_iter().try_for_each(|(_, ranks)| {
            writeln!(
                out,
                "{}",
                line(ranks, &mut keys.iter().map(|key| cell(ranks, key).unwrap_or("-".into())))
            )
        })
    }
}
