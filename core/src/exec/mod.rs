//! Doing the work: the queue, its tasks, and the engine that feeds it.

mod datasets;
mod engine;
mod queue;
mod reader;
mod report;
mod run;
mod settings;
mod taken;
mod task;

pub(crate) use engine::{Engine, Observer, Request};
pub(crate) use queue::Workers;
pub use queue::{Call, Job, Queue};
pub use reader::Reader;
pub use report::{Progress, Report};
pub use run::Run;
pub(crate) use settings::Settings;
