//! The pages made here, against the `parquet` crate's reader and its own writer's statistics.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, ListArray, RecordBatch, StringArray,
    UInt64Array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelector};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::Statistics;
use tracemill_core::{Column, Encoding, Kind, Run, Table};

use super::{ParquetFiles, ROWS_PER_PAGE};

fn has_total_order(footer: &parquet::file::metadata::FileMetaData) -> bool {
    footer.column_orders().unwrap().contains(&parquet::basic::ColumnOrder::IEEE_754_TOTAL_ORDER)
}

const ENCODINGS: [Encoding; 3] = [Encoding::Plain, Encoding::Delta, Encoding::Dictionary];

/// Stretches of nulls, of one value and of random values, whose width in bits the seed sets.
fn bits(random: &mut Rng, rows: usize, seed: u64) -> Vec<Option<u64>> {
    let mut values = Vec::new();
    while values.len() < rows {
        let (length, kind) = (1 + (random.usize(..=2 * rows) >> random.u8(..12)), random.u8(..4));
        let mut next = || Some(random.u64(..) >> (seed % 64));
        match kind {
            0 => values.resize(values.len() + length, None),
            1 => values.resize(values.len() + length, next()),
            _ => values.extend(std::iter::repeat_with(next).take(length)),
        }
    }
    values.truncate(rows);
    values
}

fn array(kind: Kind, bits: Vec<Option<u64>>) -> ArrayRef {
    const ODD_FLOATS: [f64; 5] = [f64::NAN, -0.0, 0.0, f64::NEG_INFINITY, -f64::NAN];
    let bits = bits.into_iter();
    match kind {
        Kind::Int32 => Arc::new(Int32Array::from_iter(bits.map(|bits| Some(bits? as i32)))),
        Kind::Int64 => Arc::new(Int64Array::from_iter(bits.map(|bits| Some(bits? as i64)))),
        Kind::UInt64 => Arc::new(UInt64Array::from_iter(bits)),
        Kind::Float64 => {
            let float = |bits: u64| ODD_FLOATS.get(bits as usize % 64).copied().unwrap_or(bits as i64 as f64);
            Arc::new(Float64Array::from_iter(bits.map(|bits| bits.map(float))))
        }
        _ => {
            let texts: StringArray = bits.map(|bits| Some(format!("é{}", bits? % 1000))).collect();
            Arc::new(texts.iter().collect::<DictionaryArray<Int32Type>>())
        }
    }
}

/// Stretches of empty, single and longer lists, and now and then one that is longer than a page.
fn lists(random: &mut Rng, kind: Kind, rows: usize, seed: u64) -> ArrayRef {
    let mut lengths: Vec<_> =
        bits(random, rows, seed).iter().map(|bits| bits.unwrap_or(0) as usize % 4).collect();
    if seed.is_multiple_of(24) {
        lengths[rows / 2] = ROWS_PER_PAGE + 5;
    }
    let items = bits(random, lengths.iter().sum(), seed).into_iter().map(|bits| bits.or(Some(0)));
    let items = array(kind, items.collect());
    let item = Arc::new(Field::new_list_field(items.data_type().clone(), false));
    Arc::new(ListArray::new(item, OffsetBuffer::from_lengths(lengths), items, None))
}

fn random_batch(seed: u64) -> RecordBatch {
    let mut random = Rng::with_seed(seed);
    let rows = if seed.is_multiple_of(16) {
        2 * ROWS_PER_PAGE + 77
    } else {
        1 + (random.usize(..3000) >> random.u8(..10))
    };
    let kinds = [
        Kind::Int32,
        Kind::Int64,
        Kind::UInt64,
        Kind::Float64,
        Kind::Label,
        Kind::Int64List,
        Kind::Float64List,
    ];
    let columns = kinds.into_iter().flat_map(|kind| {
        ENCODINGS.map(|encoding| {
            let column = Column::new(format!("{kind:?}{encoding:?}"), kind, "").encoded(encoding);
            if matches!(kind, Kind::Int64List | Kind::Float64List) { column } else { column.nullable() }
        })
    });
    let table = Table::summary("random", "", columns);
    let arrays = table.columns().iter().map(|column| match column.kind() {
        Kind::Int64List => lists(&mut random, Kind::Int64, rows, seed),
        Kind::Float64List => lists(&mut random, Kind::Float64, rows, seed),
        kind => array(kind, bits(&mut random, rows, seed)),
    });
    RecordBatch::try_new(table.schema(), arrays.collect()).unwrap()
}

fn open(file: Vec<u8>) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let options = ArrowReaderOptions::new()
        .with_page_index_policy(PageIndexPolicy::Required)
        .with_skip_arrow_metadata(true);
    ParquetRecordBatchReaderBuilder::try_new_with_options(Bytes::from(file), options).unwrap()
}

fn read(file: ParquetRecordBatchReaderBuilder<Bytes>, skipped: usize, rows: usize) -> RecordBatch {
    let schema = file.schema().clone();
    let file =
        file.with_row_selection(vec![RowSelector::skip(skipped), RowSelector::select(rows - skipped)].into());
    concat_batches(&schema, &file.build().unwrap().map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

#[test]
fn values_and_statistics_equal_those_of_the_general_writer() {
    for seed in 0..192 {
        let batch = random_batch(seed);
        let (rows, mut ours) = (batch.num_rows(), ParquetFiles::new(&Run::default()));
        ours.add(Vec::new(), batch.schema()).unwrap();
        ours.files[0].buffered = vec![batch.slice(0, rows / 3), batch.slice(rows / 3, rows - rows / 3)];
        let mut general = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        general.write(&batch).unwrap();
        let [ours, general] = [ours.close().unwrap().remove(0).0, general.into_inner().unwrap()].map(open);

        let columns = [&ours, &general].map(|file| file.metadata().row_group(0).columns().to_vec());
        for (ours, general) in columns[0].iter().zip(&columns[1]) {
            let name = ours.column_descr().name();
            let [ours, general] = [ours, general].map(|column| column.statistics().unwrap());
            assert_eq!(ours.null_count_opt(), general.null_count_opt(), "{seed} {name}");
            assert_eq!(
                ours.nan_count_opt().unwrap_or(0),
                general.nan_count_opt().unwrap_or(0),
                "{seed} {name}"
            );
            let expected = match general {
                _ if name.starts_with("Label") => continue,
                Statistics::Double(_) if general.nan_count_opt() > Some(0) => [None, None],
                // In the type's own order, a zero is the one that also covers the other.
                Statistics::Double(floats) => {
                    [(floats.min_opt(), -0.0), (floats.max_opt(), 0.0)].map(|(bound, zero)| {
                        bound.map(|&bound| if bound == 0.0 { zero } else { bound }.to_le_bytes().to_vec())
                    })
                }
                _ => {
                    [general.min_bytes_opt(), general.max_bytes_opt()].map(|bound| bound.map(<[u8]>::to_vec))
                }
            };
            assert_eq!(
                [ours.min_bytes_opt(), ours.max_bytes_opt()],
                expected.each_ref().map(Option::as_deref),
                "{seed} {name}"
            );
        }
        assert!(
            !has_total_order(ours.metadata().file_metadata())
                && has_total_order(general.metadata().file_metadata())
        );
        // Skipping rows makes the reader find a page by the index.
        let skipped = if seed % 32 == 16 { rows * 3 / 4 } else { 0 };
        assert!(read(ours, skipped, rows) == read(general, skipped, rows), "{seed}");
    }
}

fn written(batch: &RecordBatch) -> Vec<u8> {
    let mut files = ParquetFiles::new(&Run::default());
    files.add(Vec::new(), batch.schema()).unwrap();
    files.write(0, batch.clone()).unwrap();
    files.close().unwrap().remove(0).0
}

#[test]
fn only_a_column_of_few_values_gets_a_dictionary() {
    let rows = 2 * ROWS_PER_PAGE as i64 + 1000;
    let column =
        |value: &dyn Fn(i64) -> i64| Arc::new(Int64Array::from_iter_values((0..rows).map(value))) as ArrayRef;
    let batch = RecordBatch::try_from_iter([
        ("zeros", column(&|_| 0)),
        ("few", column(&|row| ((row % 256 + 1) % 256) << 12)),
        ("rising", column(&|row| row / 1000 - 5)),
        ("one too many", column(&|row| row % 257)),
        ("many at the end", column(&|row| row.max(rows - 500))),
    ])
    .unwrap();
    let file = open(written(&batch));
    let chunks = file.metadata().row_group(0).columns();
    let has_dictionary: Vec<_> =
        chunks.iter().map(|chunk| chunk.dictionary_page_offset().is_some()).collect();
    assert_eq!(has_dictionary, [true, true, true, false, false]);

    for (index, values) in batch.columns().iter().enumerate() {
        let Some(ColumnIndexMetaData::INT64(pages)) =
            file.metadata().page_index().unwrap().column_index(0, index)
        else {
            panic!("no bounds")
        };
        assert_eq!(pages.num_pages(), 3);
        for (page, values) in values.as_primitive::<Int64Type>().values().chunks(ROWS_PER_PAGE).enumerate() {
            let bounds = pages.min_value(page).unwrap()..=pages.max_value(page).unwrap();
            assert!(values.iter().all(|value| bounds.contains(&value)), "column {index}, page {page}");
        }
    }
    assert_eq!(read(file, 0, rows as usize).columns(), batch.columns());
}

#[test]
fn a_wide_table_fills_larger_row_groups_under_the_same_cap() {
    const CAP: usize = 16 << 20;
    let batch = |columns: usize, rows: i64| {
        let column =
            |index: usize| (index.to_string(), Arc::new(Int64Array::from_iter_values(0..rows)) as ArrayRef);
        RecordBatch::try_from_iter((0..columns).map(column)).unwrap()
    };
    let batches = [
        batch(32, 2000),
        batch(1, 64_000),
        batch(1, 64_000),
        batch(1, 64_000),
        batch(1, 64_000),
        batch(1, 64_000),
    ];
    let mut files = ParquetFiles { memory: 3 * CAP, ..ParquetFiles::new(&Run::default()) };
    for batch in &batches {
        files.add(Vec::new(), batch.schema()).unwrap();
    }
    for (file, batch) in batches.iter().enumerate().cycle().take(14 * batches.len()) {
        files.write(file, batch.clone()).unwrap();
        assert!(files.files.iter().map(|file| file.buffered_bytes).sum::<usize>() <= CAP);
    }
    let row_groups: Vec<_> =
        files.close().unwrap().into_iter().map(|(file, _)| open(file).metadata().num_row_groups()).collect();
    assert!(row_groups[0] == 1 && row_groups[1..].iter().all(|&count| count > 1), "{row_groups:?}");
}
