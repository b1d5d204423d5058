//! Everything around the parsers: detection, containers, aggregators and sinks.

use std::io::{self, Write};

use tracemill::arrow_array::RecordBatch;
use tracemill::profile::{self, Profiles};
use tracemill::testing::{Snapshot, check_any_input, with_low_limits};
use tracemill::tools::darshan::{DxtText, ParserText, Sections};
use tracemill::{
    Dataset, Identity, Input, Printer, Result, Scan, Style, cube, darshan, diagnose, ga, otf2, tau,
};
use tracemill_benches::tar::archive;
use tracemill_benches::{gzip, zip};

use crate::{Target, parts, samples};

pub(crate) const TARGETS: &[Target] = &[
    Target { name: "containers", check: check_container, seeds: containers },
    Target { name: "pipeline", check: check_pipeline, seeds: pipeline_seeds },
];

fn compress(choice: usize, bytes: Vec<u8>) -> Vec<u8> {
    let compressed = match choice % 8 {
        0 => Ok(gzip(&bytes)),
        1 => zstd::encode_all(&bytes[..], 1),
        2 => liblzma::encode_all(&bytes[..], 0),
        3 => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder.write_all(&bytes).and_then(|()| encoder.finish())
        }
        _ => Ok(bytes),
    };
    compressed.expect("writing to memory succeeds")
}

/// A sound archive of the input's files. Its length chooses the kind, the compression, and whether it lies in another.
fn pack(input: &[u8]) -> Vec<u8> {
    let files = parts::files(input);
    let packed = if input.len().is_multiple_of(3) {
        zip(&files, input.len().is_multiple_of(2))
    } else {
        archive(&files)
    };
    let packed = compress(input.len(), packed);
    if input.len().is_multiple_of(5) { archive(&[("inner", &packed)]) } else { packed }
}

/// Small folders of each format, as parts.
fn folders() -> Vec<Vec<u8>> {
    let folder = |files: &[(&str, &str, &str)]| {
        let file = |&(name, folder, ending): &(&str, &str, &str)| {
            let content = samples(folder, |name| name.ends_with(ending)).into_iter().min_by_key(Vec::len);
            parts::file(name, &content.expect("such a sample"))
        };
        parts::join(&files.iter().map(file).collect::<Vec<_>>())
    };
    vec![
        folder(&[("a/1.darshan", "darshan", "threads.darshan"), ("a/1.darshan", "darshan", "be.darshan")]),
        folder(&[
            ("r/000", "ga/sparse", "003"),
            ("r/distrib.-999", "ga", "999"),
            ("s/000", "ga/sparse", "003"),
            ("s/0", "ga/sparse", "003"),
            ("s/2024", "h3lpr", "hidden_time.csv"),
        ]),
        folder(&[("MULTI__A/profile.0.0.0", "tau", "e.0.0.1"), ("MULTI__B/profile.0.0.0", "tau", "e.0.0.1")]),
        folder(&[("r/snapshot.0.0.0", "tau", "t.0.0.1"), ("r/profile.0.0.0", "tau", "e.0.0.1")]),
        folder(&[
            ("tauprofile.xml", "tau/anonymised", "profile.xml"),
            ("tau_anonymized_key.xml", "tau", "key.xml"),
        ]),
        folder(&[
            ("p_time.csv", "h3lpr/flups", "time.csv"),
            ("p_parent.csv", "h3lpr", "parent.csv"),
            ("c", "cube", ".cube"),
        ]),
    ]
}

fn containers() -> Vec<Vec<u8>> {
    let tars = folders().into_iter().map(|folder| archive(&parts::files(&folder)));
    let files = tars.chain(samples("h3lpr", |name| name == "hidden_time.csv"));
    files
        .flat_map(|bytes| (0..5).map(move |choice| compress(choice, bytes.clone())))
        .chain(
            folders()
                .iter()
                .flat_map(|folder| [false, true].map(|deflates| zip(&parts::files(folder), deflates))),
        )
        .chain(folders())
        .collect()
}

/// An input of several parts is packed first, and any other is taken as it is.
fn check_container(input: &[u8]) {
    let bytes = if parts::split(input).len() > 1 { pack(input) } else { input.to_vec() };
    check_any_input("input", &bytes, |scan| scan);
}

type Builder = fn(&[u8]) -> Vec<u8>;

/// The ways to make a file, since checksums would stop most mutated ones.
const BUILDERS: [Builder; 4] =
    [<[u8]>::to_vec, pack, crate::darshan::build, |input| archive(&parts::files(input))];

fn pipeline_seeds() -> Vec<Vec<u8>> {
    let plain = ["tau_xml", "ga_process", "h3lpr", "darshan_legacy"].map(|name| (0, name));
    let built = [(2, "darshan_regions"), (3, "cubex_members"), (3, "otf2_trace")];
    let of_target =
        |(builder, name)| (crate::named(name).seeds)().into_iter().map(move |seed| (builder, seed));
    let packed = folders().into_iter().map(|seed| (1, seed));
    let seeds = plain.into_iter().chain(built).flat_map(of_target).chain(packed).zip((0..=u8::MAX).cycle());
    seeds.map(|((builder, seed), job)| [&[builder, job][..], &seed].concat()).collect()
}

type Job = fn(Scan) -> Result<RecordBatch>;

const AGGREGATORS: &[Job] = &[
    |scan| Ok(scan.aggregate(darshan::Totals::default())?.0),
    |scan| Ok(scan.aggregate(darshan::Jobs::new(Default::default(), Default::default(), None))?.0),
    |scan| Ok(scan.aggregate(darshan::Files::new(Default::default(), Default::default(), None))?.0),
    |scan| Ok(scan.aggregate(darshan::Io::new(darshan::IoKey::ALL.to_vec(), Default::default()))?.0),
    |scan| Ok(scan.aggregate(darshan::Reduce::new(darshan::Module::Posix)?)?.0),
    |scan| Ok(scan.aggregate(cube::Flat::new(Vec::new(), None))?.0),
    |scan| profile::table(&Profiles::read(scan, None)?.0, true),
    |scan| profile::top(&Profiles::read(scan, Some("time"))?.0, profile::Side::Inclusive, 5),
    |scan| {
        let mut all = Vec::new();
        let keep = |some: &[diagnose::Diagnosis]| {
            all.extend_from_slice(some);
            Ok(())
        };
        diagnose::Examiner::default().diagnose(scan, keep)?;
        diagnose::write_diagnoses(&all, io::sink()).and_then(|()| diagnose::findings(&all))
    },
    |scan| Ok(scan.aggregate(otf2::Matrix::default())?.0),
    |scan| Ok(scan.aggregate(otf2::Timeline::default())?.0),
    |scan| Ok(scan.aggregate(otf2::Waits::default())?.0),
    |scan| Ok(scan.aggregate(ga::Stats::default())?.0),
    |scan| Ok(scan.aggregate(tau::EffectiveMetadata::default())?.0),
];

const TEXT_SINKS: &[fn(Scan) -> Result<tracemill::Report>] = &[
    |scan| {
        let mut all = Sections::default();
        [all.base, all.total, all.perf, all.file, all.show_incomplete] = [true; 5];
        scan.only_format("darshan")?.write(ParserText::new(all, io::sink()))
    },
    |scan| scan.only_format("darshan")?.write(DxtText::new(true, io::sink())),
    |scan| scan.write(profile::ChromeTrace::new(io::sink())),
    |scan| {
        let (profiles, report) = Profiles::read(scan, None)?;
        profile::Tree::default().write(&profiles, io::sink())?;
        profile::write_folded(&profiles, io::sink())?;
        let comparison = profile::Gate::default().compare(&profiles, &profiles);
        assert_ne!(comparison.verdict, profile::Verdict::Regression);
        profile::write_comparison(&comparison, io::sink()).map(|()| report)
    },
    |scan| {
        let (page, mut html) = (profile::Page::read(scan, None)?, Vec::new());
        page.write("", &profile::Scaling::default(), &mut html).expect("a page");
        assert_eq!(memchr::memmem::find_iter(&html, "<script").count(), 1);
        Ok(page.report().clone())
    },
];

/// The first byte says how the rest becomes a file, and the second whether it also goes through a dataset.
fn check_pipeline(input: &[u8]) {
    const DATASET_ONE_IN: u8 = 4;
    let [builder, job, rest @ ..] = input else { return };
    let bytes = BUILDERS[usize::from(*builder) % BUILDERS.len()](rest);
    let scan = |input: Input| with_low_limits(Scan::new([input]).threads(1));
    let raw = || scan(Input::bytes("000", bytes.clone()));
    let Ok(rows) = Snapshot::of(raw()) else { return };
    // A job may refuse an input, but must do so in words, and alike however the rows arrive.
    let printed = |job: &Job, scan: Scan| {
        let mut text = Vec::new();
        let result = job(scan).and_then(|batch| Printer::print(&batch, Style::Table, &mut text));
        assert!(!text.iter().any(|&byte| byte.is_ascii_control() && byte != b'\n'), "a control character");
        result.ok().map(|()| String::from_utf8(text).expect("UTF-8"))
    };
    for job in AGGREGATORS {
        assert_eq!(printed(job, raw()), printed(job, raw().batch_bytes(1 + input.len())));
    }
    TEXT_SINKS.iter().for_each(|job| drop(job(raw())));
    if job.is_multiple_of(DATASET_ONE_IN) {
        let lake = tempfile::tempdir().expect("a temporary folder");
        let identity =
            if job.is_multiple_of(2 * DATASET_ONE_IN) { Identity::Path } else { Identity::Content };
        let dataset = || Dataset::open(&lake).expect("a dataset or an empty folder").identity(identity);
        let report = raw().write(dataset()).expect("a conversion");
        assert_eq!(dataset().verify().expect("a dataset").faults, []);
        if report.copies + report.lesser == 0 {
            rows.assert_same_rows(&Snapshot::of(scan(lake.path().into())).expect("a dataset"), "the dataset");
        }
    }
}
