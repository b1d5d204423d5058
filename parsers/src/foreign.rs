//! Files that have a format's name by chance, as Gaussian's `.cube` and `Makefile.darshan` do.

use tracemill_core::without_bom;

/// Programs, HDF5, NetCDF, PDF and PNG.
const OTHER_MAGICS: [&[u8]; 6] = [b"\x7fELF", b"\x89HDF", b"CDF\x01", b"CDF\x02", b"%PDF", b"\x89PNG"];

/// Whether a file is sound and of another kind, and so no damaged one of ours. Text is, unless
/// `may_be_ours` says otherwise of it. That sees it from its first word on, and never empty.
pub(crate) fn is_plainly_other(prefix: &[u8], may_be_ours: impl FnOnce(&[u8]) -> bool) -> bool {
    let text = without_bom(prefix).trim_ascii_start();
    let is_text = text.first().is_some_and(u8::is_ascii)
        && text.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
    OTHER_MAGICS.iter().any(|magic| prefix.starts_with(magic)) || is_text && !may_be_ours(text)
}
