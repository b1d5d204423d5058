//! A run's threads, and which of them count.

use super::class::{CLASSES, Class};

/// What a thread or stream is to a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Duty {
    /// The first thread of a rank.
    #[default]
    Main,
    /// A further thread that was meant to compute, as those of OpenMP are.
    Worker,
    /// A first thread that only waits for a runtime's workers.
    Launcher,
    /// Any other thread. Most sleep inside what looks like computation.
    Helper,
    /// A stream of a GPU.
    Gpu,
    /// No thread, such as a sensor, or a record of all ranks.
    Other,
}

impl Duty {
    /// Whether it is a main thread or a worker. Figures for people are of those.
    pub fn works(self) -> bool {
        matches!(self, Self::Main | Self::Worker)
    }

    /// As a word.
    pub fn name(self) -> &'static str {
        ["main", "worker", "launcher", "helper", "gpu", "other"][self as usize]
    }
}

/// Which thread is meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Who {
    /// Its rank.
    pub rank: Option<i32>,
    /// Its number in the rank.
    pub thread: i32,
    /// Its node, which [`Profile::host`](super::Profile::host) names.
    pub(crate) host: Option<u32>,
}

/// One thread's share of a run, in the chosen metric.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Thread {
    /// Which it is.
    pub who: Who,
    /// What it is.
    pub duty: Duty,
    pub(crate) by_class: [f64; CLASSES],
    /// The part of a stream's total that is in kernels.
    pub kernels: f64,
    /// The part of its useful value that is in regions which only main threads run.
    pub(crate) serial: f64,
    /// The part of its MPI that starts and ends that.
    pub(crate) start_up: f64,
}

impl Thread {
    /// Its value in the regions of one class.
    pub fn in_class(&self, class: Class) -> f64 {
        self.by_class[class as usize]
    }

    /// Its value in all regions, without idleness and the measurement's own work.
    pub fn total(&self) -> f64 {
        self.by_class[..Class::Overhead as usize].iter().sum()
    }

    /// The part of that which is computation or plain I/O.
    pub fn useful(&self) -> f64 {
        self.in_class(Class::Computation) + self.in_class(Class::Io)
    }
}
