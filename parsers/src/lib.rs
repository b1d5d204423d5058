//! The formats that tracemill reads, each behind a cargo feature of its name.
//!
//! Every format has the same parts: `grammar` turns bytes into the borrowed types of `records`,
//! `tables` defines the output, and the module's [`Format`](tracemill_core::Format) joins them.

#[cfg(feature = "cube")]
pub mod cube;
#[cfg(feature = "darshan")]
pub mod darshan;

#[cfg(feature = "cube")]
mod call_path;
#[cfg(feature = "cube")]
mod lines;
#[cfg(feature = "cube")]
mod markup;
