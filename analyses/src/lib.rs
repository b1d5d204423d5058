//! The profile that every format maps onto, and the analyses of it.
//!
//! A mapper per format turns that format's tables into a draft of call paths with a value per thread.
//! The draft reduces those to statistics over the ranks, and is then all that the analyses see.

mod compare;
mod coverage;
mod diagnose;
mod draft;
mod examine;
mod io;
mod job;
mod mappers;
mod model;
mod programs;
mod ranks;
mod read;
mod scaling;
pub mod show;
mod summary;
mod survey;
mod table;
mod timeline;
mod top;
mod trace;
mod twins;
mod view;
mod waited;

pub use compare::{Comparison, Diff, Gate, Verdict};
pub use coverage::Coverage;
pub use diagnose::{Diagnosis, Finding, Grouping, Note, Ranking, Rules, Severity, findings, scorep_filter};
pub use draft::PROFILE_BYTES;
pub use examine::Examiner;
pub use io::{Heavy, IoSummary, Log};
pub use model::{
    Basis, Breakdown, Class, Detail, Duty, Efficiency, Figures, Metric, Node, Profile, Side, Stats, Thread,
    Who, Workers,
};
pub use ranks::ranks;
pub use read::{Group, Profiles};
pub use scaling::{Curve, Point, Scaling, Study};
pub use summary::{Growth, IoTime, Summary, summary};
pub use table::{PROFILE, table, table_in_batches};
pub use timeline::Timeline;
pub use top::top;
pub use view::{Ranks, View};
