//! The global definitions, resolved into what reading the events needs.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracemill_core::Entry;
use xxhash_rust::xxh3::xxh3_64;

use super::catalog::{PARADIGMS, ROLES};
use super::definitions::{Definitions, Record};
use super::ranks::Ranks;
use super::values::UNDEFINED;

pub(super) const CPU_THREAD: u64 = 1;
const NANOSECONDS: u64 = 1_000_000_000;
const UNDEFINED_NAME: &str = "(undefined)";

/// Turns corrected ticks into nanoseconds since the start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    pub(super) ticks_per_second: u64,
    pub(super) offset: u64,
    /// The nanoseconds in a tick: their whole number, and the rest as a fraction of 2^63.
    whole: i64,
    fraction: i64,
}

impl Clock {
    pub(super) fn new(ticks_per_second: u64, offset: u64) -> Self {
        let fraction = (u128::from(NANOSECONDS % ticks_per_second) << 63).div_ceil(ticks_per_second.into());
        Self {
            ticks_per_second,
            offset,
            whole: (NANOSECONDS / ticks_per_second).cast_signed(),
            fraction: fraction as i64,
        }
    }

    pub(super) fn ticks(&self, nanoseconds: i64) -> u64 {
        let since = i128::from(nanoseconds) * i128::from(self.ticks_per_second) / i128::from(NANOSECONDS);
        self.offset.wrapping_add(since as u64)
    }

    #[inline(always)]
    pub(super) fn nanoseconds(&self, ticks: u64) -> i64 {
        let since = ticks.wrapping_sub(self.offset).cast_signed();
        let rest = (i128::from(since) * i128::from(self.fraction) + (1 << 62)) >> 63;
        since.wrapping_mul(self.whole).wrapping_add(rest as i64)
    }
}

#[derive(Debug)]
pub(super) struct Region {
    pub(super) id: u64,
    pub(super) name: u32,
    pub(super) name_hash: u64,
    pub(super) paradigm: u64,
    pub(super) role: u64,
}

/// Version 1.0 has one number for both the paradigm and the role.
fn of_old_type(kind: u64) -> (&'static str, &'static str) {
    const OPENMP: [&str; 17] = [
        "parallel",
        "loop",
        "sections",
        "section",
        "workshare",
        "single",
        "master",
        "critical",
        "atomic",
        "barrier",
        "implicit barrier",
        "flush",
        "critical sblock",
        "single sblock",
        "wrapper",
        "task",
        "task wait",
    ];
    match kind as usize {
        1 | 3 => ("unknown", "function"),
        2 | 30 | 32 => ("user", "loop"),
        4 => ("user", "file io"),
        kind @ 5..=21 => ("openmp", OPENMP[kind - 5]),
        kind @ 22..=26 => {
            ("mpi", ["barrier", "coll one2all", "coll all2one", "coll all2all", "coll other"][kind - 22])
        }
        27..=29 => ("user", "code"),
        31 => ("user", "function"),
        kind @ 33..=35 => ("openmp", ["task create", "ordered", "ordered sblock"][kind - 33]),
        _ => ("unknown", "unknown"),
    }
}

#[derive(Debug)]
pub(super) struct Location {
    pub(super) id: u64,
    pub(super) name: Option<u32>,
    pub(super) kind: u64,
    pub(super) rank: Option<i32>,
    /// Its place among those of its rank, with the CPU threads first.
    pub(super) thread: i32,
    pub(super) group: u64,
    pub(super) group_name: Option<u32>,
    pub(super) host: Option<u32>,
    /// Only Score-P's count is right.
    pub(super) stated_events: u64,
}

#[derive(Debug)]
pub(super) struct Member {
    pub(super) name: u32,
    pub(super) unit: Option<u32>,
    pub(super) scale: f64,
    pub(super) mode: u64,
}

impl Member {
    /// The low four bits of the mode say what a value is, and the high four what time it covers.
    pub(super) fn kind(&self) -> &'static str {
        ["total", "absolute", "relative"].get((self.mode & 0xf) as usize).unwrap_or(&"unknown")
    }

    pub(super) fn is_running_total(&self) -> bool {
        self.mode == 0
    }
}

#[derive(Debug)]
pub(super) struct Metric {
    /// Their ids.
    pub(super) members: Vec<u64>,
    pub(super) scope: &'static str,
    pub(super) scope_name: Option<u32>,
    /// Whether it is read at each Enter and Leave.
    pub(super) is_strict: bool,
}

#[derive(Debug)]
pub(super) struct Generator {
    pub(super) name: u32,
    pub(super) weight: f64,
    pub(super) unit: &'static str,
}

#[derive(Debug)]
pub(super) struct Handle {
    pub(super) file: Option<u32>,
    pub(super) layer: Option<u32>,
    pub(super) has_parent: bool,
}

fn scale(record: &Record) -> f64 {
    let exponent = record.get("exponent").cast_signed().clamp(-400, 400) as i32;
    // Dividing keeps a thousandth exact to the last digit.
    let base: f64 = if record.get("base") == 0 { 2.0 } else { 10.0 };
    if exponent < 0 { 1.0 / base.powi(-exponent) } else { base.powi(exponent) }
}

#[derive(Debug)]
pub(super) struct Trace {
    pub(super) definitions: Definitions,
    pub(super) clock: Clock,
    pub(super) ranks: Ranks,
    /// In the order of their ids. The last stands for any that is not defined.
    pub(super) regions: Vec<Region>,
    region_numbers: HashMap<u64, u32>,
    /// In the order of their ranks and threads.
    pub(super) locations: Vec<Location>,
    /// Each with its region and its parent.
    pub(super) contexts: HashMap<u64, [u64; 2]>,
    pub(super) members: HashMap<u64, Member>,
    pub(super) metrics: HashMap<u64, Metric>,
    pub(super) generators: HashMap<u64, Generator>,
    pub(super) handles: HashMap<u64, Handle>,
    /// Each with its communicator.
    pub(super) windows: HashMap<u64, u64>,
    pub(super) attributes: HashMap<u64, u32>,
}

fn hosts(definitions: &Definitions) -> impl Fn(u64) -> Option<u32> {
    const SHARED_MEMORY: u64 = 1;
    const DEEPEST: usize = 64;
    let nodes = definitions.by_id(&["SystemTreeNode"]);
    let domains =
        definitions.of_kind(&["SystemTreeNodeDomain"]).filter(|domain| domain.get("domain") == SHARED_MEMORY);
    let sharing: foldhash::HashSet<_> = domains.map(|domain| domain.get("node")).collect();
    move |node| {
        let mut above =
            std::iter::successors(nodes.get(&node), |node| nodes.get(&node.get("parent"))).take(DEEPEST);
        let host = above.find(|node| {
            definitions.string(node.get("class")) == Some("node") || sharing.contains(&node.get("id"))
        })?;
        definitions.number_of(host.get("name"))
    }
}

fn locations(definitions: &Definitions, ranks: &Ranks) -> Vec<Location> {
    let (groups, host_of) = (definitions.by_id(&["LocationGroup"]), hosts(definitions));
    let location = |(id, record): (u64, &Record)| {
        let group = groups.get(&record.get("group"));
        Location {
            id,
            name: definitions.number_of(record.get("name")),
            kind: record.get("type"),
            rank: ranks.of_location(id),
            thread: 0,
            group: record.get("group"),
            group_name: group.and_then(|group| definitions.number_of(group.get("name"))),
            host: group.and_then(|group| host_of(group.get("node"))),
            stated_events: record.get("events"),
        }
    };
    let mut locations: Vec<_> = definitions.by_id(&["Location"]).into_iter().map(location).collect();
    locations.sort_by_key(|location| {
        (location.rank.is_none(), location.rank, location.kind != CPU_THREAD, location.group, location.id)
    });
    for of_rank in locations.chunk_by_mut(|a, b| a.rank == b.rank && (a.rank.is_some() || a.group == b.group))
    {
        of_rank.iter_mut().zip(0..).for_each(|(location, thread)| location.thread = thread);
    }
    locations
}

fn metrics(definitions: &Definitions) -> HashMap<u64, Metric> {
    const SCOPES: [(&str, &str); 4] = [
        ("location", "Location"),
        ("process", "LocationGroup"),
        ("node", "SystemTreeNode"),
        ("group", "Group"),
    ];
    let records = definitions.by_id(&["MetricClass", "MetricInstance"]);
    let has_instances = definitions.of_kind(&["MetricInstance"]).next().is_some();
    let scopes = SCOPES.each_ref().map(|(_, kind)| {
        if has_instances { definitions.by_id(std::slice::from_ref(kind)) } else { HashMap::default() }
    });
    let metric = |(&id, &record): (&u64, &&Record)| {
        let class =
            record.later("metric_class").map_or(Some(record), |class| records.get(&class).copied())?;
        let scope = record.later("scope_type").map_or(0, |scope| scope as usize);
        let scope_name = scopes
            .get(scope)
            .and_then(|scopes| definitions.number_of(scopes.get(&record.later("scope")?)?.get("name")));
        let (members, scope) =
            (class.all("member").collect(), SCOPES.get(scope).map_or("unknown", |(name, _)| name));
        Some((id, Metric { members, scope, scope_name, is_strict: record.later("occurrence") == Some(0) }))
    };
    records.iter().filter_map(metric).collect()
}

fn handles(definitions: &Definitions) -> HashMap<u64, Handle> {
    let (files, layers) =
        (definitions.by_id(&["IoRegularFile", "IoDirectory"]), definitions.by_id(&["IoParadigm"]));
    let name = |record: &Record| definitions.number_of(record.get("name"));
    let handle = |record: &Record| Handle {
        file: files.get(&record.get("file")).and_then(|file| name(file)).or(name(record)),
        layer: layers
            .get(&record.get("io_paradigm"))
            .and_then(|layer| definitions.number_of(layer.get("identification"))),
        has_parent: record.get("parent") != UNDEFINED,
    };
    definitions.of_kind(&["IoHandle"]).map(|record| (record.get("id"), handle(record))).collect()
}

impl Trace {
    pub(super) fn resolve(mut definitions: Definitions, clock: Clock) -> Self {
        let undefined = definitions.texts.intern(UNDEFINED_NAME);
        let (all, ranks) = (&definitions, Ranks::of(&definitions));
        let name = |record: &Record| all.number_of(record.get("name")).unwrap_or(undefined);
        let region = |id, name, paradigm, role| Region {
            id,
            name,
            name_hash: xxh3_64(all.texts.text(name).as_bytes()),
            paradigm,
            role,
        };
        let defined = BTreeMap::from_iter(all.by_id(&["Region"]))
            .into_iter()
            .filter(|(id, _)| *id != UNDEFINED)
            .map(|(id, record)| {
                let (paradigm, role) = of_old_type(record.get("old_type"));
                let number =
                    |names: &[&str], name| names.iter().position(|known| *known == name).unwrap_or(0) as u64;
                region(
                    id,
                    name(record),
                    record.later("paradigm").unwrap_or(number(&PARADIGMS, paradigm)),
                    record.later("role").unwrap_or(number(&ROLES, role)),
                )
            });
        let regions: Vec<_> = defined.chain([region(UNDEFINED, undefined, 0, 0)]).collect();
        fn map<T>(all: &Definitions, kind: &str, make: impl Fn(&Record) -> T) -> HashMap<u64, T> {
            all.of_kind(&[kind]).map(|record| (record.get("id"), make(record))).collect()
        }
        Self {
            clock,
            region_numbers: regions.iter().map(|region| region.id).zip(0..).collect(),
            regions,
            locations: locations(all, &ranks),
            ranks,
            contexts: map(all, "CallingContext", |record| {
                ["region", "parent"].map(|field| record.get(field))
            }),
            members: map(all, "MetricMember", |record| Member {
                name: name(record),
                unit: all.number_of(record.get("unit")),
                scale: scale(record),
                mode: record.get("mode"),
            }),
            metrics: metrics(all),
            generators: map(all, "InterruptGenerator", |record| Generator {
                name: name(record),
                weight: record.get("period") as f64 * scale(record),
                unit: if record.get("mode") == 0 { "s" } else { "count" },
            }),
            handles: handles(all),
            windows: map(all, "RmaWin", |record| record.get("comm")),
            attributes: map(all, "Attribute", name),
            definitions,
        }
    }

    /// Its position in [`regions`](Self::regions). Most writers number them without gaps.
    #[inline(always)]
    pub(super) fn region_number(&self, id: u64) -> u32 {
        match self.regions.get(id as usize) {
            Some(region) if region.id == id => id as u32,
            _ => self.region_numbers.get(&id).copied().unwrap_or(self.regions.len() as u32 - 1),
        }
    }

    #[inline]
    pub(super) fn text(&self, number: u32) -> Entry<'_> {
        self.definitions.texts.entry(number)
    }

    /// Whether something that one thread begins can be ended, or must be counted, by another of its process.
    pub(super) fn has_shared_state(&self) -> bool {
        let is_task = |region: &Region| {
            ROLES.get(region.role as usize).is_some_and(|role| matches!(*role, "task" | "task untied"))
        };
        self.ranks.has_mpi || !self.handles.is_empty() || self.regions.iter().any(is_task)
    }
}
