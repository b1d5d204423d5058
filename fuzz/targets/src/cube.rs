//! Cube profiles: as they are, as the members of a sound tar, and as a CubePL program in a sound profile.

use std::io::Read;

use tracemill::cube::Cube;
use tracemill::testing::check_any_input;
use tracemill_benches::cube::{anchor, index, metric};
use tracemill_benches::tar::archive;
use tracemill_parsers::cube::run_out;

use crate::{Target, check_as, parts, samples};

pub(crate) const TARGETS: &[Target] = &[
    Target { name: "cubex", check: |input| check_as("cube", "profile.cubex", input), seeds: archives },
    Target { name: "cubex_members", check: check_members, seeds: unpacked_archives },
    Target {
        name: "cube3",
        check: |input| check_as("cube", "epitome.cube", input),
        seeds: || samples("cube", |name| name.ends_with(".cube")),
    },
    Target { name: "cubepl", check: check_program, seeds: programs },
    Target { name: "run_out", check: check_run_out, seeds: || samples("study", |name| name == "run.out") },
];

const BLOCK_BYTES: usize = 512;
const SPECIFICATION: &str = "remapping.spec";

fn archives() -> Vec<Vec<u8>> {
    samples("cube", |name| name.ends_with(".cubex"))
}

fn check_members(input: &[u8]) {
    let members = parts::files(input);
    let remap = members.iter().any(|&(name, _)| name == SPECIFICATION);
    check_any_input("profile.cubex", &archive(&members), |scan| {
        scan.with_format(Cube::default().remap(remap))
    });
}

/// The name and content of each member, with a compressed anchor inflated.
fn members(mut tar: &[u8]) -> Vec<(String, Vec<u8>)> {
    let field = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_matches(['\0', ' ']).to_owned();
    let mut members = Vec::new();
    while let Some((header, rest)) = tar.split_at_checked(BLOCK_BYTES)
        && let Ok(size) = usize::from_str_radix(&field(&header[124..136]), 8)
    {
        let mut content = Vec::new();
        if flate2::read::GzDecoder::new(&rest[..size]).read_to_end(&mut content).is_err() {
            content = rest[..size].to_vec();
        }
        members.push((field(&header[..100]), content));
        tar = rest.get(size.next_multiple_of(BLOCK_BYTES)..).unwrap_or_default();
    }
    members
}

fn between<'a>(text: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| Some(rest.split_once(end)?.0))
}

fn anchor_of(members: &[(String, Vec<u8>)]) -> String {
    let anchor = members.iter().find(|(name, _)| name == "anchor.xml");
    anchor.map(|(_, xml)| String::from_utf8_lossy(xml).into_owned()).unwrap_or_default()
}

/// Each sample, without and with its own metrics as a remapping.
fn unpacked_archives() -> Vec<Vec<u8>> {
    let both = |members: Vec<(String, Vec<u8>)>| {
        let metrics: String = between(&anchor_of(&members), "<metrics>", "</metrics>").collect();
        let mut files: Vec<_> = members.iter().map(|(name, content)| parts::file(name, content)).collect();
        let plain = parts::join(&files);
        files.push(parts::file(SPECIFICATION, format!("<metrics>{metrics}</metrics>").as_bytes()));
        [plain, parts::join(&files)]
    };
    archives().iter().map(|tar| members(tar)).flat_map(both).chain(rare_types()).collect()
}

/// A small profile in each type of value that no sample has.
fn rare_types() -> impl Iterator<Item = Vec<u8>> {
    const CELLS: usize = 6;
    let types = [("INT16", 2), ("RATE", 16), ("COMPLEX", 16), ("NDOUBLES(3)", 24), ("HISTOGRAM(2)", 32)];
    types.into_iter().flat_map(|(dtype, bytes)| {
        ["INCLUSIVE", "EXCLUSIVE"].map(|kind| {
            let values = (1..).flat_map(|value| f64::from(value).to_le_bytes()).take(CELLS * bytes);
            parts::join(&[
                parts::file("0.data", &b"CUBEX.DATA".iter().copied().chain(values).collect::<Vec<_>>()),
                parts::file("0.index", &index(&[0, 1, 2])),
                parts::file("anchor.xml", anchor(&metric(0, "m", kind, dtype, ""), &[0, 1, 1], 2).as_bytes()),
            ])
        })
    })
}

/// The parts are a metric's expression and its initialisation, which are tried in each kind of derived metric.
fn check_program(input: &[u8]) {
    let escaped = parts::split(input)
        .into_iter()
        .map(|part| String::from_utf8_lossy(part).replace('&', "&amp;").replace('<', "&lt;"));
    let elements = escaped.zip(["cubepl", "cubeplinit"]).map(|(text, tag)| format!("<{tag}>{text}</{tag}>"));
    let kind = ["PREDERIVED_EXCLUSIVE", "PREDERIVED_INCLUSIVE", "POSTDERIVED"][input.len() % 3];
    let metrics = [
        metric(0, "time", "INCLUSIVE", "DOUBLE", ""),
        metric(1, "visits", "EXCLUSIVE", "DOUBLE", ""),
        metric(2, "derived", kind, "DOUBLE", &elements.collect::<String>()),
    ];
    let values = [9.0, 8.0, 3.0, 0.0, 1.5, 2.0].map(f64::to_le_bytes);
    let (data, rows) = ([b"CUBEX.DATA", values.as_flattened()].concat(), index(&[0, 1, 2]));
    let anchor = anchor(&metrics.concat(), &[0, 1, 1], 2);
    let members = [
        ("0.data", &data[..]),
        ("0.index", &rows),
        ("1.data", &data),
        ("1.index", &rows),
        ("anchor.xml", anchor.as_bytes()),
    ];
    check_as("cube", "profile.cubex", &archive(&members));
}

fn programs() -> Vec<Vec<u8>> {
    let anchors: String = archives().iter().map(|tar| anchor_of(&members(tar))).collect();
    let in_each_form = |expression: &str| {
        let statements =
            format!("{{ ${{a}}[0] = {expression}; if (${{a}}[0] > 1) {{ return ${{a}}[0]; }}; return 0; }}");
        [expression.into(), parts::join(&[expression.into(), statements.clone().into()]), statements.into()]
    };
    between(&anchors, "<cubepl>", "</cubepl>").flat_map(in_each_form).chain(whole_language()).collect()
}

/// The statements, variables and operators that the samples' formulas lack.
fn whole_language() -> impl Iterator<Item = Vec<u8>> {
    const INITIALISATION: &str = r#"{ global(a); ${i} = 0;
        while (${i} < ${cube::#callpaths}) {
            ${r} = ${cube::callpath::calleeid}[${i}]; ${name} = ${cube::region::name}[${r}];
            if (${name} =~ /^f[01]/ and ${cube::region::role}[${r}] seq "") { ${a}[${i}] = 1; }
            elseif (${name} eq ${cube::region::mangled_name}[${r}] or ${i} <= 1) { ${a}[${i}] = ${i} != 2; }
            else { ${a}[${i}] = ${cube::region::mod}[${r}] eq ${cube::region::paradigm}[${r}] xor ${i} == 2; };
            ${i} = ${i} + 1; };
        cube::metric::set::visits("value", "VOID"); return 0; }"#;
    const FORMULA: &str = "${a}[${calculation::callpath::id}] * min(metric::time(e), metric::visits(i))";
    // The length chooses the kind of metric.
    (0..3).map(|blanks| {
        parts::join(&[FORMULA.into(), (INITIALISATION.to_owned() + &" ".repeat(blanks)).into()])
    })
}

fn check_run_out(input: &[u8]) {
    let as_saved_on_windows = input.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    // A time may be NaN, which does not equal itself.
    let [unix, windows] =
        [input, &as_saved_on_windows].map(|text| format!("{:?}", run_out::backends(text).ok()));
    assert_eq!(unix, windows);
}
