//! What is said about data: columns, tables, views of their batches, limits, damage and errors.

mod column;
mod damage;
mod error;
mod limits;
mod table;
mod view;

pub use column::{Column, Encoding, Kind, Privacy, Quantity, Role};
pub(crate) use damage::guarded;
pub use damage::{Cause, Damage, Diagnostic, Severity};
pub use error::{Error, Result};
pub use limits::{Limit, Limits, OwnLimit};
pub use table::{Needs, Selection, Table};
pub use view::{Columns, Texts};
