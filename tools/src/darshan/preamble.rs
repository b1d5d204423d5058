//! A log's job, metadata, mounts and modules, and the comment lines that show them.

use std::fmt::Write;

use arrow_array::RecordBatch;
use arrow_array::types::TimestampMicrosecondType;
use chrono::{DateTime, Local};
use tracemill_core::{Columns, Result, Selection, Table};
use tracemill_parsers::darshan::{JOBS, METADATA, MODULES, MOUNTS, Module};

use super::Row;
use tracemill_parsers::darshan::tables::{jobs, metadata, modules, mounts};
use tracemill_sinks::printable;

#[derive(Debug, Default)]
pub(super) struct Job {
    pub(super) uid: i64,
    pub(super) job_id: i64,
    pub(super) nprocs: i64,
    /// Seconds and nanoseconds.
    pub(super) start: [i64; 2],
    pub(super) end: [i64; 2],
    pub(super) run_time: Option<f64>,
    pub(super) exe: String,
    /// `None` in formats 1 and 2.
    pub(super) compression: Option<String>,
    region_bytes: [i64; 2],
}

#[derive(Debug)]
pub(super) struct Listed {
    pub(super) name: String,
    pub(super) version: i64,
    stored_bytes: i64,
    pub(super) is_incomplete: bool,
}

#[derive(Debug, Default)]
pub(super) struct Preamble {
    pub(super) job: Option<Job>,
    pub(super) metadata: Vec<(String, Option<String>)>,
    /// Point and type, and in formats 1 and 2 the device.
    pub(super) mounts: Vec<(String, String, Option<i64>)>,
    pub(super) modules: Vec<Listed>,
}

fn read_job(row: &Row) -> Result<Job> {
    let moment = |name, fraction| -> Result<_> {
        let microseconds =
            Columns::new(&row.0).primitive::<TimestampMicrosecondType>(name)?.iter().next().flatten();
        Ok([microseconds.unwrap_or(0) / 1_000_000, row.optional(fraction)?.unwrap_or(0)])
    };
    Ok(Job {
        uid: row.integer(jobs::uid)?,
        job_id: row.optional(jobs::job_id)?.unwrap_or(0),
        nprocs: row.integer(jobs::nprocs)?,
        start: moment("start_time", "start_fraction_ns")?,
        end: moment("end_time", "end_fraction_ns")?,
        run_time: row.float(jobs::run_time_s)?,
        exe: row.text(jobs::exe)?.unwrap_or_default().to_owned(),
        compression: row.text(jobs::compression)?.map(str::to_uppercase),
        region_bytes: [row.integer(jobs::job_bytes)?, row.integer(jobs::name_bytes)?],
    })
}

impl Preamble {
    pub(super) fn needs() -> impl Iterator<Item = Selection> {
        [&JOBS, &METADATA, &MOUNTS, &MODULES].into_iter().map(|table| table.all())
    }

    /// Takes the rows if they are its own, and says whether they were.
    pub(super) fn take(&mut self, table: &Table, rows: &RecordBatch) -> Result<bool> {
        let is_own = [&JOBS, &METADATA, &MOUNTS, &MODULES].iter().any(|own| ***own == *table);
        for row in Row::all(rows).take_while(|_| is_own) {
            let text = |name| row.text(name).map(|text| text.unwrap_or_default().to_owned());
            if *table == *JOBS {
                self.job = Some(read_job(&row)?);
            } else if *table == *METADATA {
                self.metadata.push((text("key")?, row.text(metadata::value)?.map(str::to_owned)));
            } else if *table == *MOUNTS {
                self.mounts.push((text("mount_point")?, text("fs_type")?, row.optional(mounts::device)?));
            } else {
                let (version, stored_bytes) =
                    (row.integer(modules::version)?, row.integer(modules::stored_bytes)?);
                self.modules.push(Listed {
                    name: text("module")?,
                    version,
                    stored_bytes,
                    is_incomplete: row.flag(modules::incomplete)?,
                });
            }
        }
        Ok(is_own)
    }

    pub(super) fn listed(&self, module: Module) -> Option<&Listed> {
        self.modules.iter().find(|listed| listed.name == module.name())
    }

    pub(super) fn text(&self, version: &str) -> Result<String, std::fmt::Error> {
        let mut text = format!("# darshan log version: {version}\n");
        let Some(job) = &self.job else { return Ok(text) };
        job.compression.iter().try_for_each(|method| writeln!(text, "# compression method: {method}"))?;
        writeln!(text, "# exe: {}\n# uid: {}\n# jobid: {}", printable(&job.exe), job.uid, job.job_id)?;
        for (key, [seconds, _]) in [("start_time", job.start), ("end_time", job.end)] {
            let local = DateTime::from_timestamp(seconds, 0).unwrap_or_default().with_timezone(&Local);
            writeln!(text, "# {key}: {seconds}\n# {key}_asci: {}", local.format("%a %b %e %T %Y"))?;
        }
        let decimals = if job.compression.is_some() { 4 } else { 0 };
        writeln!(text, "# nprocs: {}\n# run time: {:.decimals$}", job.nprocs, job.run_time.unwrap_or(-1.0))?;
        for (key, value) in self.metadata.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
            writeln!(text, "# metadata: {} = {}", printable(key), printable(value))?;
        }
        let mut mounts: Vec<_> = self.mounts.iter().collect();
        if job.compression.is_some() {
            let ([job_bytes, name_bytes], header_bytes) =
                (job.region_bytes, if version == "3.41" { 1328 } else { 360 });
            writeln!(text, "\n# Regions of the file\n# header: {header_bytes} bytes (uncompressed)")?;
            writeln!(
                text,
                "# job data: {job_bytes} bytes (compressed)\n# record table: {name_bytes} bytes (compressed)"
            )?;
            for Listed { name, version, stored_bytes, .. } in &self.modules {
                let title = name
                    .strip_prefix("SLOT_")
                    .map_or(format!("{name} module"), |slot| format!("<UNKNOWN> module (id {slot})"));
                writeln!(text, "# {title}: {stored_bytes} bytes (compressed), ver={version}")?;
            }
            mounts.sort_by_key(|(point, ..)| std::cmp::Reverse(point.len()));
        }
        writeln!(text, "\n# Mounts")?;
        for (point, fs_type, device) in mounts {
            let device = device.map(|device| format!(" {device}")).unwrap_or_default();
            writeln!(text, "# mount entry:{device}\t{}\t{}", printable(point), printable(fs_type))?;
        }
        Ok(text)
    }

    /// The comment lines that start a module's data. An incomplete module is refused unless it `may_be_incomplete`.
    pub(super) fn banner(&self, module: Module, may_be_incomplete: bool) -> Result<String> {
        let (name, is_incomplete) =
            (module.name(), self.listed(module).is_some_and(|listed| listed.is_incomplete));
        if is_incomplete && !may_be_incomplete {
            return Err(tracemill_core::Error::Invalid(format!(
                "Darshan ran out of room and left {name} records out; pass --show-incomplete to see the rest"
            )));
        }
        let warning = if is_incomplete {
            "# *WARNING*: Darshan ran out of room and left records of this module out.\n"
        } else {
            ""
        };
        Ok(format!("\n# {name} module data\n{warning}"))
    }
}
