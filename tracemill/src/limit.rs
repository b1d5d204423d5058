//! The limits of everything that is built in.

use tracemill_core::{Error, Limit as AnyLimit};

macro_rules! limits {
    ($(#[doc = $about:literal] $(#[cfg($needs:meta)])? $variant:ident = $limit:expr,)*) => {
        /// A bound on an input. None depends on the thread count or the memory budget.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Limit {
            $(#[doc = $about] $(#[cfg($needs)])? $variant,)*
        }

        impl Limit {
            /// Every limit.
            pub const ALL: &[Self] = &[$($(#[cfg($needs)])? Self::$variant,)*];
        }

        impl From<Limit> for AnyLimit {
            fn from(limit: Limit) -> Self {
                match limit {
                    $($(#[cfg($needs)])? Limit::$variant => $limit,)*
                }
            }
        }
    };
}

limits! {
    /// The most inflated bytes per stored byte, beyond the first 256 MiB.
    Expansion = AnyLimit::Expansion,
    /// The most containers inside one another.
    Nesting = AnyLimit::Nesting,
    /// The most bytes in the window or dictionary of a zstd or xz stream.
    WindowBytes = AnyLimit::WindowBytes,
    /// The most folders of runs inside one another in an archive.
    OpenFolders = AnyLimit::OpenFolders,
    /// The most bytes in one record, line or name.
    RecordBytes = AnyLimit::RecordBytes,
    /// The most bytes of names and trees held for one source.
    DefinitionBytes = AnyLimit::DefinitionBytes,
    /// The most levels of a tree.
    Depth = AnyLimit::Depth,
    /// The most call paths times locations in a cube.
    #[cfg(feature = "cube")]
    Cells = tracemill_parsers::cube::CELLS,
    /// The most steps of a derived metric's program per call path.
    #[cfg(feature = "cube")]
    Steps = tracemill_parsers::cube::STEPS,
    /// The most bytes of profiles held for a summary, a comparison or a picture.
    #[cfg(feature = "profile")]
    ProfileBytes = tracemill_analyses::PROFILE_BYTES,
    /// The most diagnostics kept for one source.
    Diagnostics = AnyLimit::Diagnostics,
}

impl Limit {
    /// The name that a refusal gives, and that raises it on the command line.
    pub fn name(self) -> &'static str {
        AnyLimit::from(self).name()
    }

    /// What the limit counts.
    pub fn description(self) -> &'static str {
        AnyLimit::from(self).description()
    }
}

impl std::str::FromStr for Limit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().copied().find(|limit| limit.name() == name);
        found.ok_or_else(|| Error::unknown("limit", name, Self::ALL.iter().map(|limit| limit.name())))
    }
}
