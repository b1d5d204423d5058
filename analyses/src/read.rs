//! The aggregator that gathers profiles.

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Catalog, Error, Limit, Report, Result, Scan, Selection, SourceInfo, Table};

use super::draft::{Draft, Request};
use super::mappers::{self, Mapper, Recipe};
use super::{Profile, table};

/// Maps every source onto a [`Profile`]. As an aggregator, it gives the [`PROFILE`](super::PROFILE) table.
pub struct Profiles {
    pub(crate) recipes: Vec<Recipe>,
    request: Request,
}

impl Profiles {
    /// For the formats and limits of `scan`. With a `metric`, only that and the calls are kept.
    ///
    /// `time` is any source's wall clock, whatever its own name for it. Without a metric, analyses show
    /// the time, or else a source's first metric.
    pub fn new<C: Catalog>(scan: &Scan<C>, metric: Option<&str>) -> Result<Self> {
        let mut recipes = mappers::recipes(&scan.tables())?;
        recipes.iter_mut().for_each(|recipe| recipe.needs.retain(|needed| scan.reads(needed.table())));
        let most_bytes = scan.limits().get(Limit::ProfileBytes);
        Ok(Self { recipes, request: Request { metric: metric.map(str::to_owned), most_bytes } })
    }

    /// Runs the scan. It is an error if no source has the metric, unless they are all damaged.
    pub fn read<C: Catalog>(scan: Scan<C>, metric: Option<&str>) -> Result<(Vec<Profile>, Report)> {
        let aggregator = Self::new(&scan, metric)?;
        let ((profiles, _), report) = scan.total(aggregator)?;
        check_metric(&profiles, metric)?;
        Ok((profiles, report))
    }

    pub(crate) fn recipe(&self, table: &Table) -> Option<&Recipe> {
        self.recipes.iter().find(|recipe| recipe.needs.iter().any(|needed| needed.table() == table))
    }
}

pub(crate) fn check_metric(profiles: &[Profile], metric: Option<&str>) -> Result<()> {
    let is_excused = profiles.iter().all(|profile| profile.source.status.is_damaged());
    match metric {
        Some(name) if !is_excused && profiles.iter().all(|profile| profile.chosen().is_none()) => {
            let offered = profiles.iter().flat_map(|profile| &profile.offered);
            Err(Error::unknown("metric that adds up", name, offered.map(String::as_str)))
        }
        _ => Ok(()),
    }
}

#[derive(Debug, Default)]
pub struct Open(pub(crate) Option<(Box<dyn Mapper>, Draft)>);

impl Aggregator for Profiles {
    type Part = Open;
    /// The profiles, and their size.
    type Total = (Vec<Profile>, usize);

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(self.recipes.iter().flat_map(|recipe| recipe.needs.clone()).collect())
    }

    fn fold(&self, Open(open): &mut Open, table: &Table, rows: &RecordBatch) -> Result<()> {
        let Some(recipe) = self.recipe(table) else { return Ok(()) };
        let (mapper, draft) = open.get_or_insert_with(|| ((recipe.make)(), Draft::new(self.request.clone())));
        mapper.fold(draft, table, rows)?;
        self.request.check(mapper.memory() + draft.profile.memory())
    }

    fn merge(
        &self,
        (profiles, bytes): &mut Self::Total,
        source: &SourceInfo,
        Open(open): Open,
    ) -> Result<()> {
        let profile = match open {
            Some((mapper, mut draft)) => mapper.finish(&mut draft).map(|()| draft.finish())?,
            // A gate must see it.
            None if source.format.is_some() || source.status.is_damaged() => Profile::default(),
            None => return Ok(()),
        };
        *bytes += profile.memory();
        profiles.push(Profile { source: source.clone(), ..profile });
        self.request.check(*bytes)
    }

    fn finish(&self, (profiles, _): Self::Total) -> Result<RecordBatch> {
        check_metric(&profiles, self.request.metric.as_deref())?;
        table(&profiles, self.request.metric.is_none())
    }
}

impl std::fmt::Debug for Profiles {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Profiles").field(&self.request).finish()
    }
}
