//! What every segment of a dataset has in common.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tracemill_core::{Criteria, Format, Table};

use super::identity::Identity;

pub(crate) const FORMAT_VERSION: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Options {
    pub(crate) format_version: u32,
    /// The tables besides the engine's own, sorted; `None` for all.
    pub(crate) tables: Option<Vec<String>>,
    /// The options of each format that is not at its defaults.
    pub(crate) formats: BTreeMap<String, String>,
    /// `None` until a conversion has chosen: `path` was the default of format version 1, and so says nothing there.
    pub(crate) identity: Option<Identity>,
    /// The patterns, hashed if there is a key.
    pub(crate) params: Vec<String>,
    pub(crate) partition_by: Vec<String>,
    /// A hash that tells keys apart, if the dataset is anonymised.
    pub(crate) key_check: Option<String>,
    /// The mount points that are not hashed, sorted.
    pub(crate) public_mounts: Vec<String>,
}

pub(crate) fn format_options<'a>(formats: impl Iterator<Item = &'a dyn Format>) -> BTreeMap<String, String> {
    formats
        .map(|format| (format.name().to_owned(), format.options()))
        .filter(|(_, options)| !options.is_empty())
        .collect()
}

impl Options {
    pub(crate) fn identity(&self) -> Identity {
        self.identity.unwrap_or_default()
    }

    /// With what is stored in place of whatever was not asked for.
    pub(crate) fn or(self, stored: Self) -> Self {
        let either = |asked: Vec<String>, stored| if asked.is_empty() { stored } else { asked };
        Self {
            tables: self.tables.or(stored.tables),
            identity: self.identity.or(stored.identity),
            partition_by: either(self.partition_by, stored.partition_by),
            public_mounts: either(self.public_mounts, stored.public_mounts),
            ..stored
        }
    }

    pub(crate) fn keeps(&self, table: &Table) -> bool {
        Table::of_engine().contains(&table)
            || self.tables.as_ref().is_none_or(|kept| kept.iter().any(|kept| kept == table.name()))
    }

    /// With its key, names can be given in clear.
    pub(crate) fn check_criteria(&self, criteria: &Criteria, has_key: bool) -> Result<(), &'static str> {
        let is_stored_form = |name: &str| name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let ((users, mut programs), (_, mut globs)) = (criteria.names(), criteria.names());
        match self.key_check {
            None => Ok(()),
            Some(_) if criteria.has_globs() || globs.any(|glob| glob.contains(['*', '?', '[', '{'])) => {
                Err("the paths and programs in an anonymised dataset are hashes, which no glob can match")
            }
            Some(_)
                if !has_key
                    && users
                        .iter()
                        .map(String::as_str)
                        .chain(&mut programs)
                        .any(|name| !is_stored_form(name)) =>
            {
                Err(
                    "the names in an anonymised dataset are hashes; select by those, as `tracemill cat sources` shows them",
                )
            }
            Some(_) => Ok(()),
        }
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
        } else if self.identity.is_some() && self.identity != other.identity {
            format!("with `--identity {}`", self.identity().name())
        } else if self.format_version > 1 && self.public_mounts != other.public_mounts {
            flag("--public-mounts", &self.public_mounts, ",")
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
