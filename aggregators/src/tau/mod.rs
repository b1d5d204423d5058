//! Aggregators over the TAU tables.

mod metadata;

pub use metadata::EffectiveMetadata;
