//! A cube's definitions. Names that repeat are numbers in [`Anchor::texts`].

use std::ops::Range;

use nom::number::Endianness;
use tracemill_core::Dictionary;

pub(super) type Text = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum MetricKind {
    #[default]
    Exclusive,
    Inclusive,
    PrederivedExclusive,
    PrederivedInclusive,
    Postderived,
    Unknown,
}

impl MetricKind {
    pub(super) fn parse(text: &[u8]) -> Self {
        match text {
            b"" | b"EXCLUSIVE" | b"SIMPLE" => Self::Exclusive,
            b"INCLUSIVE" => Self::Inclusive,
            b"PREDERIVED_EXCLUSIVE" => Self::PrederivedExclusive,
            b"PREDERIVED_INCLUSIVE" => Self::PrederivedInclusive,
            b"POSTDERIVED" | b"DERIVED" => Self::Postderived,
            _ => Self::Unknown,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Exclusive => "exclusive",
            Self::Inclusive => "inclusive",
            Self::PrederivedExclusive => "prederived_exclusive",
            Self::PrederivedInclusive => "prederived_inclusive",
            Self::Postderived => "postderived",
            Self::Unknown => "unknown",
        }
    }

    pub(super) fn is_stored(self) -> bool {
        matches!(self, Self::Exclusive | Self::Inclusive)
    }
}

/// Parents come before their children.
#[derive(Clone, Default)]
pub(super) struct Metric {
    /// Names its data. A metric that only `remapping.spec` knows has none.
    pub(super) id: Option<u32>,
    pub(super) parent: Option<usize>,
    pub(super) kind: MetricKind,
    pub(super) is_ghost: bool,
    pub(super) is_void: bool,
    pub(super) has_own_aggregation: bool,
    pub(super) name: String,
    pub(super) display_name: String,
    pub(super) dtype: String,
    pub(super) unit: String,
    pub(super) description: String,
    pub(super) expression: String,
    pub(super) initialisation: String,
}

#[derive(Default)]
pub(super) struct Region {
    pub(super) id: i32,
    pub(super) name: Option<Text>,
    pub(super) mangled_name: Option<Text>,
    pub(super) paradigm: Option<Text>,
    pub(super) role: Option<Text>,
    pub(super) file: Option<Text>,
    pub(super) lines: [Option<i64>; 2],
}

/// In document order, which is pre-order.
pub(super) struct Cnode {
    pub(super) id: i32,
    pub(super) parent: Option<u32>,
    pub(super) depth: u32,
    /// A position in [`Anchor::regions`].
    pub(super) region: u32,
    pub(super) parameters: String,
    pub(super) file: Option<Text>,
    pub(super) line: Option<i64>,
}

/// A node of the system tree, a group of locations, or a location.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) id: i32,
    /// A position in [`Anchor::containers`].
    pub(super) parent: Option<usize>,
    pub(super) name: Option<Text>,
    pub(super) kind: Option<Text>,
    pub(super) rank: Option<i32>,
}

#[derive(Default)]
pub(super) struct Topology {
    pub(super) name: Option<Text>,
    pub(super) sizes: Vec<i64>,
    pub(super) periodic: Vec<i64>,
    /// A location's id, if the point is one, and its coordinates.
    pub(super) points: Vec<(Option<i32>, Vec<i64>)>,
}

pub(super) struct Attribute {
    pub(super) scope: &'static str,
    pub(super) scope_id: Option<i32>,
    pub(super) key: Text,
    pub(super) value: Text,
}

#[derive(Default)]
pub(super) struct Anchor {
    pub(super) texts: Dictionary,
    pub(super) version: String,
    pub(super) attributes: Vec<Attribute>,
    pub(super) metrics: Vec<Metric>,
    pub(super) regions: Vec<Region>,
    pub(super) cnodes: Vec<Cnode>,
    pub(super) containers: Vec<Place>,
    /// By id, which is the order of a row's values.
    pub(super) locations: Vec<Place>,
    pub(super) topologies: Vec<Topology>,
    /// Roughly the memory that all this takes.
    pub(super) bytes: usize,
}

impl Anchor {
    pub(super) fn text(&self, text: Option<Text>) -> &str {
        text.map_or("", |text| self.texts.text(text))
    }
}

pub(super) struct TarHeader<'a> {
    pub(super) name: &'a [u8],
    /// `None` if the field holds no number, as it may after a pax header.
    pub(super) size: Option<u64>,
    pub(super) kind: u8,
}

/// The rows that a metric stores, as positions in a walk of the call tree.
pub(super) enum Listed<'a> {
    All,
    /// Each a `u32`.
    Some(&'a [u8]),
}

pub(super) struct Index<'a> {
    pub(super) order: Endianness,
    pub(super) listed: Listed<'a>,
}

/// An entry of a compressed metric's row table.
pub(super) struct CompressedRow {
    pub(super) inflated_offset: u64,
    /// From the start of the payload.
    pub(super) stream: Range<u64>,
}
