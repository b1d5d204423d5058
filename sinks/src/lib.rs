//! Batches in, files or text out.

#[cfg(feature = "parquet")]
mod dataset;
#[cfg(feature = "parquet")]
mod parquet;
mod printer;
mod text;

#[cfg(feature = "parquet")]
pub use dataset::{Compaction, Dataset, Fault, Identity, Verification, replay};
pub use printer::{Printer, Style};
pub use text::printable;

#[cfg(feature = "cube")]
pub mod cube;
#[cfg(feature = "darshan")]
pub mod darshan;
#[cfg(feature = "ga")]
pub mod ga;
#[cfg(feature = "h3lpr")]
pub mod h3lpr;
#[cfg(feature = "profile")]
pub mod profile;
#[cfg(feature = "tau")]
pub mod tau;

#[cfg(any(feature = "darshan", feature = "ga", feature = "tau"))]
mod per_source;
#[cfg(any(feature = "cube", feature = "darshan", feature = "ga", feature = "h3lpr"))]
mod printf;
