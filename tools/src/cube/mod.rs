//! The layouts of `cube_stat`, and the communication study.

mod stat;
mod study;

pub use stat::StatText;
pub use study::{Study, StudyPlan};
