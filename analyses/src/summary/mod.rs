//! A run at a glance.

mod table;

use tracemill_core::{Diagnostic, Severity, SourceInfo};

pub use self::table::summary;
use crate::job::Job;
use crate::job::cost::{EVERYTHING, METADATA, READS, WRITES, bound};
use crate::job::layer::{Counters, Layer, READ, WRITE};
use crate::model::{Breakdown, Class, Profile};
use crate::show::words::{counted, seconds};

/// What a job did in one layer.
#[derive(Clone, Debug)]
pub(crate) struct LayerUse {
    pub(crate) layer: Layer,
    /// Its files, and for HDF5 and PnetCDF also their datasets and variables.
    pub(crate) names: u64,
    pub(crate) counters: Counters,
    /// The most that one rank can have spent in it.
    pub(crate) seconds: f64,
}

/// A job's I/O. Each time is the most that one rank can have spent, so the parts can add up to more than the whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IoTime {
    /// In MPI-IO, POSIX and STDIO, with what one does for another counted once.
    pub seconds: f64,
    /// In reading.
    pub read_s: f64,
    /// In writing and syncing.
    pub write_s: f64,
    /// In opens, stats, seeks and closes.
    pub metadata_s: f64,
    /// By the same calls.
    pub bytes_read: f64,
    /// By the same calls.
    pub bytes_written: f64,
    /// From the top down.
    pub(crate) layers: Vec<LayerUse>,
    /// Whether a rank's threads have spent more time together than the run took.
    pub(crate) has_overlap: bool,
}

impl IoTime {
    fn of(job: &Job) -> Self {
        /// An old log's run time is in whole seconds.
        const SLACK: [f64; 2] = [1.1, 1.0];
        let run_time = job.run_time.unwrap_or(f64::INFINITY);
        let use_of = |layer: Layer| {
            let files = || job.files.iter().filter(move |file| file.layer == layer);
            let mut counters = files().next().map(|_| Counters::default())?;
            files().for_each(|file| counters.add(&file.counters));
            let seconds = bound(files().map(|file| (file, EVERYTHING))).min(run_time);
            Some(LayerUse { layer, names: files().count() as u64, counters, seconds })
        };
        let [bytes_read, bytes_written] = [READ, WRITE].map(|direction| {
            job.top_files().fold(0.0, |sum, file| sum + file.counters.bytes[direction].max(0.0))
        });
        let [seconds, read_s, write_s, metadata_s] =
            [EVERYTHING, READS, WRITES, METADATA].map(|parts| job.time_in(parts));
        let (layers, has_overlap) = (
            Layer::ALL.into_iter().filter_map(use_of).collect(),
            job.longest_sum_of_a_rank() > SLACK[0] * run_time + SLACK[1],
        );
        Self { seconds, read_s, write_s, metadata_s, bytes_read, bytes_written, layers, has_overlap }
    }

    pub(crate) fn bytes(&self) -> f64 {
        self.bytes_read + self.bytes_written
    }

    /// The bytes of all ranks over the I/O time.
    pub fn rate(&self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.bytes() / self.seconds)
    }
}

/// A run beside the one of its series that has the fewest workers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Growth {
    /// The location of that one.
    pub reference: String,
    /// Whether the work was taken to grow with the workers.
    pub is_weak: bool,
    /// The useful time of the reference over this run's: in all if the scaling is strong, and else of the mean worker.
    pub computation_scalability: f64,
    /// That times the parallel efficiency.
    pub global_efficiency: f64,
}

/// One run: a profile, a trace or a Darshan log.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Where it is from.
    pub source: SourceInfo,
    /// Its processes.
    pub ranks: Option<u64>,
    /// Its threads that were meant to compute, if the format tells.
    pub workers: Option<u64>,
    /// How long it took.
    pub runtime_s: Option<f64>,
    /// Of a profile or a trace.
    pub breakdown: Option<Breakdown>,
    /// Of a log.
    pub io: Option<IoTime>,
    /// Of a run in a series.
    pub growth: Option<Growth>,
    /// Why it has neither a breakdown nor an I/O time.
    pub refusal: Option<String>,
    /// What limits the figures.
    pub remarks: Vec<String>,
    /// The regions of the view's focus, and all that the view leaves out in words.
    pub(crate) focus: Option<String>,
    pub(crate) narrowed: Option<String>,
    pub(crate) twin: Option<String>,
}

/// A scan of raw logs does not open the modules that it has no use for, and a dataset must give the same answer.
fn lacks_counters(source: &SourceInfo) -> bool {
    const UNUSED: [&str; 8] = ["APMPI", "APXC", "BG/Q", "DAOS", "DXT_MPIIO", "DXT_POSIX", "HEATMAP", "MDHIM"];
    let is_harmless = |error: &Diagnostic| {
        error.code == "malformed" && error.part.as_deref().is_some_and(|part| UNUSED.contains(&part))
    };
    let mut errors =
        source.diagnostics.iter().filter(|problem| problem.severity == Severity::Error).peekable();
    source.status.is_damaged() && (errors.peek().is_none() || !errors.all(is_harmless))
}

/// The costliest file of MPI-IO whose records Darshan has left out of POSIX, and its time. Most rules need both.
fn unexplained_file(job: &Job) -> Option<(&str, f64)> {
    const LEAST_RECORDED: f64 = 0.5;
    const LEAST_SHARE_OF_RUN: f64 = 0.05;
    let run_time = job.run_time.filter(|_| job.is_incomplete(Layer::Posix))?;
    let recorded = |file| job.as_seen_by(Layer::Posix, file).map_or(0.0, |below| below.counters.all_bytes());
    let lacking = job
        .in_layers(&[Layer::MpiIo])
        .filter(|file| recorded(file) < LEAST_RECORDED * file.counters.all_bytes());
    let times = lacking.map(|file| (job.name(file), bound([(file, EVERYTHING)]).min(run_time)));
    times.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, time)| *time >= LEAST_SHARE_OF_RUN * run_time)
}

impl Summary {
    /// That of a profile that was read with [`Detail::Regions`](crate::Detail::Regions) or its threads.
    pub fn of(profile: &Profile) -> Self {
        let breakdown = profile.breakdown();
        let mut remarks = profile.limits();
        if let Ok(breakdown) = breakdown {
            let lacks_mpi = breakdown.ranks > 1 && !profile.has_mpi;
            let has_gpus = breakdown.in_class(Class::GpuApi) > 0.0
                || profile.chosen().is_some_and(|time| time.total.gpu > 0.0);
            let limits = [
                (lacks_mpi, "it has several ranks and no MPI calls, so any waiting counts as computation"),
                (
                    has_gpus,
                    "the efficiencies are those of the host alone, for which waiting for a GPU is lost time",
                ),
                (
                    profile.has_throttled_mpi,
                    "TAU stopped timing some MPI calls, whose later time counts as computation",
                ),
            ];
            remarks
                .extend(limits.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()));
        }
        Self {
            source: profile.source.clone(),
            ranks: profile.ranks,
            workers: profile.workers,
            runtime_s: breakdown.ok().map(|breakdown| breakdown.runtime_s),
            breakdown: breakdown.ok(),
            refusal: breakdown.err().map(str::to_owned),
            remarks: if breakdown.is_ok() { remarks } else { Vec::new() },
            focus: profile.focus.clone(),
            narrowed: profile.narrowed.clone(),
            twin: profile.twin.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn of_job(source: &SourceInfo, job: &Job) -> Self {
        let io = IoTime::of(job);
        let incomplete =
            Layer::ALL.into_iter().filter(|&layer| layer.is_judged() && job.is_incomplete(layer));
        let mut remarks: Vec<_> = incomplete
            .map(|layer| format!("Darshan left out records of {}, so the figures are too low", layer.name()))
            .collect();
        remarks.extend(unexplained_file(job).map(|(name, time)| {
            format!("POSIX has too few of the records of {name} to tell why a rank spends up to {} on it in MPI-IO", seconds(time))
        }));
        remarks.extend((job.suspect_records > 0).then(|| {
            format!(
                "{} with negative bytes or times had to be left out, so the sums are too low",
                counted(job.suspect_records, "record")
            )
        }));
        remarks.extend(io.has_overlap.then(|| {
            "threads do I/O at the same time, so the times are no wall time, and no finding is above low"
                .to_owned()
        }));
        let is_traced_only = job.has_trace && job.in_layers(&[Layer::Posix, Layer::MpiIo]).next().is_none();
        remarks.extend(is_traced_only.then(|| {
            "the log has a trace without its counters, and the figures and the rules need those".to_owned()
        }));
        remarks
            .extend(job.has_daos.then(|| "the I/O time and the findings leave out DFS and DAOS".to_owned()));
        let refusal = lacks_counters(source).then(|| "the log is damaged".to_owned());
        let ranks = Some(job.ranks as u64).filter(|&ranks| ranks > 0);
        Self {
            source: source.clone(),
            ranks,
            runtime_s: job.run_time,
            io: refusal.is_none().then_some(io),
            refusal,
            remarks,
            ..Self::default()
        }
    }
}
