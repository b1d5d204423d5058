//! The arguments that say what of a profile an analysis looks at.

use anyhow::{Result, ensure};
use clap::Args;
use tracemill::Report;
use tracemill::profile::{Coverage, Detail, Group, Profile, Profiles, Ranks, View};

use super::otf2::sparing;
use crate::Session;
use crate::inputs::Inputs;
use crate::session::Prints;

/// A fraction, from a number of percent.
pub(super) fn parse_percent(text: &str) -> Result<f64> {
    let percent: f64 = text.trim_end_matches('%').parse()?;
    ensure!(percent.is_finite() && percent >= 0.0, "expected a percentage such as 5%");
    ensure!(
        text.ends_with('%') || percent >= 1.0 || percent == 0.0,
        "write {percent}% or {}%, whichever is meant",
        100.0 * percent
    );
    Ok(percent / 100.0)
}

/// A part of a whole, from a number of percent.
pub(super) fn parse_share(text: &str) -> Result<f64> {
    let share = parse_percent(text)?;
    ensure!(share <= 1.0, "expected at most 100%");
    Ok(share)
}

#[derive(Args)]
#[command(next_help_heading = "View")]
pub(crate) struct ViewChoice {
    /// Such as time, visits, bytes or opens, or a source's own name for one [default: time]
    #[arg(long, short, value_name = "NAME")]
    pub(super) metric: Option<String>,

    #[command(flatten)]
    pub(super) extent: Extent,
}

/// The part of a profile or a trace that counts.
#[derive(Args)]
#[command(next_help_heading = "View")]
pub(crate) struct Extent {
    /// Only what happens inside this region; `*` stands for any text; can be repeated
    #[arg(long, value_name = "REGION")]
    focus: Vec<String>,

    /// Leave out this region and all that it calls, such as 'MPI_Init*'; can be repeated
    #[arg(long, value_name = "REGION")]
    without: Vec<String>,

    /// Only these ranks, such as 0-3,8
    #[arg(long, value_name = "LIST")]
    pub(super) ranks: Option<Ranks>,

    /// Take every CPU thread for a worker, and not only the first of each rank and those of OpenMP
    #[arg(long)]
    all_threads: bool,
}

fn warn_of_gaps(session: &Session<'_>, coverage: &Coverage, report: &Report) {
    if !session.options.metrics.is_empty() && !report.rows.keys().any(|table| table.starts_with("cube_")) {
        session.remark(
            "warning: --metrics is for Cube profiles, and there are none; --metric chooses what to show",
        );
    }
    coverage.warnings().iter().for_each(|warning| session.remark(&format!("warning: {warning}")));
    if let Some(first) = &coverage.first_twin {
        let count = coverage.twins;
        session.remark(&format!("note: runs that have both a profile and a trace: {count}. Each counts once, the first as {first}; `--format` chooses the other"));
    }
}

impl Extent {
    pub(super) fn view(&self, metric: Option<&str>) -> Result<View> {
        let mut view = View::of_metric(metric).ranks(self.ranks.clone().unwrap_or_default());
        view = self.focus.iter().try_fold(view, |view, region| view.focus(region))?;
        view = self.without.iter().try_fold(view, |view, region| view.without(region))?;
        Ok(if self.all_threads { view.all_threads() } else { view })
    }
}

impl ViewChoice {
    pub(super) fn view(&self) -> Result<View> {
        self.extent.view(self.metric.as_deref())
    }

    pub(super) fn is_about_profiles(&self) -> bool {
        let Extent { focus, without, all_threads, .. } = &self.extent;
        self.metric.is_some() || !focus.is_empty() || !without.is_empty() || *all_threads
    }

    pub(super) fn read(
        &self,
        session: &Session<'_>,
        inputs: &Inputs,
        detail: Detail,
    ) -> Result<(Vec<Profile>, Report)> {
        let (profiles, report) = self.read_side(session, inputs, detail)?;
        self.view()?.check_regions(&profiles)?;
        Ok((profiles, report))
    }

    pub(super) fn read_side(
        &self,
        session: &Session<'_>,
        inputs: &Inputs,
        detail: Detail,
    ) -> Result<(Vec<Profile>, Report)> {
        let view = self.view()?;
        let read = |scan| Profiles::read_side(sparing(scan, self.extent.ranks.as_ref(), None), &view, detail);
        let (profiles, report) = session.scan(inputs, Prints::AtTheEnd, read)?;
        warn_of_gaps(session, &Coverage::of(&profiles), &report);
        Ok((profiles, report))
    }

    pub(super) fn stream(
        &self,
        session: &Session<'_>,
        inputs: &Inputs,
        detail: Detail,
        take: impl FnMut(Group<'_>) -> tracemill::Result<()>,
    ) -> Result<Report> {
        let view = self.view()?;
        let (coverage, report) = session.scan(inputs, Prints::AsItGoes, |scan| {
            Profiles::stream(sparing(scan, self.extent.ranks.as_ref(), None), &view, detail, take)
        })?;
        warn_of_gaps(session, &coverage, &report);
        Ok(report)
    }
}
