//! The types of a cube's cells. Whatever is stored, a cell is held as one or more `f64` lanes.

use nom::number::Endianness;

/// More lanes than this is no real histogram or vector.
const MOST_LANES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ValueType {
    Double,
    Signed(usize),
    Unsigned(usize),
    Min,
    Max,
    /// Count, minimum, maximum, sum, sum of squares.
    Atomic,
    /// Numerator, denominator.
    Rate,
    Complex,
    Doubles(usize),
    /// Minimum, maximum, and this many bins.
    Histogram(usize),
}

impl ValueType {
    pub(super) fn parse(dtype: &str) -> Option<Self> {
        let sized = |name| {
            let count = dtype.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')?.trim().parse().ok();
            count.filter(|count| (1..=MOST_LANES).contains(count))
        };
        Some(match dtype {
            "DOUBLE" | "FLOAT" => Self::Double,
            // Hardware counters wrap below zero, and only as signed numbers do their sums come out right.
            "INT64" | "INTEGER" | "SIGNED INTEGER" | "UINT64" | "UNSIGNED INTEGER" => Self::Signed(8),
            "INT32" | "INT" | "SIGNED INT" => Self::Signed(4),
            "UINT32" | "UNSIGNED INT" => Self::Unsigned(4),
            "INT16" | "SHORT INT" | "SIGNED SHORT INT" => Self::Signed(2),
            "UINT16" | "UNSIGNED SHORT INT" => Self::Unsigned(2),
            "INT8" => Self::Signed(1),
            "UINT8" | "CHAR" => Self::Unsigned(1),
            "MINDOUBLE" => Self::Min,
            "MAXDOUBLE" => Self::Max,
            "TAU_ATOMIC" => Self::Atomic,
            "RATE" => Self::Rate,
            "COMPLEX" => Self::Complex,
            _ => sized("NDOUBLES").map(Self::Doubles).or(sized("HISTOGRAM").map(Self::Histogram))?,
        })
    }

    pub(super) fn lanes(self) -> usize {
        match self {
            Self::Atomic => 5,
            Self::Rate | Self::Complex => 2,
            Self::Doubles(count) => count,
            Self::Histogram(bins) => 2 + bins,
            _ => 1,
        }
    }

    pub(super) fn is_compound(self) -> bool {
        matches!(self, Self::Atomic | Self::Rate | Self::Complex | Self::Doubles(_) | Self::Histogram(_))
    }

    pub(super) fn stored_bytes(self) -> usize {
        match self {
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::Atomic => size_of::<u32>() + 4 * size_of::<f64>(),
            _ => self.lanes() * size_of::<f64>(),
        }
    }

    /// How the [`number`](Self::number)s of several cells combine.
    pub(super) fn aggregation(self) -> &'static str {
        match self {
            Self::Min => "min",
            Self::Max => "max",
            Self::Atomic => "mean",
            Self::Complex => "modulus",
            _ => "sum",
        }
    }

    /// Whether combining with a cell of zeros changes nothing.
    pub(super) fn ignores_zeros(self) -> bool {
        !matches!(self, Self::Min | Self::Max)
    }

    /// Appends the lanes of a stored row.
    pub(super) fn decode(self, row: &[u8], order: Endianness, lanes: &mut Vec<f64>) {
        let is_big = order == Endianness::Big;
        let word = move |bytes: &[u8; 8]| {
            if is_big { u64::from_be_bytes(*bytes) } else { u64::from_le_bytes(*bytes) }
        };
        let doubles = |bytes: &[u8], lanes: &mut Vec<f64>| {
            lanes.extend(bytes.as_chunks().0.iter().map(|bytes| f64::from_bits(word(bytes))))
        };
        let narrow = |bytes: &[u8]| {
            let shift_in = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
            if is_big { bytes.iter().fold(0, shift_in) } else { bytes.iter().rev().fold(0, shift_in) }
        };
        let cells = row.chunks_exact(self.stored_bytes());
        match self {
            Self::Signed(8) => lanes.extend(row.as_chunks().0.iter().map(|bytes| word(bytes) as i64 as f64)),
            Self::Signed(bytes) => {
                let unused_bits = 64 - 8 * bytes;
                lanes.extend(cells.map(|cell| ((narrow(cell) << unused_bits) as i64 >> unused_bits) as f64));
            }
            Self::Unsigned(_) => lanes.extend(cells.map(|cell| narrow(cell) as f64)),
            Self::Atomic => cells.map(|cell| cell.split_at(size_of::<u32>())).for_each(|(count, rest)| {
                lanes.push(narrow(count) as f64);
                doubles(rest, lanes);
            }),
            _ => doubles(row, lanes),
        }
    }

    /// A cell as one number.
    pub(super) fn number(self, cell: &[f64]) -> f64 {
        let quotient = |dividend: f64, divisor: f64| if divisor == 0.0 { 0.0 } else { dividend / divisor };
        match self {
            Self::Atomic => quotient(cell[3], cell[0]),
            Self::Rate => quotient(cell[0], cell[1]),
            Self::Complex => cell[0].hypot(cell[1]),
            Self::Histogram(_) => cell[2..].iter().sum(),
            _ => cell.iter().sum(),
        }
    }

    /// Combines each cell of `other` into `row`.
    pub(super) fn add(self, row: &mut [f64], other: &[f64]) {
        match self {
            Self::Min => row.iter_mut().zip(other).for_each(|(value, other)| *value = value.min(*other)),
            Self::Max => row.iter_mut().zip(other).for_each(|(value, other)| *value = value.max(*other)),
            _ => self.add_scaled(row, other, 1.0),
        }
    }

    /// Takes each cell of `other` out of `row`. An extreme cannot be taken back, and stays.
    pub(super) fn subtract(self, row: &mut [f64], other: &[f64]) {
        if self.ignores_zeros() {
            self.add_scaled(row, other, -1.0);
        }
    }

    fn add_scaled(self, row: &mut [f64], other: &[f64], sign: f64) {
        let cells = row.chunks_exact_mut(self.lanes()).zip(other.chunks_exact(self.lanes()));
        match self {
            Self::Atomic => cells.filter(|(_, other)| other[0] != 0.0).for_each(|(cell, other)| {
                if sign > 0.0 {
                    (cell[1], cell[2]) = if cell[0] == 0.0 {
                        (other[1], other[2])
                    } else {
                        (cell[1].min(other[1]), cell[2].max(other[2]))
                    };
                }
                [0, 3, 4].into_iter().for_each(|lane| cell[lane] += sign * other[lane]);
            }),
            // A common denominator would overflow in a large tree.
            Self::Rate => cells.for_each(|(cell, other)| {
                cell.copy_from_slice(&[self.number(cell) + sign * self.number(other), 1.0])
            }),
            Self::Histogram(_) => cells.for_each(|(cell, other)| add_histogram(cell, other, sign)),
            _ => row.iter_mut().zip(other).for_each(|(value, other)| *value += sign * other),
        }
    }
}

/// Spreads both histograms over their joint range. Each old bin goes whole to the bin that holds its middle.
fn add_histogram(cell: &mut [f64], other: &[f64], sign: f64) {
    let is_empty = |histogram: &[f64]| histogram[2..].iter().all(|&count| count == 0.0);
    if is_empty(other) {
        return;
    }
    let own = cell.to_vec();
    let (low, high) =
        if is_empty(&own) { (other[0], other[1]) } else { (own[0].min(other[0]), own[1].max(other[1])) };
    cell.fill(0.0);
    (cell[0], cell[1]) = (low, high);
    let bins = &mut cell[2..];
    for (histogram, sign) in [(own.as_slice(), 1.0), (other, sign)] {
        for (bin, count) in histogram[2..].iter().enumerate() {
            let middle =
                histogram[0] + (histogram[1] - histogram[0]) * (bin as f64 + 0.5) / bins.len() as f64;
            bins[(((middle - low) / (high - low) * bins.len() as f64) as usize).min(bins.len() - 1)] +=
                sign * count;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrow_integers_keep_their_sign_in_both_byte_orders() {
        let decoded = |dtype, order| {
            let mut lanes = Vec::new();
            ValueType::parse(dtype).unwrap().decode(&[0xff, 0xfe], order, &mut lanes);
            lanes
        };
        assert_eq!(decoded("INT16", Endianness::Big), [-2.0]);
        assert_eq!(decoded("UINT16", Endianness::Little), [65279.0]);
        assert_eq!(decoded("INT8", Endianness::Little), [-1.0, -2.0]);
    }

    #[test]
    fn histograms_are_spread_over_their_joint_range() {
        let mut cell = [0.0, 2.0, 1.0, 2.0];
        ValueType::Histogram(2).add(&mut cell, &[2.0, 4.0, 10.0, 20.0]);
        assert_eq!(cell, [0.0, 4.0, 3.0, 30.0]);
    }
}
