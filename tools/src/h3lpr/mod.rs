//! What H3LPR writes when it reports.

mod csv;
mod tree;

pub use csv::write_csv;
pub use tree::Tree;
