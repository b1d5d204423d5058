//! Rows that wait on disk, each for one of several turns.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_select::dictionary::garbage_collect_any_dictionary;
use arrow_select::take::take;
use tracemill_core::{Error, Result};

#[derive(Debug)]
pub(super) struct Overflow {
    folder: PathBuf,
    /// It has no name, and vanishes with the process.
    file: File,
    /// By turn: where its pieces start.
    pieces: BTreeMap<usize, Vec<u64>>,
}

fn some_rows(rows: &RecordBatch, chosen: Vec<u32>) -> Result<RecordBatch> {
    let chosen = UInt32Array::from(chosen);
    let of_column = |column: &ArrayRef| {
        let taken = take(column, &chosen, None)?;
        taken.as_any_dictionary_opt().map_or(Ok(Arc::clone(&taken)), garbage_collect_any_dictionary)
    };
    Ok(RecordBatch::try_new(rows.schema(), rows.columns().iter().map(of_column).collect::<Result<_, _>>()?)?)
}

impl Overflow {
    pub(super) fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(Error::at(folder))?;
        Ok(Self { folder: folder.to_owned(), file, pieces: BTreeMap::new() })
    }

    /// Keeps each row for its turn. Those of turn 0 are not kept.
    pub(super) fn put(&mut self, rows: &RecordBatch, turns: &[usize]) -> Result<()> {
        let mut by_turn: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        for (&turn, row) in turns.iter().zip(0..).filter(|(turn, _)| **turn > 0) {
            by_turn.entry(turn).or_default().push(row);
        }
        for (turn, chosen) in by_turn {
            let start = self.file.seek(SeekFrom::End(0)).map_err(Error::at(&self.folder))?;
            let mut writer = StreamWriter::try_new(BufWriter::new(&self.file), rows.schema_ref())?;
            writer.write(&some_rows(rows, chosen)?)?;
            writer.into_inner()?.flush().map_err(Error::at(&self.folder))?;
            self.pieces.entry(turn).or_default().push(start);
        }
        Ok(())
    }

    /// Gives back the rows of one turn, in their order.
    pub(super) fn replay(
        &mut self,
        turn: usize,
        mut add: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
        for start in self.pieces.remove(&turn).unwrap_or_default() {
            self.file.seek(SeekFrom::Start(start)).map_err(Error::at(&self.folder))?;
            StreamReader::try_new(BufReader::new(&self.file), None)?.try_for_each(|rows| add(&rows?))?;
        }
        Ok(())
    }
}
