//! The text of a path through a tree.

/// Longer paths are cut at the front, or a deep tree's would grow with the square of its depth.
const MOST_BYTES: usize = 4096;
const CUT_MARK: &str = "…";

/// The names from a root to the current node, joined by `/`, with `/` and `\` in a name escaped by `\`.
#[derive(Default)]
pub(crate) struct CallPath {
    text: String,
    /// Where each name ends.
    ends: Vec<usize>,
    shown: String,
}

fn tail(text: &str, bytes: usize) -> &str {
    let start = (text.len().saturating_sub(bytes)..).find(|&start| text.is_char_boundary(start));
    &text[start.unwrap_or(0)..]
}

impl CallPath {
    /// Moves to a node that has `depth` ancestors, all of them on the current path, and returns its path.
    pub(crate) fn enter(&mut self, depth: usize, name: &str) -> &str {
        self.ends.truncate(depth);
        self.text.truncate(self.ends.last().copied().unwrap_or(0));
        self.text.extend((depth > 0).then_some('/'));
        for piece in tail(name, MOST_BYTES + size_of::<char>()).split_inclusive(['/', '\\']) {
            let plain = piece.trim_end_matches(['/', '\\']);
            self.text.extend([
                plain,
                if plain.len() < piece.len() { "\\" } else { "" },
                &piece[plain.len()..],
            ]);
        }
        self.ends.push(self.text.len());
        if self.text.len() <= MOST_BYTES {
            return &self.text;
        }
        self.shown.clear();
        self.shown.extend([CUT_MARK, tail(&self.text, MOST_BYTES - CUT_MARK.len())]);
        &self.shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped_and_long_paths_lose_their_front() {
        let mut path = CallPath::default();
        path.enter(0, "main");
        assert_eq!(path.enter(1, r"send//recv\"), r"main/send\/\/recv\\");
        let long = path.enter(1, &"\u{e9}".repeat(5000)).to_owned();
        assert!(long.starts_with("…é") && long.len() <= MOST_BYTES);
        assert_eq!(path.enter(1, ""), "main/");
    }
}
