//! Every bound on what an input may ask for, in one place.

use std::str::FromStr;

use super::{Cause, Damage, Error};

const MIB: u64 = 1 << 20;

macro_rules! limits {
    ($($variant:ident, $name:literal, $default:expr, $description:literal;)*) => {
        /// A bound on an input. None depends on the thread count or the memory budget.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Limit {
            $(#[doc = concat!("The most ", $description, ".")] $variant,)*
        }

        impl Limit {
            /// Every limit.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that a refusal gives, and that raises it on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// What the limit counts.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description),* }
            }
        }

        impl Default for Limits {
            fn default() -> Self {
                Self([$($default),*])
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
    Cells, "cells", 100_000_000_000, "call paths times locations in a profile";
    Steps, "steps", 20_000, "steps of a derived metric's program per call path";
    ProfileBytes, "profile-bytes", 4096 * MIB, "bytes of profiles held for a summary, a comparison or a picture";
    Diagnostics, "diagnostics", 100, "diagnostics kept for one source";
}

impl FromStr for Limit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().copied().find(|limit| limit.name() == name);
        found.ok_or_else(|| Error::unknown("limit", name, Self::ALL.iter().map(|limit| limit.name())))
    }
}

/// The value of each [`Limit`] in a scan.
#[derive(Clone, Copy, Debug)]
pub struct Limits([u64; Limit::ALL.len()]);

impl Limits {
    /// Up to here any ratio is harmless, and tiny files reach absurd ones.
    const FREE_EXPANSION: u64 = 256 * MIB;

    /// The limit's value.
    pub fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    /// Refuses an `amount` above the limit.
    pub fn check(&self, limit: Limit, amount: u64) -> Result<(), Damage> {
        let max = self.get(limit);
        if amount > max { Err(Cause::Limit { limit, max }.into()) } else { Ok(()) }
    }

    pub(crate) fn set(&mut self, limit: Limit, value: u64) {
        self.0[limit as usize] = value;
    }

    pub(crate) fn check_expansion(&self, stored: u64, inflated: u64) -> Result<(), Damage> {
        self.check(Limit::Expansion, inflated.saturating_sub(Self::FREE_EXPANSION) / stored.max(1))
    }
}
