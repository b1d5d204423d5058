//! The bounds on what an input may ask for. Those that only one format needs are declared by it.

use std::sync::{Mutex, PoisonError};

use super::{Cause, Damage};

const MIB: u64 = 1 << 20;

/// A limit that a format declares, through [`Format::limits`](crate::Format::limits).
#[derive(Debug, PartialEq, Eq)]
pub struct OwnLimit {
    name: &'static str,
    default: u64,
    description: &'static str,
}

impl OwnLimit {
    /// `name` is what a refusal gives and `--raise` takes, and `description` says what is counted.
    pub const fn new(name: &'static str, default: u64, description: &'static str) -> Self {
        Self { name, default, description }
    }
}

macro_rules! limits {
    ($($variant:ident, $name:literal, $default:expr, $description:literal;)*) => {
        /// A bound on an input. None depends on the thread count or the memory budget.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Limit {
            $(#[doc = concat!("The most ", $description, ".")] $variant,)*
            /// One that is declared elsewhere.
            Own(&'static OwnLimit),
        }

        impl Limit {
            /// Those that any format may meet.
            pub const COMMON: &[Self] = &[$(Self::$variant),*];

            #[inline]
            fn declaration(self) -> &'static OwnLimit {
                match self {
                    $(Self::$variant => &const { OwnLimit::new($name, $default, $description) },)*
                    Self::Own(declaration) => declaration,
                }
            }
        }
    };
}

limits! {
    Expansion, "expansion", 1000, "inflated bytes per stored byte, beyond the first 256 MiB";
    Nesting, "nesting", 8, "containers inside one another";
    WindowBytes, "window-bytes", 128 * MIB, "bytes in the window or dictionary of a zstd or xz stream";
    OpenFolders, "open-folders", 32, "folders of runs inside one another in an archive";
    RecordBytes, "record-bytes", 32 * MIB, "bytes in one record, line or name";
    DefinitionBytes, "definition-bytes", 2048 * MIB, "bytes of names and trees held for one source";
    Depth, "depth", 200_000, "levels of a tree";
    Diagnostics, "diagnostics", 100, "diagnostics kept for one source";
}

impl Limit {
    /// The name that a refusal gives, and that raises it on the command line.
    pub fn name(self) -> &'static str {
        self.declaration().name
    }

    /// What the limit counts.
    pub fn description(self) -> &'static str {
        self.declaration().description
    }
}

#[derive(Debug)]
struct Change {
    limit: Limit,
    value: u64,
    earlier: Limits,
}

/// The value of each [`Limit`] in a scan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits(Option<&'static Change>);

impl Limits {
    /// Up to here any ratio is harmless, and tiny files reach absurd ones.
    const FREE_EXPANSION: u64 = 256 * MIB;

    /// The limit's value.
    #[inline]
    pub fn get(&self, limit: impl Into<Limit>) -> u64 {
        let limit = limit.into();
        let mut changes = std::iter::successors(self.0, |change| change.earlier.0);
        changes
            .find(|change| change.limit == limit)
            .map_or(limit.declaration().default, |change| change.value)
    }

    /// Refuses an `amount` above the limit.
    #[inline]
    pub fn check(&self, limit: impl Into<Limit>, amount: u64) -> Result<(), Damage> {
        let limit = limit.into();
        let max = self.get(limit);
        if amount > max { Err(Cause::Limit { limit, max }.into()) } else { Ok(()) }
    }

    /// Limits are copied freely and outlive their scans, so each distinct change is kept for good.
    pub(crate) fn set(&mut self, limit: Limit, value: u64) {
        static CHANGES: Mutex<Vec<&'static Change>> = Mutex::new(Vec::new());
        let mut changes = CHANGES.lock().unwrap_or_else(PoisonError::into_inner);
        let address = |limits: Self| limits.0.map(std::ptr::from_ref);
        let is_same = |change: &&Change| {
            (change.limit, change.value, address(change.earlier)) == (limit, value, address(*self))
        };
        let change = changes.iter().copied().find(is_same).unwrap_or_else(|| {
            changes.push(Box::leak(Box::new(Change { limit, value, earlier: *self })));
            changes[changes.len() - 1]
        });
        self.0 = Some(change);
    }

    pub(crate) fn check_expansion(&self, stored: u64, inflated: u64) -> Result<(), Damage> {
        self.check(Limit::Expansion, inflated.saturating_sub(Self::FREE_EXPANSION) / stored.max(1))
    }
}
