//! The profile that every format maps onto, and the analyses of it.
//!
//! A mapper per format turns that format's tables into a draft of call paths with a value per thread.
//! The draft reduces those to statistics over the ranks, and is then all that the analyses see.

mod compare;
mod coverage;
mod draft;
mod io;
mod mappers;
mod model;
mod programs;
mod ranks;
mod read;
mod scaling;
pub mod show;
mod survey;
mod table;
mod timeline;
mod top;
mod twins;
mod view;
mod waited;

pub use compare::{Comparison, Diff, Gate, Verdict};
pub use coverage::Coverage;
pub use draft::PROFILE_BYTES;
pub use io::{Heavy, IoSummary, Log};
pub use model::{
    Basis, Class, Detail, Duty, Figures, Metric, Node, Profile, Side, Stats, Thread, Who, Workers,
};
pub use ranks::ranks;
pub use read::{Group, Profiles};
pub use scaling::{Curve, Point, Scaling, Study};
pub use table::{PROFILE, table, table_in_batches};
pub use timeline::Timeline;
pub use top::top;
pub use view::{Ranks, View};
