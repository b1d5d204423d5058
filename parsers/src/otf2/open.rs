//! Opens a trace: its anchor, its global definitions and their tables.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;
use tracemill_core::{Cause, Damage, Next, Provenance, Rows, Source};

use super::catalog::{LOCATION_TYPES, PARADIGMS, ROLES, word};
use super::definitions::{Definitions, Record};
use super::grammar::{self, Anchor};
use super::layout::Field;
use super::operations::defined;
use super::shared::Shared;
use super::tables::{self, communicators, definitions, locations, place, regions, traces};
use super::trace::{Clock, Trace};
use super::values::Value;
use super::{Otf2, lanes, location_file};

const CHUNK_BYTES: RangeInclusive<u64> = 256 << 10..=16 << 20;
const LONGEST_ANCHOR: u64 = 1 << 20;
const SION: u8 = 2;
const ZLIB: u8 = 2;
const NO_ANCHOR: &str = "these files of an OTF2 trace lack its anchor, NAME.otf2; give the folder that has it. If there is \
    none, the run did not finish, and must be repeated";

fn missing(what: String) -> Damage {
    Cause::Missing(what).into()
}

fn text(bytes: &[u8]) -> Option<&[u8]> {
    Some(bytes).filter(|bytes| !bytes.is_empty())
}

fn check(anchor: &Anchor<'_>) -> Result<(), Damage> {
    if anchor.compression == ZLIB {
        return Err(Cause::Unsupported(
            "the trace's files are compressed by OTF2 itself, which its own library cannot read either"
                .into(),
        )
        .into());
    }
    match [anchor.event_chunk_bytes, anchor.definition_chunk_bytes]
        .into_iter()
        .find(|size| !CHUNK_BYTES.contains(size))
    {
        Some(size) => Err(Damage::malformed("chunks of 256 KiB to 16 MiB", size)),
        None => Ok(()),
    }
}

fn write_trace(anchor: &Anchor<'_>, properties: Option<&Record>, trace: &Trace, out: &mut Rows) {
    let stated = |name| properties.and_then(|properties| defined(properties.get(name)));
    let started = stated("realtime_ns").map(|ns| ns / 1000).filter(|&started| started > 0);
    let mut provenance = Provenance::default();
    provenance.started = started;
    out.set_provenance(provenance);
    let pairs: Vec<_> = anchor.properties.iter().map(|&(name, value)| [name, value].join(&b'=')).collect();
    let (joined, clock) = (pairs.join(&b", "[..]), trace.clock);
    let row = traces::Values {
        creator: text(anchor.creator),
        machine: text(anchor.machine),
        description: text(anchor.description),
        properties: text(&joined),
        ticks_per_second: clock.ticks_per_second,
        global_offset: clock.offset,
        length_ns: stated("trace_length")
            .map(|ticks| clock.nanoseconds(clock.offset.wrapping_add_signed(ticks))),
        started,
        locations: trace.locations.len() as i64,
    };
    traces::row(out, row);
}

fn write_definitions(trace: &Trace, out: &mut Rows) {
    let (all, text) = (&trace.definitions, |number: Option<u32>| number.map(|number| trace.text(number)));
    for location in &trace.locations {
        let row = locations::Values {
            place: place::Values { location_id: location.id, rank: location.rank },
            thread: location.thread,
            r#type: &*word(&LOCATION_TYPES, location.kind),
            name: text(location.name),
            group_name: text(location.group_name),
            node: text(location.host),
        };
        locations::row(out, row);
        location.rank.into_iter().for_each(|rank| out.set_ranks(rank as u64 + 1));
    }
    let records = all.by_id(&["Region"]);
    for (region, record) in trace.regions.iter().filter_map(|region| Some((region, records.get(&region.id)?)))
    {
        let line = |name| defined(record.get(name)).filter(|&line| line > 0);
        let row = regions::Values {
            region_id: region.id.cast_signed(),
            region: trace.text(region.name),
            canonical_name: text(
                record.later("canonical_name").map_or(Some(region.name), |name| all.number_of(name)),
            ),
            paradigm: &*word(&PARADIGMS, region.paradigm),
            role: &*word(&ROLES, region.role),
            file: text(all.number_of(record.get("file"))),
            begin_line: line("begin_line"),
            end_line: line("end_line"),
        };
        regions::row(out, row);
    }
    for (id, record) in BTreeMap::from_iter(all.by_id(&["Comm", "InterComm"])) {
        let communicator = &trace.ranks.communicators[&id];
        let paradigm = communicator.paradigm.map(|paradigm| word(&PARADIGMS, paradigm));
        let row = communicators::Values {
            communicator: id.cast_signed(),
            name: text(all.number_of(record.get("name"))),
            kind: trace.ranks.kind_of(communicator),
            paradigm: paradigm.as_deref(),
            size: communicator.size.and_then(defined),
            parent: defined(record.get("parent")),
        };
        communicators::row(out, row);
    }
    let is_elsewhere = |record: &&Record| {
        ["ClockProperties", "Location", "Region", "Comm", "InterComm"].contains(&record.kind)
    };
    let (mut fields, is_wanted) = (String::new(), out.wants(&tables::DEFINITIONS));
    for record in all.records.iter().filter(|record| is_wanted && !is_elsewhere(record)) {
        fields.clear();
        let members = record.members.iter().map(|&member| Field {
            name: "member",
            value: Value::Unsigned(member),
            mapping: None,
        });
        record.fields.iter().copied().chain(members).for_each(|field| all.write_field(field, &mut fields));
        definitions::row(out, definitions::Values { kind: record.kind, fields: &*fields });
    }
}

/// Says which locations lack a file that they need.
fn report_missing_files(shared: &Shared, folder: &str, out: &mut Rows) {
    let has = |extension| {
        move |location: &&super::trace::Location| shared.file_of(location.id, extension).is_some()
    };
    let locations = || shared.trace.locations.iter();
    let mut lost = locations().filter(|location| location.stated_events > 0 && !has("evt")(location));
    if let Some(first) = lost.next() {
        let (count, all) = (1 + lost.count(), locations().len());
        out.report(missing(format!("the events of {count} of its {all} locations are missing, such as {folder}/{}.evt; copy that folder with the anchor", first.id)));
    }
    let mut unmapped = locations().filter(has("evt")).filter(|location| !has("def")(location));
    if let Some(first) = unmapped.next().filter(|_| locations().any(|location| has("def")(&location))) {
        let count = 1 + unmapped.count();
        out.report(missing(format!("the local definitions of {count} locations are missing, such as {folder}/{}.def, so their names and times may be wrong; copy those too", first.id)));
    }
}

pub(super) fn open(format: &Otf2, source: Source, out: &mut Rows) -> Next {
    let is_anchor = |file: &&tracemill_core::SourceFile| {
        file.name().ends_with(".otf2") || !source.is_run() && grammar::magic(&file.head(8)).is_ok()
    };
    let anchor_file = source.files().iter().find(is_anchor).ok_or_else(|| missing(NO_ANCHOR.to_owned()))?;
    let (data, name) = (anchor_file.open(out)?, anchor_file.name());
    let bytes = data.read(0..data.len().min(LONGEST_ANCHOR))?;
    let parsed = match (grammar::magic(&bytes), grammar::anchor(&bytes)) {
        (_, Ok((_, anchor))) => check(&anchor).map(|()| anchor),
        (Err(_), _) if bytes.len() > "..OTF2".len() => {
            Err(Damage::unexpected("the anchor of an OTF2 trace", &bytes).at(0))
        }
        _ => Err(Damage::truncated("the rest of the anchor").at(data.len())),
    };
    let anchor = parsed.map_err(|damage| damage.in_part(name))?;
    out.set_version(anchor.version.map(|part| part.to_string()).join("."));

    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let (global_name, mut all) = (format!("{stem}.def"), Definitions::default());
    let global = source.files().iter().find(|file| file.name() == global_name);
    let global = global.ok_or_else(|| {
        missing(format!("{global_name} is not beside the anchor; copy it, and the folder {stem} too"))
    })?;
    let data = global.open(out)?;
    let read = all.read(&data, anchor.definition_chunk_bytes, out.limits()).and_then(|()| {
        match all.count < anchor.definitions {
            true => Err(Damage::malformed(
                format!("the {} definitions that the anchor counts", anchor.definitions),
                all.count,
            )),
            false => Ok(()),
        }
    });
    let properties = all.of_kind(&["ClockProperties"]).last().map(|record| Record {
        kind: record.kind,
        fields: record.fields.clone(),
        members: Vec::new(),
    });
    let clock = properties
        .as_ref()
        .filter(|properties| defined(properties.get("ticks_per_second")).is_some_and(|rate| rate > 0));
    let clock = clock
        .map(|properties| Clock::new(properties.get("ticks_per_second"), properties.get("global_offset")));
    let clock = match (read, clock) {
        (Ok(()), Some(clock)) => clock,
        (Ok(()), None) => {
            return Err(
                missing("the definitions do not give the rate of the clock".to_owned()).in_part(global_name)
            );
        }
        // Some of a trace's definitions would give its events the wrong ranks.
        (Err(damage), _) => return Err(damage.in_part(global_name)),
    };
    let _lease = source.lease(2 * all.bytes + all.texts.memory());
    let trace = Arc::new(Trace::resolve(all, clock));
    write_trace(&anchor, properties.as_ref(), &trace, out);
    write_definitions(&trace, out);
    if anchor.substrate == SION {
        return Err(Cause::Unsupported(
            "its events are in SION containers; record it again with SCOREP_TRACING_USE_SION=false".into(),
        )
        .into());
    }

    let place_of = |(position, file): (usize, &tracemill_core::SourceFile)| {
        Some((location_file(file.name().strip_prefix(stem)?.strip_prefix('/')?)?, position))
    };
    let files: HashMap<_, _> = source.files().iter().enumerate().filter_map(place_of).collect();
    let shared = Arc::new(Shared {
        trace,
        source: source.clone(),
        files,
        event_chunk_bytes: anchor.event_chunk_bytes,
        definition_chunk_bytes: anchor.definition_chunk_bytes,
        may_rename: anchor.creator.starts_with(b"APEX"),
        until_ns: format.until_ns.unwrap_or(i64::MAX),
        gathered: Default::default(),
        _lease,
    });
    report_missing_files(&shared, stem, out);
    if !tables::OF_EVENTS.iter().any(|table| out.wants(table)) {
        return Ok(Vec::new());
    }
    let is_wanted = |rank: Option<i32>| {
        format.ranks.is_empty()
            || rank.is_some_and(|rank| format.ranks.iter().any(|ranks| ranks.contains(&rank.into())))
    };
    Ok(lanes::divide(&shared, |location| is_wanted(location.rank), data.piece_bytes()))
}
