//! Quantities for people to read.

use tracemill_core::Quantity;

/// Three digits or so.
fn digits(value: f64) -> String {
    let decimals = match value.abs() {
        99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// With commas between the thousands. Only a small mean keeps a fraction.
fn count(value: f64) -> String {
    if value.fract() != 0.0 && value.abs() < 99.95 {
        return digits(value);
    }
    let plain = format!("{:.0}", value.abs());
    let groups: Vec<_> = plain.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
}

/// Such as `1.25 ms`, `340 MiB` or `12,000`. `unit` is `s`, `bytes`, `bytes/s`, `count` or a source's own.
pub fn quantity(value: f64, unit: &str) -> String {
    const LEAST_SECONDS: f64 = 0.5e-9;
    let (base, first, names): (f64, f64, &[&str]) = match unit {
        _ if !value.is_finite() => return value.to_string(),
        // Rounding leaves such values.
        "s" if value.abs() < LEAST_SECONDS => return "0".to_owned(),
        "s" => (1e3, 1e-9, &["ns", "µs", "ms", "s"]),
        "bytes" => (1024.0, 1.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
        "bytes/s" => return format!("{}/s", quantity(value, "bytes")),
        "" | "count" => return count(value),
        other => return format!("{} {other}", count(value)),
    };
    let step = ((value.abs() / first).log(base) + 1e-9).clamp(0.0, (names.len() - 1) as f64) as usize;
    let scaled = value / first / base.powi(step as i32);
    let number = match scaled.abs() {
        999.5.. => count(scaled),
        _ if step == 0 && scaled.fract() == 0.0 => scaled.to_string(),
        _ => digits(scaled),
    };
    format!("{number} {}", names[step])
}

/// `row_unit` serves for [`Quantity::InUnitOfRow`].
pub(super) fn show(value: f64, kind: Quantity, row_unit: &str) -> String {
    match kind {
        Quantity::Bytes => quantity(value, "bytes"),
        Quantity::BytesPerSecond => quantity(value, "bytes/s"),
        Quantity::Seconds => quantity(value, "s"),
        Quantity::Microseconds => quantity(value / 1e6, "s"),
        Quantity::Percent => format!("{value:.1}%"),
        Quantity::Fraction => format!("{:.1}%", 100.0 * value),
        Quantity::Ratio => format!("{value:.2}"),
        Quantity::InUnitOfRow => quantity(value, row_unit),
        _ => count(value),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quantities_take_the_prefix_that_fits() {
        for (value, unit, text) in [
            (0.00125, "s", "1.25 ms"),
            (4321.0, "s", "4,321 s"),
            (-2e-5, "s", "-20.0 µs"),
            (1048576.0, "bytes", "1.00 MiB"),
            (7.0, "count", "7"),
            (12_000.0, "count", "12,000"),
        ] {
            assert_eq!(super::quantity(value, unit), text);
        }
    }
}
