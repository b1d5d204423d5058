//! Numbers as C prints them, for the layouts that scripts parse.

/// `%.Nf`
pub(crate) fn fixed(value: f64, decimals: usize) -> String {
    match value {
        _ if value.is_nan() && value.is_sign_negative() => "-nan".to_owned(),
        _ if value.is_nan() => "nan".to_owned(),
        _ => format!("{value:.decimals$}"),
    }
}

/// `%g`, or `%#g` with `keeps_zeros`.
pub(crate) fn general(value: f64, keeps_zeros: bool) -> String {
    const DIGITS: i32 = 6;
    let scientific = format!("{value:.*e}", DIGITS as usize - 1);
    let Some((mantissa, Ok(exponent))) =
        scientific.split_once('e').map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return fixed(value, 0);
    };
    let finish = |digits: &str| match (keeps_zeros, digits.contains('.')) {
        (false, true) => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        (true, false) => format!("{digits}."),
        _ => digits.to_owned(),
    };
    if (-4..DIGITS).contains(&exponent) {
        finish(&fixed(value, (DIGITS - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", finish(mantissa))
    }
}

mod tests {
    #[test]
    fn general_follows_c() {
        let both = |value| [false, true].map(|keeps_zeros| super::general(value, keeps_zeros)).join(" ");
        let expected = [
            "0 0.00000",
            "18.737 18.7370",
            "7.82273e-05 7.82273e-05",
            "123457 123457.",
            "1e+06 1.00000e+06",
            "inf inf",
        ];
        assert_eq!([0.0, 18.737, 7.822_73e-5, 123_456.7, 999_999.9, f64::INFINITY].map(both), expected);
    }
}
