//! Opening a log of format 3: its header, job and names, and then a unit per region.

use std::sync::Arc;

use nom::number::Endianness;
use tracemill_core::{Cause, Codec, Cursor, Damage, Limit, Next, Rows, Source, Unit};

use super::job::Packing;
use super::log::{Log, cursor};
use super::mounts::MountTable;
use super::names::Names;
use super::records::{Extent, Header, Job, Revision, Slot};
use super::region::Region;
use super::split::Remainder;
use super::tables::modules;
use super::{Module, decode, grammar, legacy};

pub(super) const UNFINISHED_SUFFIX: &str = ".darshan_partial";
const LONGEST_HEADER_BYTES: u64 = 1328;
/// The runtime writes at most 4 KiB, but that is a constant which a site can raise.
const MOST_JOB_BYTES: usize = 1 << 20;
/// Memory for names per stored byte of them, on the high side of real logs.
const NAME_EXPANSION: usize = 30;

pub(super) fn open(source: Source, out: &mut Rows) -> Next {
    let data = source.file().open(out)?;
    let start = data.read(0..data.len().min(LONGEST_HEADER_BYTES))?;
    if let Some(format) = grammar::legacy_format(&start) {
        return legacy::open(&data, source.file().name(), format, out);
    }
    let in_header = |damage: Damage| damage.in_part("header").at(0);
    let (_, (version, order)) =
        grammar::signature(&start).map_err(|_| in_header(explain_signature(&start)))?;
    out.set_version(version);
    let revision = match version {
        "3.00" => Revision::V300,
        "3.10" => Revision::V310,
        "3.20" | "3.21" => Revision::V320,
        "3.41" => Revision::V341,
        _ => return Err(in_header(Cause::Unsupported(format!("format {version} is not known")).into())),
    };
    let cut = |_| in_header(Damage::truncated("the rest of the header").at(data.len()));
    let (rest, header) = grammar::header(&start, revision, order).map_err(cut)?;
    let codec =
        header.codec().map_err(|code| in_header(Damage::malformed("compression 0, 1 or 2", code).at(16)))?;
    if source.file().name().ends_with(UNFINISHED_SUFFIX) {
        out.warn(in_header(
            Cause::Ambiguous("named as unfinished, but its header was written".into()).into(),
        ));
    }

    let job = job_extent(&header, (start.len() - rest.len()) as u64, data.len());
    let packing = Packing {
        compression: codec.map_or("none", Codec::name),
        job_bytes: job.len,
        name_bytes: header.names.len,
    };
    let mut job_region = cursor(&data, codec, job);
    let mounts = match read_job(&mut job_region, job.offset, revision, order, out) {
        Ok(job) => {
            let mounts = MountTable::shared(job.mounts);
            job.append(source.file().name(), Some(&packing), &mounts, out);
            mounts
        }
        Err(damage) => {
            out.report(damage.in_part("job").at(job.offset));
            MountTable::shared(&[])
        }
    };
    let log = Log { data, codec, order, names: Names::new(mounts), lease: source.lease(0) };
    if let Some(offset) = unlisted_stream(&log, job, &header) {
        out.report(in_header(
            Damage::malformed("the header to list every region", "a stream outside them").at(offset),
        ));
    }
    if header.names.offset == 0 && header.slots.iter().any(|slot| slot.extent.len > 0) {
        out.report(in_header(Damage::malformed(
            "the place of the names",
            "zeros, which may hide modules too",
        )));
    }
    let readable =
        header.slots.iter().filter_map(|&slot| Some((list_module(slot, revision, job, out)?, slot)));
    let mut modules: Vec<_> = readable.collect();
    modules.retain(|&(module, _)| decode::is_wanted(module, out));
    if modules.is_empty() {
        return Ok(Vec::new());
    }
    Ok(vec![Box::new(NameRegion { log, extent: header.names, revision, modules })])
}

fn explain_signature(start: &[u8]) -> Damage {
    match start {
        [] => Damage::truncated("a Darshan header, but the file is empty"),
        _ if start.iter().take(16).all(|&byte| byte == 0) => Cause::Missing(
            "the header is all zeros: Darshan writes it last, so the job did not finish its log".into(),
        )
        .into(),
        [b'1'..=b'9', ..] if start.len() < 16 => {
            Damage::truncated("the rest of the header").at(start.len() as u64)
        }
        [b'1', b'.', b'0'..=b'9', 0, ..] => {
            Cause::Unsupported("formats before 1.21 are not known".into()).into()
        }
        _ => Damage::unexpected("a Darshan version and magic number", start),
    }
}

/// The job region fills the space between the header and the next region.
fn job_extent(header: &Header, header_bytes: u64, file_bytes: u64) -> Extent {
    let later = [header.names].into_iter().chain(header.slots.iter().map(|slot| slot.extent));
    let end = later
        .map(|extent| extent.offset)
        .filter(|&offset| offset >= header_bytes)
        .min()
        .unwrap_or(file_bytes);
    Extent { offset: header_bytes, len: end.saturating_sub(header_bytes) }
}

fn read_job<'a>(
    cursor: &'a mut Cursor,
    offset: u64,
    revision: Revision,
    order: Endianness,
    out: &mut Rows,
) -> Result<Job<'a>, Damage> {
    if cursor.peek(MOST_JOB_BYTES).len() >= MOST_JOB_BYTES {
        return Err(Damage::malformed("a job record", "more than 1 MiB"));
    }
    // The text has no length of its own, so part of a job record would pass for a whole one.
    cursor.fill()?;
    let record = cursor.window();
    let parse = |has_nanoseconds| {
        let cut = |_| Damage::truncated("a whole job record");
        let (_, job) = grammar::job(record, has_nanoseconds, order).map_err(cut)?;
        job.check().map(|()| job)
    };
    parse(revision == Revision::V341).or_else(|damage| {
        let Some(job) = (revision == Revision::V341).then(|| parse(false).ok()).flatten() else { return Err(damage) };
        let reason = "a development build wrote this log: it says 3.41 but has the older job record, and may number its modules differently";
        out.report(Damage::from(Cause::Unsupported(reason.into())).in_part("job").at(offset));
        Ok(job)
    })
}

/// The header has no checksum. A stream that no region covers shows that an entry of it was lost.
fn unlisted_stream(log: &Log, job: Extent, header: &Header) -> Option<u64> {
    let magic: &[u8] = if log.codec? == Codec::Zlib { &[0x78] } else { b"BZh" };
    let extents = || {
        [job, header.names]
            .into_iter()
            .chain(header.slots.iter().map(|slot| slot.extent))
            .filter(|extent| extent.len > 0)
    };
    let mut gaps = extents()
        .map(Extent::end)
        .filter(|&end| end < log.data.len() && extents().all(|next| next.offset != end));
    gaps.find(|&gap| log.data.read(gap..gap + magic.len() as u64).is_ok_and(|bytes| bytes == magic))
}

/// Adds the slot's row to `darshan_modules`, and returns its module if it has records that can be read.
fn list_module(slot: Slot, revision: Revision, job: Extent, out: &mut Rows) -> Option<Module> {
    let module = Module::in_slot(slot.number, revision);
    let name = match module {
        Some(module) => module.name().into(),
        None if slot.number == 0 => "NULL".into(),
        None => std::borrow::Cow::from(format!("SLOT_{}", slot.number)),
    };
    let stored_bytes = i64::try_from(slot.extent.len).unwrap_or(i64::MAX);
    let version = i64::from(slot.version);
    modules::row(out, modules::Values { module: &*name, version, stored_bytes, incomplete: slot.incomplete });
    let damage = match module {
        _ if slot.extent.len == 0 => return None,
        _ if slot.extent.offset < job.offset => {
            Damage::malformed("a region after the header", "one inside it")
        }
        None => Cause::Unsupported(format!("the module in slot {} is unknown", slot.number)).into(),
        Some(module) if !(1..=module.newest_version()).contains(&slot.version) => {
            Cause::Unsupported(format!("version {} of this module is unknown", slot.version)).into()
        }
        readable => return readable,
    };
    out.report(damage.in_part(name).at(slot.extent.offset));
    None
}

/// Reads the names, which every region needs.
struct NameRegion {
    log: Log,
    extent: Extent,
    revision: Revision,
    modules: Vec<(Module, Slot)>,
}

impl NameRegion {
    fn read(&mut self, out: &mut Rows) -> Result<(), Damage> {
        let mut cursor = self.log.cursor(self.extent);
        self.log.names.reserve(cursor.peek(1).len());
        loop {
            let mut rest = cursor.window();
            while let Ok((after, (id, name))) = grammar::name(rest, self.revision, self.log.order) {
                self.log.names.add(id, name);
                rest = after;
            }
            cursor.consume(cursor.window().len() - rest.len());
            self.log.lease.resize(self.log.names.memory());
            out.limits().check(Limit::DefinitionBytes, self.log.names.memory() as u64)?;
            match cursor.fill() {
                Ok(true) => {}
                Ok(false) if cursor.window().is_empty() => return Ok(()),
                Ok(false) => return Err(Damage::malformed("a whole name", "the end of the region")),
                Err(damage) => {
                    out.report(damage.in_part("names"));
                    cursor.consume(cursor.window().len());
                }
            }
        }
    }
}

impl Unit for NameRegion {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        if let Err(damage) = self.read(out) {
            out.report(damage.in_part("names").at(self.extent.offset));
        }
        Ok(region_units(&Arc::new(self.log), &self.modules))
    }

    fn memory(&self) -> usize {
        (self.extent.len.min(self.log.data.len()) as usize).saturating_mul(NAME_EXPANSION)
    }
}

fn region_units(log: &Arc<Log>, modules: &[(Module, Slot)]) -> Vec<Box<dyn Unit>> {
    let dxt_records = Arc::default();
    let region = |&(module, Slot { extent, version, .. }): &(Module, Slot)| {
        Box::new(Region::whole(log, module, extent, decode::decoder(module, version, &dxt_records)))
    };
    let in_turn = modules.chunk_by(|a, b| (a.0, b.0) == (Module::DxtPosix, Module::DxtMpiIo));
    let units = in_turn.map(|modules| -> Box<dyn Unit> {
        let mut first = region(&modules[0]);
        if let Some(second) = modules.get(1) {
            first.successor = Some(region(second));
            return first;
        }
        match Remainder::of(log, first.module, first.extent, &*first.decoder) {
            Some(long) => Box::new(long),
            None => first,
        }
    });
    units.collect()
}
