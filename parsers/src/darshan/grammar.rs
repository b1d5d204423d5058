//! The layouts of a log's header and records.
//!
//! These are streaming parsers: `Incomplete` says how many more bytes a record needs, which is how a
//! declared length is checked before anything is fetched for it.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::streaming::{tag, take, take_till, take_until};
use nom::combinator::{cond, flat_map, map_opt, success, value, verify};
use nom::number::Endianness;
use nom::number::streaming::{f64, i32, i64, u8, u32, u64};
use nom::sequence::{preceded, terminated};

use super::counters::{APMPI_MAGIC, APXC_MAGIC, LOG_MAGIC};
use super::records::{
    ApmpiHead, ApmpiRank, ApxcHead, Base, Component, CompositeLayout, DxtHead, Extent, Header, Heatmap, Job,
    LegacyFormat, Moment, Mount, PlainLayout, Revision, Slot, WORD, Words,
};

pub(super) type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

const METADATA_BYTES: usize = 1024;
pub(super) const COMPONENT_BYTES: usize = 72;
pub(super) const APXC_COUNTERS: usize = 392;

trait Grammar<'a, T>: Parser<&'a [u8], Output = T, Error = ()> {}

impl<'a, T, P: Parser<&'a [u8], Output = T, Error = ()>> Grammar<'a, T> for P {}

pub(super) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

fn padded<'a>(len: usize) -> impl Grammar<'a, &'a [u8]> {
    take(len).map(until_nul)
}

/// A number of items. Anything larger than this could not be stored, and would overflow a length.
fn amount<'a>(order: Endianness) -> impl Grammar<'a, usize> {
    const MOST: u64 = 1 << 48;
    map_opt(u64(order), |amount| usize::try_from(amount).ok().filter(|_| amount <= MOST))
}

fn words<'a>(count: usize, order: Endianness) -> impl Grammar<'a, Words<'a>> {
    take(count * WORD).map(move |bytes| Words { bytes, order })
}

fn base<'a>(order: Endianness) -> impl Grammar<'a, Base> {
    (u64(order), i64(order)).map(|(id, rank)| Base { id, rank })
}

/// The version text, and the magic number that tells the byte order.
pub(super) fn signature(input: &[u8]) -> Parsed<'_, (&str, Endianness)> {
    let version = map_opt(padded(WORD), |text| match text {
        [b'2'..=b'9', b'.', b'0'..=b'9', ..] => str::from_utf8(text).ok(),
        _ => None,
    });
    let magic = |order| value(order, verify(u64(order), |&magic| magic == LOG_MAGIC));
    (version, alt((magic(Endianness::Little), magic(Endianness::Big)))).parse(input)
}

pub(super) fn header(input: &[u8], revision: Revision, order: Endianness) -> Parsed<'_, Header> {
    let extent = || (u64(order), u64(order)).map(|(offset, len)| Extent { offset, len });
    let (input, compression) = preceded(signature, u8).parse(input)?;
    let ((input, flags), slots) = match revision {
        Revision::V341 => (preceded(take(7_usize), u64(order)).parse(input)?, 64),
        _ => (preceded(take(3_usize), u32(order).map(u64::from)).parse(input)?, 16),
    };
    let (input, (names, extents, versions)) =
        (extent(), words(2 * slots, order), take(size_of::<u32>() * slots)).parse(input)?;
    let slot = |number: usize| {
        let [offset, len] = [0, 1].map(|field| extents.integer(2 * number + field).cast_unsigned());
        let incomplete = flags >> number & 1 == 1;
        let version: Parsed<'_, _> = u32(order).parse(&versions[size_of::<u32>() * number..]);
        let (_, version) = version.ok().filter(|_| len > 0 || incomplete)?;
        Some(Slot { number, extent: Extent { offset, len }, version, incomplete })
    };
    Ok((input, Header { compression, names, slots: (0..slots).filter_map(slot).collect() }))
}

/// Splits the text that ends a job record into the command line and the mount table.
fn exe_and_mounts(text: &[u8]) -> (&[u8], &[u8]) {
    let text = until_nul(text);
    // A command line can hold newlines too, but a mount's line has a tab.
    let is_mount = |&newline: &usize| {
        text[newline + 1..].split(|&byte| byte == b'\n').next().is_some_and(|line| line.contains(&b'\t'))
    };
    text.split_at(memchr::memchr_iter(b'\n', text).find(is_mount).unwrap_or(text.len()))
}

pub(super) fn job(input: &[u8], has_nanoseconds: bool, order: Endianness) -> Parsed<'_, Job<'_>> {
    let moment = || {
        (i64(order), cond(has_nanoseconds, i64(order)))
            .map(|(seconds, nanoseconds)| Moment { seconds, nanoseconds })
    };
    let (text, (uid, start, end, nprocs, job_id, metadata)) =
        (i64(order), moment(), moment(), i64(order), i64(order), padded(METADATA_BYTES)).parse(input)?;
    let (exe, mounts) = exe_and_mounts(text);
    Ok((&[], Job { uid, start, end, nprocs, job_id: Some(job_id), metadata, exe, mounts }))
}

/// Format 2 starts as format 3 does. Format 1 has no magic number, and is always big-endian.
pub(super) fn legacy_format(input: &[u8]) -> Option<LegacyFormat> {
    let number = |major: u32, minor: &[u8]| {
        Some(major * 100 + str::from_utf8(minor).ok()?.parse::<u8>().ok().map(u32::from)?)
    };
    match (signature(input), until_nul(input.get(..12)?)) {
        (Ok((_, (_, order))), [b'2', b'.', minor @ ..]) => {
            Some(LegacyFormat { version: number(2, minor)?, order })
        }
        (_, [b'1', b'.', minor @ ..]) if minor.len() == 2 && input[4..12] == [0; 8] => {
            Some(LegacyFormat { version: number(1, minor)?, order: Endianness::Big })
        }
        _ => None,
    }
}

pub(super) fn legacy_job(input: &[u8], format: LegacyFormat) -> Parsed<'_, Job<'_>> {
    let order = format.order;
    let (text, (uid, start, end, nprocs, job_id, metadata)) = if format.is_first_generation() {
        let narrow = || i32(order).map(i64::from);
        let fields =
            (u32(order).map(i64::from), narrow(), narrow(), narrow(), success(None), success(&[][..]));
        preceded(take(12_usize), fields).parse(input)?
    } else {
        let metadata_bytes = match format.version {
            200 => 0,
            201..=203 => 64,
            _ => METADATA_BYTES,
        };
        preceded(
            signature,
            (i64(order), i64(order), i64(order), i64(order), i64(order).map(Some), padded(metadata_bytes)),
        )
        .parse(input)?
    };
    let [start, end] = [start, end].map(|seconds| Moment { seconds, nanoseconds: None });
    let (exe, mounts) = exe_and_mounts(text);
    Ok((&[], Job { uid, start, end, nprocs, job_id, metadata, exe, mounts }))
}

/// The entries of a mount table: `[DEVICE TAB] TYPE TAB POINT`.
pub(super) fn mounts(table: &[u8], has_devices: bool) -> Vec<Mount<'_>> {
    let field = || terminated(take_till(|byte| byte == b'\t'), take(1_usize));
    let mut entry = (cond(has_devices, terminated(nom::character::complete::i64, tag(&b"\t"[..]))), field());
    let (newlines, mut start) = (memchr::memchr_iter(b'\n', table), 0);
    let mut mounts = Vec::with_capacity(newlines.clone().count());
    for end in newlines.chain([table.len()]) {
        let parsed: Parsed<'_, _> = entry.parse(&table[start..end]);
        mounts.extend(parsed.ok().map(|(point, (device, fs_type))| Mount { device, fs_type, point }));
        start = end + 1;
    }
    mounts
}

pub(super) fn name(input: &[u8], revision: Revision, order: Endianness) -> Parsed<'_, (u64, &[u8])> {
    match revision {
        Revision::V300 => (u64(order), flat_map(u32(order), take).map(until_nul)).parse(input),
        _ => (u64(order), terminated(take_until(&[0][..]), take(1_usize))).parse(input),
    }
}

pub(super) fn dxt_head(input: &[u8], order: Endianness) -> Parsed<'_, DxtHead<'_>> {
    let (input, (base, shared, host, writes, reads)) =
        (base(order), i64(order), padded(64), amount(order), amount(order)).parse(input)?;
    Ok((input, DxtHead { base, shared: shared != 0, host, writes: writes as u64, reads: reads as u64 }))
}

pub(super) fn heatmap(input: &[u8], order: Endianness) -> Parsed<'_, Heatmap<'_>> {
    let stale_pointers = take(2 * WORD);
    let (input, (base, bin_width, bins, _)) =
        (base(order), f64(order), amount(order), stale_pointers).parse(input)?;
    let (input, (written, read)) = (words(bins, order), words(bins, order)).parse(input)?;
    Ok((input, Heatmap { base, bin_width, written, read }))
}

pub(super) fn plain_layout(input: &[u8], order: Endianness) -> Parsed<'_, PlainLayout<'_>> {
    let ids = flat_map(amount(order), |width| words(width, order));
    let (input, (base, osts, mdts, stripe_offset, stripe_size, ost_ids)) =
        (base(order), i64(order), i64(order), i64(order), i64(order), ids).parse(input)?;
    Ok((input, PlainLayout { base, osts, mdts, stripe_offset, stripe_size, ost_ids }))
}

pub(super) fn composite_layout(input: &[u8], order: Endianness) -> Parsed<'_, CompositeLayout<'_>> {
    let (input, (base, components, stripes)) = (base(order), amount(order), amount(order)).parse(input)?;
    let (input, (components, ost_ids)) =
        (take(components * COMPONENT_BYTES), words(stripes, order)).parse(input)?;
    Ok((input, CompositeLayout { base, components, ost_ids }))
}

pub(super) fn component(input: &[u8], order: Endianness) -> Parsed<'_, Component<'_>> {
    let (input, (stripe_size, stripe_count, details, pool)) =
        (i64(order), i64(order), words(5, order), padded(16)).parse(input)?;
    Ok((
        input,
        Component {
            stripe_size,
            stripe_count,
            details: std::array::from_fn(|index| details.integer(index)),
            pool,
        },
    ))
}

/// The counters of an MDHIM record, and its count per server.
pub(super) fn mdhim(input: &[u8], order: Endianness) -> Parsed<'_, (&[u8], Words<'_>)> {
    const COUNTER_BYTES: usize = 88;
    const SERVERS_OFFSET: usize = 48;
    let (rest, counters) = take(COUNTER_BYTES).parse(input)?;
    let (_, servers) = amount(order).parse(&counters[SERVERS_OFFSET..])?;
    let (rest, mut counts) = words(servers.max(1), order).parse(rest)?;
    counts.bytes = &counts.bytes[..servers * WORD];
    Ok((rest, (counters, counts)))
}

pub(super) fn apmpi_head(input: &[u8], order: Endianness) -> Parsed<'_, ApmpiHead> {
    let magic = verify(i64(order), |&magic| magic == APMPI_MAGIC);
    let (input, (base, _, flag, _, time_variance, sync_time_variance)) =
        (base(order), magic, u32(order), take(4_usize), f64(order), f64(order)).parse(input)?;
    Ok((input, ApmpiHead { base, synchronised: flag != 0, time_variance, sync_time_variance }))
}

pub(super) fn apmpi_rank(input: &[u8], order: Endianness) -> Parsed<'_, ApmpiRank<'_>> {
    let (input, (base, counts, times, sync_times, total_time, total_sync_time, node)) = (
        base(order),
        words(396, order),
        words(222, order),
        words(16, order),
        f64(order),
        f64(order),
        padded(128),
    )
        .parse(input)?;
    Ok((input, ApmpiRank { base, counts, times, sync_times, total_time, total_sync_time, node }))
}

pub(super) fn apxc_head(input: &[u8], order: Endianness) -> Parsed<'_, ApxcHead> {
    let magic = verify(i64(order), |&magic| magic == APXC_MAGIC);
    let (input, (base, _, blades, chassis, groups, memory_mode, cluster_mode, application_id)) =
        (base(order), magic, i64(order), i64(order), i64(order), i64(order), i64(order), u64(order))
            .parse(input)?;
    Ok((input, ApxcHead { base, blades, chassis, groups, memory_mode, cluster_mode, application_id }))
}

/// A router's four coordinates, followed by its counters.
pub(super) fn apxc_router(input: &[u8], order: Endianness) -> Parsed<'_, (Base, Words<'_>)> {
    (base(order), words(4 + APXC_COUNTERS, order)).parse(input)
}
