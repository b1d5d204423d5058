//! CubePL, the language of derived metrics, as far as Score-P's and Scalasca's rules use it.

mod evaluate;
mod grammar;
mod syntax;

pub(super) use evaluate::{Globals, Operands};
pub(super) use syntax::{Expression, Side};
