//! What can be chosen about reading a cube.

/// The Cube format, with its options.
#[derive(Clone, Debug, Default)]
pub struct Cube {
    /// Sorted.
    pub(super) metrics: Option<Vec<String>>,
    pub(super) remap: bool,
}

impl Cube {
    /// Reads only the metrics with these unique names, and what they are derived from.
    pub fn metrics<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        let names: std::collections::BTreeSet<_> = names.into_iter().map(Into::into).collect();
        Self { metrics: Some(names.into_iter().collect()), ..self }
    }

    /// Applies each profile's own `remapping.spec`, which divides its time into MPI, OpenMP, computation and so on.
    pub fn remap(self, remap: bool) -> Self {
        Self { remap, ..self }
    }
}
