//! Cube profiles, as Score-P and Scalasca write them: `.cubex`, and CUBE3's `.cube`.

mod anchor;
mod cubepl;
mod definitions;
mod grammar;
mod limits;
mod members;
mod open;
mod options;
mod plan;
mod profile;
mod records;
mod remap;
pub mod run_out;
mod severity;
mod stored;
pub mod tables;
mod value_type;
mod values;

use std::sync::Arc;

use tracemill_core::{Claim, Format, Source, Table, Unit};

use crate::foreign;
pub use limits::{CELLS, STEPS};
pub use options::Cube;
pub use tables::{ATTRIBUTES, CALLPATHS, LOCATIONS, METRICS, REGIONS, TOPOLOGY, TUPLES, VALUES};
use tracemill_core::Limit;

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

    fn with_options(&self, words: &str) -> Option<Arc<dyn Format>> {
        let (metrics, remap) =
            match words.strip_suffix("remap").filter(|rest| rest.is_empty() || rest.ends_with(' ')) {
                Some(metrics) => (metrics.trim_end(), true),
                None => (words, false),
            };
        let cube = Self::default().remap(remap);
        Some(Arc::new(match metrics.strip_prefix("metrics=") {
            Some(names) => cube.metrics(names.split(',')),
            None => cube,
        }))
    }

    fn limits(&self) -> &[Limit] {
        &[CELLS, STEPS]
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
        Box::new(open::Opening { source, options: self.clone() })
    }
}
