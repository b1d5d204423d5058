//! The tests that make changes to the disk fail, which only this crate can.

mod crashes;
pub(super) mod failures;
mod logs;
mod model;
mod sequences;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use tracemill_core::{Catalog, Chunk, Column, Format, Needs, Replay, Result, Scan, Sink, Table, Wanted};
use tracemill_parsers::{darshan::Darshan, h3lpr::H3lpr, tau::Tau};

use crate::{Printer, Style};

struct Formats;

impl Catalog for Formats {
    type Limit = tracemill_core::Limit;

    fn formats() -> Vec<Arc<dyn Format>> {
        vec![Arc::new(Darshan::default()), Arc::new(H3lpr::default()), Arc::new(Tau::default())]
    }

    fn replay(folder: &Path, wanted: &Wanted<'_>) -> Result<Vec<Box<dyn Replay>>> {
        super::replay(folder, wanted)
    }
}

/// The rows of each table, sorted.
type Lines = BTreeMap<String, Vec<String>>;

fn lines(scan: Scan<Formats>, is_compared: impl Fn(&Table, &Column) -> bool) -> Result<Lines> {
    let mut collector = Collector { is_compared, lines: Lines::new() };
    scan.write(&mut collector)?;
    Ok(collector.lines)
}

struct Collector<F> {
    is_compared: F,
    lines: Lines,
}

impl<F: Fn(&Table, &Column) -> bool> Sink for Collector<F> {
    fn needs(&self) -> Needs {
        Needs::Everything
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        for (table, batch) in chunk.batches() {
            let columns = table.columns().iter().enumerate();
            let compared: Vec<_> = columns
                .filter(|(_, column)| (self.is_compared)(table, column))
                .map(|(index, _)| index)
                .collect();
            if !compared.is_empty() && batch.num_rows() > 0 {
                let mut text = Vec::new();
                Printer::print(&batch.project(&compared)?, Style::JsonLines, &mut text)?;
                let lines = self.lines.entry(table.name().to_owned()).or_default();
                lines.extend(String::from_utf8(text).unwrap().lines().map(String::from));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        self.lines.values_mut().for_each(|lines| lines.sort());
        Ok(())
    }
}
