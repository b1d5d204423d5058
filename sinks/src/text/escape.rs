//! Making text from an input harmless where it is shown.

use std::borrow::Cow;

/// Control characters, and those that reorder the text around them.
fn steers_display(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with every character that could steer a terminal written as an escape, such as `\n`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_display) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_display(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// Appends `text` so that Markdown shows it as it is.
pub fn markdown(text: &str, out: &mut String) {
    let text = printable(text);
    let mut previous = ' ';
    for c in text.chars() {
        // An underscore after a letter cannot open emphasis, and most column names have one.
        if "\\`*[]<>|&~$@#:".contains(c) || c == '_' && !previous.is_alphanumeric() {
            out.push('\\');
        }
        out.push(c);
        previous = c;
    }
}

/// Whether a spreadsheet would run the cell. Some skip leading white space first.
pub fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}
