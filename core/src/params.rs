//! Parameters of a run, taken from its path by named groups.

use std::sync::LazyLock;

use regex::Regex;

use crate::{Column, Error, Kind, Result, Rows, SourceInfo, Table};

/// The `params` table.
pub static PARAMS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "params",
        "One row per named group of `--param` that matched a source's path and member. Nothing here is to be summed.",
        [
            Column::new("name", Kind::Label, "The group's name.").public(),
            Column::new("value", Kind::Label, "The text that it matched."),
            Column::new("number", Kind::Float64, "That text as a number, if it is one.")
                .nullable()
                .sensitive(),
        ],
    )
});

#[derive(Clone, Debug, Default)]
pub(crate) struct Params(Vec<Regex>);

impl Params {
    pub(crate) fn add(&mut self, pattern: &str) -> Result<()> {
        let refuse = |reason: &str| Error::Invalid(format!("the pattern `{pattern}` {reason}"));
        let regex = Regex::new(pattern).map_err(|error| {
            refuse(&format!(
                "is faulty: {}",
                error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
            ))
        })?;
        if regex.capture_names().flatten().next().is_none() {
            return Err(refuse(r"has no named group, such as (?<ranks>\d+)"));
        }
        self.0.push(regex);
        Ok(())
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Regex::as_str)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|regex| regex.capture_names().flatten())
    }

    /// Each pattern's first match counts. A later pattern overrides an earlier one, and what was stored.
    pub(crate) fn apply(&self, source: &mut SourceInfo) {
        for regex in &self.0 {
            let location = source.location();
            let Some(captures) = regex.captures(&location) else { continue };
            let matched = |name: &str| Some((name.to_owned(), captures.name(name)?.as_str().to_owned()));
            source.params.extend(regex.capture_names().flatten().filter_map(matched));
        }
    }
}

pub(crate) fn append(source: &SourceInfo, out: &mut Rows) {
    for (name, value) in &source.params {
        let number = value.parse::<f64>().ok().filter(|number| number.is_finite());
        out.row(&PARAMS).put(name.as_str()).put(value.as_str()).put(number);
    }
}
