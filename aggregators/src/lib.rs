//! Computations over tracemill's tables. They see batches and never input bytes, so they give the
//! same result on raw files and on a converted dataset.

#[cfg(feature = "cube")]
pub mod cube;
#[cfg(feature = "darshan")]
pub mod darshan;
#[cfg(feature = "ga")]
pub mod ga;
#[cfg(feature = "h3lpr")]
pub mod h3lpr;
#[cfg(feature = "otf2")]
pub mod otf2;
#[cfg(feature = "tau")]
pub mod tau;

#[cfg(any(feature = "darshan", feature = "ga", feature = "otf2"))]
mod groups;
#[cfg(any(feature = "ga", feature = "otf2"))]
pub mod sorter;
pub mod spread;
