//! Reads each run once for a summary, a diagnosis or a report.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use tracemill_aggregators::otf2::Waits;
use tracemill_core::{Aggregator, Catalog, Fold, Report, Result, Scan, Selection, SourceInfo, Table};

use crate::io::{self, OpenLog};
use crate::job::{self, Job};
use crate::read::{Open, Profiles};
use crate::trace::{self, OpenTrace};
use crate::twins::{Relation, Twins};
use crate::{Coverage, Detail, Diagnosis, Grouping, Profile, Ranking, Rules, Summary, View};

/// Runs are handed over in groups of about this size.
const GROUP_BYTES: usize = 2 << 20;

/// Sums up or diagnoses the runs of a scan, in parallel and in memory that does not grow with their number.
#[derive(Clone, Debug, Default)]
pub struct Examiner {
    pub(crate) view: View,
    pub(crate) rules: Arc<Rules>,
    waits: Waits,
}

/// Each needs as much of a run as the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Purpose {
    Summary,
    Diagnosis,
    Ranking,
    Report,
}

/// A Darshan log that has been read.
pub(crate) struct ExaminedJob {
    pub(crate) diagnosis: Diagnosis,
    /// For a report.
    pub(crate) pictures: Option<Box<OpenLog>>,
}

pub(crate) enum Examined {
    Job(Box<ExaminedJob>),
    Run(Box<Profile>),
}

impl Examined {
    fn source(&self) -> &SourceInfo {
        match self {
            Self::Job(job) => &job.diagnosis.summary.source,
            Self::Run(profile) => &profile.source,
        }
    }

    fn memory(&self) -> usize {
        /// Its source, its layers and a few findings.
        const PER_JOB: usize = 4096;
        match self {
            Self::Job(job) => PER_JOB + job.pictures.as_ref().map_or(0, |pictures| pictures.memory()),
            Self::Run(profile) => profile.memory(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Part {
    profile: Open,
    job: Option<Box<Job>>,
    pictures: Option<Box<OpenLog>>,
    trace: Option<Box<OpenTrace>>,
}

pub(crate) struct Examination {
    examiner: Examiner,
    purpose: Purpose,
    pub(crate) profiles: Profiles,
    of_jobs: Vec<Selection>,
    of_pictures: Vec<Selection>,
    of_traces: Vec<Selection>,
}

fn has(needs: &[Selection], table: &Table) -> bool {
    needs.iter().any(|needed| needed.table() == table)
}

impl Fold for Examination {
    type Part = Part;
    type Output = Option<Examined>;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok([&self.profiles.needs()?, &self.of_jobs, &self.of_pictures, &self.of_traces]
            .into_iter()
            .flatten()
            .cloned()
            .collect())
    }

    fn fold(&self, part: &mut Part, table: &Table, rows: &RecordBatch) -> Result<()> {
        if has(&self.of_pictures, table) {
            part.pictures.get_or_insert_default().fold(table, rows)?;
        }
        if has(&self.of_jobs, table) {
            let job = part.job.get_or_insert_default();
            return job.fold(table, rows).and_then(|()| self.profiles.request.check(job.memory()));
        }
        if has(&self.of_traces, table) {
            part.trace.get_or_insert_default().fold(
                &self.examiner.waits,
                self.purpose == Purpose::Report,
                table,
                rows,
            )?;
        }
        self.profiles.fold(&mut part.profile, table, rows)
    }

    fn end(
        &self,
        Part { profile, job, mut pictures, trace }: Part,
        source: &SourceInfo,
    ) -> Result<Option<Examined>> {
        if let Some(mut job) = job {
            job.finish();
            pictures.iter_mut().for_each(|pictures| pictures.add_storage(&job));
            let diagnosis = self.examiner.rules.of_job(Summary::of_job(source, &job), &job);
            return Ok(Some(Examined::Job(Box::new(ExaminedJob { diagnosis, pictures }))));
        }
        let Some(mut profile) = self.profiles.end(profile, source)? else { return Ok(None) };
        if let Some(trace) = trace.filter(|_| !source.status.is_damaged()) {
            profile.trace =
                Some(Box::new(trace.finish(&self.examiner.waits, &self.examiner.view, source)?));
        }
        Ok(Some(Examined::Run(Box::new(profile))))
    }

    fn memory(&self, examined: &Option<Examined>) -> usize {
        examined.as_ref().map_or(0, Examined::memory)
    }

    fn counts_copies(&self) -> bool {
        matches!(self.purpose, Purpose::Summary | Purpose::Diagnosis)
    }
}

impl Examiner {
    /// Looks only at this view of the profiles and traces. A Darshan log is taken whole.
    #[must_use]
    pub fn view(self, view: View) -> Self {
        Self { view, ..self }
    }

    /// Uses these rules in place of the default ones.
    #[must_use]
    pub fn rules(self, rules: Rules) -> Self {
        Self { rules: Arc::new(rules), ..self }
    }

    /// Sets where a long trace's messages are sorted. The default is the system's temporary folder.
    #[must_use]
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { waits: self.waits.temp_dir(folder), ..self }
    }

    pub(crate) fn examination<C: Catalog>(&self, scan: &Scan<C>, purpose: Purpose) -> Result<Examination> {
        let readable = |is_needed: bool, needs: Vec<Selection>| {
            Vec::from_iter(needs.into_iter().filter(|needed| is_needed && scan.reads(needed.table())))
        };
        let of_jobs = readable(true, job::needs(matches!(purpose, Purpose::Summary | Purpose::Report))?);
        let detail = if purpose == Purpose::Report { Detail::Chosen } else { Detail::Threads };
        let mut profiles = Profiles::with_view(scan, &self.view, detail)?;
        profiles.recipes.retain(|recipe| !recipe.needs.iter().any(|needed| has(&of_jobs, needed.table())));
        let of_pictures = readable(purpose == Purpose::Report, io::needs()?);
        let of_traces =
            readable(purpose >= Purpose::Diagnosis, trace::needs(&self.waits, purpose == Purpose::Report)?);
        Ok(Examination { examiner: self.clone(), purpose, profiles, of_jobs, of_pictures, of_traces })
    }

    fn stream<C: Catalog, T>(
        &self,
        scan: Scan<C>,
        purpose: Purpose,
        conclude: impl Fn(Examined) -> T,
        mut take: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<Report> {
        let (mut coverage, mut twins, mut group, mut bytes) =
            (Coverage::default(), Twins::default(), Vec::new(), 0);
        let examination = self.examination(&scan, purpose)?;
        let report = scan.for_each(examination, |source, examined| {
            let Some(examined) = examined else { return Ok(()) };
            if let Examined::Run(profile) = &examined {
                coverage.add(profile);
            }
            match (twins.relate(&source, group.iter().map(Examined::source)), examined) {
                (Relation::New, examined) => {
                    if bytes >= GROUP_BYTES {
                        bytes = 0;
                        take(&Vec::from_iter(group.drain(..).map(&conclude)))?;
                    }
                    bytes += examined.memory();
                    group.push(examined);
                }
                (Relation::Twin(position), Examined::Run(twin)) => {
                    if let Examined::Run(profile) = &mut group[position] {
                        profile.join_twin(*twin);
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        coverage.check_regions(&self.view)?;
        take(&Vec::from_iter(group.into_iter().map(conclude))).map(|()| report)
    }

    /// Gives `take` the summaries of a few runs at a time, in the scan's order. It is called at least once.
    pub fn summarise<C: Catalog>(
        &self,
        scan: Scan<C>,
        take: impl FnMut(&[Summary]) -> Result<()>,
    ) -> Result<Report> {
        let conclude = |examined| match examined {
            Examined::Job(job) => job.diagnosis.summary,
            Examined::Run(profile) => Summary::of(&profile),
        };
        self.stream(scan, Purpose::Summary, conclude, take)
    }

    /// Gives `take` the diagnoses of a few runs at a time, in the scan's order. It is called at least once.
    pub fn diagnose<C: Catalog>(
        &self,
        scan: Scan<C>,
        take: impl FnMut(&[Diagnosis]) -> Result<()>,
    ) -> Result<Report> {
        self.stream(scan, Purpose::Diagnosis, |examined| self.diagnosis_of(examined), take)
    }

    /// Ranks the groups of all runs by the core-hours at stake. A run counts once, however many copies of it there are.
    pub fn rank<C: Catalog>(&self, scan: Scan<C>, grouping: Grouping) -> Result<(Ranking, Report)> {
        let mut ranking = Ranking::by(grouping);
        let add = |diagnoses: &[Diagnosis]| {
            diagnoses.iter().for_each(|diagnosis| ranking.add(diagnosis));
            Ok(())
        };
        let report = self.stream(scan, Purpose::Ranking, |examined| self.diagnosis_of(examined), add)?;
        Ok((ranking, report))
    }

    fn diagnosis_of(&self, examined: Examined) -> Diagnosis {
        match examined {
            Examined::Job(job) => job.diagnosis,
            Examined::Run(profile) => self.rules.of_profile(&profile),
        }
    }
}
