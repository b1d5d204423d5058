//! Which tables and columns a scan builds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::TableBuilder;
use crate::{Error, Needs, Result, Selection, Table};

#[derive(Debug)]
pub(crate) struct Wanted {
    pub(crate) selection: Selection,
    /// False for a table that is parsed only to learn each source's row count and damage.
    pub(crate) delivered: bool,
    pub(super) row_bytes: usize,
    /// The rows of a recent batch. Columns start at that size, and so are rarely copied to grow.
    recent_rows: AtomicUsize,
}

impl Wanted {
    pub(super) fn builder(&self) -> TableBuilder {
        let mut builder = TableBuilder::selected(&self.selection);
        let rows = self.recent_rows.load(Relaxed);
        builder.reserve(rows + rows / 8);
        builder
    }

    pub(super) fn has_estimate(&self) -> bool {
        self.recent_rows.load(Relaxed) > 0
    }

    /// The estimate falls slowly, since a region's last batch says little about the next region's first.
    pub(super) fn note_size(&self, builder: &TableBuilder) {
        self.recent_rows.store(builder.rows().max(self.recent_rows.load(Relaxed) / 4 * 3), Relaxed);
    }
}

#[derive(Debug)]
pub(crate) struct Plan {
    /// Definitions before their uses, as the formats list them.
    pub(crate) wanted: Vec<Wanted>,
    /// Positions in `wanted`, by [`Table::serial`].
    positions: Vec<Option<usize>>,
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
        let mut plan = Self { wanted: Vec::new(), positions: vec![None; serials] };
        for table in tables {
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
                    selection,
                    delivered,
                    recent_rows: AtomicUsize::new(0),
                });
            }
        }
        Ok(plan)
    }

    #[inline]
    pub(crate) fn position(&self, table: &Table) -> Option<usize> {
        *self.positions.get(table.serial())?
    }

    pub(crate) fn delivered(&self) -> impl Iterator<Item = &Selection> {
        self.wanted.iter().filter(|wanted| wanted.delivered).map(|wanted| &wanted.selection)
    }
}
