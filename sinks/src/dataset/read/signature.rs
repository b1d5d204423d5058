//! Recognises by its rows a source that was stored without the hash of its content, as all were in format version 1.

use std::collections::{HashMap, HashSet};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, TimestampMicrosecondType, UInt64Type};
use arrow_array::{Array, ArrowPrimitiveType};
use tracemill_core::{Result, Table, Texts};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cursor::TableCursor;
use super::sources::for_each_source;
use crate::dataset::format::layout::Layout;
use crate::dataset::format::manifest::Manifest;

/// What depends on a file's name or the dataset, and what the first release read otherwise.
const LEFT_OUT_COLUMNS: [&str; 4] = ["source_id", "user", "mount_point", "suspect"];
const LEFT_OUT_TABLES: [&str; 3] = ["darshan_lustre", "darshan_dxt", "darshan_dxt_records"];

fn numbers<T: ArrowPrimitiveType>(array: &dyn Array, bits: fn(T::Native) -> u64) -> Option<Vec<Option<u64>>> {
    Some(array.as_primitive_opt::<T>()?.iter().map(|value| value.map(bits)).collect())
}

/// A number for each cell, unless the column holds lists or flags.
fn cells(array: &dyn Array) -> Option<Vec<Option<u64>>> {
    let of_texts =
        |texts: Texts<'_>| (0..array.len()).map(|row| Some(xxh3_64(texts.get(row)?.as_bytes()))).collect();
    numbers::<Int64Type>(array, i64::cast_unsigned)
        .or_else(|| numbers::<Float64Type>(array, f64::to_bits))
        .or_else(|| numbers::<Int32Type>(array, |value| value.cast_unsigned().into()))
        .or_else(|| numbers::<UInt64Type>(array, |value| value))
        .or_else(|| numbers::<TimestampMicrosecondType>(array, i64::cast_unsigned))
        .or_else(|| Texts::new(array).map(of_texts))
}

/// A hash of the rows of each source in a segment, by its id. A column of nulls adds nothing to it.
///
/// Names and counts can be equal in two runs, so without a measured time or value its name and size count too.
pub(crate) fn signatures(layout: &Layout, manifest: &Manifest) -> Result<HashMap<i64, u64>> {
    let (mut signatures, mut measured) = (HashMap::<_, u64>::new(), HashSet::<i64>::new());
    let is_left_out = |table: &str| LEFT_OUT_TABLES.contains(&table) || Table::is_of_engine(table);
    for file in manifest.files.iter().filter(|file| !is_left_out(&file.table)) {
        let Some(mut cursor) = TableCursor::open(layout, manifest, &file.table, None)? else { continue };
        while let Some(batch) = cursor.next_batch()? {
            let mut rows = vec![xxh3_64(file.table.as_bytes()); batch.num_rows()];
            let columns = batch.schema_ref().fields().iter().zip(batch.columns());
            for (field, array) in
                columns.filter(|(field, _)| !LEFT_OUT_COLUMNS.contains(&field.name().as_str()))
            {
                if let Some(values) = array.as_primitive_opt::<Float64Type>() {
                    let cells = cursor.ids().iter().zip(values);
                    measured.extend(
                        cells.filter(|(_, value)| value.is_some_and(|value| value > 0.0)).map(|(id, _)| id),
                    );
                }
                if let Some(times) =
                    array.as_primitive_opt::<Int64Type>().filter(|_| field.name().ends_with("_us"))
                {
                    let cells = cursor.ids().iter().zip(times);
                    measured.extend(
                        cells.filter(|(_, time)| time.is_some_and(|time| time > 0)).map(|(id, _)| id),
                    );
                }
                let column = xxh3_64(field.name().as_bytes());
                for (row, cell) in rows.iter_mut().zip(cells(array).unwrap_or_default()) {
                    *row ^= cell.map_or(0, |cell| xxh3_64_with_seed(&cell.to_le_bytes(), column));
                }
            }
            for (&id, row) in cursor.ids().iter().zip(rows) {
                let signature = signatures.entry(id).or_default();
                *signature = signature.wrapping_add(xxh3_64(&row.to_le_bytes()));
            }
        }
    }
    for_each_source(layout, manifest, |source| {
        if let Some(signature) = signatures.get_mut(&source.id).filter(|_| !measured.contains(&source.id)) {
            *signature ^= source.fingerprint.cast_unsigned();
        }
        Ok(())
    })?;
    Ok(signatures)
}
