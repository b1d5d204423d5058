//! One page that shows what the inputs hold, and needs nothing else to be shown.

mod answer;
mod charts;
mod flame;
mod io;
mod runs;
mod trace;

use std::io::Write;

use crate::survey::{PICTURED_RUNS, Survey, place_of};
use crate::{Examiner, Scaling, View};
use minijinja::{AutoEscape, Environment, Value, context};
use tracemill_core::{Catalog, Error, Report, Result, Scan};

use tracemill_sinks::printable;

const LISTED_RUNS: usize = 200;
const MOST_NAME_CHARACTERS: usize = 400;

/// Text from an input, cut to a length that a page can show. The template escapes it.
fn label(text: &str) -> String {
    let cut = text.char_indices().nth(MOST_NAME_CHARACTERS).map(|(end, _)| format!("{}…", &text[..end]));
    printable(cut.as_deref().unwrap_or(text)).into_owned()
}

/// Locations without the folders that all of them share.
fn short_names(locations: &[String]) -> Vec<String> {
    let first = locations.first().map_or("", String::as_str);
    let ends = first.match_indices('/').map(|(slash, _)| slash + 1);
    let shared: Vec<_> =
        ends.take_while(|&end| locations.iter().all(|other| other.starts_with(&first[..end]))).collect();
    // A lone `profile.cubex` says little without its folder.
    let start = shared.iter().rev().nth(usize::from(locations.len() == 1)).copied().unwrap_or(0);
    locations.iter().map(|location| label(&location[start..])).collect()
}

/// A report on some inputs.
#[derive(Debug)]
pub struct Page {
    survey: Survey,
    report: Report,
}

impl Page {
    /// Runs the scan. Profiles are shown in `metric`, or else in time.
    pub fn read<C: Catalog>(scan: Scan<C>, metric: Option<&str>) -> Result<Self> {
        Self::read_with(scan, &Examiner::default().view(View::of_metric(metric)))
    }

    /// Like [`read`](Self::read), with the view and the rules of `examiner`.
    pub fn read_with<C: Catalog>(scan: Scan<C>, examiner: &Examiner) -> Result<Self> {
        Survey::read(scan, examiner).map(|(survey, report)| Self { survey, report })
    }

    /// The account of the scan.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Writes the HTML. Several runs get curves by `scaling`, or a note that says why they cannot.
    pub fn write(&self, title: &str, scaling: &Scaling, mut out: impl Write) -> Result<()> {
        let (profiles, Survey { diagnoses, pictured, io, rankings, .. }) =
            (&self.survey.runs.profiles, &self.survey);
        let mut shown: Vec<_> = profiles
            .iter()
            .enumerate()
            .filter_map(|(position, profile)| Some((position, profile, profile.chosen()?)))
            .collect();
        shown.sort_by_key(|(_, profile, _)| place_of(profile));
        let names =
            short_names(&shown.iter().map(|(_, profile, _)| profile.source.location()).collect::<Vec<_>>());
        let mut runs = Vec::new();
        for (&(position, profile, metric), name) in shown.iter().zip(&names) {
            let is_pictured = pictured.iter().take(PICTURED_RUNS).any(|&other| other == position);
            if is_pictured || runs.len() < LISTED_RUNS {
                runs.push(runs::run(name, profile, metric, &diagnoses[position], is_pictured)?);
            }
        }
        let has_several = rankings[0].runs().iter().sum::<u64>() > 1;
        let study = (shown.len() > 1).then(|| scaling.study(profiles));
        let damaged = self.report.damaged.iter().map(|source| {
            context!(name => label(&source.location()), problem => source.diagnostics.first().map(|problem| label(&problem.to_string())))
        });
        let content = context! {
            title => label(title),
            version => env!("CARGO_PKG_VERSION"),
            sources => self.report.sources(),
            damaged_count => self.report.partial + self.report.failed,
            damaged => damaged.collect::<Vec<_>>(),
            unlisted => shown.len() - runs.len(),
            runs,
            rankings => has_several.then(|| rankings.each_ref().map(answer::ranking)),
            scaling => study.as_ref().and_then(|study| study.as_ref().ok()).map(runs::study).transpose()?,
            no_scaling => study.and_then(Result::err).map(|reason| label(&reason.to_string())),
            io => (io.logs > 0).then(|| io::section(io)).transpose()?,
            style => Value::from_safe_string(include_str!("page.css").to_owned()),
            script => Value::from_safe_string(include_str!("page.js").to_owned()),
        };
        let mut templates = Environment::new();
        templates.set_auto_escape_callback(|_| AutoEscape::Html);
        templates.set_trim_blocks(true);
        let page = templates
            .render_str(concat!(include_str!("parts.html"), include_str!("page.html")), content)
            .map_err(|error| Error::Invalid(error.to_string()))?;
        out.write_all(page.as_bytes()).and_then(|()| out.flush()).map_err(Error::Output)
    }
}
