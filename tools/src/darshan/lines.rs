//! A log's records as the counter lines of `darshan-parser --base`.

use std::collections::VecDeque;
use std::fmt::Display;

use arrow_array::RecordBatch;
use tracemill_aggregators::darshan::{Number, Records};
use tracemill_core::{Result, Selection, Table};
use tracemill_parsers::darshan::counters::{Counter, MPI_OPERATIONS, Storage};
use tracemill_parsers::darshan::{APMPI, APMPI_RANKS, APXC, DXT, Module};

use super::lustre::{COUNTERS, Component};
use super::{Row, UNKNOWN};
use crate::printf::fixed;
use tracemill_parsers::darshan::tables::{apmpi, apmpi_ranks, base, heatmap, router, servers};

const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

/// Receives records, each followed by its counters.
pub(super) trait Emit {
    /// `file` is the name, the mount point and the file system type.
    fn record(&mut self, module: Module, rank: i32, id: u64, file: [&str; 3]);
    fn counter(&mut self, name: &dyn Display, value: &dyn Display);
}

pub(super) fn needs() -> impl Iterator<Item = Selection> {
    Module::ALL
        .iter()
        .map(|module| module.table())
        .filter(|&table| *table != *DXT)
        .chain([&*APMPI_RANKS])
        .map(Table::all)
}

/// Whether Darshan's tools show the counter.
pub(super) fn is_shown(module: Module, counter: &Counter) -> bool {
    counter.versions.contains(&module.newest_version()) && counter.name.starts_with(char::is_uppercase)
}

pub(super) fn emit_number(out: &mut impl Emit, counter: &Counter, value: Number) {
    match value {
        Number::Float(value) => out.counter(&counter.name, &fixed(value, 6)),
        Number::Integer(value) if counter.storage == Storage::Id => {
            out.counter(&counter.name, &value.cast_unsigned())
        }
        Number::Integer(value) => out.counter(&counter.name, &value),
    }
}

/// Joins each APMPI rank to the rows of its operations, whichever table comes first.
#[derive(Default)]
pub(super) struct MpiRanks {
    ranks: VecDeque<Row>,
    operations: VecDeque<Row>,
}

impl MpiRanks {
    pub(super) fn add(&mut self, table: &Table, rows: &RecordBatch) {
        if *table == *APMPI { &mut self.operations } else { &mut self.ranks }.extend(Row::all(rows));
    }

    /// The next rank that is complete, with its row, if any, for each of [`MPI_OPERATIONS`].
    pub(super) fn next(&mut self) -> Result<Option<(Row, Vec<Option<Row>>)>> {
        let due =
            self.ranks.front().map(|rank| rank.small(apmpi_ranks::ops)).transpose()?.flatten().unwrap_or(0)
                as usize;
        let Some(rank) = (due <= self.operations.len()).then(|| self.ranks.pop_front()).flatten() else {
            return Ok(None);
        };
        let mut called = self.operations.drain(..due).peekable();
        let rows = MPI_OPERATIONS.iter().map(|operation| {
            called.next_if(|row| row.text(apmpi::op).is_ok_and(|op| op == Some(&operation.name)))
        });
        Ok(Some((rank, rows.collect())))
    }

    /// The columns of an operation's counts, and of its times.
    pub(super) fn columns() -> (Vec<&'static str>, Vec<&'static str>) {
        let mut names: Vec<_> = APMPI
            .columns()
            .iter()
            .map(|column| column.name())
            .skip_while(|&name| name != "CALL_COUNT")
            .collect();
        let times = names.split_off(8);
        (names, times)
    }
}

/// The state of records that span rows.
#[derive(Default)]
pub(super) struct Lines {
    layout: Option<(Row, Vec<Component>)>,
    mpi_ranks: MpiRanks,
    /// The header of APMPI or APXC that was last shown.
    header: Option<(Module, u64, Option<f64>)>,
}

impl Lines {
    pub(super) fn add(
        &mut self,
        module: Module,
        table: &Table,
        rows: &RecordBatch,
        out: &mut impl Emit,
    ) -> Result<()> {
        match module {
            Module::Lustre => Row::all(rows).try_for_each(|row| self.lustre(row, out)),
            Module::Heatmap => Row::all(rows).try_for_each(|row| heatmap(&row, out)),
            Module::Apxc => Row::all(rows).try_for_each(|row| self.router(&row, out)),
            Module::Apmpi => {
                self.mpi_ranks.add(table, rows);
                while let Some((rank, operations)) = self.mpi_ranks.next()? {
                    self.mpi_rank(&rank, &operations, out)?;
                }
                Ok(())
            }
            _ => counters(module, rows, out),
        }
    }

    fn lustre(&mut self, row: Row, out: &mut impl Emit) -> Result<()> {
        if Component::starts_record(&row)? {
            self.finish(out)?;
        }
        let component = Component::read(&row)?;
        self.layout.get_or_insert((row, Vec::new())).1.extend(component);
        Ok(())
    }

    /// Ends a module.
    pub(super) fn finish(&mut self, out: &mut impl Emit) -> Result<()> {
        const FLAGS: [&str; 12] = [
            "stale",
            "prefrd",
            "prefwr",
            "offline",
            "init",
            "nosync",
            "extension",
            "parity",
            "compress",
            "partial",
            "nocompr",
            "neg",
        ];
        let Some((row, components)) = self.layout.take() else { return Ok(()) };
        out.record(Module::Lustre, row.rank(base::rank)?, row.id(base::record_id)?, row.file()?);
        out.counter(&"LUSTRE_NUM_COMPONENTS", &components.len());
        out.counter(
            &"LUSTRE_NUM_STRIPES",
            &components.iter().map(|component| component.targets.len()).sum::<usize>(),
        );
        for (Component { counters, pool, targets }, number) in components.iter().zip(1..) {
            for (name, &value) in COUNTERS.into_iter().zip(counters) {
                let shown = match (name, value) {
                    ("STRIPE_PATTERN", 0) => "raid0".to_owned(),
                    ("STRIPE_PATTERN", 2) => "mdt".to_owned(),
                    ("STRIPE_PATTERN", 4) => "raid0,overstriped".to_owned(),
                    ("STRIPE_PATTERN", 8) => "foreign".to_owned(),
                    ("STRIPE_PATTERN", _) | ("FLAGS", -1) => "N/A".to_owned(),
                    ("FLAGS", 1..) => (0..FLAGS.len())
                        .filter(|bit| value >> bit & 1 == 1)
                        .map(|bit| FLAGS[bit])
                        .collect::<Vec<_>>()
                        .join(","),
                    _ => value.to_string(),
                };
                out.counter(&format_args!("LUSTRE_COMP{number}_{name}"), &shown);
            }
            out.counter(
                &format_args!("LUSTRE_COMP{number}_POOL_NAME"),
                &tracemill_sinks::printable(pool.as_deref().unwrap_or("N/A")),
            );
            targets
                .iter()
                .enumerate()
                .for_each(|(index, id)| out.counter(&format_args!("LUSTRE_COMP{number}_OST_ID_{index}"), id));
        }
        Ok(())
    }

    /// Starts the header record unless the row shares the last one's.
    fn begins_header(
        &mut self,
        module: Module,
        row: &Row,
        variance: Option<f64>,
        out: &mut impl Emit,
    ) -> Result<bool> {
        let header = (module, row.id(apmpi_ranks::header_id)?, variance);
        let is_new = self.header.replace(header).is_none_or(|last| {
            (last.0, last.1, last.2.map(f64::to_bits)) != (module, header.1, variance.map(f64::to_bits))
        });
        if is_new {
            out.record(module, row.rank(apmpi_ranks::header_rank)?, header.1, [""; 3]);
        }
        Ok(is_new)
    }

    fn mpi_rank(&mut self, rank: &Row, called: &[Option<Row>], out: &mut impl Emit) -> Result<()> {
        let seconds = |out: &mut _, names: [&str; 2]| {
            names.into_iter().try_for_each(|name| {
                rank.float(name).map(|value| {
                    value.into_iter().for_each(|value| Emit::counter(out, &name, &fixed(value, 6)))
                })
            })
        };
        if self.begins_header(
            Module::Apmpi,
            rank,
            rank.float(apmpi_ranks::MPI_TOTAL_COMM_TIME_VARIANCE)?,
            out,
        )? {
            seconds(out, ["MPI_TOTAL_COMM_TIME_VARIANCE", "MPI_TOTAL_COMM_SYNC_TIME_VARIANCE"])?;
        }
        out.record(Module::Apmpi, rank.rank(base::rank)?, rank.id(base::record_id)?, [""; 3]);
        out.counter(
            &"MPI_PROCESSOR_NAME",
            &tracemill_sinks::printable(rank.text(apmpi_ranks::host)?.unwrap_or_default()),
        );
        let ((counts, times), operations) = (MpiRanks::columns(), || MPI_OPERATIONS.iter().zip(called));
        for (operation, row) in operations() {
            for name in &counts[..operation.counts.len()] {
                out.counter(
                    &format_args!("{}_{name}", operation.name),
                    &row.as_ref().map_or(Ok(0), |row| row.integer(name))?,
                );
            }
        }
        let mut waits: Vec<_> = operations()
            .filter(|(operation, _)| operation.sync_time.is_some())
            .map(|(operation, row)| (operation, row, times[3]))
            .collect();
        waits.retain(|_| {
            rank.float(apmpi_ranks::MPI_TOTAL_COMM_SYNC_TIME).is_ok_and(|measured| measured.is_some())
        });
        for (operation, row, name) in operations()
            .flat_map(|(operation, row)| times[..3].iter().map(move |&name| (operation, row, name)))
            .chain(waits)
        {
            let value = row.as_ref().map_or(Ok(None), |row| row.float(name))?;
            out.counter(&format_args!("{}_{name}", operation.name), &fixed(value.unwrap_or(0.0), 6));
        }
        seconds(out, ["MPI_TOTAL_COMM_TIME", "MPI_TOTAL_COMM_SYNC_TIME"])
    }

    fn router(&mut self, row: &Row, out: &mut impl Emit) -> Result<()> {
        const NODES_DIFFER: i64 = 1 << 31;
        const MEMORY_MODES: &[&str] = &["MM_UNKNOWN", "MM_FLAT", "MM_EQUAL", "MM_SPLIT", "MM_CACHE"];
        const CLUSTER_MODES: &[&str] =
            &["CM_UNKNOWN", "CM_ALL2ALL", "CM_QUAD", "CM_HEMI", "CM_SNC4", "CM_SNC2"];
        if self.begins_header(Module::Apxc, row, None, out)? {
            for column in ["APXC_GROUPS", "APXC_CHASSIS_COUNT", "APXC_BLADES"] {
                out.counter(&column.trim_end_matches("_COUNT"), &row.integer(column)?);
            }
            for (column, names) in [("APXC_MEMORY_MODE", MEMORY_MODES), ("APXC_CLUSTER_MODE", CLUSTER_MODES)]
            {
                let mode = row.integer(column)?;
                out.counter(&column, names.get((mode & (NODES_DIFFER - 1)) as usize).unwrap_or(&names[0]));
                out.counter(&format_args!("{column}_CONSISTENT"), &u8::from(mode & NODES_DIFFER == 0));
            }
            out.counter(&"APXC_APPLICATION_ID", &row.id(router::APXC_APPLICATION_ID)?);
        }
        out.record(Module::Apxc, row.rank(router::rank)?, row.id(router::record_id)?, [""; 3]);
        router_values(row).try_for_each(|value| value.map(|(name, value)| out.counter(&name, &value)))
    }
}

/// A router's coordinates and counters, in stored order.
pub(super) fn router_values(row: &Row) -> impl Iterator<Item = Result<(&'static str, i128)>> {
    let columns = APXC.columns().iter().map(|column| column.name()).skip_while(|&name| name != "APXC_GROUP");
    columns.map(|name| {
        if name.contains("_RTR_") { row.id(name).map(i128::from) } else { row.integer(name).map(i128::from) }
            .map(|value| (name, value))
    })
}

fn heatmap(row: &Row, out: &mut impl Emit) -> Result<()> {
    let name = row.text(heatmap::module)?.map(|layer| format!("heatmap:{layer}")).unwrap_or_default();
    out.record(
        Module::Heatmap,
        row.rank(heatmap::rank)?,
        row.id(heatmap::record_id)?,
        [&name, UNKNOWN, UNKNOWN],
    );
    out.counter(&"HEATMAP_F_BIN_WIDTH_SECONDS", &fixed(row.float(heatmap::bin_width_s)?.unwrap_or(0.0), 6));
    for (direction, column) in [("READ", "read_bytes"), ("WRITE", "write_bytes")] {
        row.list(column)?
            .iter()
            .enumerate()
            .for_each(|(bin, bytes)| out.counter(&format_args!("HEATMAP_{direction}_BIN_{bin}"), bytes));
    }
    Ok(())
}

fn counters(module: Module, rows: &RecordBatch, out: &mut impl Emit) -> Result<()> {
    let (all, records) = (module.counters(), Records::new(module.counters(), rows)?);
    let mut shown: Vec<_> = all.iter().enumerate().filter(|(_, counter)| is_shown(module, counter)).collect();
    shown.sort_by_key(|(_, counter)| counter.name.ends_with("FILE_REC_ID"));
    let [pool, container, high, low] = ["pool", "container", "oid_hi", "oid_lo"]
        .map(|name| all.iter().position(|counter| counter.name == name));
    for row in records.rows() {
        let [name, mount, fs_type] = records.file(row);
        let uuids = pool.zip(container).map(|(pool, container)| {
            [pool, container].map(|field| records.text(field, row).unwrap_or_default())
        });
        let place = uuids.map(|uuids| {
            if module == Module::Dfs && uuids.contains(&NIL_UUID) {
                UNKNOWN.to_owned()
            } else {
                uuids.join(":")
            }
        });
        let object = high.zip(low).map(|(high, low)| {
            [high, low].map(|half| records.stored(half, row).integer().cast_unsigned().to_string()).join(".")
        });
        let name = object.as_deref().or(name).unwrap_or(if module == Module::Bgq {
            "darshan-bgq-record"
        } else {
            ""
        });
        let file =
            place.as_deref().map_or([name, mount.unwrap_or(UNKNOWN), fs_type.unwrap_or(UNKNOWN)], |place| {
                [name, place, "N/A"]
            });
        out.record(module, records.rank(row), records.id(row), file);
        shown.iter().for_each(|&(index, counter)| emit_number(out, counter, records.stored(index, row)));
        if module == Module::Mdhim {
            let counts = Row(rows.clone(), row).list(servers::server_counts)?;
            counts
                .iter()
                .enumerate()
                .for_each(|(server, count)| out.counter(&format_args!("MDHIM_SERVER_{server}"), count));
        }
    }
    Ok(())
}
