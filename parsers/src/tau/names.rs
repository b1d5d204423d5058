//! Timer and counter names: normalised, and taken apart once each.

use foldhash::HashMap;
use tracemill_core::Dictionary;

const ARROW: &str = " => ";
const CALL_SITE: &str = "[CALLSITE] ";

/// What a timer's row measures. Only the flat ones add up to the run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Flat,
    CallPath,
    Phase,
    Sample,
    SampleContext,
    Unwind,
    Summary,
    SamplePath,
    Parameter,
    ParameterPath,
    CallSite,
    CallSitePath,
    /// Of a counter.
    Context,
}

impl Kind {
    /// In the order of the variants.
    pub(super) const NAMES: [&str; 13] = [
        "flat",
        "callpath",
        "phase",
        "sample",
        "sample_context",
        "unwind",
        "summary",
        "sample_path",
        "parameter",
        "parameter_path",
        "callsite",
        "callsite_path",
        "context",
    ];
}

/// A timer or counter. Its texts are numbers in [`Names::texts`].
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub(super) name: u32,
    pub(super) function: u32,
    pub(super) file: Option<u32>,
    pub(super) line: Option<i64>,
    pub(super) parent: Option<u32>,
    pub(super) groups: Option<u32>,
    pub(super) kind: Kind,
    pub(super) is_phase: bool,
}

#[derive(Default)]
pub(super) struct Names {
    pub(super) texts: Dictionary,
    pub(super) names: Vec<Name>,
    /// Positions in `names`, by the name and groups as written: each thread repeats them.
    known: HashMap<Box<[u8]>, u32>,
    key: Vec<u8>,
    known_bytes: usize,
}

/// Trims, and collapses runs of spaces: writers pad one name in different ways.
fn normalise(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(raw);
    text.trim_ascii().split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Splits `f C [{file} {12,1}-{20,1}]` into the function, the file and the first line.
fn locate(frame: &str) -> (&str, Option<&str>, Option<i64>) {
    let Some((function, location)) = frame.split_once("[{") else { return (frame, None, None) };
    let (file, lines) = location.split_once('}').unwrap_or((location, ""));
    let line = lines.strip_prefix(" {").and_then(|lines| lines.split([',', '}']).next()?.parse().ok());
    let function = function.trim_end();
    (
        function.strip_suffix(" C").unwrap_or(function),
        Some(file).filter(|file| !file.is_empty()),
        line.filter(|&line| line > 0),
    )
}

/// A timer or a frame without its source location, as the `function` column has it.
#[doc(hidden)]
pub fn function_of(frame: &str) -> &str {
    locate(without_markers(frame)).0
}

fn without_markers(frame: &str) -> &str {
    let frame = frame.split_once(" [@] ").map_or(frame, |(_call_site, callee)| callee);
    frame.strip_suffix(" [THROTTLED]").unwrap_or(frame)
}

impl Names {
    pub(super) fn memory(&self) -> usize {
        self.texts.memory() + self.known_bytes + self.names.len() * 2 * size_of::<Name>()
    }

    /// `groups` is `None` for a counter.
    pub(super) fn add(&mut self, name: &[u8], groups: Option<&[u8]>) -> u32 {
        self.key.clear();
        self.key.extend(name.len().to_le_bytes());
        self.key.extend(name);
        self.key.push(groups.is_some().into());
        self.key.extend(groups.unwrap_or_default());
        if let Some(&position) = self.known.get(self.key.as_slice()) {
            return position;
        }
        let name = normalise(name);
        let entry = match groups {
            Some(groups) => self.timer(&name, &String::from_utf8_lossy(groups)),
            None => self.counter(&name),
        };
        self.names.push(entry);
        self.known_bytes += self.key.len();
        *self.known.entry(self.key.as_slice().into()).or_insert(self.names.len() as u32 - 1)
    }

    fn counter(&mut self, name: &str) -> Name {
        let (kind, name) =
            (if name.contains(" : ") { Kind::Context } else { Kind::Flat }, self.texts.intern(name));
        Name {
            name,
            function: name,
            file: None,
            line: None,
            parent: None,
            groups: None,
            kind,
            is_phase: false,
        }
    }

    fn timer(&mut self, name: &str, groups: &str) -> Name {
        let groups: Vec<_> = groups.split('|').map(str::trim).filter(|group| !group.is_empty()).collect();
        let (parent, frame) =
            name.rsplit_once(ARROW).map_or((None, name), |(parent, frame)| (Some(parent), frame));
        let markers = [
            ("[SAMPLE] ", Kind::Sample),
            ("[CONTEXT] ", Kind::SampleContext),
            ("[UNWIND] ", Kind::Unwind),
            ("[SUMMARY] ", Kind::Summary),
        ];
        let marked = markers.into_iter().find_map(|(marker, kind)| Some((frame.strip_prefix(marker)?, kind)));
        let (frame, kind) = match (marked, frame.split_once(" [ <"), parent) {
            (Some((frame, _)), _, Some(_)) => (frame, Kind::SamplePath),
            (Some(marked), _, None) => marked,
            (None, _, None) if frame.starts_with(CALL_SITE) => (frame, Kind::CallSite),
            (None, _, Some(_)) if name.contains(CALL_SITE) => (frame, Kind::CallSitePath),
            (None, Some((frame, _)), Some(_)) => (frame, Kind::ParameterPath),
            (None, Some((frame, _)), None) => (frame, Kind::Parameter),
            (None, None, Some(_)) => (frame, Kind::CallPath),
            (None, None, None) if groups.contains(&"TAU_PARAM") => (frame, Kind::Parameter),
            (None, None, None) => (frame, Kind::Flat),
        };
        let (mut function, file, line) = locate(without_markers(frame));
        // Here the function comes first, and the place is that of the call.
        if let Some(called) = frame.strip_prefix(CALL_SITE) {
            function = locate(called.split_once(" [@] ").map_or(called, |(called, _site)| called)).0;
        }
        Name {
            name: self.texts.intern(name),
            function: self.texts.intern(function),
            file: file.map(|file| self.texts.intern(file)),
            line,
            parent: parent.map(|parent| self.texts.intern(parent)),
            groups: (!groups.is_empty()).then(|| self.texts.intern(&groups.join("|"))),
            kind,
            is_phase: groups.contains(&"TAU_PHASE"),
        }
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Metric {
    pub(super) name: String,
    pub(super) unit: String,
}

impl Metric {
    /// TAU states every unit as `unknown`. Its clocks count microseconds, and have `time` in their names.
    pub(super) fn new(name: &[u8], stated_unit: &[u8]) -> Self {
        let name = String::from_utf8_lossy(name.trim_ascii()).into_owned();
        let unit = match stated_unit.trim_ascii() {
            b"" | b"unknown" if name.to_uppercase().contains("TIME") && !name.starts_with("PAPI_NATIVE") => {
                "us".into()
            }
            b"" | b"unknown" => "count".into(),
            stated => String::from_utf8_lossy(stated).into_owned(),
        };
        Self { name, unit }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_taken_apart() {
        for (raw, expected) in [
            ("int f(int) C [{a.c} {5,1}-{17,1}]  ", "flat|int f(int)|a.c|5|"),
            ("main  => operator<=>(A)", "callpath|operator<=>(A)|||main"),
            ("g [{b.c} {3,0}]   [ <size> = <100> ] ", "parameter|g|b.c|3|"),
            ("[UNWIND] a.c.12 [@] f [{a.c} {30}]", "unwind|f|a.c|30|"),
            ("t => [CONTEXT] t => [SAMPLE] f [{} {0}]", "sample_path|f|||t => [CONTEXT] t"),
            ("[CALLSITE] MPI_Send() [@] [main] [{ring.c} {42}]", "callsite|MPI_Send()|ring.c|42|"),
            ("main => [CALLSITE] f [@] [main] [{a.c} {2}]", "callsite_path|f|a.c|2|main"),
            ("h() [THROTTLED]", "flat|h()|||"),
        ] {
            let mut names = Names::default();
            names.add(raw.as_bytes(), Some(b""));
            let (name, text) =
                (names.names[0], |text: Option<u32>| text.map_or("", |text| names.texts.text(text)));
            let line = name.line.map(|line| line.to_string()).unwrap_or_default();
            assert_eq!(
                [
                    Kind::NAMES[name.kind as usize],
                    text(Some(name.function)),
                    text(name.file),
                    &line,
                    text(name.parent)
                ]
                .join("|"),
                expected
            );
        }
    }
}
