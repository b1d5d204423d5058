//! Which files a scan looks at, by globs.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::io::is_named_like_archive;
use crate::schema::{Error, Result};

#[derive(Debug, Default)]
pub(crate) struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    /// A pattern matches the end of a path, unless it starts with `/`.
    pub(crate) fn add(&mut self, pattern: &str) -> Result<()> {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        self.patterns.push(if pattern.starts_with('/') {
            pattern.to_owned()
        } else {
            format!("**/{pattern}")
        });
        let globs =
            self.patterns.iter().map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        self.set = (globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new))
            .map_err(|error| Error::Invalid(format!("the glob `{pattern}` is faulty: {}", error.kind())))?;
        Ok(())
    }

    fn matches(&self, path: &Path) -> bool {
        !self.patterns.is_empty() && self.set.is_match(path)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Filter {
    pub(crate) include: Globs,
    pub(crate) exclude: Globs,
}

/// How a path fares, given the folders and archives above it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reach {
    Excluded,
    /// Not included, though something inside it may be.
    Searched,
    Included,
}

impl Filter {
    /// Where every input starts.
    pub(crate) fn top(&self) -> Reach {
        if self.include.patterns.is_empty() { Reach::Included } else { Reach::Searched }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.include.patterns.is_empty() && self.exclude.patterns.is_empty()
    }

    pub(crate) fn folder(&self, above: Reach, path: &Path) -> Reach {
        match above {
            _ if self.exclude.matches(path) => Reach::Excluded,
            Reach::Searched if self.include.matches(path) => Reach::Included,
            same => same,
        }
    }

    /// A file that is not included is still searched if it is named like an archive.
    pub(crate) fn file(&self, above: Reach, path: &Path) -> Reach {
        match self.folder(above, path) {
            Reach::Searched if !is_named_like_archive(&path.to_string_lossy()) => Reach::Excluded,
            reach => reach,
        }
    }

    /// For a member, each of whose folders is judged on the way down.
    pub(crate) fn member(&self, above: Reach, archive: &Path, name: &str) -> Reach {
        let folders = name.match_indices('/').map(|(slash, _)| archive.join(&name[..slash]));
        self.file(folders.fold(above, |reach, folder| self.folder(reach, &folder)), &archive.join(name))
    }

    pub(crate) fn describe(&self) -> String {
        format!("{:?} without {:?}", self.include.patterns, self.exclude.patterns)
    }
}
