//! Cube profiles, as Score-P and Scalasca write them: `.cubex`, and CUBE3's `.cube`.

mod anchor;
mod cubepl;
mod definitions;
mod grammar;
mod members;
mod plan;
mod profile;
mod records;
mod remap;
pub mod run_out;
mod severity;
mod stored;
mod tables;
mod value_type;
mod values;

use tracemill_core::{Claim, Format, Source, Table, Unit};

use crate::foreign;
pub use tables::{ATTRIBUTES, CALLPATHS, LOCATIONS, METRICS, REGIONS, TOPOLOGY, TUPLES, VALUES};

/// The Cube format, with its options.
#[derive(Clone, Debug, Default)]
pub struct Cube {
    /// Sorted.
    metrics: Option<Vec<String>>,
    remap: bool,
}

impl Cube {
    /// Reads only the metrics with these unique names, and what they are derived from.
    pub fn metrics<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        let names: std::collections::BTreeSet<_> = names.into_iter().map(Into::into).collect();
        Self { metrics: Some(names.into_iter().collect()), ..self }
    }

    /// Applies each profile's own `remapping.spec`, which divides its time into MPI, OpenMP, computation and so on.
    pub fn remap(self, remap: bool) -> Self {
        Self { remap, ..self }
    }
}

impl Format for Cube {
    fn name(&self) -> &str {
        "cube"
    }

    fn tables(&self) -> &[Table] {
        &tables::ALL
    }

    fn options(&self) -> String {
        let metrics = self.metrics.as_ref().map(|names| format!("metrics={}", names.join(",")));
        metrics.into_iter().chain(self.remap.then(|| "remap".to_owned())).collect::<Vec<_>>().join(" ")
    }

    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim> {
        let is_archive = grammar::tar_header(prefix).is_ok()
            && (name.ends_with(".cubex") || grammar::has_cube_member(prefix));
        if is_archive || grammar::is_cube3(prefix) {
            Some(Claim::Content)
        } else {
            // A cut within a cubex's first header leaves the name of a member.
            let may_be_ours = |text: &[u8]| text[0] == b'<' || !text.iter().any(u8::is_ascii_whitespace);
            let is_named_so = name.ends_with(".cubex") || name.ends_with(".cube");
            (is_named_so && !foreign::is_plainly_other(prefix, may_be_ours)).then_some(Claim::Name)
        }
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        Box::new(profile::Opening { source, options: self.clone() })
    }
}
