//! The pieces of the XML that is written.

use std::io::{self, Write};

/// ParaProf turns bytes above 127 into spaces, so those become references too.
pub(super) fn escape(text: &str) -> String {
    let is_plain = |c: char| (' '..='~').contains(&c) && !"<>&\"'".contains(c);
    text.chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("&#x{:x};", u32::from(c)) })
        .collect()
}

/// ParaProf refuses a number that is not finite.
pub(super) fn write_line(
    out: &mut impl Write,
    id: u32,
    values: impl IntoIterator<Item = f64>,
) -> io::Result<()> {
    write!(out, "{id}")?;
    for value in values {
        write!(
            out,
            " {}",
            ryu::Buffer::new().format(if value.is_finite() { value } else { 0.0 }).trim_end_matches(".0")
        )?;
    }
    writeln!(out, " ")
}

pub(super) fn element(tag: &str, value: Option<impl ToString>) -> String {
    value.map(|value| format!("<{tag}>{}</{tag}>", escape(&value.to_string()))).unwrap_or_default()
}
