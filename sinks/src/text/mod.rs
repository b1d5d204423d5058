//! Tables as text. Whatever an input held stays text in each of them.

mod aligned;
mod cell;
mod escape;
mod lines;

pub(crate) use aligned::Aligned;
pub use escape::printable;
pub(crate) use lines::Lines;
