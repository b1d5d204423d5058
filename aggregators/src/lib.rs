//! Computations over tracemill's tables. They see batches and never input bytes, so they give the
//! same result on raw files and on a converted dataset.

#[cfg(feature = "darshan")]
pub mod darshan;
#[cfg(feature = "tau")]
pub mod tau;
