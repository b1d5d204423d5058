//! The number leaves of the text grammars. nom's own are a third slower on integers, and twice on floats.

pub(crate) type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

const NOT_A_NUMBER: nom::Err<()> = nom::Err::Error(());

/// The leading digits among eight bytes. Lengths vary, so a branch per digit would often be mispredicted.
#[inline(always)]
fn eight_digits(bytes: &[u8; 8]) -> (usize, u64) {
    const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);
    let values = u64::from_le_bytes(*bytes) ^ (EACH_BYTE * b'0' as u64);
    // Adding 0x76 sets the top bit of a byte that is above 9.
    let not_digits = (values | values.wrapping_add(EACH_BYTE * 0x76)) & (EACH_BYTE * 0x80);
    let count = not_digits.trailing_zeros() / 8;
    (count as usize, join_digits(values.checked_shl(64 - 8 * count).unwrap_or(0)))
}

/// The number whose eight digits are the bytes of a word, from the lowest.
#[inline(always)]
fn join_digits(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let quads = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The leading digits' count and their value, which is right for up to 19 of them.
#[inline(always)]
fn digits(input: &[u8]) -> (usize, u64) {
    let (mut count, mut value) = input.first_chunk().map_or((0, 0), eight_digits);
    if (1..8).contains(&count) {
        return (count, value);
    }
    while let Some(digit) = input.get(count).map(|byte| byte.wrapping_sub(b'0')).filter(|&digit| digit < 10) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        count += 1;
    }
    (count, value)
}

#[inline(always)]
fn skip_blanks(mut input: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = input {
        input = rest;
    }
    input
}

/// A number must end at white space, or `1.5` would pass for `1` and `3-4` for two.
#[inline(always)]
fn ended<T>(rest: &[u8], value: T) -> Parsed<'_, T> {
    if rest.first().is_none_or(u8::is_ascii_whitespace) { Ok((rest, value)) } else { Err(NOT_A_NUMBER) }
}

/// A decimal integer, after any blanks.
#[inline(always)]
pub(crate) fn integer<T: TryFrom<i64>>(input: &[u8]) -> Parsed<'_, T> {
    const ALWAYS_FIT: usize = 18;
    let input = skip_blanks(input);
    let sign = usize::from(input.first() == Some(&b'-'));
    let (count, magnitude) = digits(&input[sign..]);
    let (text, rest) = input.split_at(sign + count);
    let value = match count {
        1..=ALWAYS_FIT if sign == 1 => -(magnitude as i64),
        1..=ALWAYS_FIT => magnitude as i64,
        _ => str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(NOT_A_NUMBER)?,
    };
    ended(rest, value.try_into().map_err(|_| NOT_A_NUMBER)?)
}

/// A number as C or Java prints it, after any blanks. Most are whole, and those take a shorter way.
#[cfg(feature = "tau")]
#[inline(always)]
pub(crate) fn float(input: &[u8]) -> Parsed<'_, f64> {
    const ALWAYS_EXACT: usize = 15;
    let input = skip_blanks(input);
    match digits(input) {
        (count @ 1..=ALWAYS_EXACT, value) if input.get(count) == Some(&b' ') => {
            Ok((&input[count..], value as i64 as f64))
        }
        _ => fast_float2::parse_partial(input)
            .map_err(|_| NOT_A_NUMBER)
            .and_then(|(value, len)| ended(&input[len..], value)),
    }
}

/// The end of a line or of the input, after any blanks.
#[inline(always)]
pub(crate) fn line_end(input: &[u8]) -> Parsed<'_, ()> {
    match skip_blanks(input) {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => Ok((rest, ())),
        [] | [b'\r'] => Ok((&[], ())),
        _ => Err(NOT_A_NUMBER),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_of_every_length_stop_at_any_other_byte() {
        for (len, next) in (0..=19)
            .flat_map(|len| (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit()).map(move |next| (len, next)))
        {
            let number = &"9081726354453627189"[..len];
            assert_eq!(
                digits(&[number.as_bytes(), &[next], b"12345678"].concat()),
                (len, number.parse().unwrap_or(0))
            );
        }
    }

    #[test]
    fn integers_are_whole_words_that_fit() {
        assert_eq!(integer::<i64>(b"  -9223372036854775808 x"), Ok((&b" x"[..], i64::MIN)));
        for text in ["9223372036854775808", "1.5", "3-4", "-", "", "x"] {
            assert!(integer::<i64>(text.as_bytes()).is_err(), "{text}");
        }
        assert!(integer::<i32>(b"2147483648").is_err());
    }
}
