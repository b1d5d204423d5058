//! Which tables and columns a scan builds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::TableBuilder;
use super::column::Contents;
use crate::schema::{Error, Needs, Result, Selection, Table};

#[derive(Debug)]
pub(crate) struct Wanted {
    pub(crate) selection: Selection,
    /// False for a table that is parsed only to learn each source's row count and damage.
    pub(crate) delivered: bool,
    pub(super) row_bytes: usize,
    /// The sizes of a recent batch. Columns start at those, and so are rarely copied to grow.
    recent_rows: Estimate,
    /// Each column's items and labels.
    recent_contents: Vec<[Estimate; 2]>,
}

#[derive(Debug, Default)]
struct Estimate(AtomicUsize);

impl Estimate {
    /// Each batch takes one such part off.
    const DECAY_PARTS: usize = 64;

    fn with_margin(&self) -> usize {
        let size = self.0.load(Relaxed);
        size + size.div_ceil(8)
    }

    /// It falls slowly, since a region's last batch says little about the next region's first, and a
    /// rare table's rows vary widely. Too much room is cheaper than growing.
    fn note(&self, size: usize) {
        let recent = self.0.load(Relaxed);
        self.0.store(size.max(recent - recent / Self::DECAY_PARTS), Relaxed);
    }
}

impl Wanted {
    pub(super) fn builder(&self) -> TableBuilder {
        let mut builder = TableBuilder::selected(&self.selection);
        builder.reserve(self.recent_rows.with_margin());
        for (column, [items, labels]) in builder.columns_mut().zip(&self.recent_contents) {
            column.reserve_contents(Contents { items: items.with_margin(), labels: labels.with_margin() });
        }
        builder
    }

    pub(super) fn has_estimate(&self) -> bool {
        self.recent_rows.with_margin() > 0
    }

    pub(super) fn note_size(&self, builder: &TableBuilder) {
        self.recent_rows.note(builder.rows());
        for (column, [items, labels]) in builder.columns().zip(&self.recent_contents) {
            let contents = column.contents();
            items.note(contents.items);
            labels.note(contents.labels);
        }
    }
}

#[derive(Debug)]
pub(crate) struct Plan {
    /// Definitions before their uses, as the formats list them.
    pub(crate) wanted: Vec<Wanted>,
    /// Positions in `wanted`, by [`Table::serial`].
    positions: Vec<Option<usize>>,
    /// Whether a format lists the table, by the same number.
    declared: Vec<bool>,
}

impl Plan {
    pub(crate) fn new(tables: &[Table], needs: &Needs) -> Result<Self> {
        let asked = match needs {
            Needs::Everything | Needs::Complete => &tables.iter().map(Table::all).collect(),
            Needs::Only(selections) => selections,
        };
        if let Some(stranger) = asked.iter().find(|selection| !tables.contains(selection.table())) {
            return Err(Error::unknown("table", stranger.table().name(), tables.iter().map(Table::name)));
        }
        let count_all = asked.iter().all(|selection| Table::of_engine().contains(&selection.table()));

        let serials = tables.iter().map(|table| table.serial() + 1).max().unwrap_or(0);
        let mut plan =
            Self { wanted: Vec::new(), positions: vec![None; serials], declared: vec![false; serials] };
        for table in tables {
            plan.declared[table.serial()] = true;
            if let Some(twin) = plan.wanted.iter().position(|wanted| wanted.selection.table() == table) {
                if plan.wanted[twin].selection.table().columns() != table.columns() {
                    return Err(Error::Invalid(format!("two formats define `{}` differently", table.name())));
                }
                plan.positions[table.serial()] = Some(twin);
                continue;
            }
            let selections: Vec<_> = asked.iter().filter(|selection| selection.table() == table).collect();
            let delivered = !selections.is_empty();
            if delivered || count_all {
                let selection = match selections[..] {
                    [only] if only.table().serial() == table.serial() => only.clone(),
                    _ => {
                        table.select(selections.into_iter().flat_map(Selection::columns).map(|c| c.name()))?
                    }
                };
                plan.positions[table.serial()] = Some(plan.wanted.len());
                plan.wanted.push(Wanted {
                    row_bytes: TableBuilder::row_bytes(&selection),
                    recent_rows: Estimate::default(),
                    recent_contents: selection.columns().map(|_| Default::default()).collect(),
                    selection,
                    delivered,
                });
            }
        }
        Ok(plan)
    }

    #[inline]
    pub(crate) fn position(&self, table: &Table) -> Option<usize> {
        *self.positions.get(table.serial())?
    }

    pub(crate) fn wants_column(&self, table: &Table, name: &str) -> bool {
        let selection = self.position(table).map(|position| &self.wanted[position].selection);
        selection.is_some_and(|selection| selection.columns().any(|column| column.name() == name))
    }

    pub(crate) fn declares(&self, table: &Table) -> bool {
        self.declared.get(table.serial()) == Some(&true)
    }

    pub(crate) fn delivered(&self) -> impl Iterator<Item = &Selection> {
        self.wanted.iter().filter(|wanted| wanted.delivered).map(|wanted| &wanted.selection)
    }
}
