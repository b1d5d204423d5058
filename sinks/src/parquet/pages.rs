//! A column chunk, put together from its pages.

use arrow_buffer::NullBuffer;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, PageType, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use zstd::bulk::Compressor;

use super::page_rows::{PageRows, Shape};
use super::{ZSTD_LEVEL, hybrid};

pub(super) struct ColumnChunk {
    pub(super) bytes: Bytes,
    pub(super) summary: ColumnCloseResult,
}

/// What the columns of a row group use in turn, so that it stays in the processor's cache.
pub(super) struct Scratch {
    zstd: Zstd,
    plain: Vec<u8>,
}

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        let mut compressor = Compressor::new(ZSTD_LEVEL)?;
        // Every reader then notices a flipped bit in a page that it reads.
        compressor.include_checksum(true)?;
        Ok(Self { zstd: Zstd { compressor, output: Vec::new() }, plain: Vec::new() })
    }
}

struct Zstd {
    compressor: Compressor<'static>,
    output: Vec<u8>,
}

impl Zstd {
    fn compress(&mut self, plain: &[u8]) -> Result<Bytes> {
        self.output.clear();
        self.output.reserve(zstd::compress_bound(plain.len()));
        self.compressor.compress_to_buffer(plain, &mut self.output)?;
        Ok(Bytes::copy_from_slice(&self.output))
    }
}

pub(super) struct Pages<'a> {
    pub(super) column: ColumnDescPtr,
    scratch: &'a mut Scratch,
    pages: Vec<CompressedPage>,
    /// The rows of each data page.
    row_counts: Vec<usize>,
}

impl<'a> Pages<'a> {
    pub(super) fn new(column: ColumnDescPtr, scratch: &'a mut Scratch) -> Self {
        Self { column, scratch, pages: Vec::new(), row_counts: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        self.pages.clear();
        self.row_counts.clear();
    }

    /// Adds a data page, whose values `encode` appends.
    pub(super) fn add<T>(
        &mut self,
        rows: &PageRows<'_, T>,
        encoding: Encoding,
        encode: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let count = rows.values.len() + rows.null_count();
        let plain = &mut self.scratch.plain;
        plain.clear();
        match &rows.shape {
            Shape::Lists(lengths) => hybrid::put_list_levels(lengths, plain),
            Shape::Flat(nulls) if self.column.max_def_level() > 0 => {
                hybrid::put_levels(count, nulls.as_ref().map(NullBuffer::inner), plain)
            }
            Shape::Flat(_) if rows.null_count() > 0 => {
                return Err(ParquetError::General(format!("`{}` may hold no null", self.column.name())));
            }
            Shape::Flat(_) => {}
        }
        self.row_counts.push(rows.row_count());
        encode(plain);
        let page = Page::DataPage {
            buf: self.scratch.zstd.compress(plain)?,
            num_values: count as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.pages.push(CompressedPage::new(page, plain.len()));
        Ok(())
    }

    /// Puts the dictionary before the data pages.
    pub(super) fn add_dictionary(&mut self, entries: usize, plain: &[u8]) -> Result<()> {
        let page = Page::DictionaryPage {
            buf: self.scratch.zstd.compress(plain)?,
            num_values: entries as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        self.pages.insert(0, CompressedPage::new(page, plain.len()));
        Ok(())
    }

    pub(super) fn finish(
        self,
        statistics: Statistics,
        column_index: Option<ColumnIndexMetaData>,
    ) -> Result<ColumnChunk> {
        const HEADER_BYTES: usize = 32;
        let room = self.pages.iter().map(|page| HEADER_BYTES + page.compressed_size()).sum();
        let mut out = TrackedWrite::new(Vec::with_capacity(room));
        let (mut offsets, mut values, mut inflated, mut data_offset) = (OffsetIndexBuilder::new(), 0, 0, 0);
        let kinds =
            self.pages.chunk_by(|a, b| a.page_type() == b.page_type()).map(|like| PageEncodingStats {
                page_type: like[0].page_type(),
                encoding: like[0].encoding(),
                count: like.len() as i32,
            });
        let kinds: Vec<_> = kinds.collect();
        for page in self.pages {
            let written = SerializedPageWriter::new(&mut out).write_page(page)?;
            inflated += written.uncompressed_size as i64;
            if written.page_type == PageType::DICTIONARY_PAGE {
                data_offset = written.bytes_written as i64;
            } else {
                offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
                values += i64::from(written.num_values);
            }
        }
        self.row_counts.iter().for_each(|&rows| offsets.append_row_count(rows as i64));
        let bytes = Bytes::from(out.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(self.column)
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
            .set_encodings(kinds.iter().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(kinds)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(inflated)
            .set_num_values(values)
            .set_data_page_offset(data_offset)
            .set_dictionary_page_offset((data_offset > 0).then_some(0))
            .set_statistics(statistics)
            .build()?;
        let summary = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: self.row_counts.iter().sum::<usize>() as u64,
            metadata,
            bloom_filter: None,
            column_index,
            offset_index: Some(offsets.build()),
        };
        Ok(ColumnChunk { bytes, summary })
    }
}
