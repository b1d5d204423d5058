//! What a rule is: some thresholds, and a test that may raise a finding.

use std::fmt::Debug;

/// A number that a site can change.
pub(super) struct Threshold<'a> {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    pub(super) value: &'a mut f64,
}

/// A section of the file of thresholds.
pub(super) trait Tunable: Debug + Send + Sync {
    fn code(&self) -> &'static str;

    /// What it finds, in a sentence.
    fn title(&self) -> &'static str;

    fn thresholds(&mut self) -> Vec<Threshold<'_>>;
}

/// What a rule has found, before it is judged by its bound.
#[derive(Debug, Default)]
pub(super) struct Raised {
    pub(super) bound: f64,
    pub(super) evidence: String,
    /// How many files, regions or call paths it concerns, and the costliest few in words.
    pub(super) places: usize,
    pub(super) costliest: Vec<String>,
    pub(super) remedy: &'static str,
}

/// So many files, regions or call paths are named.
pub(super) const NAMED_PLACES: usize = 3;
/// One below this part of the costliest is not worth naming.
pub(super) const LEAST_NAMED_SHARE: f64 = 0.02;

/// Declares a rule's thresholds with their defaults. The first line of its description is its title.
macro_rules! thresholds {
    (
        #[doc = $title:literal] $(#[doc = $more:literal])*
        $rule:ident = $code:literal { $(#[doc = $about:literal] $name:ident = $default:expr,)* }
    ) => {
        #[doc = $title]
        $(#[doc = $more])*
        #[derive(Debug)]
        pub(in crate::diagnose) struct $rule {
            $(#[doc = $about] $name: f64,)*
        }

        impl $rule {
            pub(in crate::diagnose) const DEFAULT: Self = Self { $($name: $default,)* };
        }

        impl crate::diagnose::rule::Tunable for $rule {
            fn code(&self) -> &'static str {
                $code
            }

            fn title(&self) -> &'static str {
                $title.trim()
            }

            fn thresholds(&mut self) -> Vec<crate::diagnose::rule::Threshold<'_>> {
                vec![$(crate::diagnose::rule::Threshold { name: stringify!($name), about: $about.trim(), value: &mut self.$name },)*]
            }
        }
    };
}

pub(super) use thresholds;
