//! What replaces each format's own programs, such as `darshan-parser`, `cube_stat` and `adjust`.

pub mod cube;
pub mod darshan;
pub mod ga;
pub mod h3lpr;
pub mod tau;

mod parallel_text;
mod per_source;
mod printf;
