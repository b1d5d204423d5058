//! Batches in, files or text out.

#[cfg(feature = "parquet")]
mod dataset;
#[cfg(feature = "parquet")]
mod parquet;
mod printer;
mod text;

#[cfg(feature = "parquet")]
pub use dataset::{Compaction, Dataset, Fault, Identity, Removal, Repair, Verification, replay};
pub use printer::{BatchPrinter, Printer, Style};
pub use text::escape::{is_formula, markdown, printable};
pub use text::quantity::quantity;
