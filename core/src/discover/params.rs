//! Parameters of a run, taken from its path by named groups.

use regex::Regex;

use crate::rows::SourceInfo;
use crate::schema::{Error, Result};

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
