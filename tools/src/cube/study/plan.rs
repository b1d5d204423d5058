//! What a study compares: its schemes, buckets and baseline.

use std::collections::BTreeSet;

use serde::Deserialize;
use tracemill_aggregators::cube::Routines;
use tracemill_core::{Error, Result};

use super::{EXTRA_COLUMNS, OTHER};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scheme {
    pub(super) name: String,
    pub(super) routine: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Bucket {
    name: String,
    contains: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sum {
    pub(super) name: String,
    pub(super) buckets: Vec<String>,
}

/// What a [`Study`](super::Study) compares.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StudyPlan {
    #[serde(default)]
    pub(super) backends: Vec<String>,
    pub(super) baseline: Option<String>,
    pub(super) setup: Option<String>,
    #[serde(default)]
    pub(super) columns: Vec<Sum>,
    #[serde(default)]
    pub(super) tables: Vec<String>,
    pub(super) schemes: Vec<Scheme>,
    #[serde(default)]
    buckets: Vec<Bucket>,
}

impl StudyPlan {
    /// The plan of PSBLAS's study of halo exchanges, with comments on each setting.
    pub const DEFAULT: &str = include_str!("plan.toml");

    /// Reads a plan from TOML.
    pub fn parse(text: &str) -> Result<Self> {
        let mut plan: Self = toml::from_str(text).map_err(|error| {
            Error::Invalid(format!("the plan is not valid: {}", error.to_string().replace('\n', " ")))
        })?;
        if plan.columns.is_empty() {
            plan.columns = plan
                .buckets
                .iter()
                .map(|bucket| Sum { name: bucket.name.clone(), buckets: vec![bucket.name.clone()] })
                .collect();
        }
        let columns =
            || plan.columns.iter().map(|column| column.name.as_str()).chain(["incl"]).chain(EXTRA_COLUMNS);
        if let Some(unknown) = plan.tables.iter().find(|&name| !columns().any(|known| known == name)) {
            return Err(Error::unknown("column", unknown, columns()));
        }
        let known = || plan.buckets.iter().map(|bucket| bucket.name.as_str()).chain([OTHER]);
        match plan
            .columns
            .iter()
            .flat_map(|column| &column.buckets)
            .chain(&plan.setup)
            .find(|&name| !known().any(|known| known == name))
        {
            Some(unknown) => Err(Error::unknown("bucket", unknown, known())),
            None => Ok(plan),
        }
    }

    /// The aggregator whose result [`Study::add_folder`](super::Study::add_folder) takes.
    pub fn aggregator(&self) -> Routines {
        let routines: BTreeSet<_> = self.schemes.iter().map(|scheme| scheme.routine.clone()).collect();
        Routines::new(vec!["time".to_owned()], routines.into_iter().collect()).allow_absent()
    }

    pub(super) fn bucket(&self, region: &str) -> &str {
        self.buckets
            .iter()
            .find(|bucket| bucket.contains.iter().any(|part| region.contains(part)))
            .map_or(OTHER, |bucket| &bucket.name)
    }
}
