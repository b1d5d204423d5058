//! What every segment of a dataset has in common.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tracemill_core::{Error, Format, Table};

pub(crate) const FORMAT_VERSION: u32 = 1;

/// How a dataset recognises a source that it already holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Identity {
    /// By its absolute path and member. A moved or archived source is a new one.
    #[default]
    Path,
    /// By its base name and size. This suits Darshan, whose names are unique, and no run named `profile.cubex`.
    Name,
}

/// Parses `path` or `name`.
impl std::str::FromStr for Identity {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "path" => Ok(Self::Path),
            "name" => Ok(Self::Name),
            _ => Err(Error::Invalid(format!("the identity is `path` or `name`, not `{name}`"))),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Options {
    pub(crate) format_version: u32,
    /// The tables besides the engine's own, sorted; `None` for all.
    pub(crate) tables: Option<Vec<String>>,
    /// The options of each format that is not at its defaults.
    pub(crate) formats: BTreeMap<String, String>,
    pub(crate) identity: Identity,
    /// The patterns, hashed if there is a key.
    pub(crate) params: Vec<String>,
    pub(crate) partition_by: Vec<String>,
    /// A hash that tells keys apart, if the dataset is anonymised.
    pub(crate) key_check: Option<String>,
}

pub(crate) fn format_options<'a>(formats: impl Iterator<Item = &'a dyn Format>) -> BTreeMap<String, String> {
    formats
        .map(|format| (format.name().to_owned(), format.options()))
        .filter(|(_, options)| !options.is_empty())
        .collect()
}

impl Options {
    pub(crate) fn keeps(&self, table: &Table) -> bool {
        Table::of_engine().contains(&table)
            || self.tables.as_ref().is_none_or(|kept| kept.iter().any(|kept| kept == table.name()))
    }

    /// How the dataset was converted, as far as `other` differs.
    pub(crate) fn difference_from(&self, other: &Self) -> Option<String> {
        let flag = |name: &str, values: &[String], separator: &str| match values {
            [] => format!("without `{name}`"),
            _ => format!("with `{name} {}`", values.join(separator)),
        };
        Some(if self.key_check != other.key_check {
            match (&self.key_check, &other.key_check) {
                (Some(_), Some(_)) => "with another key".to_owned(),
                (Some(_), None) => "with `--anonymize-key`".to_owned(),
                _ => "without `--anonymize-key`".to_owned(),
            }
        } else if self.tables != other.tables {
            flag("--tables", self.tables.as_deref().unwrap_or_default(), ",")
        } else if self.formats != other.formats {
            let each: Vec<_> = self
                .formats
                .iter()
                .map(|(format, options)| format!("the {format} options `{options}`"))
                .collect();
            format!(
                "with {}",
                if each.is_empty() { "each format's default options".to_owned() } else { each.join(" and ") }
            )
        } else if self.identity != other.identity {
            format!("with `--identity {}`", if self.identity == Identity::Name { "name" } else { "path" })
        } else if self.params != other.params && self.key_check.is_some() {
            "with other `--param` patterns".to_owned()
        } else if self.params != other.params {
            flag("--param", &self.params, " --param ")
        } else if self.partition_by != other.partition_by {
            flag("--partition-by", &self.partition_by, ",")
        } else {
            return None;
        })
    }
}
