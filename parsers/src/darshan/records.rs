//! What the grammar yields. Everything borrows from the log's bytes.

use nom::number::Endianness;
use tracemill_core::Codec;

pub(super) const WORD: usize = 8;

/// Reads the 8 bytes at `offset`.
#[inline(always)]
pub(super) fn word(bytes: &[u8], offset: usize, order: Endianness) -> u64 {
    let stored = bytes[offset..offset + WORD].try_into().unwrap_or_default();
    if order == Endianness::Big { u64::from_be_bytes(stored) } else { u64::from_le_bytes(stored) }
}

/// A run of 8-byte numbers, decoded on demand.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) order: Endianness,
}

impl Words<'_> {
    pub(super) fn len(self) -> usize {
        self.bytes.len() / WORD
    }

    #[inline]
    pub(super) fn integer(self, index: usize) -> i64 {
        word(self.bytes, index * WORD, self.order) as i64
    }

    #[inline]
    pub(super) fn float(self, index: usize) -> f64 {
        f64::from_bits(word(self.bytes, index * WORD, self.order))
    }

    pub(super) fn are_zero(self, indexes: std::ops::Range<usize>) -> bool {
        let (words, _) = self.bytes.as_chunks::<WORD>();
        words[indexes].iter().fold(0, |any, &word| any | u64::from_ne_bytes(word)) == 0
    }

    pub(super) fn has_negative(self) -> bool {
        self.integers().fold(0, |signs, integer| signs | integer) < 0
    }

    pub(super) fn integers(self) -> impl Iterator<Item = i64> {
        self.bytes.chunks_exact(WORD).map(move |bytes| word(bytes, 0, self.order) as i64)
    }
}

/// The revisions of the log format that differ in layout.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Revision {
    V300,
    /// Names end in NUL.
    V310,
    /// H5D has a slot. 3.21 has the same layout.
    V320,
    /// 64 slots, one for PNETCDF_VAR, and nanoseconds in the job's times.
    V341,
}

/// Where a region is stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub(super) offset: u64,
    pub(super) len: u64,
}

impl Extent {
    pub(super) fn end(self) -> u64 {
        self.offset.saturating_add(self.len)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) number: usize,
    pub(super) extent: Extent,
    pub(super) version: u32,
    pub(super) incomplete: bool,
}

pub(super) struct Header {
    pub(super) compression: u8,
    pub(super) names: Extent,
    /// Those with data or with the partial flag.
    pub(super) slots: Vec<Slot>,
}

impl Header {
    /// `Ok(None)` for an uncompressed log, and the stored code if it is unknown.
    pub(super) fn codec(&self) -> Result<Option<Codec>, u8> {
        match self.compression {
            0 => Ok(Some(Codec::Zlib)),
            1 => Ok(Some(Codec::Bzip2)),
            2 => Ok(None),
            unknown => Err(unknown),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) seconds: i64,
    /// Only format 3.41 has them.
    pub(super) nanoseconds: Option<i64>,
}

pub(super) struct Job<'a> {
    pub(super) uid: i64,
    pub(super) start: Moment,
    pub(super) end: Moment,
    pub(super) nprocs: i64,
    pub(super) job_id: Option<i64>,
    pub(super) metadata: &'a [u8],
    pub(super) exe: &'a [u8],
    /// A line per mount.
    pub(super) mounts: &'a [u8],
}

#[derive(Clone, Copy)]
pub(super) struct Mount<'a> {
    pub(super) device: Option<i64>,
    pub(super) fs_type: &'a [u8],
    pub(super) point: &'a [u8],
}

/// The start of every module record.
#[derive(Clone, Copy, Default)]
pub(super) struct Base {
    pub(super) id: u64,
    pub(super) rank: i64,
}

impl Base {
    pub(super) const BYTES: usize = 2 * WORD;

    #[inline]
    pub(super) fn of(record: &[u8], order: Endianness) -> Self {
        Self { id: word(record, 0, order), rank: word(record, WORD, order) as i64 }
    }
}

pub(super) struct DxtHead<'a> {
    pub(super) base: Base,
    pub(super) shared: bool,
    pub(super) host: &'a [u8],
    pub(super) writes: u64,
    pub(super) reads: u64,
}

pub(super) struct Heatmap<'a> {
    pub(super) base: Base,
    pub(super) bin_width: f64,
    pub(super) written: Words<'a>,
    pub(super) read: Words<'a>,
}

/// A Lustre record of version 1: one layout for the whole file.
pub(super) struct PlainLayout<'a> {
    pub(super) base: Base,
    pub(super) osts: i64,
    pub(super) mdts: i64,
    pub(super) stripe_offset: i64,
    pub(super) stripe_size: i64,
    pub(super) ost_ids: Words<'a>,
}

/// A Lustre record of version 2.
pub(super) struct CompositeLayout<'a> {
    pub(super) base: Base,
    pub(super) components: &'a [u8],
    pub(super) ost_ids: Words<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Component<'a> {
    pub(super) stripe_size: i64,
    pub(super) stripe_count: i64,
    /// Pattern, flags, start, end and mirror id.
    pub(super) details: [i64; 5],
    pub(super) pool: &'a [u8],
}

#[derive(Clone, Copy)]
pub(super) struct ApmpiHead {
    pub(super) base: Base,
    pub(super) synchronised: bool,
    pub(super) time_variance: f64,
    pub(super) sync_time_variance: f64,
}

pub(super) struct ApmpiRank<'a> {
    pub(super) base: Base,
    pub(super) counts: Words<'a>,
    pub(super) times: Words<'a>,
    pub(super) sync_times: Words<'a>,
    pub(super) total_time: f64,
    pub(super) total_sync_time: f64,
    pub(super) node: &'a [u8],
}

#[derive(Clone, Copy)]
pub(super) struct ApxcHead {
    pub(super) base: Base,
    pub(super) blades: i64,
    pub(super) chassis: i64,
    pub(super) groups: i64,
    pub(super) memory_mode: i64,
    pub(super) cluster_mode: i64,
    pub(super) application_id: u64,
}

/// A log format before 3.00.
#[derive(Clone, Copy)]
pub(super) struct LegacyFormat {
    /// Times 100.
    pub(super) version: u32,
    pub(super) order: Endianness,
}

impl LegacyFormat {
    pub(super) fn is_first_generation(self) -> bool {
        self.version < 200
    }

    /// The size of the job block, if the version is known.
    pub(super) fn job_bytes(self) -> Option<u64> {
        match self.version {
            121..=124 | 200..=203 => Some(1024),
            204..=206 => Some(4096),
            _ => None,
        }
    }
}
