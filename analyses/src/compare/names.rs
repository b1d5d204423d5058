//! The ways in which two names can mean one region.

use std::sync::LazyLock;

use regex::Regex;

/// The lines in `!$omp do @a.f:52` and in `for (loop body) [OpenMP location: file:a.c <205, 224>]`.
static LINES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r":(\d+)\b|<(\d+), \d+>").expect("the expression is sound"));

/// The name without its lines, and the first of them, if it has any.
pub(super) fn stem(name: &str) -> Option<(String, u64)> {
    let line = LINES.captures(name)?.iter().skip(1).flatten().next()?.as_str().parse().ok()?;
    Some((LINES.replace_all(name, "").into_owned(), line))
}

/// What is left of `int main(int, char **)`, `MPI_Send()` or `adi_` without the habits of a tool or a compiler.
pub(super) fn plain(name: &str) -> String {
    let function = match name.split_once('(') {
        Some((declaration, _)) if !declaration.ends_with(' ') => {
            declaration.rsplit([' ', '*', '&']).next().unwrap_or(declaration)
        }
        _ => name,
    };
    function.trim_end_matches('_').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_lines_and_their_decoration() {
        assert_eq!(stem("!$omp do @z.f:52"), Some(("!$omp do @z.f".to_owned(), 52)));
        assert_eq!(stem("for [file:a.c <205, 224>]"), Some(("for [file:a.c ]".to_owned(), 205)));
        assert_eq!(stem("std::array<int, 3>::fill"), None);
        assert_eq!(["int main(int, char **)", "MAIN__", "main() int (int)"].map(plain), ["main"; 3]);
    }
}
