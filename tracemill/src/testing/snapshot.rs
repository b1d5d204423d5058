//! Every row of a scan, in a form that is easy to compare.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::{Chunk, Needs, Printer, Report, Result, SOURCES, Scan, Sink, Style};

/// Every row of a scan, as text.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Snapshot {
    /// By table: a line of CSV for the header, and then the rows. `sources` lacks the file system's
    /// `bytes`, `modified` and `fingerprint`, and `content_hash`.
    pub tables: BTreeMap<String, String>,
    /// The scan's account.
    pub report: Report,
}

impl Snapshot {
    /// Runs the scan.
    pub fn of(scan: Scan) -> Result<Self> {
        let mut snapshot = Self::default();
        snapshot.report = scan.write(&mut snapshot)?;
        Ok(snapshot)
    }

    /// The rows of a table as maps from column to text, in which a null is empty.
    pub fn rows(&self, table: &str) -> Vec<BTreeMap<String, String>> {
        let text = self.tables.get(table).map_or("", String::as_str);
        csv::Reader::from_reader(text.as_bytes())
            .deserialize()
            .collect::<Result<_, _>>()
            .expect("the snapshot is CSV")
    }

    /// Orders each table's sources by id, to compare scans that met them in another order.
    #[must_use]
    pub fn by_source_id(mut self) -> Self {
        for text in self.tables.values_mut() {
            let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
            let mut rows: Vec<_> = reader.into_records().flatten().collect();
            rows[1..].sort_by(|a, b| a[0].cmp(&b[0]));
            let mut sorted = csv::Writer::from_writer(Vec::new());
            rows.iter().try_for_each(|row| sorted.write_record(row)).expect("writing to memory succeeds");
            *text = String::from_utf8_lossy(&sorted.into_inner().unwrap_or_default()).into_owned();
        }
        self
    }

    /// Panics with the first difference between the rows of two snapshots.
    #[track_caller]
    pub fn assert_same_rows(&self, other: &Self, context: &str) {
        assert!(
            self.tables.keys().eq(other.tables.keys()),
            "{context}: {:?} against {:?}",
            self.tables.keys(),
            other.tables.keys()
        );
        for ((table, ours), theirs) in self.tables.iter().zip(other.tables.values()) {
            let difference = ours
                .lines()
                .chain(["(no row)"])
                .zip(theirs.lines().chain(["(no row)"]))
                .find(|(a, b)| a != b);
            assert!(ours == theirs, "{context}: `{table}` differs: {difference:#?}");
        }
    }
}

impl Sink for Snapshot {
    fn needs(&self) -> Needs {
        Needs::Everything
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        for (table, mut batch) in chunk.batches() {
            for column in ["bytes", "modified", "fingerprint", "content_hash"]
                .into_iter()
                .filter(|_| *table == *SOURCES)
            {
                batch.remove_column(batch.schema().index_of(column)?);
            }
            let mut csv = Vec::new();
            Printer::print(&batch, Style::RawCsv, &mut csv)?;
            let (csv, text) =
                (String::from_utf8_lossy(&csv), self.tables.entry(table.name().to_owned()).or_default());
            text.push_str(if text.is_empty() {
                &csv
            } else {
                csv.split_once('\n').map_or("", |(_, rows)| rows)
            });
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
