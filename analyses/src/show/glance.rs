//! A run at a glance, in words and for a terminal.

use std::io::Write;

use tracemill_core::{Error, Result};
use tracemill_sinks::printable;

use super::grid::Grid;
use super::words::{about_twin, bytes, counted, date, number, percent, seconds};
use crate::job::layer::{READ, WRITE};
use crate::model::{Breakdown, Class, Efficiency};
use crate::summary::{IoTime, Summary};

/// What people call the parts of a worker's time, and the classes in each.
pub(super) const PARTS: [(&str, &[Class]); 6] = [
    ("computation", &[Class::Computation]),
    ("MPI", &[Class::Mpi]),
    ("OpenMP", &[Class::OpenMp]),
    ("I/O", &[Class::Io, Class::MpiIo]),
    ("GPU calls", &[Class::GpuApi]),
    ("other runtimes", &[Class::OtherRuntime]),
];

type Factor = fn(Efficiency) -> f64;

/// Each with its name.
pub(super) const FACTORS: [(&str, Factor); 3] = [
    ("parallel efficiency", |factors| factors.parallel),
    ("load balance", |factors| factors.load_balance),
    ("communication efficiency", |factors| factors.communication),
];

impl Breakdown {
    /// The seconds of the mean worker in each of the [`PARTS`], and then its idle ones.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let sums = PARTS
            .map(|(name, classes)| (name, classes.iter().map(|&class| self.in_class(class)).sum::<f64>()));
        sums.into_iter().chain([("idle", self.idle_s)]).map(|(name, sum)| (name, sum / self.workers as f64))
    }
}

impl Summary {
    /// Who ran what and when, as far as the source tells.
    pub(super) fn provenance(&self) -> Option<String> {
        let known = &self.source.provenance;
        let user = known.user.as_ref().map(|user| format!("user {user}"));
        let parts = [
            known.program.clone(),
            known.job.map(|job| format!("job {job}")),
            user,
            known.started.and_then(date),
        ];
        parts.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))
    }

    /// Such as `30.1 s elapsed on 8 ranks with 32 workers; parallel efficiency 0.85`.
    fn in_a_line(&self) -> Option<String> {
        let mut line = self
            .runtime_s
            .map_or_else(|| "an unknown time".to_owned(), |time| format!("{} elapsed", seconds(time)));
        line.extend(self.narrowed.as_ref().map(|narrowed| format!(" {narrowed},")));
        line += &format!(" on {}", counted(self.ranks.filter(|_| self.refusal.is_none())?, "rank"));
        line.extend(
            self.workers
                .filter(|_| self.workers > self.ranks)
                .map(|workers| format!(" with {}", counted(workers, "worker"))),
        );
        line.extend(
            self.breakdown
                .and_then(|all| all.efficiency)
                .map(|factors| format!("; parallel efficiency {:.2}", factors.parallel)),
        );
        if let Some(io) = &self.io {
            line += &format!("; I/O time up to {}", seconds(io.seconds));
            line.extend(self.runtime_s.map(|whole| format!(" ({})", percent(io.seconds / whole))));
            line += &format!("\n{} read and {} written", bytes(io.bytes_read), bytes(io.bytes_written));
            line.extend(io.rate().filter(|&rate| rate > 0.0).map(|rate| format!(", at {}/s", bytes(rate))));
        }
        Some(line)
    }

    /// The lines that every text about a run begins with.
    pub(super) fn heading(&self) -> Vec<String> {
        let facts = self.in_a_line().unwrap_or_default();
        let lines = [self.source.location()]
            .into_iter()
            .chain(self.provenance())
            .chain(facts.lines().map(str::to_owned));
        lines.chain(self.twin.as_deref().map(about_twin)).map(|line| printable(&line).into_owned()).collect()
    }
}

fn describe_run(breakdown: &Breakdown) -> Vec<String> {
    const BAR_WIDTH: f64 = 40.0;
    let mut grid = Grid::new(["mean worker", "time", "share", ""]);
    for (name, time) in breakdown.parts().filter(|&(_, time)| time > 1e-6 * breakdown.runtime_s) {
        let share = time / breakdown.runtime_s;
        grid.add([
            name.to_owned(),
            seconds(time),
            percent(share),
            "█".repeat((BAR_WIDTH * share.min(1.0)).round() as usize),
        ]);
    }
    let mut lines: Vec<_> = [String::new()].into_iter().chain(grid.lines()).collect();
    lines.extend((breakdown.gpu_kernel_s > 0.0).then(|| {
        format!("Meanwhile, the GPUs' kernels ran for {} in all.", seconds(breakdown.gpu_kernel_s))
    }));
    let mut grid = Grid::new(["1 is best", "in all", "MPI", "OpenMP", ""]);
    for (name, factor) in FACTORS.into_iter().filter(|_| breakdown.efficiency.is_some()) {
        let [all, mpi, openmp] = [breakdown.efficiency, breakdown.mpi, breakdown.openmp]
            .map(|all| all.map(|all| format!("{:.2}", factor(all))).unwrap_or_default());
        grid.add([name.to_owned(), all, mpi, openmp, String::new()]);
    }
    lines.extend([String::new()].into_iter().chain(grid.lines()).filter(|_| !grid.is_empty()));
    lines
}

fn describe_job(io: &IoTime) -> Vec<String> {
    if io.layers.is_empty() {
        return vec!["The log has no counters of any file.".to_owned()];
    }
    let [read, write, metadata] = [io.read_s, io.write_s, io.metadata_s].map(seconds);
    let mut grid = Grid::new(["layer", "time", "read", "written", "reads", "writes", "opens", ""]);
    for used in &io.layers {
        let counters = &used.counters;
        let [read, written] = counters.bytes.map(bytes);
        let [reads, writes, opens] =
            [counters.calls[READ], counters.calls[WRITE], counters.opens].map(number);
        grid.add([
            used.layer.name().to_owned(),
            seconds(used.seconds),
            read,
            written,
            reads,
            writes,
            opens,
            String::new(),
        ]);
    }
    let parts = format!(
        "The most that a rank can have spent: reading {read}, writing {write}, metadata {metadata}. These bounds can overlap."
    );
    let overlap = (io.layers.len() > 1).then(|| "A layer includes what those below it do for it. The heading counts a file's bytes in MPI-IO if it went through that.".to_owned());
    [parts, String::new()].into_iter().chain(grid.lines()).chain(overlap).collect()
}

/// Writes each run's time, where it went, and its efficiencies.
pub fn write_summaries(runs: &[Summary], mut out: impl Write) -> Result<()> {
    for run in runs {
        let mut lines = run.heading();
        lines.extend(
            run.refusal.iter().map(|reason| printable(&format!("No summary: {reason}.")).into_owned()),
        );
        lines.extend(run.breakdown.iter().flat_map(describe_run).chain(run.io.iter().flat_map(describe_job)));
        if let Some(growth) = &run.growth {
            let (scalability, global) = (growth.computation_scalability, growth.global_efficiency);
            lines.push(format!(
                "Computation scalability {scalability:.2} and global efficiency {global:.2}, beside {}",
                printable(&growth.reference)
            ));
        }
        lines.extend(run.remarks.iter().map(|remark| format!("note: {}", printable(remark))));
        writeln!(out, "{}\n", lines.join("\n")).map_err(Error::Output)?;
    }
    out.flush().map_err(Error::Output)
}
