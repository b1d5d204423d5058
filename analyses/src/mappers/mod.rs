//! How each format's tables become a profile.

mod apex;
mod cube;
mod darshan;
mod ga;
mod h3lpr;
mod otf2;
mod roles;
mod tau;

use arrow_array::RecordBatch;
use tracemill_core::{Result, Selection, Table};

use super::draft::Draft;

/// Takes one source's rows.
pub(super) trait Mapper: Send + std::fmt::Debug {
    fn fold(&mut self, draft: &mut Draft, table: &Table, rows: &RecordBatch) -> Result<()>;

    /// What it holds outside the draft.
    fn memory(&self) -> usize;

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<()>;
}

/// The columns that a mapper needs, and how it is made.
pub(super) struct Recipe {
    pub(super) needs: Vec<Selection>,
    pub(super) make: fn() -> Box<dyn Mapper>,
}

fn recipe<M: Mapper + Default + 'static>(needs: Vec<Selection>) -> Recipe {
    Recipe { needs, make: || Box::<M>::default() }
}

/// Those of the built-in formats, and one for the tables whose columns have roles.
pub(super) fn recipes(tables: &[Table]) -> Result<Vec<Recipe>> {
    Ok(vec![
        recipe::<cube::Cube>(cube::needs()?),
        recipe::<darshan::Darshan>(darshan::needs()?),
        recipe::<ga::Ga>(ga::needs()?),
        recipe::<h3lpr::H3lpr>(h3lpr::needs()),
        recipe::<otf2::Otf2>(otf2::needs()?),
        recipe::<tau::Tau>(tau::needs()?),
        recipe::<roles::ByRoles>(roles::needs(tables)?),
    ])
}
