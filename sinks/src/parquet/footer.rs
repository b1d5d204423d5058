//! Makes the end of a file one that older readers can parse.
//!
//! The `parquet` crate has no setting for two of its choices, so a few bytes of Thrift are changed on their
//! way out. It declares floats in IEEE 754's total order, which readers from before 2026 do not know. And it
//! marks a list of booleans with a 2, where the Java and C++ writers have a 1 and DataFusion 43 takes nothing else.

use std::io::{self, Write};

use parquet::file::metadata::ParquetMetaData;
use parquet::file::writer::SerializedFileWriter;
use tracemill_core::{Error, Result};

use super::from_parquet;

const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
const TOTAL: [u8; 3] = [0x2c, 0, 0];
/// The end of the footer's struct, its length, and the magic number.
const BYTES_AFTER_ORDERS: usize = 1 + 4 + 4;

/// A page index starts with a list of booleans, whose next byte has the type in its lower half.
const FIRST_FIELD_IS_LIST: u8 = 0x19;
const ELEMENT_TYPE_BITS: u8 = 0x0f;
const BOOLEANS: u8 = 1;

/// Follows the `parquet` crate's name and version in a footer, in the form that readers parse.
pub(super) const BUILD: &str = " (build tracemill)";

fn define_orders_by_type(end: &mut [u8], columns: usize) -> Option<()> {
    // They are the footer's last field.
    let last = end.len().checked_sub(BYTES_AFTER_ORDERS)?;
    let first = last.checked_sub(columns * TOTAL.len())?;
    let orders = end[first..last].as_chunks_mut().0;
    orders.iter().all(|order| [TYPE_DEFINED, TOTAL].contains(order)).then(|| orders.fill(TYPE_DEFINED))
}

fn mark_booleans(page_index: &mut [u8]) -> Option<()> {
    let [FIRST_FIELD_IS_LIST, list, ..] = page_index else { return None };
    *list = *list & !ELEMENT_TYPE_BITS | BOOLEANS;
    Some(())
}

/// Mends `end`, which lies at `offset` in its file.
fn mend(end: &mut [u8], offset: usize, metadata: &ParquetMetaData) -> Option<()> {
    let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
    for page_index in chunks.filter_map(|chunk| chunk.column_index_offset()) {
        mark_booleans(end.get_mut(usize::try_from(page_index).ok()?.checked_sub(offset)?..)?)?;
    }
    define_orders_by_type(end, metadata.file_metadata().schema_descr().num_columns())
}

/// Passes a file on, but for its end.
pub(super) enum FooterWriter<W> {
    Passing(W),
    Holding(Vec<u8>),
}

/// Ends a file, and gives back what it was written to.
pub(super) fn finish<W: Write + Send>(mut writer: SerializedFileWriter<FooterWriter<W>>) -> Result<W> {
    let unexpected = || Error::Output(io::Error::other("a Parquet footer is not laid out as expected"));
    let passing = std::mem::replace(writer.inner_mut(), FooterWriter::Holding(Vec::new()));
    let (metadata, file_bytes) = (writer.finish().map_err(from_parquet)?, writer.bytes_written());
    let (FooterWriter::Passing(mut out), FooterWriter::Holding(end)) = (passing, writer.inner_mut()) else {
        return Err(unexpected());
    };
    let offset = file_bytes - end.len();
    mend(end, offset, &metadata).ok_or_else(unexpected)?;
    out.write_all(end).and_then(|()| out.flush()).map_err(Error::Output)?;
    Ok(out)
}

impl<W: Write> Write for FooterWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Passing(out) => out.write(bytes),
            Self::Holding(end) => end.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Self::Passing(out) = self { out.flush() } else { Ok(()) }
    }
}
