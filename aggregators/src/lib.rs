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
#[cfg(feature = "tau")]
pub mod tau;

#[cfg(any(feature = "darshan", feature = "ga"))]
mod groups;
pub mod spread;
