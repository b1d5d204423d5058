use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use tracemill::diagnose::{self, Examiner, Grouping, Rules};
use tracemill::profile::{Detail, Profiles, Scaling};
use tracemill::{Error, Report};

use super::view::Extent;
use crate::Session;
use crate::guard::Product;
use crate::inputs::Inputs;
use crate::output::{Output, stdout, terminal};
use crate::session::{Opened, Prints};

#[derive(Args)]
pub(crate) struct Thresholds {
    /// A TOML file that changes the thresholds of the rules; `tracemill rules` prints them all
    #[arg(long, value_name = "FILE")]
    thresholds: Option<PathBuf>,
}

impl Thresholds {
    fn rules(&self) -> Result<Rules> {
        Ok(self.thresholds.as_deref().map(Rules::from_file).transpose()?.unwrap_or_default())
    }

    pub(super) fn examiner(&self, session: &Session<'_>) -> Result<Examiner> {
        Ok(Examiner::default().rules(self.rules()?).temp_dir(session.options.temp_dir()))
    }
}

/// Print the rules of `diagnose` with their thresholds, as a TOML file to edit
#[derive(Args)]
#[command(after_help = "Example: tracemill rules > site.toml")]
pub(crate) struct ListRules {
    #[command(flatten)]
    thresholds: Thresholds,
}

impl ListRules {
    pub(super) fn run(self) -> Result<()> {
        Ok(std::io::Write::write_all(&mut std::io::stdout(), self.thresholds.rules()?.to_toml().as_bytes())?)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Growth {
    /// The problem stays the same
    Strong,
    /// The problem grows with the workers
    Weak,
}

/// Show each run at a glance: its time, where that went, and its efficiencies or its I/O
#[derive(Args)]
#[command(after_help = "Example: tracemill summary profile.cubex job.darshan")]
pub(crate) struct Summary {
    #[command(flatten)]
    inputs: Inputs,

    /// Set each profile beside the run of its program that has the fewest workers and the same --param values
    #[arg(long, value_name = "KIND")]
    scaling: Option<Growth>,

    #[command(flatten)]
    extent: Extent,

    #[command(flatten)]
    output: Output,
}

impl Summary {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let view = self.extent.view(None)?;
        self.output.stream(|print| {
            let mut take = |runs: &[diagnose::Summary]| match self.output.is_table() {
                true => diagnose::write_summaries(runs, stdout()),
                false => print(self.output.rounded(&diagnose::summary(runs)?)?),
            };
            session.scan(&self.inputs, Prints::AsItGoes, |scan| {
                let Some(growth) = self.scaling else {
                    return Examiner::default().view(view).summarise(scan, take);
                };
                let ((profiles, report), mut scaling) =
                    (Profiles::read_in(scan, &view, Detail::Regions)?, Scaling::default());
                scaling.is_weak = growth == Growth::Weak;
                take(&scaling.summaries(&profiles)?).map(|()| report)
            })
        })
    }
}

/// Say why each run was slow: ranked findings, with the time at stake, the evidence and a remedy
#[derive(Args)]
#[command(
    after_help = "Examples:\n  tracemill diagnose job.darshan\n  tracemill diagnose lake --since 2026-11-01 --by user"
)]
pub(crate) struct Diagnose {
    #[command(flatten)]
    inputs: Inputs,

    /// Rank these by the core-hours at stake in all runs
    #[arg(long, value_name = "GROUP", value_parser = PossibleValuesParser::new(["code", "user", "program"]).try_map(|name| name.parse::<Grouping>()))]
    by: Option<Grouping>,

    /// With --by, in the `table` style, keep this many rows
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, requires = "by")]
    limit: usize,

    /// Write a Score-P filter file that leaves out the tiny regions whose measurement distorts the runs
    #[arg(long, value_name = "FILE")]
    scorep_filter: Option<PathBuf>,

    #[command(flatten)]
    thresholds: Thresholds,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    extent: Extent,
}

impl Diagnose {
    /// Also returns the tiny regions.
    fn diagnose(&self, session: &Session<'_>) -> Result<(Report, BTreeSet<String>)> {
        let examiner = self.thresholds.examiner(session)?.view(self.extent.view(None)?);
        match self.by {
            Some(grouping) => self.rank(&examiner, grouping, session),
            None => self.list(&examiner, session),
        }
    }

    fn list(&self, examiner: &Examiner, session: &Session<'_>) -> Result<(Report, BTreeSet<String>)> {
        let mut tiny = BTreeSet::new();
        let report = self.output.stream(|print| {
            let take = |diagnoses: &[diagnose::Diagnosis]| {
                tiny.extend(diagnoses.iter().flat_map(|diagnosis| diagnosis.tiny_regions.iter().cloned()));
                match self.output.is_table() {
                    true => diagnose::write_diagnoses(diagnoses, stdout()),
                    false => print(self.output.rounded(&diagnose::findings(diagnoses)?)?),
                }
            };
            session.scan(&self.inputs, Prints::AsItGoes, |scan| examiner.diagnose(scan, take))
        })?;
        Ok((report, tiny))
    }

    fn rank(
        &self,
        examiner: &Examiner,
        grouping: Grouping,
        session: &Session<'_>,
    ) -> Result<(Report, BTreeSet<String>)> {
        let (ranking, report) =
            session.scan(&self.inputs, Prints::AtTheEnd, |scan| examiner.rank(scan, grouping))?;
        session.mention_copies(&report);
        if self.output.is_table() {
            diagnose::write_ranking(&ranking, self.limit, terminal())?;
        } else {
            let [diagnosed, undiagnosed] = ranking.runs();
            session
                .remark(&format!("runs that were diagnosed: {diagnosed}; that could not be: {undiagnosed}"));
            self.output.print(&self.output.rounded(&ranking.table()?)?)?;
        }
        Ok((report, ranking.tiny_regions().map(str::to_owned).collect()))
    }

    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        let Some(path) = &self.scorep_filter else { return Ok(self.diagnose(session)?.0) };
        session.output(Some(path), &self.inputs, Product::Document, |Opened { out, .. }| {
            let (report, tiny) = self.diagnose(session)?;
            if tiny.is_empty() {
                session.remark("no tiny regions distort these runs, so the filter leaves nothing out");
            }
            out.write_all(diagnose::scorep_filter(tiny.iter().map(String::as_str)).as_bytes())
                .map_err(Error::Output)?;
            Ok(report)
        })
    }
}
