//! Where units put what they parse.

mod chunk;
mod column;
mod declare;
mod describe;
mod dictionary;
mod info;
mod plan;
mod provenance;
mod table;
pub mod tables;
mod value;

use std::sync::Arc;

pub use chunk::{Chunk, Span};
pub use declare::{Each, Either, Fill, Key, Lists, Null, Typed, in_one_line, kinds};
pub use dictionary::{Dictionary, Entry};
pub(crate) use info::microseconds;
pub use info::{SourceInfo, Status};
pub(crate) use plan::Plan;
pub use provenance::{Marks, Provenance};
pub use table::{Append, TableBuilder};
pub use tables::{DIAGNOSTICS, PARAMS, SOURCES};
pub use value::Value;

use chunk::Slice;

use crate::io::Environment;
use crate::schema::{Damage, Limit, Limits, Result, Severity, Table};

/// A first batch that outgrows this many rows is likely to fill up, so its columns get their full
/// size at once instead of being copied at each doubling.
const RESERVE_AFTER_ROWS: usize = 2048;

/// What all the [`Rows`] of a scan share.
#[derive(Debug)]
pub(crate) struct Blueprint {
    pub(crate) plan: Plan,
    /// What one source's batches may reach together in one task.
    pub(crate) batch_bytes: usize,
    pub(crate) environment: Arc<Environment>,
}

impl Blueprint {
    /// Sources that share a task spread few rows over many tables, so their batches may be larger together.
    pub(crate) fn shared_batch_bytes(&self) -> usize {
        self.batch_bytes.saturating_mul(2)
    }
}

/// The output of a [`Unit`](crate::Unit): rows of any of its format's tables, and facts about the source.
///
/// Consecutive small sources share one `Rows`, and so share their batches.
#[derive(Debug)]
pub struct Rows {
    blueprint: Arc<Blueprint>,
    /// By position in the plan; made on first use.
    tables: Vec<Option<TableBuilder>>,
    /// Of each table, side by side, since they are copied before every unit.
    row_counts: Vec<usize>,
    /// The bytes in every table but `latest`, which may still be growing.
    settled_bytes: usize,
    latest: usize,
    /// The bytes at which the current source must stop.
    most_bytes: usize,
    spans: Vec<Span>,
    current: Span,
    /// The row count of each table when the current source began.
    span_start: Mark,
}

/// A state to roll back to.
#[derive(Debug, Default)]
pub(crate) struct Mark {
    rows: Vec<usize>,
    readable: bool,
}

impl Rows {
    pub(crate) fn new(blueprint: &Arc<Blueprint>) -> Self {
        Self {
            blueprint: blueprint.clone(),
            tables: blueprint.plan.wanted.iter().map(|_| None).collect(),
            row_counts: vec![0; blueprint.plan.wanted.len()],
            settled_bytes: 0,
            latest: 0,
            most_bytes: blueprint.batch_bytes,
            spans: Vec::new(),
            current: Span::new(SourceInfo::default()),
            span_start: Mark::default(),
        }
    }

    /// Whether anybody asked for the table. Skip the work of one that nobody did.
    pub fn wants(&self, table: &Table) -> bool {
        self.blueprint.plan.position(table).is_some()
    }

    /// Whether anybody asked for this column of the table.
    pub fn wants_column(&self, table: &Table, name: &str) -> bool {
        self.blueprint.plan.wants_column(table, name)
    }

    /// Whether the unit should stop and return what remains of its work.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes() >= self.most_bytes || self.blueprint.environment.is_cancelled()
    }

    /// How many more rows of `table` fit: at least one.
    #[inline]
    pub fn room(&self, table: &Table) -> usize {
        let plan = &self.blueprint.plan;
        let row_bytes = plan.position(table).map_or(1, |position| plan.wanted[position].row_bytes);
        self.most_bytes.saturating_sub(self.bytes()).div_ceil(row_bytes).max(1)
    }

    /// Adds one row. Fill each column after `source_id`.
    #[inline]
    pub fn row(&mut self, table: &Table) -> Append<'_> {
        self.append(table, 1)
    }

    /// Adds `count` rows, to be filled a column at a time, which is far faster than row by row.
    ///
    /// # Panics
    ///
    /// If no format of the scan lists the table. That fails the source, and nothing else.
    pub fn append(&mut self, table: &Table, count: usize) -> Append<'_> {
        self.current.readable |= count > 0;
        let Some(position) = self.blueprint.plan.position(table) else {
            assert!(
                self.blueprint.plan.declares(table),
                "the format's `tables` lack this definition of `{}`",
                table.name()
            );
            return Append::discarded();
        };
        let bytes = self.bytes();
        let wanted = &self.blueprint.plan.wanted[position];
        let builder = self.tables[position].get_or_insert_with(|| wanted.builder());
        self.settled_bytes = bytes - builder.bytes();
        self.latest = position;
        if (builder.rows()..builder.rows() + count).contains(&RESERVE_AFTER_ROWS) && !wanted.has_estimate() {
            let room = self.most_bytes.saturating_sub(bytes);
            builder.reserve(room.div_ceil(wanted.row_bytes).max(count));
        }
        self.row_counts[position] += count;
        let mut append = builder.append(count);
        append.put(self.current.source.id);
        append
    }

    /// Records damage that the unit can read past. The source becomes `partial` or `failed`.
    pub fn report(&mut self, damage: Damage) {
        self.current.damaged = true;
        self.note(damage, Severity::Error);
    }

    /// Records something that a user should know, though no row was lost.
    pub fn warn(&mut self, damage: Damage) {
        self.note(damage, Severity::Warning);
    }

    /// States the source's `format_version`.
    pub fn set_version(&mut self, version: impl Into<String>) {
        self.current.source.format_version = Some(version.into());
    }

    /// States that the run had at least this many ranks. The source gets the largest number stated.
    pub fn set_ranks(&mut self, ranks: u64) {
        self.current.source.ranks = self.current.source.ranks.max(Some(ranks));
    }

    /// States who ran what and when. Sources are chosen and partitioned by that, so only the first unit can.
    pub fn set_provenance(&mut self, provenance: Provenance) {
        self.current.source.provenance = provenance;
    }

    /// The scan's limits.
    pub fn limits(&self) -> &Limits {
        &self.blueprint.environment.limits
    }

    /// For a source whose rows belong to others, as an archive's do.
    pub(crate) fn set_readable(&mut self, readable: bool) {
        self.current.readable = readable;
    }

    fn note(&mut self, damage: Damage, severity: Severity) {
        let most = self.limits().get(Limit::Diagnostics);
        self.current.note(damage.into_diagnostic(severity), most);
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.settled_bytes
            + self.tables.get(self.latest).and_then(Option::as_ref).map_or(0, TableBuilder::bytes)
    }

    pub(crate) fn mark(&self, mark: &mut Mark) {
        mark.readable = self.current.readable;
        mark.rows.clone_from(&self.row_counts);
    }

    pub(crate) fn roll_back(&mut self, mark: &Mark) {
        self.current.readable = mark.readable;
        self.row_counts.clone_from(&mark.rows);
        for (table, &rows) in self.tables.iter_mut().zip(&mark.rows) {
            table.iter_mut().for_each(|table| table.truncate(rows));
        }
    }

    /// Attributes what follows to `source`, until [`Rows::leave`].
    pub(crate) fn enter(&mut self, source: SourceInfo) {
        let mut start = std::mem::take(&mut self.span_start);
        self.mark(&mut start);
        self.span_start = start;
        self.current = Span::new(source);
        let blueprint = &self.blueprint;
        self.most_bytes =
            self.bytes().saturating_add(blueprint.batch_bytes).min(blueprint.shared_batch_bytes());
    }

    /// The source, with what its units here have stated.
    pub(crate) fn source(&self) -> &SourceInfo {
        &self.current.source
    }

    /// Leaves a source as if it had not been entered.
    pub(crate) fn abandon(&mut self) {
        let start = std::mem::take(&mut self.span_start);
        self.roll_back(&start);
        self.span_start = start;
    }

    pub(crate) fn leave(&mut self, ended: bool) {
        let mut span = std::mem::replace(&mut self.current, Span::new(SourceInfo::default()));
        let ranges = self.span_start.rows.iter().zip(&self.row_counts).map(|(&start, &end)| start..end);
        let filled = ranges.enumerate().filter(|(_, rows)| !rows.is_empty());
        span.slices.reserve_exact(filled.clone().count());
        for (batch, rows) in filled {
            span.source.rows += rows.len() as u64;
            span.slices.push(Slice { batch, rows });
        }
        span.ended = ended;
        self.spans.push(span);
    }

    pub(crate) fn finish(self) -> Result<Chunk> {
        let mut chunk = Chunk::default();
        let mut batch_of_position = Vec::with_capacity(self.tables.len());
        for (builder, wanted) in self.tables.into_iter().zip(&self.blueprint.plan.wanted) {
            builder.iter().for_each(|builder| wanted.note_size(builder));
            batch_of_position.push(match builder.filter(|builder| wanted.delivered && builder.rows() > 0) {
                Some(builder) => Some(chunk.add_batch(wanted.selection.table(), Arc::new(builder.finish()?))),
                None => None,
            });
        }
        chunk.spans = self.spans;
        for span in &mut chunk.spans {
            span.slices.retain_mut(|slice| {
                batch_of_position[slice.batch].inspect(|&batch| slice.batch = batch).is_some()
            });
        }
        Ok(chunk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{Columns, Needs};

    #[test]
    fn rows_are_built_without_a_scan() {
        let plan = Plan::new(std::slice::from_ref(&PARAMS), &Needs::Everything).unwrap();
        let mut rows = Rows::new(&Arc::new(Blueprint { plan, batch_bytes: 1, environment: Arc::default() }));
        rows.enter(SourceInfo::default());
        tables::params::append(
            &mut rows,
            2,
            tables::params::Values { value: Each(["a", "b"]), number: Null, name: "n" },
        );
        assert!(rows.is_full());
        rows.leave(true);
        let (_, batch) =
            rows.finish().unwrap().batches().map(|(table, batch)| (table.clone(), batch)).next().unwrap();
        let at = |key| Columns::new(&batch).at(key, 1).unwrap();
        assert_eq!([at(tables::params::name), at(tables::params::value)], [Some("n"), Some("b")]);
    }

    #[test]
    #[should_panic(expected = "lack this definition of `sources`")]
    fn rows_of_an_undeclared_table_are_refused() {
        let plan = Plan::new(std::slice::from_ref(&PARAMS), &Needs::Everything).unwrap();
        Rows::new(&Arc::new(Blueprint { plan, batch_bytes: 1, environment: Arc::default() })).row(&SOURCES);
    }
}
