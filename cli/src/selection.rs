//! The arguments that choose among the sources.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use tracemill::Criteria;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Selection")]
pub(crate) struct Selection {
    /// Only runs that began on this day or later, in UTC, such as 2026-11-30, or 2026-11 for a month
    #[arg(long, value_name = "DATE")]
    since: Option<String>,

    /// Only runs that began up to the end of this day or month
    #[arg(long, value_name = "DATE")]
    until: Option<String>,

    /// Only the runs of this user; can be repeated
    #[arg(long, value_name = "NAME|UID")]
    user: Vec<String>,

    /// Only this job; can be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',', allow_negative_numbers = true)]
    job: Vec<i64>,

    /// Only the runs whose executable's base name matches, such as 'vasp*'; can be repeated
    #[arg(long, value_name = "GLOB")]
    program: Vec<String>,

    /// Only the files and members that match, such as '*.darshan' or '2024/12'; can be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,

    /// Not the files, folders and members that match; can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl Selection {
    pub(crate) fn criteria(&self) -> Result<Criteria> {
        let mut criteria = self.user.iter().fold(Criteria::default(), Criteria::user);
        criteria = self.job.iter().copied().fold(criteria, Criteria::job);
        criteria = self.since.iter().try_fold(criteria, |criteria, date| criteria.since(date))?;
        criteria = self.until.iter().try_fold(criteria, |criteria, date| criteria.until(date))?;
        criteria = self.program.iter().try_fold(criteria, |criteria, glob| criteria.program(glob))?;
        criteria = self.include.iter().try_fold(criteria, |criteria, glob| criteria.include(glob))?;
        Ok(self.exclude.iter().try_fold(criteria, |criteria, glob| criteria.exclude(glob))?)
    }

    pub(crate) fn has_globs(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty()
    }

    /// With the options of `common` that it lacks. Exclusions add up.
    fn or(self, common: &Self) -> Self {
        fn either<T: Clone>(own: Vec<T>, common: &[T]) -> Vec<T> {
            if own.is_empty() { common.to_vec() } else { own }
        }
        Self {
            since: self.since.or_else(|| common.since.clone()),
            until: self.until.or_else(|| common.until.clone()),
            user: either(self.user, &common.user),
            job: either(self.job, &common.job),
            program: either(self.program, &common.program),
            include: either(self.include, &common.include),
            exclude: [self.exclude, common.exclude.clone()].concat(),
        }
    }
}

/// A selection for both sides of a comparison, and the same options for each alone, as in `--baseline-job`.
pub(crate) struct Sides {
    pub(crate) baseline: Selection,
    pub(crate) candidate: Selection,
}

fn of_side(matches: &ArgMatches, side: &str) -> Selection {
    fn values<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, side: &str, name: &str) -> Vec<T> {
        matches.get_many(&format!("{side}-{name}")).into_iter().flatten().cloned().collect()
    }
    let texts = |name| values::<String>(matches, side, name);
    Selection {
        since: texts("since").pop(),
        until: texts("until").pop(),
        user: texts("user"),
        job: values(matches, side, "job"),
        program: texts("program"),
        include: texts("include"),
        exclude: texts("exclude"),
    }
}

impl FromArgMatches for Sides {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let common = Selection::from_arg_matches(matches)?;
        Ok(Self {
            baseline: of_side(matches, "baseline").or(&common),
            candidate: of_side(matches, "candidate").or(&common),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|sides| *self = sides)
    }
}

impl Args for Sides {
    fn augment_args(command: Command) -> Command {
        let common = Selection::augment_args(Command::new("selection"));
        let for_side = |side: &str, option: &Arg| {
            let name = format!("{side}-{}", option.get_id());
            option.clone().id(&name).long(name).action(ArgAction::Append).hide(true)
        };
        let sides = ["baseline", "candidate"]
            .into_iter()
            .flat_map(|side| common.get_arguments().map(move |option| for_side(side, option)));
        Selection::augment_args(command).args(sides)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
