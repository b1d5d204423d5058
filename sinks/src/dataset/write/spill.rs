//! Rows that wait for their partition's turn, so that one segment's files are open at a time.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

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
pub(crate) fn gather(batches: &[RecordBatch]) -> Result<RecordBatch> {
    // A single batch would be passed through, with the buffers that it is a slice of.
    let nothing = batches[0].slice(0, 0);
    let joined = concat_batches(nothing.schema_ref(), batches.iter().chain([&nothing]))?;
    let trim = |array: &ArrayRef| {
        array.as_any_dictionary_opt().map_or(Ok(array.clone()), garbage_collect_any_dictionary)
    };
    Ok(RecordBatch::try_new(joined.schema(), joined.columns().iter().map(trim).collect::<Result<_, _>>()?)?)
}

/// Some rows of one table that wait.
#[derive(Clone)]
pub(crate) struct Piece {
    bytes: u64,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Memory(RecordBatch),
    File { offset: u64 },
}

pub(crate) fn bytes_of(pieces: &[Piece]) -> u64 {
    pieces.iter().map(|piece| piece.bytes).sum()
}

/// Consecutive pieces that are each worth a batch.
pub(crate) fn batches_of(pieces: &[Piece]) -> impl Iterator<Item = &[Piece]> {
    let mut bytes = 0;
    pieces.split_inclusive(move |piece| {
        bytes += piece.bytes;
        let is_enough = bytes >= BATCH_BYTES;
        if is_enough {
            bytes = 0;
        }
        is_enough
    })
}

/// Some memory, and then a file without a name, which vanishes with the process. Any number of threads can use it at once.
pub(crate) struct Spill {
    folder: PathBuf,
    file: File,
    len: AtomicU64,
    /// The bytes that may still be kept in memory.
    room: AtomicU64,
}

impl Spill {
    pub(crate) fn new(folder: PathBuf, memory: usize) -> Result<Self> {
        let file = tempfile::tempfile_in(&folder).map_err(Error::at(&folder))?;
        Ok(Self { file, folder, len: AtomicU64::new(0), room: AtomicU64::new(memory as u64) })
    }

    pub(crate) fn len(&self) -> u64 {
        self.len.load(Relaxed)
    }

    pub(crate) fn put(&self, batch: &RecordBatch) -> Result<Piece> {
        let bytes = batch.get_array_memory_size() as u64;
        if self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes)).is_ok() {
            return Ok(Piece { bytes, place: Place::Memory(batch.clone()) });
        }
        // Names and descriptions would outweigh the rows of a small piece.
        let bare = batch.columns().iter().map(|array| Field::new("", array.data_type().clone(), true));
        let schema = Arc::new(Schema::new(bare.collect::<Vec<_>>()));
        let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?;
        let bytes = Vec::with_capacity(batch.get_array_memory_size());
        let mut writer = StreamWriter::try_new_with_options(bytes, &schema, options)?;
        writer.write(&RecordBatch::try_new(schema, batch.columns().to_vec())?)?;
        let bytes = writer.into_inner()?;
        let start = self.len.fetch_add(bytes.len() as u64, Relaxed);
        self.file.write_all_at(&bytes, start).map_err(Error::at(&self.folder))?;
        Ok(Piece { bytes: bytes.len() as u64, place: Place::File { offset: start } })
    }

    /// The rows of one or more pieces.
    pub(crate) fn take(&self, table: &Table, pieces: &[Piece]) -> Result<RecordBatch> {
        let mut batches = Vec::new();
        for piece in pieces {
            let offset = match &piece.place {
                Place::Memory(batch) => {
                    batches.push(batch.clone());
                    continue;
                }
                Place::File { offset } => *offset,
            };
            let mut bytes = vec![0; piece.bytes as usize];
            self.file.read_exact_at(&mut bytes, offset).map_err(Error::at(&self.folder))?;
            for batch in StreamReader::try_new(&bytes[..], None)? {
                batches.push(RecordBatch::try_new(table.schema(), batch?.columns().to_vec())?);
            }
        }
        if batches.len() == 1 { Ok(batches.remove(0)) } else { gather(&batches) }
    }
}
