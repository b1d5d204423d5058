//! Each thread's metadata, with what it inherits.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use tracemill_core::{
    Aggregator, Columns, Dictionary, Error, Result, Selection, SourceInfo, Table, TableBuilder, result_table,
    select,
};
use tracemill_parsers::tau::tables::{metadata, owner};
use tracemill_parsers::tau::{METADATA, THREADS};

const MOST_ROWS: usize = 20_000_000;

result_table! {
    /// One row per thread and key. Nothing here is to be summed.
    static RESULT in result = "tau_effective_metadata" {
        /// The source, as in `sources`.
        source_id: Int64, of_source;
        /// As in `tau_threads`.
        node: Int32;
        /// As in `tau_threads`.
        context: Int32;
        /// As in `tau_threads`.
        thread: Int32;
        /// The attribute's name.
        key: Label;
        /// Its value for this thread.
        value: Label;
        /// The value is stored with another thread.
        inherited: Boolean;
    }
}

/// Each thread's metadata in full.
///
/// TAU leaves out of a thread what equals thread 0.0.0's, or its own rank's first thread's. This puts
/// it back. Attributes that are tied to one call of a timer are not inherited, and are left out.
#[derive(Clone, Debug)]
pub struct EffectiveMetadata {
    keys: Option<BTreeSet<String>>,
    most_rows: usize,
}

impl Default for EffectiveMetadata {
    fn default() -> Self {
        Self { keys: None, most_rows: MOST_ROWS }
    }
}

impl EffectiveMetadata {
    /// Gives only these keys.
    pub fn keys<S: Into<String>>(self, keys: impl IntoIterator<Item = S>) -> Self {
        Self { keys: Some(keys.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets the size past which the result is refused. The default is 20 million rows.
    pub fn most_rows(self, most_rows: usize) -> Self {
        Self { most_rows, ..self }
    }

    fn check_size(&self, rows: usize) -> Result<()> {
        let refusal = || {
            Error::Invalid(format!(
                "the metadata has over {} rows; name the keys that you need",
                self.most_rows
            ))
        };
        if rows > self.most_rows { Err(refusal()) } else { Ok(()) }
    }
}

#[derive(Debug, Default)]
pub struct Stored {
    texts: Dictionary,
    /// Each thread's own values by key, as numbers in `texts`.
    threads: BTreeMap<[i32; 3], BTreeMap<u32, u32>>,
    rows: usize,
}

#[derive(Debug)]
pub struct Effective {
    builder: TableBuilder,
    rows: usize,
}

impl Default for Effective {
    fn default() -> Self {
        Self { builder: result::builder(), rows: 0 }
    }
}

impl Aggregator for EffectiveMetadata {
    type Part = Stored;
    type Total = Effective;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(vec![
            select!(THREADS, owner::{node, context, thread})?,
            select!(METADATA, metadata::{node, context, thread, key, value, timer_context})?,
        ])
    }

    fn fold(&self, part: &mut Stored, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let ids = [columns.get(owner::node)?, columns.get(owner::context)?, columns.get(owner::thread)?];
        let attributes = if *table == *METADATA {
            Some([
                columns.get(metadata::key)?,
                columns.get(metadata::value)?,
                columns.get(metadata::timer_context)?,
            ])
        } else {
            None
        };
        for row in 0..rows.num_rows() {
            let own = part.threads.entry(ids.map(|ids| ids.value(row))).or_default();
            if let Some([key, value, context]) = attributes
                && context.get(row).is_none()
                && self.keys.as_ref().is_none_or(|keys| keys.contains(key.value(row)))
            {
                part.rows += usize::from(
                    own.insert(part.texts.intern(key.value(row)), part.texts.intern(value.value(row)))
                        .is_none(),
                );
            }
        }
        self.check_size(part.rows)
    }

    fn merge(&self, total: &mut Effective, source: &SourceInfo, part: Stored) -> Result<()> {
        for &id @ [node, context, thread] in part.threads.keys() {
            let layers = [[0, 0, 0], [node, context, 0], id]
                .into_iter()
                .filter_map(|layer| Some((part.threads.get(&layer)?, layer != id)));
            let values = layers.flat_map(|(values, inherited)| {
                values.iter().map(move |(&key, &value)| (key, (value, inherited)))
            });
            let mut effective = BTreeMap::new();
            effective.extend(values.map(|(key, value)| (part.texts.text(key), value)));
            total.rows += effective.len();
            self.check_size(total.rows)?;
            for (key, (value, inherited)) in effective {
                let (source_id, value) = (source.id, part.texts.entry(value));
                result::row(
                    &mut total.builder,
                    result::Values { source_id, node, context, thread, key, value, inherited },
                );
            }
        }
        Ok(())
    }

    fn finish(&self, total: Effective) -> Result<RecordBatch> {
        total.builder.finish()
    }
}
