//! Quantities for people to read.

/// Three digits or so.
fn digits(value: f64) -> String {
    let decimals = match value.abs() {
        99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// Such as `1.25 ms`, `340 MiB` or `12.0 k`.
pub(super) fn quantity(value: f64, unit: &str) -> String {
    let (base, first, names): (f64, f64, &[&str]) = match unit {
        "s" => (1e3, 1e-9, &["ns", "µs", "ms", "s"]),
        "bytes" => (1024.0, 1.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
        _ => (1e3, 1.0, &["", "k", "M", "G", "T", "P", "E"]),
    };
    if value == 0.0 {
        return "0".to_owned();
    }
    let step = ((value.abs() / first).log(base) + 1e-9).clamp(0.0, (names.len() - 1) as f64) as usize;
    let scaled = value / first / base.powi(step as i32);
    let number = if step == 0 && scaled.fract() == 0.0 { scaled.to_string() } else { digits(scaled) };
    format!("{number} {}", names[step]).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn quantities_take_the_prefix_that_fits() {
        for (value, unit, text) in [
            (0.00125, "s", "1.25 ms"),
            (4321.0, "s", "4321 s"),
            (-2e-5, "s", "-20.0 µs"),
            (1048576.0, "bytes", "1.00 MiB"),
            (7.0, "count", "7"),
            (12_000.0, "count", "12.0 k"),
        ] {
            assert_eq!(super::quantity(value, unit), text);
        }
    }
}
