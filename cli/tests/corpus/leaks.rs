//! Looks for every name of the corpus in an anonymised dataset of it.

use std::collections::HashSet;
use std::fs;

use tracemill::arrow_array::Array;
use tracemill::{Dataset, Scan, Table, Texts};
use tracemill_benches::files_under;

use crate::Corpus;

const NAMING_COLUMNS: [&str; 9] =
    ["user", "host", "node", "mount_point", "file_name", "exe", "program", "file", "path"];
/// Our own words, and the kinds of regions, metrics and file systems, which some path of the corpus has too.
const VOCABULARY: &str = "MPIIO POSIX allocate atomic autofs barrier bytes collective comms create cube cuda darshan \
    deallocate error fields flat function gpfs h3lpr imbalance implicit jungledisk loop lustre master merged metadata \
    mqueue opencl parallel phase pstore read sample sampling stream system task text timer unknown user write \
    code count critical execution file flush kernel node otf2 overhead sblock self send total";

fn for_each_text(scan: impl Fn() -> Scan, table: &Table, mut take: impl FnMut(&str, &str)) {
    for batch in scan().read(table.all()).into_iter().flatten().map(Result::unwrap) {
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let Some(texts) = Texts::new(array) else { continue };
            (0..array.len()).filter_map(|row| texts.get(row)).for_each(|text| take(field.name(), text));
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_alphanumeric() && !"_-".contains(character));
    words.filter(|word| word.len() > 3 && word.contains(char::is_alphabetic))
}

pub(crate) fn an_anonymised_dataset_names_no_user_host_or_path(corpus: &Corpus) {
    let (lake, raw) = (tempfile::tempdir().unwrap(), || Scan::new([corpus.input("")]));
    let dataset = Dataset::open(&lake).unwrap().partition_by(["year"]).anonymize(b"a key").unwrap();
    raw().write(dataset).unwrap();
    let clear = tempfile::tempdir().unwrap();
    raw().write(Dataset::open(&clear).unwrap()).unwrap();

    let (mut secrets, mut published) = (HashSet::new(), HashSet::new());
    for table in raw().tables() {
        for_each_text(
            || Scan::new([&clear]),
            &table,
            |column, text| {
                if NAMING_COLUMNS.contains(&column) && !text.starts_with("<STD") {
                    secrets.extend(words(text).map(str::to_owned));
                }
            },
        );
        for_each_text(
            || Scan::new([&lake]),
            &table,
            |column, text| {
                assert!(!text.starts_with('/'), "{}.{column}: {text}", table.name());
                if !published.contains(text) {
                    published.insert(text.to_owned());
                }
            },
        );
    }
    for file in files_under(&lake.path().join("_tracemill/journal")) {
        let journal = zstd::decode_all(&fs::read(file).unwrap()[..]).unwrap();
        assert!(!String::from_utf8_lossy(&journal).contains("corpus/"));
    }
    words(VOCABULARY).for_each(|word| _ = secrets.remove(word));
    assert!(secrets.len() > 5_000, "{}", secrets.len());
    let leaks: Vec<_> =
        published.iter().flat_map(|text| words(text)).filter(|word| secrets.contains(*word)).collect();
    assert_eq!(leaks, [""; 0]);
}
