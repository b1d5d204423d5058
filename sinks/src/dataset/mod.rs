//! The Parquet dataset: a folder per table, filled with immutable segments.

mod cursor;
mod index;
mod layout;
mod replay;
mod segment;
mod writer;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use layout::{FORMAT_VERSION, Layout, Options};
pub use replay::replay;
use tracemill_core::{Chunk, DIAGNOSTICS, Format, Known, Needs, Result, Run, SOURCES, Sink, Table};
use writer::Writer;

fn is_bookkeeping(table: &Table) -> bool {
    *table == *SOURCES || *table == *DIAGNOSTICS
}

fn format_options<'a>(formats: impl Iterator<Item = &'a dyn Format>) -> BTreeMap<String, String> {
    formats
        .map(|format| (format.name().to_owned(), format.options()))
        .filter(|(_, options)| !options.is_empty())
        .collect()
}

/// A sink that converts a scan into a folder of Parquet tables, or adds to one.
///
/// Only new and changed sources are read, and a changed source's rows are replaced. The folder is
/// itself an input to a scan.
pub struct Dataset {
    layout: Layout,
    tables: Option<Vec<Table>>,
    writer: Option<Writer>,
}

impl Dataset {
    /// Checks that `folder` is absent, empty or a dataset. Nothing is written until the scan starts.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let layout = Layout::new(folder.as_ref());
        layout.options()?;
        Ok(Self { layout, tables: None, writer: None })
    }

    /// Keeps only these tables, besides `sources` and `diagnostics`. Later runs must name the same.
    pub fn tables(self, tables: impl IntoIterator<Item = Table>) -> Self {
        let mut tables: Vec<_> = tables.into_iter().filter(|table| !is_bookkeeping(table)).collect();
        tables.sort_by(|a, b| a.name().cmp(b.name()));
        tables.dedup();
        Self { tables: Some(tables), ..self }
    }
}

impl Sink for Dataset {
    fn needs(&self) -> Needs {
        match &self.tables {
            Some(tables) => {
                Needs::Only(tables.iter().chain([&*SOURCES, &*DIAGNOSTICS]).map(Table::all).collect())
            }
            None => Needs::Complete,
        }
    }

    fn start(&mut self, run: &Run) -> Result<Option<Arc<dyn Known>>> {
        let tables =
            self.tables.as_ref().map(|tables| tables.iter().map(|table| table.name().to_owned()).collect());
        let writer = Writer::start(
            &self.layout,
            Options { format_version: FORMAT_VERSION, tables, formats: format_options(run.formats()) },
            run,
        )?;
        Ok(Some(self.writer.insert(writer).index.clone()))
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        self.writer.iter_mut().try_for_each(|writer| writer.write(chunk)).map(ControlFlow::Continue)
    }

    fn finish(&mut self) -> Result<()> {
        self.writer.take().map_or(Ok(()), |mut writer| writer.commit())
    }
}

impl std::fmt::Debug for Dataset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Dataset").field(&self.layout.root()).finish()
    }
}
