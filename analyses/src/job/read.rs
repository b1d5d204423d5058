//! Gathers a log's rows into its files.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Float64Array, Int64Array, RecordBatch};
use tracemill_aggregators::otf2::value_at;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::darshan::tables::{base, file, jobs, lustre, modules, verdict};
use tracemill_parsers::darshan::{JOBS, LEGACY, LUSTRE, MODULES};

use super::layer::{Counters, Layer, ORIGINS, Origin, WRITE};
use super::{File, Job, Record, Slowest};

/// Without `has_every_layer`, those that the rules do not look at are left out.
pub(crate) fn needs(has_every_layer: bool) -> Result<Vec<Selection>> {
    let mut needs = vec![
        select!(JOBS, jobs::{nprocs, run_time_s})?,
        select!(MODULES, modules::{module, incomplete})?,
        select!(LUSTRE, lustre::{record_id, component, LUSTRE_COMP_STRIPE_COUNT, ost_ids})?,
    ];
    for origin in ORIGINS.iter().filter(|origin| origin.layer.is_judged() || has_every_layer) {
        let mut names = vec![base::record_id.name(), base::rank.name(), verdict::suspect.name()];
        names.extend([file::file_name.name(), file::mount_point.name(), file::fs_type.name()]);
        origin.columns.map(|columns| names.extend(columns));
        let selection = origin.table.select(names)?;
        // A dataset that keeps only some tables seldom has these.
        needs.push(if origin.layer.is_judged() && *origin.table != *LEGACY {
            selection
        } else {
            selection.where_stored()
        });
    }
    Ok(needs)
}

#[derive(Clone, Copy)]
enum Numbers<'a> {
    Whole(&'a Int64Array),
    Fractions(&'a Float64Array),
}

impl<'a> Numbers<'a> {
    fn of(rows: &'a RecordBatch, name: &str) -> Result<Self> {
        match rows.column(rows.schema_ref().index_of(name)?).as_primitive_opt() {
            Some(values) => Ok(Self::Whole(values)),
            None => Columns::new(rows).f64(name).map(Self::Fractions),
        }
    }

    #[inline(always)]
    fn at(self, row: usize) -> f64 {
        match self {
            Self::Whole(values) => value_at(values, row).map_or(f64::NAN, |value| value as f64),
            Self::Fractions(values) => value_at(values, row).filter(|time| time.is_finite()).unwrap_or(0.0),
        }
    }
}

impl Job {
    fn record_of(&self, rank: i32, counters: &Counters) -> Record {
        let (time, is_shared) = (counters.times.iter().sum::<f64>(), rank < 0);
        let longest =
            Some(counters.slowest_time).filter(|&time| time > 0.0).or(self.run_time).filter(|_| is_shared);
        Record {
            rank: (!is_shared).then_some(rank),
            bytes: counters.all_bytes().max(0.0),
            has_written: counters.bytes[WRITE] > 0.0,
            times: counters.times,
            limit: longest.map_or(time, |longest| longest.min(time)),
            slowest: Slowest {
                rank: counters.slowest_rank as i32,
                bytes: counters.slowest_bytes,
                time: counters.slowest_time,
            },
        }
    }

    fn add_records(&mut self, origin: &Origin, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (ids, ranks, suspects) =
            (columns.get(base::record_id)?, columns.get(base::rank)?, columns.get(verdict::suspect)?);
        let (names, mounts, types) =
            (columns.get(file::file_name)?, columns.get(file::mount_point)?, columns.get(file::fs_type)?);
        let mut arrays = Vec::with_capacity(rows.num_columns());
        let places = origin.columns.map(|names| {
            arrays.extend(names.iter().map(|name| Numbers::of(rows, name)));
            arrays.len() - names.len()..arrays.len()
        });
        let arrays = arrays.into_iter().collect::<Result<Vec<_>>>()?;
        self.suspect_records += suspects.true_count() as u64;
        for row in (0..rows.num_rows()).filter(|&row| !suspects.value(row)) {
            let counters = places
                .map(|place| arrays[place.clone()].iter().fold(0.0, |sum, values| sum + values.at(row)));
            let (record, id) = (self.record_of(ranks.value(row), &counters), ids.value(row));
            let position = *self.positions.entry((origin.layer, id)).or_insert(self.files.len());
            if let Some(file) = self.files.get_mut(position) {
                file.counters.add(&counters);
                file.records.push(record);
            } else {
                self.files.push(File {
                    layer: origin.layer,
                    id,
                    name: self.names.intern(names.get(row).unwrap_or("(unnamed)")),
                    nfs_mount: types
                        .value(row)
                        .starts_with("nfs")
                        .then(|| self.names.intern(mounts.value(row))),
                    counters,
                    records: vec![record],
                    ranks: 0.0,
                    writers: 0.0,
                    is_top: false,
                });
            }
            self.records += 1;
        }
        Ok(())
    }

    fn add_stripings(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (components, stripes) =
            (columns.get(lustre::component)?, columns.get(lustre::LUSTRE_COMP_STRIPE_COUNT)?);
        let lists = columns.get(lustre::ost_ids)?;
        let targets = lists.values().as_primitive::<Int64Type>().values();
        for (row, &id) in columns.get(base::record_id)?.values().iter().enumerate() {
            let striping = self.stripings.entry(id).or_default();
            striping.components = striping.components.max(value_at(components, row).unwrap_or(0));
            striping.most_stripes = striping.most_stripes.max(value_at(stripes, row).unwrap_or(0));
            let first = (lists.value_length(row) > 0).then(|| targets[lists.value_offsets()[row] as usize]);
            striping.first_target = striping.first_target.or(first);
        }
        Ok(())
    }

    /// Ignores the tables that it has no use for.
    pub(crate) fn fold(&mut self, table: &Table, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        if *table == *JOBS {
            self.ranks = columns.get(jobs::nprocs)?.value(0) as f64;
            self.run_time = columns.at(jobs::run_time_s, 0)?.filter(|&time| time > 0.0);
        } else if *table == *MODULES {
            let (names, flags) = (columns.get(modules::module)?, columns.get(modules::incomplete)?);
            self.incomplete.extend(flags.values().set_indices().map(|row| names.value(row).to_owned()));
            self.has_trace |= (0..rows.num_rows()).any(|row| names.value(row).starts_with("DXT_"));
            self.has_daos |= (0..rows.num_rows()).any(|row| matches!(names.value(row), "DFS" | "DAOS"));
        } else if *table == *LUSTRE {
            self.add_stripings(rows)?;
        } else if let Some(origin) = ORIGINS.iter().find(|origin| origin.table == table) {
            self.add_records(origin, rows)?;
        }
        Ok(())
    }

    /// Works out what follows from all of a file's records.
    pub(crate) fn finish(&mut self) {
        for file in &mut self.files {
            file.records.sort_by_key(|record| record.rank);
            let of_ranks = || file.records.chunk_by(|a, b| a.rank == b.rank);
            let writers = of_ranks().filter(|records| records.iter().any(|record| record.has_written));
            let is_shared = file.records[0].rank.is_none();
            (file.ranks, file.writers) = if is_shared {
                (self.ranks, self.ranks)
            } else {
                (of_ranks().count() as f64, writers.count() as f64)
            };
            let is_below_mpi =
                file.layer == Layer::Posix && self.positions.contains_key(&(Layer::MpiIo, file.id));
            file.is_top = file.layer.is_judged() && !is_below_mpi;
        }
    }
}
