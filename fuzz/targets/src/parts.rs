//! The input of a structure-aware target: parts between separators, which a fuzzer can resize freely.

const SEPARATOR: &[u8] = b"\n\xfe--\xfe\n";
/// More would only repeat the same code.
const MOST_PARTS: usize = 40;

pub(crate) fn split(input: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]);
    ends.map(|end| &input[std::mem::replace(&mut start, end + SEPARATOR.len())..end])
        .take(MOST_PARTS)
        .collect()
}

pub(crate) fn join(parts: &[Vec<u8>]) -> Vec<u8> {
    parts.join(SEPARATOR)
}

/// Parts that are files: a name on the first line, and then the content.
pub(crate) fn files(input: &[u8]) -> Vec<(&str, &[u8])> {
    const LONGEST_TAR_NAME: usize = 100;
    let files = split(input).into_iter().filter_map(|part| {
        let newline = memchr::memchr(b'\n', part).filter(|&newline| newline <= LONGEST_TAR_NAME)?;
        Some((str::from_utf8(&part[..newline]).ok()?, &part[newline + 1..]))
    });
    files.collect()
}

pub(crate) fn file(name: &str, content: &[u8]) -> Vec<u8> {
    [name.as_bytes(), b"\n", content].concat()
}
