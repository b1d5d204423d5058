//! A trace's call paths by their ids.

use arrow_array::RecordBatch;
use foldhash::HashMap;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::otf2::tables::{callpaths, regions};
use tracemill_parsers::otf2::{CALLPATHS, REGIONS};

use super::value_at;

/// One of them.
#[derive(Debug)]
pub struct Path {
    /// The id of its caller.
    pub parent: Option<i64>,
    /// The name of its region.
    pub region: String,
    /// That region's.
    pub paradigm: String,
    /// As in `otf2_callpaths`.
    pub text: String,
}

/// It is complete only when the trace has ended.
#[derive(Debug, Default)]
pub struct Tree {
    paradigms: HashMap<i64, String>,
    /// By id.
    pub paths: HashMap<i64, Path>,
}

impl Tree {
    pub(super) fn needs() -> Result<[Selection; 2]> {
        Ok([
            select!(REGIONS, regions::{region_id, paradigm})?,
            select!(CALLPATHS, callpaths::{path_id, parent_id, region, region_id, path})?,
        ])
    }

    /// The names of a path's regions, from its own outwards.
    pub fn regions_of<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(path), |path| self.paths.get(&path.parent?))
            .take(self.paths.len())
            .map(|path| path.region.as_str())
    }

    /// Ignores other tables.
    pub(super) fn fold(&mut self, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        if *table == *REGIONS {
            let (ids, paradigms) = (columns.get(regions::region_id)?, columns.get(regions::paradigm)?);
            self.paradigms
                .extend((0..rows.num_rows()).map(|row| (ids.value(row), paradigms.value(row).to_owned())));
        } else if *table == *CALLPATHS {
            let (ids, parents) = (columns.get(callpaths::path_id)?, columns.get(callpaths::parent_id)?);
            let (names, texts) = (columns.get(callpaths::region)?, columns.get(callpaths::path)?);
            for (row, region) in columns.get(callpaths::region_id)?.iter().enumerate() {
                let paradigm = region.and_then(|region| self.paradigms.get(&region));
                let path = Path {
                    parent: value_at(parents, row),
                    region: names.value(row).to_owned(),
                    paradigm: paradigm.map_or("unknown", String::as_str).to_owned(),
                    text: texts.value(row).to_owned(),
                };
                self.paths.insert(ids.value(row), path);
            }
        }
        Ok(())
    }
}
