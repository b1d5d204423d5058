//! The rules for Darshan logs. Each picks files and parts of their time, and its bound is what those cost one rank.

mod accesses;
mod lustre;
mod metadata;
mod mpiio;
mod picked;
mod placement;
mod ranks;

use self::picked::{Case, IoRule};
use super::finding::{Finding, Note, Scale, Severity, ranked};
use super::rule::Tunable;
use crate::job::Job;
use crate::job::layer::Layer;
use crate::show::words::{bytes, percent, seconds};
use crate::summary::IoTime;

#[derive(Debug)]
pub(super) struct IoRules(Vec<Box<dyn IoRule>>);

impl Default for IoRules {
    /// Causes come before their symptoms.
    fn default() -> Self {
        Self(vec![
            Box::new(lustre::SlowTarget::DEFAULT),
            Box::new(mpiio::IndependentMpiIo::DEFAULT),
            Box::new(mpiio::ReadModifyWrite::DEFAULT),
            Box::new(accesses::RandomAccess::DEFAULT),
            Box::new(accesses::StridedAccess::DEFAULT),
            Box::new(accesses::SmallWrites::DEFAULT),
            Box::new(accesses::SmallReads::DEFAULT),
            Box::new(accesses::FrequentSync::DEFAULT),
            Box::new(lustre::SingleStripe::DEFAULT),
            Box::new(accesses::MisalignedWrites::DEFAULT),
            Box::new(mpiio::CollectiveWait::DEFAULT),
            Box::new(ranks::OneRankIo::DEFAULT),
            Box::new(ranks::Straggler::DEFAULT),
            Box::new(accesses::RepeatedReads::DEFAULT),
            Box::new(metadata::NeedlessSeeks::DEFAULT),
            Box::new(metadata::RepeatedOpens::DEFAULT),
            Box::new(metadata::ManyFiles::DEFAULT),
            Box::new(metadata::SlowMetadata::DEFAULT),
            Box::new(placement::BulkStdio::DEFAULT),
            Box::new(placement::NfsData::DEFAULT),
        ])
    }
}

impl IoRules {
    pub(super) fn sections(&mut self) -> impl Iterator<Item = &mut dyn Tunable> {
        self.0.iter_mut().map(|rule| &mut **rule as _)
    }

    pub(super) fn findings(&self, job: &Job, io: &IoTime, run_time: f64, scale: &Scale) -> Vec<Finding> {
        // No bound is above the I/O time, and most jobs have next to none.
        if scale.severity(io.seconds, run_time).is_none() {
            return Vec::new();
        }
        let excused = self.0.iter().flat_map(|rule| rule.excused_reads(job)).collect();
        let case = Case { job, excused, has_all_of_posix: !job.is_incomplete(Layer::Posix) };
        let mut findings = Vec::new();
        for rule in &self.0 {
            let Some(mut raised) = rule.apply(&case) else { continue };
            raised.bound = raised.bound.min(io.seconds);
            findings.extend(scale.judge(&**rule, raised, run_time));
        }
        findings.iter_mut().filter(|_| io.has_overlap).for_each(|finding| finding.severity = Severity::Low);
        ranked(findings)
    }
}

/// For a job that spends much of its time in I/O, and does nothing wrong there.
pub(super) fn io_bound(io: &IoTime, run_time: f64, findings: &[Finding], scale: &Scale) -> Option<Note> {
    let is_heavy = scale.severity(io.seconds, run_time) == Some(Severity::High) && !io.has_overlap;
    (is_heavy && findings.iter().all(|finding| finding.severity == Severity::Low)).then(|| Note {
        code: "io-bound",
        text: format!(
            "I/O takes up to {} ({} of the run), and no rule explains it. The job moves {} at {}/s; to gain more, move less, or do it less often.",
            seconds(io.seconds),
            percent(io.seconds / run_time),
            bytes(io.bytes()),
            bytes(io.bytes() / io.seconds),
        ),
    })
}
