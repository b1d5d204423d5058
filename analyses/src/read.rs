//! Reads profiles: all at once, or a few at a time.

use arrow_array::RecordBatch;
use tracemill_core::{Aggregator, Catalog, Fold, Report, Result, Scan, Selection, SourceInfo, Table};

use super::draft::{Draft, Request};
use super::mappers::{self, Mapper, Recipe};
use super::twins::{Relation, Twins};
use super::{Coverage, Detail, Profile, View, table};

/// Profiles are handed over in groups of about this size.
const GROUP_BYTES: usize = 8 << 20;

/// Some consecutive profiles, from [`Profiles::stream`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Group<'a> {
    /// Each has the metric.
    pub profiles: &'a [Profile],
    /// Whether no other group comes before or after it. Otherwise there are at least two profiles in all.
    pub is_whole: bool,
}

/// Maps every source onto a [`Profile`]. As an aggregator, it gives the [`PROFILE`](super::PROFILE) table.
pub struct Profiles {
    pub(crate) recipes: Vec<Recipe>,
    pub(crate) request: Request,
}

impl Profiles {
    /// For the formats and limits of `scan`. With a `metric`, only that and the calls are kept.
    ///
    /// `time` is any source's wall clock, whatever its own name for it. Without a metric, analyses show
    /// the time, or else a source's first metric.
    pub fn new<C: Catalog>(scan: &Scan<C>, metric: Option<&str>) -> Result<Self> {
        Self::with_view(scan, &View::of_metric(metric), Detail::Everything)
    }

    pub(crate) fn with_view<C: Catalog>(scan: &Scan<C>, view: &View, detail: Detail) -> Result<Self> {
        let mut recipes = mappers::recipes(&scan.tables())?;
        recipes.iter_mut().for_each(|recipe| recipe.needs.retain(|needed| scan.reads(needed.table())));
        let most_bytes = scan.limits().get(crate::PROFILE_BYTES);
        Ok(Self { recipes, request: Request { view: view.clone(), most_bytes, detail } })
    }

    /// Runs the scan. It is an error if no source has the metric, unless they are all damaged.
    pub fn read<C: Catalog>(scan: Scan<C>, metric: Option<&str>) -> Result<(Vec<Profile>, Report)> {
        Self::read_in(scan, &View::of_metric(metric), Detail::Everything)
    }

    /// Like [`read`](Self::read), but looks only at the view, and keeps only so much of each. Together they stay under the limit `profile-bytes`.
    pub fn read_in<C: Catalog>(scan: Scan<C>, view: &View, detail: Detail) -> Result<(Vec<Profile>, Report)> {
        let (profiles, report) = Self::read_side(scan, view, detail)?;
        view.check_regions(&profiles)?;
        Ok((profiles, report))
    }

    /// Like [`read_in`](Self::read_in), for one side of a comparison: the view may name regions that only the other
    /// side has. [`View::check_regions`] refuses those that neither has.
    pub fn read_side<C: Catalog>(
        scan: Scan<C>,
        view: &View,
        detail: Detail,
    ) -> Result<(Vec<Profile>, Report)> {
        let reader = Self::with_view(&scan, view, detail)?;
        let (request, mut gathered) = (reader.request.clone(), Gathered::default());
        let report = scan.for_each(EachProfile(reader), |_, profile| gathered.add(profile, &request))?;
        Coverage::of(&gathered.profiles).check_metric(view)?;
        Ok((gathered.profiles, report))
    }

    /// Like [`read_in`](Self::read_in), but gives `take` a few profiles at a time, so that memory does not grow
    /// with their number. It is called at least once.
    pub fn stream<C: Catalog>(
        scan: Scan<C>,
        view: &View,
        detail: Detail,
        mut take: impl FnMut(Group<'_>) -> Result<()>,
    ) -> Result<(Coverage, Report)> {
        let reader = Self::with_view(&scan, view, detail)?;
        let (mut coverage, mut twins, mut group, mut bytes, mut is_whole) =
            (Coverage::default(), Twins::default(), Vec::new(), 0, true);
        let mut hand_over = |mut profiles: Vec<Profile>, is_last: bool| {
            profiles.iter().for_each(|profile| coverage.add(profile));
            profiles.retain(|profile| profile.chosen().is_some());
            if is_last {
                coverage.check(view)?;
            } else if profiles.is_empty() {
                return Ok(());
            }
            is_whole &= is_last;
            take(Group { profiles: &profiles, is_whole })
        };
        let report = scan.for_each(EachProfile(reader), |_, profile| {
            let Some(profile) = profile.and_then(|profile| twins.admit(profile, &mut group)) else {
                return Ok(());
            };
            if bytes >= GROUP_BYTES && profile.chosen().is_some() || bytes >= 2 * GROUP_BYTES {
                hand_over(std::mem::take(&mut group), false)?;
                bytes = 0;
            }
            bytes += profile.memory();
            group.push(profile);
            Ok(())
        })?;
        hand_over(group, true)?;
        Ok((coverage, report))
    }

    /// `None` for a file that is no source.
    pub(crate) fn end(&self, Open(open): Open, source: &SourceInfo) -> Result<Option<Profile>> {
        let mut profile = match open {
            Some((mapper, mut draft)) => mapper.finish(&mut draft).map(|()| draft.finish())?,
            // A gate must see it.
            None if source.format.is_some() || source.status.is_damaged() => Profile::default(),
            None => return Ok(None),
        };
        profile.source = source.clone();
        profile.keep(self.request.detail);
        Ok(Some(profile))
    }

    pub(crate) fn recipe(&self, table: &Table) -> Option<&Recipe> {
        self.recipes.iter().find(|recipe| recipe.needs.iter().any(|needed| needed.table() == table))
    }
}

/// Profiles that are held together, and their size.
#[derive(Debug, Default)]
pub struct Gathered {
    pub(crate) profiles: Vec<Profile>,
    pub(crate) bytes: usize,
    twins: Twins,
}

impl Gathered {
    /// Returns its position, or that of its twin.
    pub(crate) fn add_run(&mut self, profile: Profile, request: &Request) -> Result<usize> {
        self.bytes += profile.memory();
        request.check(self.bytes)?;
        if let Relation::Twin(position) =
            self.twins.relate(&profile.source, self.profiles.iter().map(|held| &held.source))
        {
            self.profiles[position].join_twin(profile);
            return Ok(position);
        }
        self.profiles.push(profile);
        Ok(self.profiles.len() - 1)
    }

    fn add(&mut self, profile: Option<Profile>, request: &Request) -> Result<()> {
        profile.map_or(Ok(()), |profile| self.add_run(profile, request).map(drop))
    }
}

/// Finishes each profile on the thread that has folded its last rows.
struct EachProfile(Profiles);

impl Fold for EachProfile {
    type Part = Open;
    type Output = Option<Profile>;

    fn needs(&self) -> Result<Vec<Selection>> {
        self.0.needs()
    }

    fn fold(&self, open: &mut Open, table: &Table, rows: &RecordBatch) -> Result<()> {
        self.0.fold(open, table, rows)
    }

    fn end(&self, open: Open, source: &SourceInfo) -> Result<Option<Profile>> {
        self.0.end(open, source)
    }

    fn memory(&self, profile: &Option<Profile>) -> usize {
        profile.as_ref().map_or(0, Profile::memory)
    }
}

#[derive(Debug, Default)]
pub struct Open(pub(crate) Option<(Box<dyn Mapper>, Draft)>);

impl Aggregator for Profiles {
    type Part = Open;
    type Total = Gathered;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(self.recipes.iter().flat_map(|recipe| recipe.needs.clone()).collect())
    }

    fn fold(&self, Open(open): &mut Open, table: &Table, rows: &RecordBatch) -> Result<()> {
        let Some(recipe) = self.recipe(table) else { return Ok(()) };
        let (mapper, draft) = open.get_or_insert_with(|| ((recipe.make)(), Draft::new(self.request.clone())));
        mapper.fold(draft, table, rows)?;
        self.request.check(mapper.memory() + draft.profile.memory())
    }

    fn merge(&self, gathered: &mut Gathered, source: &SourceInfo, open: Open) -> Result<()> {
        gathered.add(self.end(open, source)?, &self.request)
    }

    fn finish(&self, Gathered { profiles, .. }: Gathered) -> Result<RecordBatch> {
        Coverage::of(&profiles).check(&self.request.view)?;
        table(&profiles, self.request.view.metric.is_none())
    }
}

impl std::fmt::Debug for Profiles {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Profiles").field(&self.request).finish()
    }
}
