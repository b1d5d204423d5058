//! Rows that wait on disk for their partition's turn, so that one segment's files are open at a time.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::MetadataVersion;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_schema::{Field, Schema};
use arrow_select::concat::concat_batches;
use arrow_select::dictionary::garbage_collect_any_dictionary;
use tracemill_core::{Error, Result, Table};

/// Pieces are read back in batches of about this size.
const BATCH_BYTES: u64 = 1 << 20;
const ALIGNMENT: usize = 8;

/// One batch with the rows of one or more, which keeps nothing else alive.
pub(super) fn gather(batches: &[RecordBatch]) -> Result<RecordBatch> {
    // A single batch would be passed through, with the buffers that it is a slice of.
    let nothing = batches[0].slice(0, 0);
    let joined = concat_batches(nothing.schema_ref(), batches.iter().chain([&nothing]))?;
    let trim = |array: &ArrayRef| {
        array.as_any_dictionary_opt().map_or(Ok(array.clone()), garbage_collect_any_dictionary)
    };
    Ok(RecordBatch::try_new(joined.schema(), joined.columns().iter().map(trim).collect::<Result<_, _>>()?)?)
}

/// Where some rows of one table wait.
#[derive(Default)]
pub(super) struct Pieces(Vec<Range<u64>>);

impl Pieces {
    pub(super) fn bytes(&self) -> u64 {
        bytes_of(&self.0)
    }
}

fn bytes_of(pieces: &[Range<u64>]) -> u64 {
    pieces.iter().map(|piece| piece.end - piece.start).sum()
}

/// A file without a name, which vanishes with the process.
pub(super) struct Spill {
    folder: PathBuf,
    file: File,
    len: u64,
}

impl Spill {
    pub(super) fn new(folder: PathBuf) -> Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(&folder).map_err(Error::at(&folder))?, folder, len: 0 })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn put(&mut self, batch: &RecordBatch, pieces: &mut Pieces) -> Result<()> {
        // Names and descriptions would outweigh the rows of a small piece.
        let bare = batch.columns().iter().map(|array| Field::new("", array.data_type().clone(), true));
        let schema = Arc::new(Schema::new(bare.collect::<Vec<_>>()));
        let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?;
        let bytes = Vec::with_capacity(batch.get_array_memory_size());
        let mut writer = StreamWriter::try_new_with_options(bytes, &schema, options)?;
        writer.write(&RecordBatch::try_new(schema, batch.columns().to_vec())?)?;
        let bytes = writer.into_inner()?;
        self.file.write_all_at(&bytes, self.len).map_err(Error::at(&self.folder))?;
        pieces.0.push(self.len..self.len + bytes.len() as u64);
        self.len += bytes.len() as u64;
        Ok(())
    }

    pub(super) fn take(
        &self,
        table: &Table,
        pieces: &Pieces,
        mut write: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (mut batches, mut first) = (Vec::new(), 0);
        for (position, piece) in pieces.0.iter().enumerate() {
            let mut bytes = vec![0; (piece.end - piece.start) as usize];
            self.file.read_exact_at(&mut bytes, piece.start).map_err(Error::at(&self.folder))?;
            for batch in StreamReader::try_new(&bytes[..], None)? {
                batches.push(RecordBatch::try_new(table.schema(), batch?.columns().to_vec())?);
            }
            if position + 1 == pieces.0.len() || bytes_of(&pieces.0[first..=position]) >= BATCH_BYTES {
                write(gather(&std::mem::take(&mut batches))?)?;
                first = position + 1;
            }
        }
        Ok(())
    }
}
