//! Each part of the code uses only those below it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use tracemill_benches::files_under;

/// For each file or folder in `root`: the others that it names after one of the `prefixes`.
fn imports(root: &str, prefixes: &[&str]) -> BTreeMap<String, BTreeSet<String>> {
    let root = Path::new("..").join(root);
    let part_of = |file: &Path| {
        let first = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        first.to_str().unwrap().trim_end_matches(".rs").to_owned()
    };
    let parts: BTreeSet<_> = files_under(&root).map(|file| part_of(&file)).collect();
    let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for file in files_under(&root) {
        let (text, own) = (fs::read_to_string(&file).unwrap(), part_of(&file));
        let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for statement in code.split(';') {
            let Some((_, path)) = prefixes.iter().find_map(|prefix| statement.split_once(prefix)) else {
                continue;
            };
            let words = path.split(|c: char| !c.is_alphanumeric() && c != '_');
            let named = words.take(if path.starts_with('{') { usize::MAX } else { 1 });
            let others = named.filter(|&word| word != own && parts.contains(word));
            imports.entry(own.clone()).or_default().extend(others.map(str::to_owned));
        }
    }
    imports
}

#[test]
fn the_layers_of_core_use_only_earlier_ones() {
    let layers =
        "schema io rows source format criteria incremental replay discover exec sink fold aggregate scan lib";
    let place = |part: &str| layers.split(' ').position(|layer| layer == part).expect(part);
    let imports = imports("core/src", &["use crate::"]);
    assert!(imports["exec"].contains("discover"));
    for (part, used) in &imports {
        assert!(used.iter().all(|other| place(other) < place(part)), "{part} uses {used:?}");
    }
}

#[test]
fn no_parser_has_an_import_circle() {
    for format in ["cube", "darshan", "ga", "h3lpr", "otf2", "tau"] {
        let mut left =
            imports(&format!("parsers/src/{format}"), &["use super::", &format!("use crate::{format}::")]);
        assert!(left.len() > 3);
        // A part whose imports are all gone cannot be in a circle.
        while let Some(free) =
            left.keys().find(|&part| left[part].iter().all(|other| !left.contains_key(other))).cloned()
        {
            left.remove(&free);
        }
        assert!(left.is_empty(), "{format}: {left:?}");
    }
}
