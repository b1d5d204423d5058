//! Gives the variants of an enum the names that commands and results know them by.

macro_rules! named {
    ($type:ident, $what:literal, { $($variant:ident: $name:literal),* $(,)? }) => {
        impl $type {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word for it, which `parse` takes.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }
        }

        impl std::str::FromStr for $type {
            type Err = tracemill_core::Error;

            fn from_str(name: &str) -> tracemill_core::Result<Self> {
                let mut all = Self::ALL.iter().copied();
                let unknown = || Self::Err::unknown($what, name, Self::ALL.iter().map(|each| each.name()));
                all.find(|each| each.name() == name).ok_or_else(unknown)
            }
        }
    };
}

pub(super) use named;
