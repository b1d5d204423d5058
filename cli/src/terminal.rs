//! Makes lines fit the terminal.

use std::io::{self, Write};

/// A name keeps at least so many characters, however narrow the terminal is.
const LEAST_KEPT: usize = 24;
const END_OF_COLOUR: &str = "\x1b[0m";

/// Shortens the last column of each line that is too long. In a pipe, lines stay whole.
pub(crate) struct Fitted<W> {
    out: W,
    columns: Option<usize>,
    line: Vec<u8>,
}

/// The middle goes, since the end of a path or a C++ name says the most.
fn shortened(line: &str, columns: usize) -> Option<String> {
    let excess = console::measure_text_width(line).checked_sub(columns).filter(|&excess| excess > 0)?;
    let (figures, name) = line.split_at(line.rfind("  ")? + "  ".len());
    let (name, ending) = name.strip_suffix(END_OF_COLOUR).map_or((name, ""), |name| (name, END_OF_COLOUR));
    let name: Vec<_> = name.chars().collect();
    let kept = name.len().saturating_sub(excess + 1).max(LEAST_KEPT);
    let (start, end) = (name.get(..kept / 3)?, name.get(name.len().checked_sub(kept - kept / 3)?..)?);
    (kept + 1 < name.len())
        .then(|| format!("{figures}{}…{}{ending}", String::from_iter(start), String::from_iter(end)))
}

impl<W: Write> Fitted<W> {
    pub(crate) fn new(out: W) -> Self {
        let columns = console::Term::stdout().size_checked().map(|(_, columns)| columns.into());
        Self { out, columns, line: Vec::new() }
    }

    pub(crate) fn unless(self, is_whole: bool) -> Self {
        Self { columns: self.columns.filter(|_| !is_whole), ..self }
    }
}

impl<W: Write> Write for Fitted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(columns) = self.columns else { return self.out.write(bytes) };
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if let Some(line) = self.line.strip_suffix(b"\n").map(String::from_utf8_lossy) {
                writeln!(self.out, "{}", shortened(&line, columns).as_deref().unwrap_or(&line))?;
                self.line.clear();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_middle_of_the_last_column_goes() {
        let line = "12.5%  3.00 s  main/solve/std::vector<double, std::allocator<double>>::resize";
        assert_eq!(super::shortened(line, 46).unwrap(), "12.5%  3.00 s  main/solve…tor<double>>::resize");
        assert_eq!(super::shortened(line, 100), None);
    }
}
