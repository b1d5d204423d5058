use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use tracemill::cube::{Flat, Routines};
use tracemill::tools::cube::{StatText, Study, StudyPlan};
use tracemill::{Error, Report};

use crate::destination::{Destination, check_folder};
use crate::inputs::Inputs;
use crate::output::{Output, stdout};
use crate::{Session, say};

const FORMAT: &str = "cube";

/// What Cube's own tools do
#[derive(Subcommand)]
pub(crate) enum Cube {
    Stat(Box<Stat>),
    Study(StudyArguments),
}

/// Print routines or a flat profile, as cube_stat does; with --as, as a table over any number of profiles
#[derive(Args)]
#[command(after_help = "Example: tracemill cube stat profile.cubex -p -t 10")]
pub(crate) struct Stat {
    #[command(flatten)]
    inputs: Inputs,

    /// The metrics' unique names [default: time]
    #[arg(short, value_name = "A,B", value_delimiter = ',')]
    m: Vec<String>,

    /// The routines' names or mangled names [default: the roots]
    #[arg(short, long, value_name = "A,B", value_delimiter = ',')]
    routines: Vec<String>,

    /// The N regions with the most exclusive time; `inf` for all
    #[arg(short, long, value_name = "N", value_parser = count, conflicts_with_all = ["routines", "spread"])]
    top: Option<usize>,

    /// Aligned columns instead of commas
    #[arg(short, long)]
    pretty: bool,

    /// The spread over locations, with exact quartiles
    #[arg(short = '%', long)]
    spread: bool,

    #[command(flatten)]
    output: Output,
}

fn count(text: &str) -> Result<usize> {
    Ok(if ["inf", "infinite", "unlimited"].contains(&text) { usize::MAX } else { text.parse()? })
}

/// Compare routines over a series of rank counts, from folders named <N>ranks
#[derive(Args)]
#[command(after_help = "Example: tracemill cube study results -o summary")]
pub(crate) struct StudyArguments {
    /// One such folder, or a folder of them
    #[arg(value_name = "DIR", default_value = ".")]
    results: PathBuf,

    /// The folder of the three CSVs, in which a rank count's rows are replaced
    #[arg(long, short, value_name = "OUT", default_value = ".")]
    output: PathBuf,

    /// The schemes, buckets and baseline, in TOML
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,

    /// Print the default plan, to start one from
    #[arg(long, exclusive = true)]
    print_plan: bool,

    /// Add the `other` bucket, the time without setup, and the mean and maximum per rank, all with nine decimals
    #[arg(long)]
    extended: bool,
}

impl Cube {
    pub(super) fn run(self, session: &Session<'_>) -> Result<Report> {
        match self {
            Self::Stat(stat) => stat.run(session),
            Self::Study(study) => study.run(session),
        }
    }
}

impl Stat {
    fn run(self, session: &Session<'_>) -> Result<Report> {
        let (rows, report) = match self.top {
            Some(limit) => session.aggregate(FORMAT, &self.inputs, Flat::new(self.m, Some(limit)))?,
            None => session.aggregate(FORMAT, &self.inputs, Routines::new(self.m, self.routines))?,
        };
        if self.output.is_chosen() {
            return self.output.print(&rows).map(|()| report);
        }
        ensure!(
            report.ok + report.partial <= 1,
            "this layout shows one profile, and there are several; add --as table or --as csv"
        );
        let text = StatText::new(self.pretty, stdout());
        match (self.top, self.spread) {
            _ if report.ok + report.partial == 0 => {}
            (Some(_), _) => text.flat(&rows)?,
            (None, true) => text.spread(&rows)?,
            (None, false) => text.routines(&rows)?,
        }
        Ok(report)
    }
}

impl StudyArguments {
    fn run(self, session: &Session<'_>) -> Result<Report> {
        let mut outcome = Report::default();
        if self.print_plan {
            return Ok(std::io::Write::write_all(&mut std::io::stdout(), StudyPlan::DEFAULT.as_bytes())
                .map(|()| outcome)?);
        }
        let text = self
            .plan
            .map(|path| std::fs::read_to_string(&path).with_context(|| path.display().to_string()))
            .transpose()?;
        check_folder(&self.output)?;
        let plan = StudyPlan::parse(text.as_deref().unwrap_or(StudyPlan::DEFAULT))?;
        let mut study = Study::open(&self.output, plan, self.extended)?;
        let read = |profile: &Path, routines, is_repeat| match is_repeat {
            false => session.aggregate(FORMAT, &profile.to_owned().into(), routines),
            true => Ok(session.scan_silently(profile)?.aggregate(routines)?),
        };
        outcome.failed = study.add_folder(&self.results, read, |remark| say(&remark))?;
        std::fs::create_dir_all(&self.output).map_err(Error::at(&self.output))?;
        for (path, text) in study.files()? {
            Destination::of(Some(path))?.write(|out| Ok(out.write_all(&text).map_err(Error::Output)?))?;
        }
        study.print(stdout())?;
        Ok(outcome)
    }
}
