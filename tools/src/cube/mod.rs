//! The layouts of `cube_stat`, and the communication study.

mod stat;
mod study;

pub use stat::StatText;
pub use study::{Point, Study, StudyPlan};
