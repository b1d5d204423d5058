//! Darshan logs: written from scratch, or enlarged from real ones.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;

/// The slot and newest version of the POSIX module.
pub const POSIX: (usize, u32) = (1, 4);
/// The slot and newest version of the STDIO module.
pub const STDIO: (usize, u32) = (9, 2);
/// The slot of DXT_POSIX, and its version without thread ids.
pub const DXT_POSIX: (usize, u32) = (10, 1);
/// The id of the one name that [`log`] writes.
pub const FILE_ID: u64 = 0xfeed_0000_0000_0001;
const MAGIC: u64 = 6_567_223;

/// Where a header keeps its region map.
struct HeaderLayout {
    slots: usize,
    names: usize,
    bytes: usize,
}

const OLD_HEADER: HeaderLayout = HeaderLayout { slots: 16, names: 24, bytes: 360 };
const NEW_HEADER: HeaderLayout = HeaderLayout { slots: 64, names: 32, bytes: 1328 };
const EXTENT_BYTES: usize = 16;

impl HeaderLayout {
    fn of(log: &[u8]) -> Self {
        if log.starts_with(b"3.41") { NEW_HEADER } else { OLD_HEADER }
    }

    fn extent(&self, slot: usize) -> usize {
        self.names + EXTENT_BYTES * (1 + slot)
    }

    fn version(&self, slot: usize) -> usize {
        self.extent(self.slots) + size_of::<u32>() * slot
    }
}

fn words(values: impl IntoIterator<Item = u64>) -> Vec<u8> {
    values.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// One zlib stream, as the runtime writes for one rank.
pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory succeeds")
}

fn append_region(log: &mut Vec<u8>, extent: usize, stored: &[u8]) {
    let entry = words([log.len() as u64, stored.len() as u64]);
    log[extent..extent + EXTENT_BYTES].copy_from_slice(&entry);
    log.extend(stored);
}

/// A log of format 3.41 with these modules, each given as its slot, version and compressed streams.
pub fn log(ranks: u64, modules: &[((usize, u32), Vec<u8>)]) -> Vec<u8> {
    let name = [&FILE_ID.to_le_bytes(), b"/scratch/run/checkpoint.dat\0".as_slice()].concat();
    with_names(ranks, &deflate(&name), modules)
}

/// As [`log`], with these compressed name records.
pub fn with_names(ranks: u64, names: &[u8], modules: &[((usize, u32), Vec<u8>)]) -> Vec<u8> {
    let mut log = [b"3.41\0\0\0\0".as_slice(), &MAGIC.to_le_bytes()].concat();
    log.resize(NEW_HEADER.bytes, 0);
    let mut job = words([1000, 1_700_000_000, 0, 1_700_003_600, 0, ranks, 4242]);
    job.resize(job.len() + 1024, 0);
    job.extend(b"./simulate --steps 100\nlustre\t/scratch\nnfs4\t/home\next4\t/\0");
    log.extend(deflate(&job));
    append_region(&mut log, NEW_HEADER.names, names);
    for ((slot, version), stored) in modules {
        log[NEW_HEADER.version(*slot)..][..size_of::<u32>()].copy_from_slice(&version.to_le_bytes());
        append_region(&mut log, NEW_HEADER.extent(*slot), stored);
    }
    log
}

/// A counter record of `bytes` bytes, in which every counter holds the rank.
pub fn counter_record(rank: u64, bytes: usize) -> Vec<u8> {
    words([FILE_ID].into_iter().chain(std::iter::repeat_n(rank, bytes / size_of::<u64>() - 1)))
}

/// One rank's DXT record: strided 64 KiB writes, with random gaps and durations.
pub fn dxt_record(rank: u64, ranks: u64, segments: u64) -> Vec<u8> {
    const LENGTH: u64 = 64 << 10;
    const TICK: f64 = 1.0 / (1 << 22) as f64;
    let mut record = words([FILE_ID, rank, 0]);
    let mut host = format!("node{:04}", rank / 64).into_bytes();
    host.resize(64, 0);
    record.extend(host);
    record.extend(words([segments, 0]));
    let (mut random, mut ticks) = (fastrand::Rng::with_seed(rank), 0);
    for segment in 0..segments {
        let start = ticks + random.u64(40..4000);
        ticks = start + random.u64(200..8000);
        let [start, end] = [start, ticks].map(|ticks| (ticks as f64 * TICK).to_bits());
        record.extend(
            [(segment * ranks + rank) * LENGTH, LENGTH, start, end].map(u64::to_le_bytes).as_flattened(),
        );
    }
    record
}

/// A log with a DXT record and a stream for each rank.
pub fn dxt_log(ranks: u64, segments_per_rank: u64) -> Vec<u8> {
    log(
        ranks,
        &[(
            DXT_POSIX,
            (0..ranks).flat_map(|rank| deflate(&dxt_record(rank, ranks, segments_per_rank))).collect(),
        )],
    )
}

/// Whether `log` is of format 3 and compressed with zlib.
pub fn is_zlib_log(log: &[u8]) -> bool {
    log.starts_with(b"3.") && log.get(16) == Some(&0)
}

/// A little-endian log with the streams of each module region repeated.
pub fn widen(original: &[u8], times: usize) -> Vec<u8> {
    let header = HeaderLayout::of(original);
    let word = |at: usize| usize::from_le_bytes(std::array::from_fn(|index| original[at + index]));
    let region = |extent: usize| word(extent)..word(extent) + word(extent + size_of::<u64>());
    let mut log = original[..region(header.names).end].to_vec();
    for extent in
        (0..header.slots).map(|slot| header.extent(slot)).filter(|&extent| !region(extent).is_empty())
    {
        append_region(&mut log, extent, &original[region(extent)].repeat(times));
    }
    log
}

/// Who ran a job, and when.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The scheduler's id.
    pub id: u64,
    /// Its owner.
    pub uid: u64,
    /// In seconds since 1970. The end moves with it.
    pub started: u64,
}

/// A [zlib log](is_zlib_log) of either byte order, as another job would have written it.
pub fn with_job(original: &[u8], edit: impl FnOnce(&mut Job)) -> Vec<u8> {
    const WORD: usize = size_of::<u64>();
    let header = HeaderLayout::of(original);
    let is_native = original[WORD..2 * WORD] == MAGIC.to_ne_bytes();
    let ordered = |word: u64| if is_native { word } else { word.swap_bytes() };
    let get =
        |bytes: &[u8], at: usize| ordered(u64::from_ne_bytes(std::array::from_fn(|index| bytes[at + index])));
    let set = |bytes: &mut [u8], at: usize, word: u64| {
        bytes[at..at + WORD].copy_from_slice(&ordered(word).to_ne_bytes())
    };

    let (mut decoder, mut record) = (ZlibDecoder::new(&original[header.bytes..]), Vec::new());
    decoder.read_to_end(&mut record).expect("the job record is one zlib stream");
    // Since 3.41, each time is followed by its nanoseconds.
    let fields = if header.bytes == NEW_HEADER.bytes { [0, 1, 3, 6] } else { [0, 1, 2, 4] };
    let [uid, started, ended, id] = fields.map(|field| field * WORD);
    let mut job = Job { id: get(&record, id), uid: get(&record, uid), started: get(&record, started) };
    let seconds = get(&record, ended).wrapping_sub(job.started);
    edit(&mut job);
    for (at, word) in
        [(id, job.id), (uid, job.uid), (started, job.started), (ended, job.started.wrapping_add(seconds))]
    {
        set(&mut record, at, word);
    }

    let (stored, old_length) = (deflate(&record), decoder.total_in());
    let mut log =
        [&original[..header.bytes], &stored, &original[header.bytes + old_length as usize..]].concat();
    for extent in (0..header.slots).map(|slot| header.extent(slot)).chain([header.names]) {
        let offset = get(original, extent);
        if offset > 0 {
            set(&mut log, extent, offset + stored.len() as u64 - old_length);
        }
    }
    log
}
