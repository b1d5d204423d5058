//! The formats that tracemill reads, each behind a cargo feature of its name.
//!
//! Every format has the same parts: `grammar` turns bytes into the borrowed types of `records`,
//! `tables` defines the output, and the module's [`Format`](tracemill_core::Format) joins them.

#[cfg(feature = "cube")]
pub mod cube;
#[cfg(feature = "darshan")]
pub mod darshan;
#[cfg(any(feature = "cube", feature = "h3lpr"))]
pub mod delimited;
#[cfg(feature = "ga")]
pub mod ga;
#[cfg(feature = "h3lpr")]
pub mod h3lpr;
#[cfg(feature = "otf2")]
pub mod otf2;
#[cfg(feature = "tau")]
pub mod tau;

#[cfg(any(feature = "cube", feature = "h3lpr", feature = "otf2"))]
mod call_path;
#[cfg(any(feature = "cube", feature = "darshan", feature = "ga", feature = "otf2", feature = "tau"))]
mod foreign;
#[cfg(any(feature = "ga", feature = "h3lpr", feature = "tau"))]
mod last_line;
#[cfg(any(feature = "cube", feature = "tau"))]
mod markup;
#[cfg(any(feature = "ga", feature = "tau"))]
mod numbers;
#[cfg(any(feature = "ga", feature = "tau"))]
mod ranks;
