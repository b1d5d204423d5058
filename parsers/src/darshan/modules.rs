//! The modules that a log can hold, and their slots in its header.

use std::sync::LazyLock;

use tracemill_core::{Error, Table};

use super::counters::Counter;
use super::records::Revision;
use super::{catalog, tables};

/// One of Darshan's instrumentation modules, in the slot order of format 3.41.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Module {
    Posix = 1,
    MpiIo,
    H5f,
    H5d,
    PnetcdfFile,
    PnetcdfVar,
    Bgq,
    Lustre,
    Stdio,
    DxtPosix,
    DxtMpiIo,
    Mdhim,
    Apxc,
    Apmpi,
    Heatmap,
    Dfs,
    Daos,
}

struct Facts {
    name: &'static str,
    newest_version: u32,
    table: &'static LazyLock<Table>,
    counters: fn() -> Vec<Counter>,
}

impl std::str::FromStr for Module {
    type Err = Error;

    /// Takes Darshan's name in any case, with or without its hyphen.
    fn from_str(name: &str) -> Result<Self, Error> {
        let plain = |name: &str| name.replace('-', "").to_uppercase();
        let found = Self::ALL.iter().copied().find(|module| plain(module.name()) == plain(name));
        let known = || Self::ALL.iter().map(|module| module.name()).collect::<Vec<_>>().join(", ");
        found.ok_or_else(|| {
            Error::Invalid(format!("no module is named `{name}`; the modules are {}", known()))
        })
    }
}

impl Module {
    /// Every module.
    pub const ALL: &[Self] = &[
        Self::Posix,
        Self::MpiIo,
        Self::H5f,
        Self::H5d,
        Self::PnetcdfFile,
        Self::PnetcdfVar,
        Self::Bgq,
        Self::Lustre,
        Self::Stdio,
        Self::DxtPosix,
        Self::DxtMpiIo,
        Self::Mdhim,
        Self::Apxc,
        Self::Apmpi,
        Self::Heatmap,
        Self::Dfs,
        Self::Daos,
    ];

    fn facts(self) -> Facts {
        let facts = |name, newest_version, table, counters| Facts { name, newest_version, table, counters };
        match self {
            Self::Posix => facts("POSIX", 4, &tables::POSIX, catalog::posix),
            Self::MpiIo => facts("MPI-IO", 3, &tables::MPIIO, catalog::mpiio),
            Self::H5f => facts("H5F", 3, &tables::H5F, catalog::h5f),
            Self::H5d => facts("H5D", 2, &tables::H5D, catalog::h5d),
            Self::PnetcdfFile => facts("PNETCDF_FILE", 3, &tables::PNETCDF_FILE, catalog::pnetcdf_file),
            Self::PnetcdfVar => facts("PNETCDF_VAR", 1, &tables::PNETCDF_VAR, catalog::pnetcdf_var),
            Self::Bgq => facts("BG/Q", 2, &tables::BGQ, catalog::bgq),
            Self::Lustre => facts("LUSTRE", 2, &tables::LUSTRE, Vec::new),
            Self::Stdio => facts("STDIO", 2, &tables::STDIO, catalog::stdio),
            Self::DxtPosix => facts("DXT_POSIX", 2, &tables::DXT, Vec::new),
            Self::DxtMpiIo => facts("DXT_MPIIO", 3, &tables::DXT, Vec::new),
            Self::Mdhim => facts("MDHIM", 1, &tables::MDHIM, catalog::mdhim),
            Self::Apxc => facts("APXC", 1, &tables::APXC, Vec::new),
            Self::Apmpi => facts("APMPI", 1, &tables::APMPI, Vec::new),
            Self::Heatmap => facts("HEATMAP", 1, &tables::HEATMAP, Vec::new),
            Self::Dfs => facts("DFS", 1, &tables::DFS, catalog::dfs),
            Self::Daos => facts("DAOS", 1, &tables::DAOS, catalog::daos),
        }
    }

    /// Darshan's name for it, as in `darshan_modules.module`.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// The latest version of its record that can be read.
    #[doc(hidden)]
    pub fn newest_version(self) -> u32 {
        self.facts().newest_version
    }

    /// The table of its records.
    pub fn table(self) -> &'static Table {
        self.facts().table
    }

    /// Its counters over all versions, in stored order. Empty for a module whose record is not a list of them.
    #[doc(hidden)]
    pub fn counters(self) -> &'static [Counter] {
        static COUNTERS: LazyLock<Vec<Vec<Counter>>> =
            LazyLock::new(|| Module::ALL.iter().map(|module| (module.facts().counters)()).collect());
        &COUNTERS[self.index()]
    }

    pub(super) fn index(self) -> usize {
        self as usize - 1
    }

    /// Slots shifted when H5D and PNETCDF_VAR were inserted. Slot 0 is an example module without a decoder.
    pub(super) fn in_slot(slot: usize, revision: Revision) -> Option<Self> {
        let existed = |module: &&Self| match module {
            Self::H5d | Self::Apxc | Self::Apmpi | Self::Heatmap => revision >= Revision::V320,
            Self::PnetcdfVar | Self::Dfs | Self::Daos => revision >= Revision::V341,
            _ => true,
        };
        Self::ALL.iter().filter(existed).nth(slot.checked_sub(1)?).copied()
    }
}
