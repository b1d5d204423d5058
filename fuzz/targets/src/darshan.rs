//! Darshan logs: as they are, and as regions around which a sound header and compression are built.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use tracemill::darshan::Module;
use tracemill_parsers::darshan::counters::{APMPI_MAGIC, APXC_MAGIC};

use crate::{Target, check_as, parts, samples};

pub(crate) const TARGETS: &[Target] = &[
    Target { name: "darshan", check: check_log, seeds: logs },
    Target { name: "darshan_regions", check: |input| check_log(&build(input)), seeds: unpacked_logs },
    Target { name: "darshan_legacy", check: check_log, seeds: legacy_logs },
];

const WORD: usize = 8;
const MAGIC: u64 = 6_567_223;
const COMPRESSION_OFFSET: usize = 16;
const UNCOMPRESSED: u8 = 2;

fn check_log(log: &[u8]) {
    check_as("darshan", "user_app_id1_1.darshan", log);
}

fn logs() -> Vec<Vec<u8>> {
    samples("darshan", |_| true)
}

/// Where a header of format 3 keeps its regions. Entry 0 is the names, and the modules follow.
struct Map {
    is_little_endian: bool,
    start: usize,
    slots: usize,
}

impl Map {
    fn of(header: &[u8]) -> Self {
        let (start, slots) = if header.starts_with(b"3.41") { (32, 64) } else { (24, 16) };
        Self { is_little_endian: header.get(WORD) == Some(&MAGIC.to_le_bytes()[0]), start, slots }
    }

    fn entry(&self, index: usize) -> usize {
        self.start + 2 * WORD * index
    }

    fn version(&self, slot: usize) -> usize {
        self.entry(self.slots + 1) + size_of::<u32>() * slot
    }

    fn low_byte_of_version(&self, slot: usize) -> usize {
        self.version(slot) + if self.is_little_endian { 0 } else { size_of::<u32>() - 1 }
    }

    fn header_bytes(&self) -> usize {
        self.version(self.slots)
    }

    fn word(&self, value: usize) -> [u8; WORD] {
        if self.is_little_endian { value.to_le_bytes() } else { value.to_be_bytes() }
    }

    fn region(&self, log: &[u8], index: usize) -> std::ops::Range<usize> {
        let from_bytes = if self.is_little_endian { usize::from_le_bytes } else { usize::from_be_bytes };
        let word = |at: usize| from_bytes(std::array::from_fn(|byte| log[at + byte]));
        let start = word(self.entry(index));
        start..start + word(self.entry(index) + WORD)
    }

    fn append(&self, log: &mut Vec<u8>, index: usize, content: &[u8]) {
        let start = log.len();
        append_stream(log, content);
        let extent = [self.word(start), self.word(log.len() - start)];
        log[self.entry(index)..][..2 * WORD].copy_from_slice(extent.as_flattened());
    }
}

fn append_stream(log: &mut Vec<u8>, content: &[u8]) {
    if log[COMPRESSION_OFFSET] == UNCOMPRESSED {
        return log.extend(content);
    }
    let mut encoder = ZlibEncoder::new(log, Compression::none());
    encoder.write_all(content).and_then(|()| encoder.finish()).expect("writing to memory succeeds");
}

/// The parts are the start of the header, the job, the names, and then modules. A module begins with
/// its slot, its version and a count of zero words to add, since some records take 5 KB.
pub(crate) fn build(input: &[u8]) -> Vec<u8> {
    let [header, job, names, modules @ ..] = &parts::split(input)[..] else { return Vec::new() };
    let map = Map::of(header);
    let mut log = header[..header.len().min(map.start)].to_vec();
    log.resize(map.header_bytes(), 0);
    append_stream(&mut log, job);
    map.append(&mut log, 0, names);
    for module in modules {
        let [slot, version, high, low, records @ ..] = module else { continue };
        let (slot, zero_words) =
            (usize::from(*slot) % map.slots, usize::from(u16::from_be_bytes([high % 8, *low])));
        log[map.low_byte_of_version(slot)] = *version;
        map.append(&mut log, slot + 1, &[records, &vec![0; zero_words * WORD]].concat());
    }
    log
}

fn inflate(mut streams: &[u8]) -> Vec<u8> {
    let mut content = Vec::new();
    while !streams.is_empty() && ZlibDecoder::new(&mut streams).read_to_end(&mut content).is_ok() {}
    content
}

/// The parts from which [`build`] makes the log again.
fn unpack(log: &[u8]) -> Vec<Vec<u8>> {
    let map = Map::of(log);
    let names = map.region(log, 0);
    let mut parts =
        vec![log[..map.start].to_vec(), inflate(&log[map.header_bytes()..names.start]), inflate(&log[names])];
    for slot in (0..map.slots).filter(|slot| !map.region(log, slot + 1).is_empty()) {
        let head = [slot as u8, log[map.low_byte_of_version(slot)], 0, 0];
        parts.push([&head[..], &inflate(&log[map.region(log, slot + 1)])].concat());
    }
    parts
}

/// A log per module of each sample, since a fuzzer does best with short inputs.
fn unpacked_logs() -> Vec<Vec<u8>> {
    let one_module_each = |parts: Vec<Vec<u8>>| {
        (3..parts.len()).map(move |module| parts::join(&[&parts[..3], &parts[module..=module]].concat()))
    };
    logs().iter().map(|log| unpack(log)).flat_map(one_module_each).chain(rare_modules()).collect()
}

/// Records of the modules that no sample has, after the job and the names of one that is little-endian.
fn rare_modules() -> Vec<Vec<u8>> {
    let is_suitable = |log: &Vec<u8>| log.starts_with(b"3.41") && Map::of(log).is_little_endian;
    let sample = logs().into_iter().filter(is_suitable).min_by_key(Vec::len).expect("such a sample");
    let parts = unpack(&sample);
    // A module's first words, and the number of zero words that complete its last record.
    let modules: [(Module, &[i64], u16); 4] = [
        (Module::Apmpi, &[1, 0, APMPI_MAGIC, 1, 0, 0, 2, 0, 5], 651),
        (Module::Apxc, &[1, 0, APXC_MAGIC, 1, 1, 1, 0, 0, 9, 2, 0, 5], 395),
        (Module::Daos, &[1, 0, 5], 84),
        (Module::Dfs, &[1, 0, 5], 70),
    ];
    let seed = |(module, words, zeros): (Module, &[i64], u16)| {
        let head = [module as u8, 1].into_iter().chain(zeros.to_be_bytes());
        let region = head.chain(words.iter().flat_map(|word| word.to_le_bytes())).collect();
        parts::join(&[&parts[..3], &[region]].concat())
    };
    modules.map(seed).into()
}

/// Formats 1 and 2 around the jobs and records of the samples that have the older job record.
fn legacy_logs() -> Vec<Vec<u8>> {
    const JOB_BLOCK_BYTES: [usize; 2] = [1024, 4096];
    let mut seeds = Vec::new();
    for parts in logs().iter().filter(|log| !log.starts_with(b"3.41")).map(|log| unpack(log)) {
        let second = [b"2.06\0\0\0\0", &parts[0][WORD..2 * WORD], &parts[1]].concat();
        let first = [b"1.24\0\0\0\0\0\0\0\0".as_slice(), &[0, 0, 0, 9].repeat(4)].concat();
        for (mut job, bytes) in [first, second].into_iter().zip(JOB_BLOCK_BYTES) {
            job.resize(bytes, 0);
            seeds.push([job, parts[3][4..].repeat(2)].concat());
        }
    }
    seeds
}
