//! Profiles as text, as other tools' inputs, and as a page.

mod chrome;
mod extrap;
mod folded;
mod grid;
mod lists;
mod report;
mod traces;
mod tree;
mod verdict;
pub(crate) mod words;

pub use chrome::ChromeTrace;
pub use extrap::{write_extrap, write_extrap_of};
pub use folded::{write_folded, write_folded_group};
pub use lists::{write_paths, write_ranks, write_top};
pub use report::Page;
pub use traces::{write_matrix, write_timeline, write_waits};
pub use tree::Tree;
pub use verdict::write_comparison;
