//! What a report shows, gathered in one pass.

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Catalog, Fold, Report, Result, Scan, Selection, SourceInfo, Table};

use crate::draft::Request;
use crate::io::{self, IoSummary, OpenLog};
use crate::read::{Gathered, Open, Profiles};
use crate::{Coverage, Detail, Profile, View};

/// More runs than this are only listed, so their call paths are not kept.
pub(crate) const PICTURED_RUNS: usize = 12;

/// The order in which a report shows runs. Ties keep that of the scan.
pub(crate) fn place_of(profile: &Profile) -> impl Ord + use<> {
    (profile.source.format.clone(), profile.ranks, profile.workers)
}

/// Makes a summary of each Darshan log, and a profile of every other source.
struct Survey {
    profiles: Profiles,
    io: Vec<Selection>,
}

enum Surveyed {
    Log(Box<OpenLog>),
    Other(Box<Profile>),
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub(crate) runs: Gathered,
    pub(crate) io: IoSummary,
    /// The positions of the profiles that are to be pictured, as far as the scan has come.
    pictured: Vec<usize>,
}

impl Findings {
    /// Runs the scan.
    pub(crate) fn read<C: Catalog>(scan: Scan<C>, view: &View) -> Result<(Self, Report)> {
        let (mut profiles, mut io) = (Profiles::with_view(&scan, view, Detail::Chosen)?, io::needs()?);
        io.retain(|needed| scan.reads(needed.table()));
        let is_io = |needed: &Selection| io.iter().any(|other| other.table() == needed.table());
        profiles.recipes.retain(|recipe| !recipe.needs.iter().any(is_io));
        let (request, mut findings) = (profiles.request.clone(), Self::default());
        let report = scan.for_each(Survey { profiles, io }, |source, surveyed| {
            match surveyed {
                Some(Surveyed::Log(log)) => findings.io.add(&source, *log),
                Some(Surveyed::Other(profile)) => findings.add(*profile, &request)?,
                None => {}
            }
            Ok(())
        })?;
        Coverage::of(&findings.runs.profiles).check(view)?;
        Ok((findings, report))
    }

    fn add(&mut self, profile: Profile, request: &Request) -> Result<()> {
        let count = self.runs.profiles.len();
        self.runs.add(Some(profile), request)?;
        let Gathered { profiles, bytes, .. } = &mut self.runs;
        self.pictured.extend(profiles.get(count).and_then(Profile::chosen).map(|_| count));
        self.pictured.sort_by_key(|&position| place_of(&profiles[position]));
        for position in self.pictured.drain(self.pictured.len().min(PICTURED_RUNS)..) {
            *bytes -= profiles[position].memory();
            profiles[position].keep(Detail::Regions);
            *bytes += profiles[position].memory();
        }
        Ok(())
    }
}

impl Fold for Survey {
    type Part = (Open, Option<Box<OpenLog>>);
    type Output = Option<Surveyed>;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok([self.profiles.needs()?, self.io.clone()].concat())
    }

    fn fold(&self, (open, log): &mut Self::Part, table: &Table, rows: &RecordBatch) -> Result<()> {
        match self.profiles.recipe(table) {
            Some(_) => self.profiles.fold(open, table, rows),
            None => log.get_or_insert_default().fold(table, rows),
        }
    }

    fn end(&self, part: Self::Part, source: &SourceInfo) -> Result<Option<Surveyed>> {
        Ok(match part {
            (_, Some(log)) => Some(Surveyed::Log(log)),
            (Open(None), None) => None,
            (open, None) => self.profiles.end(open, source)?.map(Box::new).map(Surveyed::Other),
        })
    }

    fn memory(&self, surveyed: &Option<Surveyed>) -> usize {
        match surveyed {
            Some(Surveyed::Log(log)) => log.memory(),
            Some(Surveyed::Other(profile)) => profile.memory(),
            None => 0,
        }
    }
}
