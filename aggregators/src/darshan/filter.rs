//! Which records an aggregator or a rewrite takes.

use regex::RegexSet;
use tracemill_core::{Error, Result};
use tracemill_parsers::darshan::Module;

/// A choice of modules and of record names. The default takes everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    modules: Vec<Module>,
    included: RegexSet,
    excluded: RegexSet,
}

fn compile(patterns: &[impl AsRef<str>]) -> Result<RegexSet> {
    RegexSet::new(patterns).map_err(|error| Error::Invalid(error.to_string()))
}

impl Filter {
    /// Takes only these modules; all if there are none.
    pub fn modules(self, modules: impl IntoIterator<Item = Module>) -> Self {
        Self { modules: modules.into_iter().collect(), ..self }
    }

    /// Takes only names in which one of these regular expressions is found; all if there are none.
    pub fn include_names(self, patterns: &[impl AsRef<str>]) -> Result<Self> {
        Ok(Self { included: compile(patterns)?, ..self })
    }

    /// Leaves out names in which one of these regular expressions is found.
    pub fn exclude_names(self, patterns: &[impl AsRef<str>]) -> Result<Self> {
        Ok(Self { excluded: compile(patterns)?, ..self })
    }

    /// Whether the module is taken.
    pub fn has_module(&self, module: Module) -> bool {
        self.modules.is_empty() || self.modules.contains(&module)
    }

    /// Whether a record of this name is taken. One without a name matches as an empty one.
    pub fn has_name(&self, name: Option<&str>) -> bool {
        let name = name.unwrap_or_default();
        (self.included.is_empty() || self.included.is_match(name))
            && (self.excluded.is_empty() || !self.excluded.is_match(name))
    }

    /// Those of `offered` that are taken. A module that was asked for and is not on offer is an error.
    pub(super) fn among(&self, offered: &[Module]) -> Result<Vec<Module>> {
        match self.modules.iter().find(|module| !offered.contains(module)) {
            Some(other) => Err(Error::unknown(
                "module with these counters",
                other.name(),
                offered.iter().map(|module| module.name()),
            )),
            None => Ok(offered.iter().copied().filter(|&module| self.has_module(module)).collect()),
        }
    }
}
