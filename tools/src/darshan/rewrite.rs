//! Writes a log's rows back as a log of format 3.41.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::PathBuf;

use arrow_array::{Array, RecordBatch};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use tracemill_aggregators::darshan::{Filter, Number, Records};
use tracemill_core::{Columns, Error, Result, Selection, SourceInfo, Status, Table};
use tracemill_parsers::darshan::counters::{APMPI_MAGIC, APXC_MAGIC, LOG_MAGIC, MPI_OPERATIONS};
use tracemill_parsers::darshan::{DXT, DXT_RECORDS, LEGACY, Module};

use super::dxt::module_of as dxt_module_of;
use super::lines::{self, MpiRanks};
use super::lustre::Component;
use super::preamble::Preamble;
use super::{Row, module_of};
use crate::per_source::{PerSource, SourceWriter};
use tracemill_parsers::darshan::tables::{
    apmpi_ranks, base, dxt, dxt_records, file, heatmap, router, servers,
};

const HEADER_BYTES: usize = 1328;
/// In the padding after the header's compression code, where the runtime leaves zeros.
const MARK: [u8; 8] = *b"\0\0\0\0tmil";
const MARK_OFFSET: usize = 16;
const SLOTS: usize = 64;
const METADATA_BYTES: usize = 1024;
/// Darshan's tools refuse a longer job region.
const JOB_BYTES: usize = 4096;

/// A record's bytes, little-endian.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn words(&mut self, values: impl IntoIterator<Item = i64>) -> &mut Self {
        self.0.extend(values.into_iter().flat_map(i64::to_le_bytes));
        self
    }

    fn floats(&mut self, values: impl IntoIterator<Item = f64>) -> &mut Self {
        self.words(values.into_iter().map(|value| value.to_bits().cast_signed()))
    }

    fn padded(&mut self, text: &str, len: usize) -> &mut Self {
        self.0.extend(text.bytes().chain(std::iter::repeat(0)).take(len));
        self
    }

    fn base(&mut self, row: &Row, [id, rank]: [&str; 2]) -> Result<&mut Self> {
        Ok(self.words([row.id(id)?.cast_signed(), row.rank(rank)?.into()]))
    }
}

const BASE: [&str; 2] = ["record_id", "rank"];
const HEADER_BASE: [&str; 2] = ["header_id", "header_rank"];

/// A compressed region, in a temporary file because the names that precede it are not known yet.
type Region = BufWriter<ZlibEncoder<File>>;

/// A sink that writes one log of format 3 as 3.41, little-endian and with zlib. Modules keep their versions,
/// so that no counter is lost or invented.
pub type Rewrite<W> = PerSource<Rewriter<W>>;

impl<W: Write> Rewrite<W> {
    /// Writes the modules and names that `filter` takes to `out`, and keeps them in `temp_dir` until then.
    /// Records that are not about a file, such as heatmaps, go by their module alone.
    pub fn new(out: W, temp_dir: impl Into<PathBuf>, filter: Filter) -> Self {
        Self::wrap(Rewriter { out, log: Log { temp_dir: temp_dir.into(), filter, ..Log::default() } })
    }
}

/// Whether a log that starts so was written by a [`Rewrite`].
pub fn is_rewritten(start: &[u8]) -> bool {
    start.get(MARK_OFFSET..).is_some_and(|rest| rest.starts_with(&MARK))
}

#[allow(missing_debug_implementations)]
pub struct Rewriter<W> {
    out: W,
    log: Log,
}

#[derive(Default)]
struct Log {
    temp_dir: PathBuf,
    filter: Filter,
    preamble: Preamble,
    /// Any module may then lack records, which the new log must not hide.
    is_damaged: bool,
    names: Bytes,
    named: HashSet<u64>,
    regions: BTreeMap<Module, Region>,
    layout: Option<(Row, Vec<Component>)>,
    mpi_ranks: MpiRanks,
    /// The bytes of the APMPI or APXC header that was last written.
    header: Vec<u8>,
    waiting: VecDeque<Row>,
    /// By DXT module: whether its segments name their threads.
    has_threads: BTreeMap<Module, bool>,
    /// The DXT record whose segments are being gathered, its writes and reads so far, and their bytes.
    trace: Option<(Row, [i64; 2], Bytes)>,
}

impl Log {
    fn version(&self, module: Module) -> u32 {
        // A development branch has threads under a version that has no place for them.
        if self.has_threads.get(&module) == Some(&true) {
            return module.newest_version();
        }
        self.preamble.listed(module).map_or(module.newest_version(), |listed| listed.version as u32)
    }

    fn write(&mut self, module: Module, record: &Bytes) -> Result<()> {
        let mut write = || {
            let region = match self.regions.entry(module) {
                std::collections::btree_map::Entry::Occupied(region) => region.into_mut(),
                absent => absent.or_insert(BufWriter::new(ZlibEncoder::new(
                    tempfile::tempfile_in(&self.temp_dir)?,
                    Compression::default(),
                ))),
            };
            region.write_all(&record.0)
        };
        write().map_err(Error::at(&self.temp_dir))
    }

    fn name(&mut self, id: u64, name: Option<&str>) {
        if let Some(name) = name.filter(|_| self.named.insert(id)) {
            self.names.words([id.cast_signed()]).padded(name, name.len() + 1);
        }
    }

    /// Whether the filter takes the row's file, which is then named.
    fn takes_file(&mut self, row: &Row) -> Result<bool> {
        let is_taken = self.filter.has_name(row.text(file::file_name)?);
        self.name(row.id(base::record_id)?, row.text(file::file_name)?.filter(|_| is_taken));
        Ok(is_taken)
    }

    fn counters(&mut self, module: Module, rows: &RecordBatch) -> Result<()> {
        let (records, version) = (Records::new(module.counters(), rows)?, self.version(module));
        for row in records.rows() {
            if module != Module::Bgq && !self.filter.has_name(records.file(row)[0]) {
                continue;
            }
            self.name(records.id(row), records.file(row)[0]);
            let mut record = Bytes::default();
            record
                .words([records.id(row).cast_signed(), records.rank(row).into()])
                .words((module == Module::Bgq && version == 1).then_some(0));
            for (index, _) in module
                .counters()
                .iter()
                .enumerate()
                .filter(|(_, counter)| counter.versions.contains(&version))
            {
                match (records.text(index, row), records.stored(index, row)) {
                    (Some(uuid), _) => {
                        record.0.extend(uuid::Uuid::parse_str(uuid).unwrap_or_default().as_bytes())
                    }
                    (None, Number::Integer(value)) => record.0.extend(value.to_le_bytes()),
                    (None, Number::Float(value)) => record.0.extend(value.to_le_bytes()),
                }
            }
            if module == Module::Mdhim {
                let counts = Row(rows.clone(), row).list(servers::server_counts)?;
                record.words(counts.is_empty().then_some(0)).words(counts);
            }
            self.write(module, &record)?;
        }
        Ok(())
    }

    fn end_layout(&mut self) -> Result<()> {
        let Some((row, components)) = self.layout.take() else { return Ok(()) };
        let (mut record, targets) =
            (Bytes::default(), components.iter().flat_map(|component| component.targets.iter().copied()));
        record.base(&row, BASE)?;
        if self.version(Module::Lustre) == 1 {
            for column in ["OSTS", "MDTS", "STRIPE_OFFSET", "COMP_STRIPE_SIZE", "COMP_STRIPE_COUNT"] {
                record.words([row.integer(format!("LUSTRE_{column}"))?]);
            }
        } else {
            record.words([components.len(), targets.clone().count()].map(|count| count as i64));
            for Component { counters, pool, .. } in &components {
                record.words(*counters).padded(pool.as_deref().unwrap_or_default(), 16);
            }
        }
        if self.takes_file(&row)? { self.write(Module::Lustre, record.words(targets)) } else { Ok(()) }
    }

    fn heatmap(&mut self, row: &Row) -> Result<()> {
        self.name(
            row.id(heatmap::record_id)?,
            row.text(heatmap::module)?.map(|layer| format!("heatmap:{layer}")).as_deref(),
        );
        let (written, mut record) = (row.list(heatmap::write_bytes)?, Bytes::default());
        record
            .base(row, BASE)?
            .floats(row.float(heatmap::bin_width_s)?)
            .words([written.len() as i64, 0, 0])
            .words(written)
            .words(row.list(heatmap::read_bytes)?);
        self.write(Module::Heatmap, &record)
    }

    fn write_header(&mut self, module: Module, header: Bytes) -> Result<()> {
        if self.header != header.0 {
            self.write(module, &header)?;
            self.header = header.0;
        }
        Ok(())
    }

    fn router(&mut self, row: &Row) -> Result<()> {
        let (mut header, mut record) = <(Bytes, Bytes)>::default();
        header.base(row, HEADER_BASE)?.words([APXC_MAGIC]);
        for column in ["BLADES", "CHASSIS_COUNT", "GROUPS", "MEMORY_MODE", "CLUSTER_MODE"] {
            header.words([row.integer(format!("APXC_{column}"))?]);
        }
        header.words([row.id(router::APXC_APPLICATION_ID)?.cast_signed()]);
        self.write_header(Module::Apxc, header)?;
        record.base(row, BASE)?.words(
            lines::router_values(row)
                .map(|value| value.map(|(_, value)| value as i64))
                .collect::<Result<Vec<_>>>()?,
        );
        self.write(Module::Apxc, &record)
    }

    fn mpi_rank(&mut self, rank: &Row, called: &[Option<Row>]) -> Result<()> {
        let seconds = |row: Option<&Row>, name: &str| {
            row.map_or(Ok(None), |row| row.float(name)).map(|value| [value.unwrap_or(0.0)])
        };
        let (mut header, mut record, mut waits) = <(Bytes, Bytes, Bytes)>::default();
        header
            .base(rank, HEADER_BASE)?
            .words([APMPI_MAGIC, rank.float(apmpi_ranks::MPI_TOTAL_COMM_SYNC_TIME)?.is_some().into()]);
        header
            .floats(seconds(Some(rank), "MPI_TOTAL_COMM_TIME_VARIANCE")?)
            .floats(seconds(Some(rank), "MPI_TOTAL_COMM_SYNC_TIME_VARIANCE")?);
        self.write_header(Module::Apmpi, header)?;
        record.base(rank, BASE)?;
        let (counts, times) = MpiRanks::columns();
        for (operation, row) in MPI_OPERATIONS.iter().zip(called) {
            for name in &counts[..operation.counts.len()] {
                record.words([row.as_ref().map_or(Ok(0), |row| row.integer(name))?]);
            }
        }
        for (operation, row) in MPI_OPERATIONS.iter().zip(called) {
            for name in &times[..operation.times.len()] {
                record.floats(seconds(row.as_ref(), name)?);
            }
            waits.floats(
                seconds(row.as_ref(), "TOTAL_SYNC_TIME")?
                    .into_iter()
                    .filter(|_| operation.sync_time.is_some()),
            );
        }
        record.0.extend(waits.0);
        record
            .floats(seconds(Some(rank), "MPI_TOTAL_COMM_TIME")?)
            .floats(seconds(Some(rank), "MPI_TOTAL_COMM_SYNC_TIME")?);
        self.write(Module::Apmpi, record.padded(rank.text(apmpi_ranks::host)?.unwrap_or_default(), 128))
    }

    /// Writes the traces before this one. Each is held until its end, since a damaged log has fewer
    /// segments than it declares.
    fn advance_to(&mut self, ordinal: i64) -> Result<()> {
        while self.trace.as_ref().map_or(Ok(-1), |(record, ..)| record.integer(dxt::record))? < ordinal {
            let next = self.waiting.pop_front().map(|record| (record, [0; 2], Bytes::default()));
            if let Some((record, counts, segments)) = std::mem::replace(&mut self.trace, next) {
                let (module, mut head) = (dxt_module_of(&record)?, Bytes::default());
                head.base(&record, BASE)?
                    .words([record.flag(dxt_records::shared)?.into()])
                    .padded(record.text(dxt::host)?.unwrap_or_default(), 64)
                    .words(counts);
                if self.filter.has_module(module) && self.takes_file(&record)? {
                    [head, segments].iter().try_for_each(|bytes| self.write(module, bytes))?;
                }
            }
            if self.trace.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn segments(&mut self, rows: &RecordBatch) -> Result<()> {
        let columns = Columns::new(rows);
        let (records, ops, threads) =
            (columns.get(dxt::record)?, columns.get(dxt::op)?, columns.get(dxt::thread_id)?);
        let (starts, ends) = (columns.get(dxt::start_s)?, columns.get(dxt::end_s)?);
        for (row, (offset, length)) in
            columns.get(dxt::offset)?.iter().zip(columns.get(dxt::length)?).enumerate()
        {
            if row == 0 || records.value(row) != records.value(row - 1) {
                self.advance_to(records.value(row))?;
            }
            if let Some((record, counts, bytes)) = &mut self.trace {
                // A module's first segment decides its layout.
                let has_threads =
                    *self.has_threads.entry(dxt_module_of(record)?).or_insert(threads.is_valid(row));
                counts[usize::from(ops.value(row) == "read")] += 1;
                bytes
                    .words([offset, length].map(|value| value.unwrap_or(-1)))
                    .floats([starts.value(row), ends.value(row)]);
                let thread = if threads.is_valid(row) { threads.value(row).cast_signed() } else { 0 };
                bytes.words(has_threads.then_some(thread));
            }
        }
        Ok(())
    }

    fn job(&self) -> Result<Bytes> {
        let job = self.preamble.job.as_ref().ok_or_else(|| {
            Error::Invalid("the log's job record is damaged, so it cannot be rewritten".into())
        })?;
        let entry = |(key, value): &(String, Option<String>)| {
            value.as_ref().map_or(format!("{key}\n"), |value| format!("{key}={value}\n"))
        };
        let mut bytes = Bytes::default();
        bytes.words([job.uid]).words(job.start).words(job.end).words([job.nprocs, job.job_id]);
        bytes
            .padded(&self.preamble.metadata.iter().map(entry).collect::<String>(), METADATA_BYTES - 1)
            .padded("", 1);
        bytes.0.extend(job.exe.bytes().take(JOB_BYTES - 1 - bytes.0.len()));
        for line in self.preamble.mounts.iter().map(|(point, fs_type, _)| format!("\n{fs_type}\t{point}")) {
            if bytes.0.len() + line.len() < JOB_BYTES {
                bytes.0.extend(line.bytes());
            }
        }
        bytes.0.push(0);
        Ok(bytes)
    }
}

fn deflate(bytes: &Bytes) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&bytes.0)?;
    encoder.finish()
}

impl Log {
    fn add(&mut self, table: &Table, rows: &RecordBatch) -> Result<()> {
        match module_of(table) {
            Some(Module::Lustre) => Row::all(rows).try_for_each(|row| {
                if Component::starts_record(&row)? {
                    self.end_layout()?;
                }
                let component = Component::read(&row)?;
                self.layout.get_or_insert((row, Vec::new())).1.extend(component);
                Ok(())
            }),
            Some(Module::Heatmap) => Row::all(rows).try_for_each(|row| self.heatmap(&row)),
            Some(Module::Apxc) => Row::all(rows).try_for_each(|row| self.router(&row)),
            Some(Module::Apmpi) => {
                self.mpi_ranks.add(table, rows);
                while let Some((rank, called)) = self.mpi_ranks.next()? {
                    self.mpi_rank(&rank, &called)?;
                }
                Ok(())
            }
            Some(module) => self.counters(module, rows),
            None if *table == *DXT => self.segments(rows),
            None if *table == *DXT_RECORDS => {
                self.waiting.extend(Row::all(rows));
                Ok(())
            }
            None => self.preamble.take(table, rows).map(drop),
        }
    }

    /// Each region's place is known only once all are complete, and the header comes first.
    fn write_to(&mut self, job: &Bytes, out: &mut impl Write) -> io::Result<()> {
        let (job, names) = (deflate(job)?, deflate(&self.names)?);
        let (mut extents, mut versions, mut stored) = ([[0; 2]; SLOTS], [0; SLOTS], Vec::new());
        let names_offset = (HEADER_BYTES + job.len()) as i64;
        let mut offset = names_offset + names.len() as i64;
        for (module, region) in std::mem::take(&mut self.regions) {
            let mut file = region.into_inner()?.finish()?;
            let len = file.stream_position()?.cast_signed();
            extents[module as usize] = [offset, len];
            versions[module as usize] = self.version(module);
            offset += len;
            file.rewind()?;
            stored.push(file);
        }
        let is_incomplete = |module: &&Module| {
            self.filter.has_module(**module)
                && self
                    .preamble
                    .listed(**module)
                    .is_some_and(|listed| listed.is_incomplete || self.is_damaged)
        };
        let flags =
            Module::ALL.iter().filter(is_incomplete).fold(0, |flags, &module| flags | 1 << module as usize);
        let mut header = Bytes::default();
        header.padded("3.41", 8).words([LOG_MAGIC as i64, i64::from_le_bytes(MARK), flags]);
        header.words([names_offset, names.len() as i64]).words(extents.into_iter().flatten());
        header.0.extend(versions.into_iter().flat_map(u32::to_le_bytes));
        [header.0, job, names].iter().try_for_each(|bytes| out.write_all(bytes))?;
        stored.iter_mut().try_for_each(|file| io::copy(file, out).map(drop))?;
        out.flush()
    }
}

impl<W: Write> SourceWriter for Rewriter<W> {
    const FORMAT: &str = "Darshan";
    const TAKES_ONE: bool = true;

    fn needs(&self) -> Vec<Selection> {
        let modules = lines::needs().filter(|selection| {
            module_of(selection.table()).is_some_and(|module| self.log.filter.has_module(module))
        });
        Preamble::needs().chain(modules).chain([DXT_RECORDS.all(), DXT.all(), LEGACY.all()]).collect()
    }

    fn rows(&mut self, _: &SourceInfo, table: &Table, rows: &RecordBatch) -> Result<()> {
        self.log.add(table, rows)
    }

    fn end(&mut self, source: &SourceInfo) -> Result<()> {
        if source.format_version.as_deref().is_some_and(|version| !version.starts_with('3')) {
            return Err(Error::Invalid(
                "a log of format 1 or 2 has other counters, and cannot be written as format 3".into(),
            ));
        }
        self.log.is_damaged = source.status != Status::Ok;
        self.log.end_layout()?;
        self.log.advance_to(i64::MAX)
    }

    fn finish(&mut self) -> Result<()> {
        let job = self.log.job()?;
        self.log.write_to(&job, &mut self.out).map_err(Error::Output)
    }
}
