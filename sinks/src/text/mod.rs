//! Tables as text. Whatever an input held stays text in each of them.

mod aligned;
mod cell;
pub(crate) mod escape;
mod lines;
pub(crate) mod quantity;

pub(crate) use aligned::Aligned;
use escape::printable;
pub(crate) use lines::Lines;
