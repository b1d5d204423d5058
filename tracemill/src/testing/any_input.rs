//! What must hold for any bytes at all: the body of a fuzz target.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use crate::arrow_array::Array;
use crate::arrow_array::cast::AsArray;
use crate::{Chunk, Diagnostic, Error, Input, Limit, Needs, Result, Scan, Sink, Status, Texts};

const MOST_DIAGNOSTICS: u64 = 20;
/// A batch of the default size, and one record that a small input can inflate to.
const MOST_CHUNK_BYTES: usize = 64 << 20;

/// Lowers the limits, so that small inputs reach them and none takes long.
pub fn with_low_limits(scan: Scan) -> Scan {
    let limits = [
        #[cfg(feature = "cube")]
        (Limit::Cells, 5000),
        (Limit::DefinitionBytes, 4 << 20),
        (Limit::Depth, 200),
        (Limit::Diagnostics, MOST_DIAGNOSTICS),
        (Limit::Nesting, 4),
        #[cfg(feature = "cube")]
        (Limit::Steps, 500),
    ];
    limits.into_iter().fold(scan, |scan, (limit, value)| scan.limit(limit, value))
}

/// Scans `bytes` as a file of this name, twice, and panics unless:
///
/// - the format does not panic, and every damaged source says why;
/// - every batch is valid Arrow of its table's schema;
/// - batches and diagnostics stay within their limits;
/// - the rows are the same with the default window and batch size as with tiny ones, on one thread or two.
///
/// `configure` prepares each scan, as by adding a format.
#[track_caller]
pub fn check_any_input(name: &str, bytes: &[u8], configure: impl Fn(Scan) -> Scan) {
    let digest = |resize: &dyn Fn(Scan) -> Scan| {
        let scan = with_low_limits(Scan::new([Input::bytes(name, bytes.to_vec())]).threads(1));
        let mut digest = Digest::default();
        match resize(configure(scan)).write(&mut digest) {
            Ok(_) | Err(Error::NoSource) => digest.finish_columns(),
            Err(error) => panic!("the input ended the scan: {error}"),
        }
    };
    // Taking the sizes from the input lets a fuzzer steer them, and keeps a failure repeatable.
    let (window, batch) = (1 + bytes.len() % 251, 1 + bytes.len() % 13 * 1500);
    // A source of over a quarter of a window is spread over the threads. Starting those is slow.
    let threads = if bytes.len() % 8 == 7 { 2 } else { 1 };
    let (usual, tiny) =
        (digest(&|scan| scan), digest(&|scan| scan.window_bytes(window).batch_bytes(batch).threads(threads)));
    assert_eq!(usual.0, tiny.0, "the diagnostics differ with a window of {window}");
    assert_eq!(usual.1, tiny.1, "the rows differ with a window of {window} and batches of {batch}");
}

/// Checks each chunk, and hashes its values in a way that does not depend on where batches end.
#[derive(Default)]
struct Digest {
    diagnostics: Vec<Diagnostic>,
    columns: BTreeMap<String, Vec<DefaultHasher>>,
}

impl Digest {
    fn finish_columns(self) -> (Vec<Diagnostic>, BTreeMap<String, u64>) {
        let of_table =
            |columns: Vec<DefaultHasher>| columns.iter().map(Hasher::finish).fold(0, u64::wrapping_add);
        (
            self.diagnostics,
            self.columns.into_iter().map(|(table, columns)| (table, of_table(columns))).collect(),
        )
    }
}

fn hash_values(array: &dyn Array, hasher: &mut DefaultHasher) {
    let (data, texts) = (array.to_data(), Texts::new(array));
    data.validate_full().expect("a valid array");
    for row in 0..array.len() {
        match (texts, array.data_type().primitive_width()) {
            _ if array.is_null(row) => hasher.write_u8(0),
            (Some(texts), _) => texts.value(row).hash(hasher),
            (_, Some(width)) => hasher.write(&data.buffers()[0][(data.offset() + row) * width..][..width]),
            _ => match array.as_list_opt::<i32>() {
                Some(lists) => hash_values(&lists.value(row), hasher),
                None => array.as_boolean().value(row).hash(hasher),
            },
        }
    }
}

impl Sink for Digest {
    fn needs(&self) -> Needs {
        Needs::Everything
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        assert!(chunk.memory() <= MOST_CHUNK_BYTES, "a chunk of {} bytes", chunk.memory());
        for (table, batch) in chunk.batches() {
            assert_eq!(batch.schema(), table.schema());
            let columns = self.columns.entry(table.name().to_owned()).or_default();
            columns.resize_with(batch.num_columns(), DefaultHasher::new);
            batch.columns().iter().zip(columns).for_each(|(array, hasher)| hash_values(array, hasher));
        }
        for source in chunk.spans().iter().filter(|span| span.has_ended()).map(|span| span.source()) {
            let problems = &source.diagnostics;
            assert!(problems.iter().all(|problem| problem.code != "panic"), "{problems:?}");
            assert!(!source.status.is_damaged() || !problems.is_empty(), "damage without a diagnostic");
            assert!(source.status != Status::Failed || source.rows == 0, "a failed source with rows");
            // One error is kept past the limit, and one row counts the rest.
            assert!(problems.len() as u64 <= MOST_DIAGNOSTICS + 2, "{} diagnostics", problems.len());
            self.diagnostics.extend_from_slice(problems);
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
