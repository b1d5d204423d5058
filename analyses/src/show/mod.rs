//! Profiles as text, as other tools' inputs, and as a page.

mod chrome;
mod extrap;
mod folded;
mod report;
mod tree;
mod units;
mod verdict;

pub use chrome::ChromeTrace;
pub use extrap::write_extrap;
pub use folded::{write_folded, write_folded_group};
pub use report::Page;
pub use tree::Tree;
pub use verdict::write_comparison;
