//! What a report shows of Darshan logs, in memory that does not grow with their events.

use std::collections::{BTreeMap, HashMap};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch};
use chrono::Datelike;
use tracemill_core::{Columns, Result, Selection, Table, select};
use tracemill_parsers::darshan::counters::SIZE_BINS;
use tracemill_parsers::darshan::{DAOS, DXT, HEATMAP, JOBS, MODULES, STDIO};

use crate::job::Job;
use crate::{Diagnosis, Timeline};
use tracemill_aggregators::darshan::bottom::{self, Bottom};
use tracemill_aggregators::darshan::transfers::{self, Sums};
use tracemill_parsers::darshan::tables::{base, dxt, file, heatmap, jobs};

const LISTED: usize = 12;
const PICTURED_LOGS: usize = 3;
const DIRECTIONS: [&str; 2] = ["READ", "WRITE"];

/// A heatmap of DAOS may repeat that of DFS.
const HEATMAP_LAYERS: [&str; 3] = ["POSIX", "STDIO", "DFS"];

/// The bytes read and written, and then each direction's size bins.
fn summed(table: &Table) -> Vec<Vec<&str>> {
    let bins = DIRECTIONS.iter().flat_map(|direction| SIZE_BINS.map(|bin| format!("SIZE_{direction}_{bin}")));
    transfers::names(table)
        .into_iter()
        .take(2)
        .chain(bins.map(|bin| transfers::column(table, &bin).into_iter().collect()))
        .collect()
}

/// The counters of each direction's first and last moment.
fn moments(table: &Table) -> Vec<&str> {
    let names = DIRECTIONS
        .iter()
        .flat_map(|direction| ["START", "END"].map(|end| format!("F_{direction}_{end}_TIMESTAMP")));
    names.filter_map(|name| transfers::column(table, &name)).collect()
}

/// The counters of a shared record's slowest rank, and of its bytes.
fn slowest(table: &Table) -> Vec<&str> {
    ["SLOWEST_RANK", "SLOWEST_RANK_BYTES"]
        .into_iter()
        .filter_map(|name| transfers::column(table, name))
        .collect()
}

pub(crate) fn needs() -> Result<Vec<Selection>> {
    let of_layers = bottom::needs(|table| {
        [summed(table).concat(), moments(table), slowest(table), vec!["rank", "file_name", "mount_point"]]
            .concat()
    })?;
    let others = [JOBS.all(), HEATMAP.all(), select!(DXT, dxt::{module, rank, op, length, start_s, end_s})?];
    Ok(of_layers.into_iter().chain(others).collect())
}

/// Something that moved bytes.
#[derive(Clone, Debug)]
pub struct Heavy {
    /// What it is called.
    pub name: String,
    /// The job that it belongs to, if any.
    pub detail: String,
    /// Read and written.
    pub bytes: [i64; 2],
}

fn weight(bytes: [i64; 2]) -> std::cmp::Reverse<i64> {
    std::cmp::Reverse(bytes[0].saturating_add(bytes[1]))
}

fn keep_heaviest(list: &mut Vec<Heavy>) {
    list.retain(|heavy| heavy.bytes != [0; 2]);
    list.sort_by(|a, b| (weight(a.bytes), &a.name).cmp(&(weight(b.bytes), &b.name)));
    list.truncate(LISTED);
}

/// One log.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Log {
    pub location: String,
    pub exe: String,
    pub uid: i64,
    /// The user's, which only some logs have.
    pub name: Option<String>,
    pub job_id: Option<i64>,
    pub ranks: u64,
    pub seconds: Option<f64>,
    pub bytes: [i64; 2],
    pub suspect_records: u64,
    /// The best timeline that the log has, and what it was made from.
    pub timeline: Option<(&'static str, Timeline)>,
    /// Whether the bytes are those of its DXT trace, for want of counters.
    pub is_traced_only: bool,
    pub diagnosis: Option<Diagnosis>,
    /// The files and their bytes, by their stripes.
    pub stripes: BTreeMap<i64, (u64, f64)>,
    /// Each storage target with its files of one stripe and their rate, from the slowest up.
    pub targets: Vec<(i64, usize, f64)>,
}

fn user(uid: i64, name: Option<&String>) -> String {
    name.map_or_else(|| format!("uid {uid}"), |name| format!("{name} (uid {uid})"))
}

impl Log {
    pub(crate) fn user(&self) -> String {
        user(self.uid, self.name.as_ref())
    }
}

#[derive(Debug, Default)]
pub(crate) struct OpenLog {
    log: Log,
    bottom: Bottom,
    files: HashMap<String, [i64; 2]>,
    mounts: BTreeMap<String, [i64; 2]>,
    sizes: [i64; 2 * SIZE_BINS.len()],
    has_counters: bool,
    /// What DXT saw read and written.
    traced: [i64; 2],
    /// From the heatmaps, the traces and the counters.
    timelines: [Option<Timeline>; 3],
}

/// What a timeline is made from, with the best first.
enum Origin {
    Heatmap,
    Dxt,
    Counters,
}

impl OpenLog {
    fn timeline(&mut self, origin: Origin) -> &mut Timeline {
        self.timelines[origin as usize].get_or_insert_with(|| Timeline::new(self.log.ranks, self.log.seconds))
    }

    pub(crate) fn add_storage(&mut self, job: &Job) {
        /// A smaller file's time says little about its target.
        const LEAST_BYTES: f64 = (16 << 20) as f64;
        self.log.stripes = job.by_stripes();
        self.log.targets = job
            .targets(LEAST_BYTES)
            .iter()
            .map(|target| (target.id, target.files.len(), target.rate))
            .collect();
    }

    /// That of its timelines, which is nearly all.
    pub(crate) fn memory(&self) -> usize {
        self.timelines.iter().flatten().map(|timeline| size_of_val(&*timeline.rows)).sum()
    }

    pub(crate) fn fold(&mut self, table: &Table, rows: &RecordBatch) -> Result<()> {
        let (columns, each) = (Columns::new(rows), 0..rows.num_rows());
        if *table == *JOBS {
            let uid = columns.get(jobs::uid)?.value(0);
            self.log.exe = columns.get(jobs::exe)?.value(0).to_owned();
            (self.log.uid, self.log.name) = (uid, columns.get(jobs::user)?.get(0).map(str::to_owned));
            self.log.job_id = columns.get(jobs::job_id)?.iter().next().flatten();
            self.log.ranks = columns.get(jobs::nprocs)?.value(0).try_into().unwrap_or(0);
            self.log.seconds = columns.get(jobs::run_time_s)?.iter().next().flatten();
        } else if *table == *MODULES {
            self.bottom.add_modules(rows)?;
        } else if *table == *HEATMAP {
            let (layers, ranks, widths) = (
                columns.get(heatmap::module)?,
                columns.get(heatmap::rank)?,
                columns.get(heatmap::bin_width_s)?,
            );
            let lists = [columns.get(heatmap::read_bytes)?, columns.get(heatmap::write_bytes)?];
            for row in each.filter(|&row| HEATMAP_LAYERS.contains(&layers.value(row))) {
                let lists = lists.map(|list| list.value(row));
                let bins = lists.each_ref().map(|bins| bins.as_primitive::<Int64Type>().values());
                // Not by `suspect`, which older datasets lack.
                if bins.iter().any(|bins| bins.iter().any(|&bytes| bytes < 0)) {
                    continue;
                }
                for (direction, bins) in bins.into_iter().enumerate() {
                    for (bin, &bytes) in bins.iter().enumerate() {
                        let times = [bin, bin + 1].map(|edge| edge as f64 * widths.value(row));
                        self.timeline(Origin::Heatmap).add(ranks.value(row), direction, times, bytes as f64);
                    }
                }
            }
        } else if *table == *DXT {
            let (layers, ops, ranks, lengths) = (
                columns.get(dxt::module)?,
                columns.get(dxt::op)?,
                columns.get(dxt::rank)?,
                columns.get(dxt::length)?,
            );
            let times = [columns.get(dxt::start_s)?, columns.get(dxt::end_s)?];
            for row in each.filter(|&row| layers.value(row) == "POSIX" && lengths.is_valid(row)) {
                let (direction, times) =
                    (usize::from(ops.value(row) == "write"), times.map(|times| times.value(row)));
                self.traced[direction] = self.traced[direction].saturating_add(lengths.value(row).max(0));
                self.timeline(Origin::Dxt).add(ranks.value(row), direction, times, lengths.value(row) as f64);
            }
        } else {
            self.add_records(table, rows)?;
        }
        Ok(())
    }

    fn add_records(&mut self, table: &Table, rows: &RecordBatch) -> Result<()> {
        let (columns, sums) = (Columns::new(rows), Sums::new(&summed(table), rows)?);
        let (names, mounts, ranks) =
            (columns.get(file::file_name)?, columns.get(file::mount_point)?, columns.get(base::rank)?);
        let moments = moments(table).into_iter().map(|name| columns.f64(name)).collect::<Result<Vec<_>>>()?;
        let slowest = slowest(table).into_iter().map(|name| columns.i64(name)).collect::<Result<Vec<_>>>()?;
        self.has_counters |= *table != *STDIO;
        let own = self.bottom.own_rows(table, rows)?;
        self.log.suspect_records += own.suspect.len() as u64;
        if *table == *DAOS && !own.sound.is_empty() {
            // Only the counters have that traffic.
            self.timelines[..Origin::Counters as usize].fill_with(|| None);
        }
        for row in own.sound {
            let mut values = [0; 2 + 2 * SIZE_BINS.len()];
            sums.add_row(row, &mut values);
            let (bytes, sizes) = values.split_at(2);
            transfers::add(&mut self.sizes, sizes);
            transfers::add(&mut self.log.bytes, bytes);
            transfers::add(
                self.files.entry(names.get(row).unwrap_or("(unnamed)").to_owned()).or_default(),
                bytes,
            );
            transfers::add(
                self.mounts.entry(mounts.get(row).unwrap_or("(no mount)").to_owned()).or_default(),
                bytes,
            );
            // Of a shared record, the log tells only what the slowest rank moved.
            let (rank, part) = match slowest[..] {
                [rank, own] if ranks.value(row) < 0 && rank.is_valid(row) && own.is_valid(row) => (
                    rank.value(row) as i32,
                    (own.value(row) as f64 / (bytes[0] as f64 + bytes[1] as f64)).clamp(0.0, 1.0),
                ),
                _ => (ranks.value(row), 1.0),
            };
            for (direction, times) in moments.chunks_exact(2).enumerate() {
                for (rank, part) in [(rank, part), (Timeline::UNKNOWN_RANK, 1.0 - part)] {
                    self.timeline(Origin::Counters).add(
                        rank,
                        direction,
                        [times[0].value(row), times[1].value(row)],
                        part * bytes[direction] as f64,
                    );
                }
            }
        }
        Ok(())
    }
}

/// The I/O of any number of logs, with each byte counted once.
#[derive(Debug, Default)]
#[allow(missing_docs)]
pub struct IoSummary {
    pub logs: u64,
    pub incomplete_logs: u64,
    pub suspect_records: u64,
    pub bytes: [i64; 2],
    /// The reads, and then the writes, in each of Darshan's ranges of sizes.
    pub sizes: [i64; 2 * SIZE_BINS.len()],
    /// Each is one file in one log.
    pub files: Vec<Heavy>,
    pub jobs: Vec<Heavy>,
    /// The few with the most at stake, and then with the most bytes.
    pub pictured: Vec<Log>,
    /// The bytes read and written, by the months from the year 0 to a job's start.
    pub months: BTreeMap<i32, [i64; 2]>,
    /// By uid, each with the first name that it had.
    users: BTreeMap<i64, (Option<String>, [i64; 2])>,
    mounts: BTreeMap<String, [i64; 2]>,
}

fn ranked(groups: impl IntoIterator<Item = (String, [i64; 2])>, detail: &str) -> Vec<Heavy> {
    let mut list =
        groups.into_iter().map(|(name, bytes)| Heavy { name, detail: detail.to_owned(), bytes }).collect();
    keep_heaviest(&mut list);
    list
}

impl IoSummary {
    pub(crate) fn add(
        &mut self,
        diagnosis: &Diagnosis,
        OpenLog { mut log, bottom, files, mounts, sizes, has_counters, traced, timelines }: OpenLog,
    ) {
        let source = &diagnosis.summary.source;
        if !has_counters && traced != [0; 2] {
            log.is_traced_only = true;
            transfers::add(&mut log.bytes, &traced);
        }
        if let Some(started) = source.date().and_then(chrono::DateTime::from_timestamp_micros) {
            transfers::add(
                self.months.entry(12 * started.year() + started.month0().cast_signed()).or_default(),
                &log.bytes,
            );
        }
        self.logs += 1;
        self.incomplete_logs += u64::from(bottom.is_incomplete());
        self.suspect_records += log.suspect_records;
        transfers::add(&mut self.bytes, &log.bytes);
        transfers::add(&mut self.sizes, &sizes);
        let (name, bytes) = self.users.entry(log.uid).or_default();
        *name = name.take().or_else(|| log.name.clone());
        transfers::add(bytes, &log.bytes);
        mounts
            .into_iter()
            .for_each(|(mount, bytes)| transfers::add(self.mounts.entry(mount).or_default(), &bytes));
        let job = log.job_id.map_or_else(|| log.user(), |id| format!("job {id}, {}", log.user()));
        self.files.extend(ranked(files, &job));
        self.jobs.push(Heavy {
            name: log.exe.clone(),
            detail: format!("{job}, {} rank{}", log.ranks, if log.ranks == 1 { "" } else { "s" }),
            bytes: log.bytes,
        });
        [&mut self.files, &mut self.jobs].into_iter().for_each(keep_heaviest);

        let origins =
            ["Darshan's heatmap", "the POSIX trace", "each file's first and last access, spread evenly"];
        log.timeline =
            origins.into_iter().zip(timelines).find_map(|(origin, timeline)| Some((origin, timeline?)));
        self.pictured.push(Log { location: source.location(), diagnosis: Some(diagnosis.clone()), ..log });
        let at_stake = |log: &Log| log.diagnosis.as_ref().map_or(0.0, Diagnosis::core_hours_at_stake);
        self.pictured
            .sort_by(|a, b| at_stake(b).total_cmp(&at_stake(a)).then(weight(a.bytes).cmp(&weight(b.bytes))));
        self.pictured.truncate(PICTURED_LOGS);
    }

    /// The heaviest users.
    pub fn users(&self) -> Vec<Heavy> {
        ranked(self.users.iter().map(|(&uid, (name, bytes))| (user(uid, name.as_ref()), *bytes)), "")
    }

    /// The heaviest file systems.
    pub fn mounts(&self) -> Vec<Heavy> {
        ranked(self.mounts.clone(), "")
    }
}
