//! Gives floats the order that every reader knows.
//!
//! The `parquet` crate declares them in IEEE 754's total order, and has no setting for that. Readers from
//! before 2026 may not even parse such a footer. The orders are the last field of a footer, and each is
//! three bytes of Thrift, so they are changed on their way out.

use std::io::{self, Write};

use parquet::basic::ColumnOrder;
use parquet::file::metadata::FileMetaData;

const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
const TOTAL: [u8; 3] = [0x2c, 0, 0];
/// The end of the footer's struct, its length, and the magic number.
const BYTES_AFTER_ORDERS: usize = 1 + 4 + 4;

/// Whether a file is one of those that release 0.1 wrote, and older readers refuse.
pub(crate) fn has_total_order(footer: &FileMetaData) -> bool {
    footer.column_orders().is_some_and(|orders| orders.contains(&ColumnOrder::IEEE_754_TOTAL_ORDER))
}

/// Passes a file on, but for its end.
pub(super) struct FooterWriter<W> {
    out: W,
    end: Option<Vec<u8>>,
}

impl<W: Write> FooterWriter<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, end: None }
    }

    /// To be called before the footer is written.
    pub(super) fn hold_back(&mut self) {
        self.end = Some(Vec::new());
    }

    /// Writes the end of a file that has this many leaf columns.
    pub(super) fn finish(mut self, columns: usize) -> io::Result<W> {
        let mut end = self.end.unwrap_or_default();
        let unexpected = || io::Error::other("a Parquet footer does not end with the orders of its columns");
        let last = end.len().checked_sub(BYTES_AFTER_ORDERS).ok_or_else(unexpected)?;
        let first = last.checked_sub(columns * TOTAL.len()).ok_or_else(unexpected)?;
        for order in end[first..last].as_chunks_mut().0 {
            if ![TYPE_DEFINED, TOTAL].contains(order) {
                return Err(unexpected());
            }
            *order = TYPE_DEFINED;
        }
        self.out.write_all(&end)?;
        self.out.flush().map(|()| self.out)
    }
}

impl<W: Write> Write for FooterWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.end {
            Some(end) => end.write(bytes),
            None => self.out.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
