//! What a report shows, gathered in one pass.

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Catalog, Report, Result, Scan, Selection, SourceInfo, Table};

use super::io::{self, IoSummary, OpenLog};
use super::read::{Open, Profiles, check_metric};
use super::{Profile, table};

/// Gathers, in one pass, a summary of the Darshan logs and the profile of every other source.
#[derive(Debug)]
pub struct Survey {
    profiles: Profiles,
    io: Vec<Selection>,
}

/// What a [`Survey`] has gathered.
#[derive(Debug, Default)]
#[allow(missing_docs)]
pub struct Findings {
    pub profiles: Vec<Profile>,
    pub io: IoSummary,
    bytes: usize,
}

impl Survey {
    /// Runs the scan.
    pub fn read<C: Catalog>(scan: Scan<C>, metric: Option<&str>) -> Result<(Findings, Report)> {
        let (mut profiles, mut io) = (Profiles::new(&scan, metric)?, io::needs()?);
        io.retain(|needed| scan.reads(needed.table()));
        let is_io = |needed: &Selection| io.iter().any(|other| other.table() == needed.table());
        profiles.recipes.retain(|recipe| !recipe.needs.iter().any(is_io));
        let (findings, report) = scan.total(Self { profiles, io })?;
        check_metric(&findings.profiles, metric)?;
        Ok((findings, report))
    }
}

impl Aggregator for Survey {
    type Part = (Open, Option<OpenLog>);
    type Total = Findings;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok([self.profiles.needs()?, self.io.clone()].concat())
    }

    fn fold(&self, (open, log): &mut Self::Part, table: &Table, rows: &RecordBatch) -> Result<()> {
        match self.profiles.recipe(table) {
            Some(_) => self.profiles.fold(open, table, rows),
            None => log.get_or_insert_default().fold(table, rows),
        }
    }

    fn merge(&self, found: &mut Findings, source: &SourceInfo, part: Self::Part) -> Result<()> {
        match part {
            (_, Some(log)) => found.io.add(source, log),
            (Open(None), None) => {}
            (open, None) => {
                let mut total = (std::mem::take(&mut found.profiles), found.bytes);
                self.profiles.merge(&mut total, source, open)?;
                (found.profiles, found.bytes) = total;
            }
        }
        Ok(())
    }

    fn finish(&self, found: Findings) -> Result<RecordBatch> {
        table(&found.profiles, true)
    }
}
