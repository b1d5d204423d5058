//! The records that see each byte once: those of the lowest layer that it passed.

use std::collections::HashSet;

use arrow_array::RecordBatch;
use tracemill_core::{Columns, Result, Selection, Table};
use tracemill_parsers::darshan::{DAOS, DFS, LEGACY, POSIX, STDIO};

use super::shortfall::{Incomplete, SUSPECT};
use tracemill_parsers::darshan::tables::base;

/// Each with its name. Formats 1 and 2 count streams with POSIX.
pub fn layers() -> [(&'static str, &'static Table); 5] {
    [("POSIX", &POSIX), ("STDIO", &STDIO), ("DFS", &DFS), ("DAOS", &DAOS), ("POSIX", &LEGACY)]
}

/// The columns that `wanted` names of each layer, and those that [`Bottom`] needs.
pub fn needs(wanted: impl Fn(&'static Table) -> Vec<&'static str>) -> Result<Vec<Selection>> {
    let select = |(_, table): (_, &'static Table)| {
        let of_objects = ["record_id", "container"].into_iter().filter(|_| *table == *DFS || *table == *DAOS);
        let selection = table.select(wanted(table).into_iter().chain([SUSPECT]).chain(of_objects))?;
        // Few sites have DAOS, so a dataset that keeps only some tables rarely has it.
        Ok(if *table == *DAOS { selection.where_stored() } else { selection })
    };
    layers().into_iter().map(select).chain([Incomplete::needs()]).collect()
}

/// Follows one log's layers, in the order of their tables.
#[derive(Debug, Default)]
pub struct Bottom {
    incomplete: Incomplete,
    /// A file of DFS is a DAOS object with the same id. Its folders are further objects of its container.
    dfs_files: HashSet<u64>,
    dfs_containers: HashSet<String>,
}

/// The rows of a batch that no other layer repeats.
#[derive(Debug, Default)]
pub struct OwnRows {
    /// Those that count.
    pub sound: Vec<usize>,
    /// Those that every sum leaves out.
    pub suspect: Vec<usize>,
}

impl Bottom {
    /// Takes rows of `darshan_modules`.
    pub fn add_modules(&mut self, rows: &RecordBatch) -> Result<()> {
        self.incomplete.add(rows)
    }

    /// Whether Darshan left records out of this layer.
    pub fn lacks_records_of(&self, layer: &str) -> bool {
        self.incomplete.has(layer)
    }

    /// Takes rows of a layer.
    pub fn own_rows(&mut self, table: &Table, rows: &RecordBatch) -> Result<OwnRows> {
        let (columns, mut own) = (Columns::new(rows), Vec::from_iter(0..rows.num_rows()));
        if *table == *DFS || *table == *DAOS {
            let (ids, containers) = (columns.get(base::record_id)?, columns.text("container")?);
            if *table == *DFS {
                self.dfs_files.extend(ids.values());
                self.dfs_containers.extend(own.iter().map(|&row| containers.value(row).to_owned()));
            } else {
                own.retain(|&row| {
                    !self.dfs_files.contains(&ids.value(row))
                        && !self.dfs_containers.contains(containers.value(row))
                });
            }
        }
        let flags = columns.bool(SUSPECT)?;
        let suspect = own.extract_if(.., |row| flags.value(*row)).collect();
        Ok(OwnRows { sound: own, suspect })
    }

    /// Whether Darshan left out records that would have counted.
    pub fn is_incomplete(&self) -> bool {
        layers().iter().any(|(layer, _)| self.lacks_records_of(layer))
    }
}
