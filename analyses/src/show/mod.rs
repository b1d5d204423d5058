//! Profiles as text, as other tools' inputs, and as a page.

mod chrome;
mod diagnosis;
mod extrap;
mod folded;
mod glance;
mod grid;
mod lists;
mod report;
mod traces;
mod tree;
mod verdict;
pub(crate) mod words;

pub use chrome::ChromeTrace;
pub use diagnosis::{write_diagnoses, write_ranking};
pub use extrap::{write_extrap, write_extrap_of};
pub use folded::{write_folded, write_folded_group};
pub use glance::write_summaries;
pub use lists::{write_paths, write_ranks, write_top};
pub use report::Page;
pub use traces::{write_matrix, write_timeline, write_waits};
pub use tree::Tree;
pub use verdict::write_comparison;
